"""The course of a trial: the runs as they are, their diagnosis, and then each change."""

import contextlib
import logging
import math
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from gpexp.analysis.comparison.trial import LEAST_RUNS, seed_of
from gpexp.analysis.diagnosis.held_out import why_not_found
from gpexp.analysis.results import Results
from gpexp.common.parallel import workers
from gpexp.common.words import listed
from gpexp.errors import InputError, located
from gpexp.experiments.scripts.command import checked_width
from gpexp.experiments.scripts.job import destination_of
from gpexp.experiments.study.files import Experiment, as_toml_values
from gpexp.experiments.trying import cures
from gpexp.experiments.trying.scripts import ScriptOnTrial
from gpexp.experiments.trying.studies import StudyOnTrial
from gpexp.experiments.trying.subject import Subject
from gpexp.store import files
from gpexp.store.folder import is_empty, locked
from gpexp.store.manifest import variant_name
from gpexp.store.reader import StoredRun
from gpexp.store.trial import AS_IT_IS, Change, Trial
from gpexp.usercode import seeding

logger = logging.getLogger("gpexp")

RUNS, MOST_RUNS = 20, 2000


def try_changes(
    subject: Experiment,
    out: str | os.PathLike[str] | None = None,
    *,
    arguments: Sequence[str] = (),
    module: bool = False,
    runs: int | None = None,
    jobs: int | None = None,
    settings: Mapping[str, Any] | None = None,
    variant: str | None = None,
    objective: int | None = None,
    population: str | None = None,
    validation: str | None = None,
    report: bool = True,
    progress: bool = True,
) -> Results:
    """Run a script or a study as it is and under each change that may help, and give the results.

    `Results.trial` then ranks the changes, and the first of `Results.answers` recommends one, or none.

    Parameters
    ----------
    subject, arguments, module
        A script's `.py` file, its arguments, and whether it is named as for `python -m`; or a study, as for `run`.
    out, report
        The results folder, by default `results/NAME-try`; and whether to write the report.
    runs
        The seeds for each change: by default 20, or as many as the folder has. Half pick a change, and half confirm it.
    jobs, progress
        The number of processes, by default one for each core; and whether to show progress bars.
    settings
        One change to try, in a study's keys, in place of those that the diagnosis suggests.
    variant
        Of a study with several, the one to change. By default it is the first.
    objective, population, validation
        For a script, as for a `Recorder`.

    Examples
    --------
    >>> study = {"problem": "xor", "generations": 5}
    >>> ranked = gpexp.try_changes(study, runs=4, settings={"max_size": 200}, report=False).trial()
    """
    workers(jobs)
    if runs is not None and not 1 <= runs <= MOST_RUNS:
        raise InputError(f"runs = {runs}: should be from 1 to {MOST_RUNS:,}")
    with seeding.undisturbed_if_alone(), contextlib.ExitStack() as stack:
        tried = _subject(subject, arguments, module, variant, (objective, population, validation))
        if keys := as_toml_values(settings or {}):
            with located(variant_name("", keys)):
                tried.check(keys)
        folder = Path("results", f"{tried.name}-try") if out is None else Path(out)
        trial = _trial_in(folder, tried, runs)
        stack.enter_context(_held(folder, tried))
        tried.open(folder, trial, jobs, progress)
        _carry_out(tried, keys)
        results = tried.results()
        if report:
            results.report()
    return results


def _subject(
    subject: Experiment, arguments: Sequence[str], module: bool, variant: str | None, recording: tuple[Any, ...]
) -> Subject:
    if isinstance(subject, Mapping) or not (module or Path(subject).suffix.lower() in (".py", ".ipynb")):
        if arguments or any(each is not None for each in recording):
            raise InputError("arguments, --objective, --population and --validation are for a script, not a study")
        return StudyOnTrial(subject, variant)
    if variant is not None:
        raise InputError("--variant picks a variant of a study, and this is a script")
    checked_width(None if module else Path(subject), 1, 1)
    return ScriptOnTrial(subject, arguments, module, destination_of(Path(os.devnull), "", None, *recording))


