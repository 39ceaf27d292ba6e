"""What is tried before a study is stored or resumed."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gpexp import problems
from gpexp.common.arrays import Floats
from gpexp.common.streams import Purpose, stream
from gpexp.errors import InputError, located, shorten
from gpexp.evolution.engines import DeapEngine
from gpexp.evolution.initialisers import first_population
from gpexp.evolution.loop import Generation, evolve
from gpexp.evolution.scheme import scheme_of
from gpexp.experiments.run import memory
from gpexp.experiments.run.resuming import from_afresh
from gpexp.problem import Problem
from gpexp.programs.notation.printing import text
from gpexp.programs.trees import Trees
from gpexp.settings import Settings
from gpexp.store.manifest import Variant
from gpexp.store.reader import StoredRun
from gpexp.store.summary import summarise
from gpexp.usercode import loading
from gpexp.usercode.seeding import seeded

FEW = 10
RESCORED = 30
_CHANGED = (
    "the score has changed since the stored runs were made: {} {} {:.10g} then, and {} {:.10g} now; "
    "run the study into another folder, with --out"
)


def with_data_files(variant: Variant) -> Variant:
    """Score a few programs, to learn of the files that the score reads only when it is called."""
    if not loading.is_reference(variant.settings.problem):
        return variant
    few = variant.settings.model_copy(update={"population": min(variant.settings.population, FEW), "generations": 0})
    with located("run 0"):
        next(evolve(few, problems.build(few), 0))
    return replace(variant, settings=loading.with_dependencies(variant.settings))


def try_first_generation(variant: Variant) -> None:
    """Meet what would stop every run before anything is written."""
    settings, problem = variant.settings, problems.build(variant.settings)
    few = settings.model_copy(update={"population": min(settings.population, FEW)})
    with seeded(settings.seed):
        sample = first_population(few, problem, stream(settings.seed, 0, 0, Purpose.FIRST_POPULATION))
    try:
        memory.check(
            settings,
            memory.bytes_per_node(settings, variant.symbols),
            sample.sizes.mean() * settings.population,
            memory.allowance(1),
        )
    except MemoryError as error:
        raise InputError(f"{error}; lower population or initial_depth") from None
    with located("run 0"):
        # A user's selection is called only to breed.
        tried = settings.model_copy(update={"generations": 0}) if scheme_of(settings).calls_selection else settings
        next(evolve(tried, problem, 0))
        if loading.is_reference(settings.problem):
            _check_one_score(settings, sample)


def _check_one_score(settings: Settings, programs: Trees) -> None:
    """Each run loads the file afresh, so cases that it draws with no seed would give each run a score of its own."""
    loads = [problems.build(loading.afresh(settings)) for _ in range(2)]

    def scores(problem: Problem) -> bytes:
        with seeded(0):
            return problem.scores(programs).tobytes()

    first = list(map(scores, loads))
    # In a regular order, the draws of another thread could keep falling on the same load.
    order = np.random.default_rng(0).integers(2, size=30)
    if first[0] != first[1] and all(scores(loads[each]) == first[each] for each in order):
        raise InputError(
            f"{settings.problem} gives other scores each time that it is loaded; if it draws its cases at random, "
            "give the generator a seed, as in numpy.random.default_rng(1)"
        )


def check_same_score(runs: Sequence[StoredRun]) -> None:
    """Score stored programs of a variant again, which notices what no checksum covers, such as a database.

    Only noise that the study's seed does not decide can hide a change.
    """
    run = next((each for each in runs if not each.faults and each.log.segments), None)
    if run is not None and loading.is_reference(run.settings.problem):
        if not run.log.unmodelled:
            whole = replace(run, whole=True)
            check_stored_scores(next(whole.generations([whole.log.last])), run.settings)
        _check_first_generation(run)


def _check_first_generation(run: StoredRun) -> None:
    """Under its own seed, even a noisy score gives the same numbers again."""
    columns = ["mean_fitness", "best_fitness", *["test_fitness"] * run.variant.tested]

    def replayed() -> Floats:
        settings = run.settings.model_copy(update={"generations": 0})
        row, _ = summarise(next(from_afresh(settings, run.number)), settings, recorded=False)
        return np.array([row[column] for column in columns], float)

    before, now = next(run.frames("generations", 0))[columns].to_numpy(float)[0], replayed()
    same = np.isclose(now, before, rtol=1e-9, atol=run.floor, equal_nan=True)
    if not same.all() and all(np.array_equal(now, replayed(), equal_nan=True) for _ in range(3)):
        first = int(same.argmin())
        raise InputError(_CHANGED.format(f"generation 0's {columns[first]}", "was", before[first], "is", now[first]))


def check_stored_scores(stored: Generation, settings: Settings) -> None:
    """Refuse a score that no longer gives some stored programs what it did on all the cases."""
    if settings.case_share < 1:
        return
    chosen = np.unique(np.linspace(0, len(stored.scores) - 1, RESCORED).astype(int))
    programs, before = stored.as_bred.take(chosen), stored.scores[chosen]
    now = _rescored(programs, settings, [0])
    if now is None or (same := np.isclose(now[0], before, rtol=1e-9, atol=stored.floor, equal_nan=True)).all():
        return
    again = _rescored(programs, settings, range(1, 1 + -(-3 * RESCORED // len(chosen))))
    if again is not None and all(np.array_equal(now[0], each, equal_nan=True) for each in again):
        first = int(same.argmin())
        raise InputError(
            _CHANGED.format(shorten(text(programs, first)), "scored", before[first], "scores", now[0][first])
        )


def _rescored(programs: Trees, settings: Settings, seeds: Sequence[int]) -> list[Floats] | None:
    """The scores under each seed. None if scoring edits the programs, or keeps state and so may change by design."""
    own = loading.afresh(settings)
    engine, scores = DeapEngine(problems.build(own), programs, settings.goal), []
    state_has_changed = loading.state_watch(own)
    for seed in seeds:
        with seeded(seed):
            scores.append(engine.score(engine.problem))
    return scores if engine.population is programs and not state_has_changed() else None
