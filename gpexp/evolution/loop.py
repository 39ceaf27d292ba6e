"""One run, generation by generation."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from typing import NoReturn

import numpy as np

from gpexp.births import Births, Litter, Stage, rewritten, splice
from gpexp.calls import Calls
from gpexp.common.arrays import Floats, Ints
from gpexp.common.scores import best_of, median, rounding_floor
from gpexp.common.streams import Purpose, stream
from gpexp.errors import InputError, located
from gpexp.evolution.engines import ENGINES, Engine
from gpexp.evolution.initialisers import first_population
from gpexp.evolution.scheme import scheme_of
from gpexp.problem import Problem
from gpexp.programs.trees import Trees
from gpexp.selection.base import NO_DRAWS, ByStrength, Candidates, Chances, elites_of
from gpexp.settings import Settings
from gpexp.survival.base import Scored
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
    litter: Litter | None = None
    """All the children that were bred for it, if not all went on."""
    state: str | None = None
    """That of the rule for accepting children, as JSON."""
    full_score: float | None = None
    """The best program's score on all the cases, if the generation was scored on a sample."""
    effort: tuple[int, int] | None = None
    """The programs that were scored for it and their nodes, unless those are simply its own."""

    @property
    def children(self) -> Litter | None:
        """The `litter` or, where every child went on, the generation itself. None if its births are not known."""
        if self.litter or self.births is None:
            return self.litter
        every = np.ones(len(self.scores), bool)
        return Litter(self.births, self.population.sizes, self.scores, every, ~every)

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
    evolution = _Evolution(settings, problem.in_run(settings.seed, run), run, anyway)
    latest = evolution.first() if start is None else evolution.taken_up(start)
    del start
    yield latest
    while latest.number < settings.generations:
        with evolution.seeded(latest.number + 1):
            latest = evolution.following(latest)
        yield latest