def _trial_in(folder: Path, subject: Subject, runs: int | None) -> Trial:
    if (trial := Trial.read(folder)) is None:
        if not is_empty(folder):
            raise InputError(f"{folder} is not empty, and gpexp try did not make it; choose another folder with --out")
        return Trial(subject.key, runs or RUNS)
    if trial.subject != subject.key:
        raise InputError(f"{folder} holds a trial of other settings or arguments; choose another folder with --out")
    if runs is not None and runs < trial.runs:
        raise InputError(f"{folder} already has {trial.runs} runs of each change; give as many, or another folder")
    trial.runs = runs or trial.runs
    return trial


def _held(folder: Path, subject: Subject) -> contextlib.AbstractContextManager[Any]:
    """A script's runs are stored by another process, which needs the folder's own lock."""
    folder.mkdir(parents=True, exist_ok=True)
    if isinstance(subject, StudyOnTrial):
        return locked(folder)
    try:
        return FileLock(folder / f".trial{files.PARTIAL}").acquire(timeout=0)
    except Timeout:
        raise InputError(f"{folder} is in use by another gpexp try; wait for it to finish") from None


def _carry_out(subject: Subject, keys: dict[str, Any]) -> None:
    trial = subject.trial
    if trial.runs < LEAST_RUNS:
        logger.warning("With fewer than %d runs, the changes are ranked but none can be confirmed.", LEAST_RUNS)
    subject.run_as_it_is([0])
    first = _picking_runs(subject)[0]
    if reason := why_not_found(first):
        raise InputError(reason)
    if keys and all(each.keys != keys for each in trial.changes):
        _add(subject, [Change(variant_name("", keys), keys)], first)
    if not keys and not trial.is_diagnosed:
        logger.info(
            "The runs as they are will take %s, and so will each change that they suggest. There are often 5 to 10.",
            _duration(subject, trial.runs - 1),
        )
        subject.run_as_it_is(trial.picking)
        trial.is_diagnosed = True
        _add(subject, cures.suggested(_picking_runs(subject), subject.scheme(first)), first)
    names = [AS_IT_IS, *(each.name for each in trial.tried)]
    if waiting := sum(trial.runs - len(trial.seconds.get(name, {})) for name in names):
        what = listed(names[1:]) or "no change"
        logger.info(
            "Trying %s. That is %d more runs: %s, if none is slower.", what, waiting, _duration(subject, waiting)
        )
    subject.run_the_rest(first)
    trial.write(subject.folder)


def _picking_runs(subject: Subject) -> list[StoredRun]:
    """A diagnosis that saw the confirming seeds would favour the changes that suit their luck."""
    runs = [run for run in subject.results().stored if run.variant.name == AS_IT_IS and run.finished]
    return [run for run in runs if seed_of(run) in subject.trial.picking]


def _add(subject: Subject, changes: list[Change], run: StoredRun) -> None:
    for change in (new for new in changes if all(new.keys != old.keys for old in subject.trial.changes)):
        try:
            subject.write_out(change, run)
        except InputError as error:
            change.left_out = str(error).removeprefix(f"{getattr(subject, 'experiment', '')}: ")
        subject.trial.changes.append(change)
    subject.trial.write(subject.folder)


def _duration(subject: Subject, runs: int) -> str:
    """An estimate, from the runs so far."""
    known = [each for each in subject.trial.seconds.get(AS_IT_IS, {}).values() if each is not None]
    if not known:
        return "a time that is not known yet"
    seconds = float(np.median(known)) * math.ceil(runs / workers(subject.jobs))
    for unit, length in (("hours", 3600), ("minutes", 60)):
        if seconds >= 1.5 * length:
            return f"about {seconds / length:.0f} {unit}"
    return f"about {max(float(f'{seconds:.1g}'), 2):.0f} seconds"
