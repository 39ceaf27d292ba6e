"""One run, generation by generation."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace

import numpy as np

from gpexp import seeding, user_code
from gpexp.arrays import Floats
from gpexp.errors import InputError, located
from gpexp.evolution.births import Births
from gpexp.evolution.engines import ENGINES
from gpexp.evolution.initialisers import check_limits, first_population
from gpexp.evolution.plan import plan
from gpexp.evolution.size_control import Selection, select
from gpexp.problem import Problem
from gpexp.programs.trees import Trees
from gpexp.scores import best_of, median, rounding_floor
from gpexp.settings import Settings
from gpexp.streams import Purpose, stream


@dataclass(frozen=True, eq=False)
class Generation:
    """A population, how it was born, how it scored, and the selection that bred from it."""

    number: int
    population: Trees
    births: Births | None
    """None in the first generation."""
    scores: Floats
    p: Floats
    """NaN if selection is impossible, which is no fault in the last generation."""
    control_failed: bool = False
    test_score: float | None = None
    """Of the best program, if the problem has test data."""
    floor: float = 0.0
    """The run's `rounding_floor`."""
    edited: bool = False
    """Whether the score edited the programs, so that they are no longer just what the births give."""
    with_origins: Trees | None = None
    """The population with its aliases, which say what drew each constant. Only breeding and storing need them."""

    @property
    def as_bred(self) -> Trees:
        return self.population if self.with_origins is None else self.with_origins


def evolve(settings: Settings, problem: Problem, run: int, after: Generation | None = None) -> Iterator[Generation]:
    """The generations of one run up to `settings.generations`: all of them, or those that follow `after`."""

    def rng(generation: int, purpose: Purpose) -> np.random.Generator:
        return stream(settings.seed, run, generation, purpose)

    def selected(number: int, scores: Floats) -> Selection:
        try:
            with located(f"generation {number}"):
                ones = np.ones(len(scores), np.int64)
                return select(engine.population, scores, ones, settings, rng(number, Purpose.SIZE_CONTROL))
        except InputError:
            if number < settings.generations:
                raise
            return Selection(np.full(len(scores), np.nan), False)

    def seeded(generation: int) -> AbstractContextManager[None]:
        if not user_code.draws_globally(settings, problem.symbols):
            return nullcontext()
        return seeding.seeded(int(rng(generation, Purpose.USER_CODE).integers(2**63)))

    def scored(number: int, births: Births | None, floor: float | None) -> Generation:
        with located(f"generation {number}"):
            born, scores, test_score = engine.population, engine.score(), None
            left = engine.population
            floor = rounding_floor(median(scores)) if floor is None else floor
            if problem.test_score:
                best = left.take(np.array([best_of(scores, left.sizes, settings.goal, floor)]))
                test_score = float(problem.scores(best, score=problem.test_score)[0])
        p, failed = selected(number, scores)
        return Generation(number, left.by_value(), births, scores, p, failed, test_score, floor, left is not born, left)

    if after is None:
        with seeded(0):
            with located("generation 0"):
                population = first_population(settings, problem, rng(0, Purpose.FIRST_POPULATION))
                check_limits(population, settings)
            engine = ENGINES[settings.engine](problem, population)
            latest = scored(0, None, None)
        yield latest
    else:
        engine = ENGINES[settings.engine](problem, after.as_bred)
        latest = replace(after, p=selected(after.number, after.scores).p)
    while latest.number < settings.generations:
        with seeded(latest.number + 1):
            with located(f"generation {latest.number}"):
                breeding = rng(latest.number, Purpose.BREEDING)
                births = plan(latest.as_bred, latest.scores, latest.p, settings, problem, breeding)
            engine.breed(births)
            latest = scored(latest.number + 1, births, latest.floor)
        yield latest
