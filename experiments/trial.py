"""What is tried before a study is stored or resumed."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gpexp import problems, user_code
from gpexp.arrays import Floats
from gpexp.errors import InputError, located, shorten
from gpexp.evolution.engines import DeapEngine
from gpexp.evolution.initialisers import first_population
from gpexp.evolution.loop import evolve
from gpexp.experiments import memory
from gpexp.programs.printing import text
from gpexp.programs.trees import Trees
from gpexp.seeding import seeded
from gpexp.settings import Settings
from gpexp.store.manifest import Variant
from gpexp.store.reader import StoredRun
from gpexp.streams import Purpose, stream

FEW = 10
RESCORED = 30


def with_data_files(variant: Variant) -> Variant:
    """Score a few programs, to learn of the files that the score reads only when it is called."""
    if not user_code.is_reference(variant.settings.problem):
        return variant
    few = variant.settings.model_copy(update={"population": min(variant.settings.population, FEW), "generations": 0})
    with located("run 0"):
        next(evolve(few, problems.build(few), 0))
    return replace(variant, settings=user_code.with_dependencies(variant.settings))


def try_first_generation(variant: Variant) -> None:
    """Meet what would stop every run before anything is written."""
    settings, problem = variant.settings, problems.build(variant.settings)
    few = settings.model_copy(update={"population": min(settings.population, FEW)})
    with seeded(settings.seed):
        sample = first_population(few, problem, stream(settings.seed, 0, 0, Purpose.FIRST_POPULATION))
    try:
        memory.check(settings, variant.symbols, sample.sizes.mean() * settings.population, memory.allowance(1))
    except MemoryError as error:
        raise InputError(f"{error}; lower population or initial_depth") from None
    with located("run 0"):
        next(evolve(settings, problem, 0))


def check_same_score(runs: Sequence[StoredRun]) -> None:
    """Score some stored programs of a variant again, which notices what no checksum covers, such as a database.

    A score that is noisy, or that edits its programs, cannot be checked in this way.
    """
    run = next((each for each in runs if not each.faults and each.log.segments), None)
    if run is None or not user_code.is_reference(run.settings.problem) or run.log.unmodelled:
        return
    run = replace(run, whole=True)
    stored = next(run.generations([run.log.last]))
    chosen = np.unique(np.linspace(0, len(stored.scores) - 1, RESCORED).astype(int))
    programs, before = stored.as_bred.take(chosen), stored.scores[chosen]
    now = _rescored(programs, run.settings, [0])
    if now is None or (same := np.isclose(now[0], before, rtol=1e-9, atol=run.floor, equal_nan=True)).all():
        return
    again = _rescored(programs, run.settings, range(1, 1 + -(-3 * RESCORED // len(chosen))))
    if again is not None and all(np.array_equal(now[0], each, equal_nan=True) for each in again):
        first = int(same.argmin())
        raise InputError(
            f"the score has changed since the stored runs were made: {shorten(text(programs, first))} scored "
            f"{before[first]:.10g} then, and scores {now[0][first]:.10g} now; choose another folder with --out"
        )


def _rescored(programs: Trees, settings: Settings, seeds: Sequence[int]) -> list[Floats] | None:
    """The scores under each seed; None if scoring edits the programs."""
    engine, scores = DeapEngine(problems.build(user_code.afresh(settings)), programs), []
    for seed in seeds:
        with seeded(seed):
            scores.append(engine.score())
    return scores if engine.population is programs else None
