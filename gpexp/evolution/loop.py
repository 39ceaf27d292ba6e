"""One run, generation by generation."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace

import numpy as np

from gpexp import user_code
from gpexp.arrays import Floats
from gpexp.errors import InputError, located
from gpexp.evolution.births import Births
from gpexp.evolution.engines import ENGINES
from gpexp.evolution.initialisers import check_limits, first_population
from gpexp.evolution.plan import plan
from gpexp.evolution.selection import best_of
from gpexp.evolution.size_control import Selection, select
from gpexp.problem import Problem
from gpexp.programs.trees import Trees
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
        return user_code.seeded(int(rng(generation, Purpose.USER_CODE).integers(2**63)))

    def scored(number: int, births: Births | None) -> Generation:
        with located(f"generation {number}"):
            scores, test_score = engine.score(), None
            if problem.test_score:
                best = engine.population.take(np.array([best_of(scores, settings.goal)]))
                test_score = float(problem.scores(best, score=problem.test_score)[0])
        return Generation(number, engine.population, births, scores, *selected(number, scores), test_score)

    if after is None:
        with seeded(0):
            with located("generation 0"):
                population = first_population(settings, problem, rng(0, Purpose.FIRST_POPULATION))
                check_limits(population, settings)
            engine = ENGINES[settings.engine](problem, population)
            latest = scored(0, None)
        yield latest
    else:
        engine = ENGINES[settings.engine](problem, after.population)
        latest = replace(after, p=selected(after.number, after.scores).p)
    while latest.number < settings.generations:
        with seeded(latest.number + 1):
            with located(f"generation {latest.number}"):
                breeding = rng(latest.number, Purpose.BREEDING)
                births = plan(latest.population, latest.scores, latest.p, settings, problem, breeding)
            engine.breed(births)
            latest = scored(latest.number + 1, births)
        yield latest
