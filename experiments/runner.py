"""Running a study in parallel."""

import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from joblib.externals.loky.process_executor import TerminatedWorkerError

from gpexp import problems
from gpexp.analysis.results import Results
from gpexp.errors import InputError, RunsFailed, located, shorten
from gpexp.evolution.initialisers import first_population
from gpexp.evolution.loop import evolve
from gpexp.experiments import memory
from gpexp.experiments.study import STUDY_FILE, Experiment, load_study
from gpexp.experiments.worker import Outcome, advance, is_done
from gpexp.parallel import on_workers, tracked, workers
from gpexp.store.folder import check_ours, claim, locked
from gpexp.store.manifest import Variant, is_results_folder
from gpexp.store.run_log import RunLog
from gpexp.streams import Purpose, stream

logger = logging.getLogger("gpexp")

Task = tuple[Path, Variant, int, int]


def run(
    experiment: Experiment,
    out: str | os.PathLike[str] | None = None,
    *,
    settings: Mapping[str, Any] | None = None,
    jobs: int | None = None,
    report: bool = True,
    progress: bool = True,
) -> Results:
    """Run a shipped study, a TOML file or a mapping of the same keys, and give its results.

    `settings` override the study's. The results go to `out`, by default `results/NAME`; whatever is already stored
    there is kept. `jobs` is the number of processes, by default one for each core, and never changes a number.
    """
    study, count = load_study(experiment, settings), workers(jobs)
    folder = Path("results", study.name) if out is None else Path(out)
    check_ours(folder)
    if not is_results_folder(folder):
        for variant in study.variants:
            with located(f'variant "{variant.name}"' if len(study.variants) > 1 else study.name):
                _try_first_generation(variant)
    folder.mkdir(parents=True, exist_ok=True)
    with locked(folder):
        claim(folder, study.name, study.command, study.variants, {STUDY_FILE: study.toml().encode()})
        results = Results(folder, jobs=jobs, progress=progress)
        pending = [each for each in results.planned if not is_done(each.folder, each.variant)]
        if kept := len(results.planned) - len(pending):
            logger.info("%s: keeping %d finished runs", folder, kept)
        count = min(count, len(pending)) or 1
        allowed = memory.allowance(count)
        tasks = [(each.folder, each.variant, each.number, allowed) for each in pending]
        outcomes = list(tracked(_outcomes(tasks, count), len(tasks), results.title("breeding")))
        for notice in results.control_notices():
            logger.warning("%s", notice)
        if report and results.stored:
            results.report()
    _raise_failures(sorted(outcome for outcome in outcomes if outcome.failure), results)
    return results


def _try_first_generation(variant: Variant) -> None:
    """Meet what would stop every run before anything is written."""
    settings, problem = variant.settings, problems.build(variant.settings)
    few = settings.model_copy(update={"population": min(settings.population, 10)})
    sample = first_population(few, problem, stream(settings.seed, 0, 0, Purpose.FIRST_POPULATION))
    try:
        memory.check(settings, sample.sizes.mean() * settings.population, memory.allowance(1))
    except MemoryError as error:
        raise InputError(f"{error}; lower population or initial_depth") from None
    with located("run 0"):
        next(evolve(settings, problem, 0))


def _outcomes(tasks: Sequence[Task], count: int) -> Iterator[Outcome]:
    """A worker that dies takes the pool with it. The runs that were under way are then tried one at a time."""
    waiting, suspects = {(task[1].name, task[2]): task for task in tasks}, 0
    while waiting:
        batch = list(waiting.values())[: 1 if suspects else None]
        try:
            for outcome in on_workers(advance, batch, count):
                del waiting[outcome.variant, outcome.run]
                yield outcome
        except TerminatedWorkerError:
            if not suspects:
                logger.warning("a worker died; going on from the last stored generations")
                suspects = count + 1
            else:
                folder, variant, number, _ = waiting.pop((batch[0][1].name, batch[0][2]))
                failure = f"its process died, perhaps for lack of memory; {memory.REMEDY}"
                replace(RunLog.intact(folder), fingerprint=variant.fingerprint, failure=failure).write(folder)
                yield Outcome(variant.name, number, failure)
        suspects = max(suspects - 1, 0)


def _raise_failures(failed: Sequence[Outcome], results: Results) -> None:
    if not failed:
        return
    several = len(results.variants) > 1
    names = [
        f'variant "{outcome.variant}", run {outcome.run}' if several else f"run {outcome.run}" for outcome in failed
    ]
    message = f"{len(failed)} of {len(results.planned)} runs failed; {names[0]}: {failed[0].failure}"
    if len(failed) > 1:
        message += f"\nAlso failed: {shorten('; '.join(names[1:]), 400)}"
    raise (InputError if all(outcome.bad_input for outcome in failed) else RunsFailed)(f"{results.folder}: {message}")
