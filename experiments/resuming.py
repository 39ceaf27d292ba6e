"""Going on from a stored generation, just as an unbroken run would.

A stored generation holds all that gpexp's own breeding needs. A user's code may also keep state, such as the step of a
schedule, and that is not stored. So a run whose code keeps state is bred again from generation 0.
"""

from collections.abc import Iterator
from itertools import dropwhile, islice
from typing import NamedTuple

from gpexp import problems, user_code
from gpexp.errors import InputError
from gpexp.evolution.loop import Generation, evolve
from gpexp.programs.printing import texts
from gpexp.scores import gain
from gpexp.settings import Settings


class Resumed(NamedTuple):
    generations: Iterator[Generation]
    """The stored one again, then those that follow it."""
    was_bred_again: bool


def from_afresh(settings: Settings, run: int, start: Generation | None = None) -> Iterator[Generation]:
    """A run whose code has been loaded for it alone."""
    own = user_code.afresh(settings)
    return evolve(own, problems.build(own), run, start)


def resumed(settings: Settings, run: int, stored: Generation) -> Resumed:
    own = user_code.afresh(settings)
    problem, code = problems.build(own), user_code.loaded(own)
    generations = evolve(own, problem, run, stored)
    if not code:
        return Resumed(generations, False)
    if (first := _first_step(generations, code)) is not None:
        return Resumed(_after(first, generations), False)
    generations = dropwhile(lambda each: each.number < stored.number, from_afresh(settings, run))
    if not is_same(again := next(generations), stored):
        raise InputError(
            f"the run cannot go on from generation {stored.number}. The study's code keeps state between calls, which "
            "is not stored, and breeding the run again from the start gives other programs or scores. Draw all noise "
            "from random or numpy.random, and run the study into another folder, with --out"
        )
    return Resumed(_after([again], generations), True)


def keeps_state(settings: Settings, run: int, stored: Generation) -> bool:
    """Whether breeding one generation from a stored one leaves the user's code changed."""
    own = user_code.afresh(settings.model_copy(update={"generations": stored.number + 1}))
    problem, code = problems.build(own), user_code.loaded(own)
    return bool(code) and _first_step(evolve(own, problem, run, stored), code) is None


def _first_step(generations: Iterator[Generation], code: object) -> list[Generation] | None:
    """The first two generations; None if breeding them changes the code's state, or that cannot be told."""
    if (before := user_code.state_of(code)) is None:
        return None
    try:
        first = list(islice(generations, 2))
    except InputError:
        if user_code.state_of(code) == before:
            raise
        return None  # It may have failed for want of its state.
    return first if user_code.state_of(code) == before else None


def _after(first: list[Generation], rest: Iterator[Generation]) -> Iterator[Generation]:
    """Unlike `chain`, this lets go of each generation that it has given."""
    while first:
        yield first.pop(0)
    yield from rest


def is_same(bred: Generation, stored: Generation) -> bool:
    """Whether they have the same programs, and the same scores but for rounding."""
    return texts(bred.population).equals(texts(stored.population)) and not (
        gain(bred.scores, stored.scores, stored.floor).any()
    )
