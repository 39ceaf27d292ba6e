"""Going on from a stored generation, just as an unbroken run would.

A stored generation holds all that gpexp's own breeding needs. A user's code may also keep state, such as the step of a
schedule, and that is not stored. So a run whose code keeps state is bred again from generation 0.
"""

from collections.abc import Callable, Iterator
from itertools import dropwhile, islice
from typing import NamedTuple

from gpexp import problems
from gpexp.common.scores import gain
from gpexp.errors import InputError
from gpexp.evolution.loop import Generation, evolve
from gpexp.programs.notation.printing import texts
from gpexp.settings import Settings
from gpexp.store.reader import StoredRun
from gpexp.usercode import loading


class Resumed(NamedTuple):
    generations: Iterator[Generation]
    """The stored one again, if there is one, then those that follow it."""
    state_has_changed: Callable[[], bool]
    was_bred_again: bool = False


def started(settings: Settings, run: int, start: Generation | None = None) -> Resumed:
    """A run whose code has been loaded for it alone."""
    own = loading.afresh(settings)
    return Resumed(evolve(own, problems.build(own), run, start), loading.state_watch(own))


def from_afresh(settings: Settings, run: int, start: Generation | None = None) -> Iterator[Generation]:
    return started(settings, run, start).generations


def resumed(run: StoredRun, stored: Generation) -> Resumed:
    if not run.log.keeps_state:
        going = started(run.settings, run.number, stored)
        if (first := _first_step(going)) is not None:
            return going._replace(generations=_after(first, going.generations))
    going = started(run.settings, run.number)
    generations = dropwhile(lambda each: each.number < stored.number, going.generations)
    if not is_same(again := next(generations), stored):
        raise InputError(
            f"the run cannot go on from generation {stored.number}. The study's code keeps state between calls, which "
            "is not stored, and breeding the run again from the start gives other programs or scores. Either the code "
            "has noise that is not from random or numpy.random, or an earlier gpexp called it in another way. Run the "
            "study into another folder, with --out. The earlier command gives this folder back as it was"
        )
    return Resumed(_after([again], generations), going.state_has_changed, True)


def keeps_state(settings: Settings, run: StoredRun, stored: Generation) -> bool:
    """Whether the user's code changed as the run was bred, or does so in breeding from a stored generation."""
    if not any(file.project for file in settings.files.values()):
        return False
    one_step = settings.model_copy(update={"generations": stored.number + 1})
    return run.log.keeps_state or _first_step(started(one_step, run.number, stored)) is None


def _first_step(going: Resumed) -> list[Generation] | None:
    """The first two generations; None if breeding them changes the code's state."""
    try:
        first = list(islice(going.generations, 2))
    except InputError:
        if not going.state_has_changed():
            raise
        return None  # It may have failed for want of its state.
    return None if going.state_has_changed() else first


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
