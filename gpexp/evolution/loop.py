"""One run, generation by generation."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from gpexp.arrays import Floats
from gpexp.errors import InputError, located
from gpexp.evolution.births import Births
from gpexp.evolution.engines import ENGINES
from gpexp.evolution.initialisers import check_limits, first_population
from gpexp.evolution.plan import plan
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

    def scored(number: int, births: Births | None) -> Generation:
        scores = engine.score()
        return Generation(number, engine.population, births, scores, *selected(number, scores))

    if after is None:
        population = first_population(settings, problem, rng(0, Purpose.FIRST_POPULATION))
        with located("generation 0"):
            check_limits(population, settings)
        engine = ENGINES[settings.engine](problem, population)
        yield (latest := scored(0, None))
    else:
        engine = ENGINES[settings.engine](problem, after.population)
        latest = replace(after, p=selected(after.number, after.scores).p)
    while latest.number < settings.generations:
        births = plan(latest.population, latest.scores, latest.p, settings, rng(latest.number, Purpose.BREEDING))
        engine.breed(births)
        yield (latest := scored(latest.number + 1, births))