class _Evolution:
    """The steps of one run. The engine holds the latest generation, and `chances` are those of its programs."""

    engine: Engine
    chances: Chances

    def __init__(self, settings: Settings, problem: Problem, run: int, anyway: bool) -> None:
        self.settings, self.problem, self.run, self.anyway = settings, problem, run, anyway
        self.scheme, self.draws_globally = scheme_of(settings), loading.draws_globally(settings, problem.symbols)

    def rng(self, generation: int, purpose: Purpose) -> np.random.Generator:
        return stream(self.settings.seed, self.run, generation, purpose)

    def seeded(
        self, generation: int, purpose: Purpose = Purpose.USER_CODE, needed: bool = True
    ) -> AbstractContextManager[None]:
        if not (self.draws_globally and needed):
            return nullcontext()
        return seeding.seeded(int(self.rng(generation, purpose).integers(2**63)))

    def cases(self, generation: int) -> Problem:
        return self.problem.in_generation(self.settings.seed, self.run, generation)

    def first(self) -> Generation:
        settings, cases = self.settings, self.cases(0)
        with self.seeded(0):
            with located("generation 0"):
                population = first_population(settings, self.problem, self.rng(0, Purpose.FIRST_POPULATION))
                settings.limits.check(population)
                self.engine = ENGINES[settings.engine](self.problem, population, settings.goal)
                scores = self.engine.score(cases)
            return self._completed(0, None, scores, cases, rounding_floor(median(scores)))

    def taken_up(self, start: Generation) -> Generation:
        self.engine = ENGINES[self.settings.engine](self.problem, start.as_bred, self.settings.goal)
        chances = self._selected(start.number, start.scores, self.cases(start.number))
        if isinstance(self.scheme.rule, ByStrength) and np.allclose(chances.p, start.p, 1e-8, 0):
            # What is stored holds, though an earlier gpexp may have rounded it in another way.
            chances = Chances.exact(start.p, control_failed=chances.control_failed)
        self.chances = chances
        return replace(start, p=chances.p, draws=chances.draws, control_failed=chances.control_failed)

    def following(self, now: Generation) -> Generation:
        settings, engine, contest, number = self.settings, self.engine, self.scheme.contest, now.number + 1
        rng, cases = self.rng(now.number, Purpose.BREEDING), self.cases(number)
        elites, scored = elites_of(now.scores, settings.goal, settings.elitism), []

        def scores_of(programs: Trees) -> Floats:
            if engine.population is not programs:
                engine.hold(programs)
            scored.append(programs.sizes)
            with located(f"generation {number}"):
                return engine.score(cases)

        def breed(parents: Trees, elites: Ints, count: int) -> tuple[Births, Scored]:
            with located(f"generation {now.number}"):
                births = self.scheme.breeding.draw(parents, now.scores, elites, self.chances.pick, cases, rng, count)
            if engine.population is not parents:
                engine.hold(parents)
            engine.breed(births)
            scores = scores_of(born := engine.population)
            if settings.tuning_rate:
                scored.append(born.sizes[births.operator == Stage.TUNING.value].repeat(settings.tuning_steps))
            births = births if engine.population is born else _with_edits_of_score(births, born, engine.population)
            return births, Scored(engine.population, scores, settings.goal)

        litter = state = None
        if contest is None:
            births, (_, scores, _) = breed(now.as_bred, elites, settings.population)
        else:
            parents = Scored(now.as_bred, scores_of(now.as_bred) if self.problem.sample else now.scores, settings.goal)
            births, scores, litter, state = contest.held(
                number, parents, elites, settings.population, breed, cases, now.floor, now.state
            )
            engine.hold(splice(now.as_bred, births))
        effort = (sum(map(len, scored)), int(sum(map(np.sum, scored)))) if contest or settings.tuning_rate else None
        generation = self._completed(number, births, scores, cases, now.floor)
        return replace(generation, litter=litter, state=state, effort=effort)

    def _completed(
        self, number: int, births: Births | None, scores: Floats, cases: Problem, floor: float
    ) -> Generation:
        """The population that the engine holds, with its best program's further scores and the chances of parents."""
        problem, programs, further = self.problem, self.engine.population, {}
        if problem.test_score or problem.sample:
            best = programs.take(np.array([best_of(scores, programs.sizes, self.settings.goal, floor)]))
            wanted = {"test_score": problem.test_score, "full_score": problem.sample and problem.score}
            with located(f"generation {number}"):
                further = {name: float(problem.scores(best, score)[0]) for name, score in wanted.items() if score}
        self.chances = self._selected(number, scores, cases)
        return Generation(
            number,
            programs.by_value(),
            births,
            scores,
            self.chances.p,
            self.chances.control_failed,
            test_score=further.get("test_score"),
            full_score=further.get("full_score"),
            floor=floor,
            draws=self.chances.draws,
            with_origins=programs,
        )

    def _selected(self, number: int, scores: Floats, cases: Problem) -> Chances:
        """With a seed of its own, so that a resumed run can work it out again."""
        scheme, is_last = self.scheme, number >= self.settings.generations
        candidates = Candidates.of(self.engine.population, scores, self.settings.goal)
        if scheme.calls_selection and is_last:
            return _no_chances(len(scores), InputError("the last generation does not breed"))
        try:
            with located(f"generation {number}"), self.seeded(number, Purpose.USER_SELECTION, scheme.sees_cases):
                draws = NO_DRAWS if isinstance(scheme.selection, ByStrength) else self.rng(number, Purpose.SELECTION)
                return scheme.selection.for_breeding(scheme.with_cases(candidates, cases), draws)
        except InputError as error:
            if not is_last and not self.anyway:
                raise
            return _no_chances(len(scores), error)


def _no_chances(population: int, error: InputError) -> Chances:
    def pick(count: int, rng: np.random.Generator) -> NoReturn:
        raise error

    return Chances(np.full(population, np.nan), pick)


def _with_edits_of_score(births: Births, born: Trees, left: Trees) -> Births:
    changed = np.flatnonzero([not np.array_equal(*pair) for pair in zip(born, left, strict=True)])
    new = left.take(changed)
    return births.then(rewritten(changed, born.sizes[changed], new, Stage.SCORE), new.codes, left.symbols)
