"""One run, generation by generation."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from typing import NoReturn

import numpy as np

from gpexp.births import Births, Stage, rewritten
from gpexp.calls import Calls
from gpexp.common.arrays import Floats
from gpexp.common.scores import best_of, median, rounding_floor
from gpexp.common.streams import Purpose, stream
from gpexp.errors import InputError, located
from gpexp.evolution.engines import ENGINES
from gpexp.evolution.initialisers import first_population
from gpexp.evolution.scheme import scheme_of
from gpexp.problem import Problem
from gpexp.programs.trees import Trees
from gpexp.selection.base import NO_DRAWS, ByStrength, Candidates, Chances, elites_of
from gpexp.settings import Settings
from gpexp.usercode import loading, seeding


@dataclass(frozen=True, eq=False)
class Generation:
    """A population, how it was born, how it scored, and the selection that bred from it."""

    number: int
    population: Trees
    births: Births | None
    """None in the first generation."""
    scores: Floats
    p: Floats
    """NaN in a last generation from which selection is impossible, or for which a user's function is not called."""
    control_failed: bool = False
    test_score: float | None = None
    """Of the best program, if the problem has test data."""
    floor: float = 0.0
    """The run's `rounding_floor`."""
    draws: int = 0
    """The number of draws that p was estimated from; 0 if it is exact."""
    with_origins: Trees | None = None
    """The population with its aliases, which say what drew each constant. Only breeding and storing need them."""
    calls: Calls | None = None
    """For a recorded script, the calls that made it."""
    objectives: Floats | None = None
    """For a recorded script with several, the value of each, by individual."""

    @property
    def as_bred(self) -> Trees:
        return self.population if self.with_origins is None else self.with_origins


def evolve(
    settings: Settings, problem: Problem, run: int, start: Generation | None = None, *, anyway: bool = False
) -> Iterator[Generation]:
    """The generations of one run up to `settings.generations`: from generation 0, or from a stored `start`.

    The `start` is given again first, with the chances of parents under these settings.

    One from which no parent can be selected is an error. With `anyway`, it is given before that error is raised.
    """
    scheme, draws_globally = scheme_of(settings), loading.draws_globally(settings, problem.symbols)

    def rng(generation: int, purpose: Purpose) -> np.random.Generator:
        return stream(settings.seed, run, generation, purpose)

    def seeded(
        generation: int, purpose: Purpose = Purpose.USER_CODE, needed: bool = True
    ) -> AbstractContextManager[None]:
        return (
            seeding.seeded(int(rng(generation, purpose).integers(2**63)))
            if draws_globally and needed
            else nullcontext()
        )

    def selected(number: int, scores: Floats) -> Chances:
        """With a seed of its own, so that a resumed run can work it out again."""
        candidates = Candidates.of(engine.population, scores, settings.goal)
        if scheme.calls_selection and number >= settings.generations:
            return _no_chances(len(scores), InputError("the last generation does not breed"))
        try:
            with located(f"generation {number}"), seeded(number, Purpose.USER_SELECTION, scheme.sees_cases):
                draws = NO_DRAWS if isinstance(scheme.selection, ByStrength) else rng(number, Purpose.SELECTION)
                return scheme.selection.for_breeding(scheme.with_cases(candidates, problem), draws)
        except InputError as error:
            if number < settings.generations and not anyway:
                raise
            return _no_chances(len(scores), error)

    def scored(number: int, births: Births | None, floor: float | None) -> tuple[Generation, Chances]:
        with located(f"generation {number}"):
            born, scores, test_score = engine.population, engine.score(), None
            left = engine.population
            if births is not None and left is not born:
                births = _with_edits_of_score(births, born, left)
            floor = rounding_floor(median(scores)) if floor is None else floor
            if problem.test_score:
                best = left.take(np.array([best_of(scores, left.sizes, settings.goal, floor)]))
                test_score = float(problem.scores(best, problem.test_score)[0])
        p, _, draws, failed = chances = selected(number, scores)
        return Generation(number, left.by_value(), births, scores, p, failed, test_score, floor, draws, left), chances

    if start is None:
        with seeded(0):
            with located("generation 0"):
                population = first_population(settings, problem, rng(0, Purpose.FIRST_POPULATION))
                settings.limits.check(population)
            engine = ENGINES[settings.engine](problem, population, settings.goal)
            latest, chances = scored(0, None, None)
    else:
        engine = ENGINES[settings.engine](problem, start.as_bred, settings.goal)
        chances = selected(start.number, start.scores)
        if isinstance(scheme.rule, ByStrength) and np.allclose(chances.p, start.p, 1e-8, 0):
            # What is stored holds, though an earlier gpexp may have rounded it in another way.
            chances = Chances.exact(start.p, control_failed=chances.control_failed)
        latest = replace(start, p=chances.p, draws=chances.draws, control_failed=chances.control_failed)
        del start
    yield latest
    while latest.number < settings.generations:
        with seeded(latest.number + 1):
            with located(f"generation {latest.number}"):
                elites = elites_of(latest.scores, settings.goal, settings.elitism)
                breeding = rng(latest.number, Purpose.BREEDING)
                births = scheme.breeding.draw(
                    latest.as_bred, latest.scores, elites, chances.pick, problem, breeding, settings.population
                )
            engine.breed(births)
            latest, chances = scored(latest.number + 1, births, latest.floor)
        yield latest


def _no_chances(population: int, error: InputError) -> Chances:
    def pick(count: int, rng: np.random.Generator) -> NoReturn:
        raise error

    return Chances(np.full(population, np.nan), pick)


def _with_edits_of_score(births: Births, born: Trees, left: Trees) -> Births:
    changed = np.flatnonzero([not np.array_equal(*pair) for pair in zip(born, left, strict=True)])
    new = left.take(changed)
    return births.then(rewritten(changed, born.sizes[changed], new, Stage.SCORE), new.codes, left.symbols)
