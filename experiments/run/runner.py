"""Running a study in parallel."""

import contextlib
import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from gpexp.analysis import derived
from gpexp.analysis.notices import control_notices, idle_notices
from gpexp.analysis.results import Results
from gpexp.common.parallel import tracked, workers
from gpexp.errors import InputError, RunsFailed, located, shorten
from gpexp.experiments.run import memory
from gpexp.experiments.run.cluster import Cluster, connected
from gpexp.experiments.run.probing import probe_runs
from gpexp.experiments.run.worker import Processes, RunOutcome, Task, WorkerDied
from gpexp.experiments.study import checks
from gpexp.experiments.study.files import Experiment, Study, load_study
from gpexp.store import cache, report_record
from gpexp.store.folder import check_ours, claim, locked, planned
from gpexp.store.manifest import is_results_folder
from gpexp.usercode import loading, seeding

logger = logging.getLogger("gpexp")


def run(
    experiment: Experiment,
    out: str | os.PathLike[str] | None = None,
    *,
    settings: Mapping[str, Any] | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    report: bool = True,
    progress: bool = True,
) -> Results:
    """Run a study, and give its results. Neither `jobs` nor a `scheduler` changes a number.

    Parameters
    ----------
    experiment
        The name of a shipped study, a TOML file, or a mapping of the same keys.
    out
        The results folder, by default `results/NAME`. Whatever is already stored there is kept.
    settings
        Keys as in a study, which override its own, as `--set` does.
    jobs, progress
        The number of processes, by default one for each core; and whether to show progress bars.
    scheduler
        The address of a Dask scheduler, whose workers then breed the runs.
    report
        Whether to write the report.

    Examples
    --------
    >>> len(gpexp.run("xor", settings={"runs": 2, "generations": 5}, report=False).table("runs"))
    6
    """
    workers(jobs)
    with seeding.undisturbed_if_alone():
        study = load_study(experiment, settings)
        folder = Path("results", study.name) if out is None else Path(out)
        check_ours(folder)
        with contextlib.ExitStack() as stack:
            cluster = stack.enter_context(connected(scheduler)) if scheduler else None
            study = tried(study, is_new=not is_results_folder(folder))
            folder.mkdir(parents=True, exist_ok=True)
            stack.enter_context(locked(folder))
            results, tasks = claimed(study, folder, jobs, progress)
            if kept := len(results.planned) - len(tasks):
                logger.info("%s: keeping %d finished run%s", results.folder, kept, "s" * (kept > 1))
            outcomes = list(bred(study, results, tasks, cluster))
            conclude(study, results, report=report)
    raise_failures(outcomes, results)
    return results


def claimed(study: Study, folder: Path, jobs: int | None, progress: bool) -> tuple[Results, list[Task]]:
    """Write the study into its folder, whose lock the caller holds. Give its results, and the runs still to breed."""
    manifest = planned(folder, study.name, study.command, study.variants)
    before = Results(folder, manifest=replace(manifest, **dict(study.opening)))
    tasks = _pending(before)
    manifest = claim(folder, before.manifest, study.inputs())
    if before.report_is_out_of_date or tasks:
        report_record.mark_out_of_date(folder)
    return Results(folder, jobs=jobs, progress=progress, manifest=manifest), tasks


def _must_be_apart(study: Study) -> bool:
    """Whether the user's code needs processes of its own, away from other threads that draw random numbers."""
    draws = any(loading.draws_globally(each.settings, each.symbols) for each in study.variants)
    return draws and seeding.other_threads_may_draw()


def bred(study: Study, results: Results, tasks: Sequence[Task], cluster: Cluster | None = None) -> Iterator[RunOutcome]:
    pool = cluster or Processes(workers(results.jobs) if len(tasks) > 1 else 1, apart=_must_be_apart(study))
    return tracked(_outcomes(tasks, pool), len(tasks), results.title("breeding"))


def conclude(study: Study, results: Results, *, report: bool) -> None:
    """All that follows the breeding."""
    probe_runs(results, apart=_must_be_apart(study))
    for notice in (*control_notices(results), *idle_notices(results)):
        logger.warning("%s", notice)
    # Only this command executes a user's code, so what needs their operator cannot wait for a later one.
    custom = [each for each in results.stored if each.settings.user_crossover == "cuts"]
    parts = [derived.PREDICTIONS, derived.SIZES, derived.OUTLOOK_IN_BUDGET]
    derived.prepare(custom, parts, results.jobs, results.title("predicting"))
    if report and results.stored:
        results.report()
    elif results.report_is_out_of_date:
        logger.warning("%s is %s", results.folder / report_record.PAGE, report_record.OUT_OF_DATE)


def tried(study: Study, *, is_new: bool) -> Study:
    variants = []
    for variant in study.variants:
        with located(f'variant "{variant.name}"' if len(study.variants) > 1 else study.name):
            variants.append(checks.with_data_files(variant))
            if is_new:
                checks.try_first_generation(variant)
    return replace(study, variants=tuple(variants))


def _pending(results: Results) -> list[Task]:
    """The runs that are unfinished or damaged. A damaged derived table just goes, to be derived again."""
    tasks, beyond = [], 0
    for each in results.planned:
        for path in list(cache.damaged(each)):
            path.unlink()
        last = (task := Task(each.folder, each.variant, each.number)).sound_log().last
        if last < each.settings.generations:
            tasks.append(task)
        beyond += last > each.settings.generations
    for variant in results.variants:
        beyond += variant.run_folder(results.folder, variant.settings.runs).exists()
        if any(task.variant is variant for task in tasks):
            with located(str(results.folder)):
                checks.check_same_score([each for each in results.planned if each.variant is variant])
    if beyond or results.manifest.shelved:
        logger.info("%s also holds part of a larger study; the tables leave it out until that is run", results.folder)
    return tasks


def _outcomes(tasks: Sequence[Task], pool: Processes | Cluster) -> Iterator[RunOutcome]:
    """When a worker dies, the runs that were under way are tried one at a time, to find if one of them is the cause."""
    waiting, suspects = {(task.variant.name, task.run): task for task in tasks}, 0
    while waiting:
        batch = list(waiting.values())[: 1 if suspects else None]
        try:
            for outcome in pool.outcomes(batch):
                del waiting[outcome.variant, outcome.run]
                yield outcome
        except WorkerDied:
            if suspects:
                task = waiting.pop((batch[0].variant.name, batch[0].run))
                failure = f"its process died, perhaps for lack of memory; {memory.REMEDY}"
                replace(task.sound_log(), failure=failure).write(task.folder)
                yield RunOutcome(task.variant.name, task.run, failure)
            else:
                logger.warning("a worker died; going on from the last stored generations")
                suspects = pool.width + 1
        suspects = max(suspects - 1, 0)


def raise_failures(outcomes: Sequence[RunOutcome], results: Results) -> None:
    if not (failed := sorted(outcome for outcome in outcomes if outcome.failure)):
        return
    several = len(results.variants) > 1
    names = [
        f'variant "{outcome.variant}", run {outcome.run}' if several else f"run {outcome.run}" for outcome in failed
    ]
    message = f"{len(failed)} of {len(results.planned)} runs failed; {names[0]}: {failed[0].failure}"
    if len(failed) > 1:
        message += f"\nAlso failed: {shorten('; '.join(names[1:]), 400)}"
    raise (InputError if all(outcome.bad_input for outcome in failed) else RunsFailed)(f"{results.folder}: {message}")
