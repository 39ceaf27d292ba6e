"""Checking a results folder."""

import logging
import os
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from gpexp import problems
from gpexp.analysis.results import Results
from gpexp.common.parallel import in_parallel
from gpexp.common.streams import Purpose
from gpexp.errors import InputError
from gpexp.evolution.loop import Generation, evolve
from gpexp.experiments.run.resuming import from_afresh, is_same, keeps_state
from gpexp.experiments.study.files import stored_projects
from gpexp.programs.notation.tabular import read_text
from gpexp.settings import Settings
from gpexp.store import cache, files
from gpexp.store.manifest import Variant, installed_versions
from gpexp.store.reader import StoredRun
from gpexp.store.report_record import OUT_OF_DATE, PAGE, RECORD
from gpexp.store.run_log import FILE_NAME
from gpexp.store.summary import summarise
from gpexp.usercode import loading
from gpexp.usercode.seeding import other_threads_may_draw

logger = logging.getLogger("gpexp")

REPLAYED = 4
"""Generations of each run: the first, and others drawn at random."""

Fault = tuple[Path, str]


def verify(
    folder: str | os.PathLike[str], *, replay: bool = False, jobs: int | None = None, progress: bool = False
) -> pd.DataFrame:
    """A row for each `file` that is missing, damaged, foreign or out of date, with its `problem`.

    Parameters
    ----------
    folder
        A results folder.
    replay
        Also breed some generations again. That runs the Python in the folder, so it is for folders that you trust.
    jobs, progress
        The number of processes, by default one for each core; and whether to show progress bars.

    Examples
    --------
    >>> gpexp.verify("results/example").empty
    True
    """
    root = Path(folder)
    try:
        results = Results(root, progress=progress)
    except files.DamagedFile as error:
        return _table(root, [(error.path, error.cause)])
    faults = list(_checked(root, results.manifest.checksums))
    replay = replay and not faults and not results.variants[0].recorded
    if changed := _changed_versions(results.manifest.versions) if replay else "":
        logger.warning("%s was run with %s; a replay may differ for that reason alone", root, changed)
    tasks = [(root, run, replay, changed) for run in results.planned]
    draws = any(loading.draws_globally(variant.settings, variant.symbols) for variant in results.variants)
    apart = replay and draws and other_threads_may_draw()
    for found in in_parallel(_run_faults, tasks, jobs if replay else 1, results.title("verifying"), apart=apart):
        faults += found
    if (root / RECORD).exists() or (root / PAGE).exists():
        try:
            faults += _checked(root, files.read_json(root / RECORD)["checksums"])
            faults += [(root / PAGE, OUT_OF_DATE)] if not faults and results.report_is_out_of_date else []
        except files.DamagedFile as error:
            faults.append((error.path, error.cause))
    return _table(root, faults)


def _changed_versions(used: Mapping[str, str]) -> str:
    """numpy, for one, does not promise the same draws from one version to the next."""
    now = installed_versions()
    return "; ".join(f"{name} {used[name]} (now {now[name]})" for name in now if used.get(name, now[name]) != now[name])


def _table(root: Path, faults: list[Fault]) -> pd.DataFrame:
    return pd.DataFrame(
        sorted((path.relative_to(root).as_posix(), cause) for path, cause in faults), columns=["file", "problem"]
    )


def _checked(root: Path, checksums: Mapping[str, str]) -> Iterator[Fault]:
    for name, checksum in checksums.items():
        try:
            files.read(root / name, checksum)
        except files.DamagedFile as error:
            yield error.path, error.cause


def _run_faults(root: Path, run: StoredRun, replay: bool, changed_versions: str) -> list[Fault]:
    record = run.folder / FILE_NAME
    if not record.exists():
        return [(record, "missing")]
    faults = [(error.path, error.cause) for error in run.faults]
    if replay and not faults and run.record.segments:
        hint = f"; it was run with {changed_versions}" if changed_versions else ""
        try:
            faults += [(record, f"generation {n} differs when it is bred again{hint}") for n in _differing(root, run)]
        except InputError as error:
            faults.append((record, f"cannot be bred again: {error}"))
    # A script that was stopped has no more generations to give.
    if not run.faults and not run.finished and not run.variant.recorded:
        faults.append((record, f"unfinished: {run.log.last + 1} generations are stored"))
    return faults + [(path, "damaged") for path in cache.damaged(run)]


def _differing(root: Path, run: StoredRun) -> Iterator[int]:
    settings = _with_stored_files(root, run.variant)
    if run.scheme.calls_selection and set(run.draws.values()) - {settings.population}:
        logger.warning("%s is not bred again: gpexp 0.2.0 called its selection in another way", run.folder)
        return
    if settings.log == "summary" or keeps_state(settings, run, next(run.generations([0]))):
        # Only the first generations can be reached without breeding the whole run.
        stored = run.frame("generations")
        for bred in islice(from_afresh(settings, run.number), min(REPLAYED, len(stored))):
            row = pd.Series(summarise(bred, settings, False)[0], dtype=float)
            row = row.drop(["effective_parents", "selection_draws"]) if np.isnan(bred.p).all() else row
            if not np.allclose(row, stored.loc[bred.number, row.index].astype(float), 1e-9, run.floor, True):
                yield bred.number
        return
    drawn = run.stream(0, Purpose.REPLAY).permutation(run.log.last)[: REPLAYED - 1].tolist()
    problem, previous = problems.build(settings), None
    for generation in run.generations({0, *drawn, *(number + 1 for number in drawn)}):
        if generation.number == 0 or generation.number - 1 in drawn:
            bred = next(islice(evolve(settings, problem, run.number, previous), previous is not None, None))
            if not (is_same(bred, generation) and _has_same_chances(bred, generation)):
                yield generation.number
        previous = generation


def _has_same_chances(bred: Generation, stored: Generation) -> bool:
    """Scores that differ by rounding can be ranked in another order, and a last generation may have no chances."""
    if not np.array_equal(bred.scores, stored.scores, equal_nan=True) or np.isnan(bred.p).all():
        return True
    return bool(np.allclose(bred.p, stored.p, 1e-8, 0))


def _with_stored_files(root: Path, variant: Variant) -> Settings:
    projects, kept = stored_projects(root, [variant]), variant.settings.files
    contents = {key: read_text(root / file.stored_as) for key, file in kept.items()}
    stored = {}
    for key, file in kept.items():
        project = None
        if file.name.endswith(".py"):
            beside = {each.name: contents[name] for name, each in kept.items() if each.stored_in == file.stored_in}
            project = projects.of((root / file.stored_in).resolve(), beside)
            project.expected_data = file.data
        stored[key] = file.model_copy(update={"text": contents[key], "project": project})
    return variant.settings.model_copy(update={"files": stored})
