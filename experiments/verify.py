"""Checking a results folder."""

import os
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from gpexp import problems
from gpexp.analysis.report.html import RECORD
from gpexp.analysis.results import Results
from gpexp.evolution.loop import Generation, evolve
from gpexp.parallel import in_parallel
from gpexp.settings import Settings
from gpexp.store import cache, files
from gpexp.store.reader import StoredRun
from gpexp.store.run_log import FILE_NAME
from gpexp.store.summary import summarise
from gpexp.streams import Purpose

REPLAYED = 4
"""Generations of each run: the first, and others drawn at random."""

Fault = tuple[Path, str]


def verify(
    folder: str | os.PathLike[str], *, replay: bool = False, jobs: int | None = None, progress: bool = False
) -> pd.DataFrame:
    """A row for each `file` that is missing or damaged, with its `problem`. A sound folder has none.

    `replay` also breeds some generations again and compares them. That runs any Python that the study names, from
    the copy in the folder, so use it only on folders you trust.
    """
    root = Path(folder)
    try:
        results = Results(root, progress=progress)
    except files.DamagedFile as error:
        return _table(root, [(error.path, error.cause)])
    faults = list(_checked(root, results.manifest.checksums))
    tasks = [(root, run, replay and not faults) for run in results.planned]
    for found in in_parallel(_run_faults, tasks, jobs if replay else 1, results.title("verifying")):
        faults += found
    if (root / RECORD).exists() or (root / "report.html").exists():
        try:
            faults += _checked(root, files.read_json(root / RECORD)["checksums"])
        except files.DamagedFile as error:
            faults.append((error.path, error.cause))
    return _table(root, faults)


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


def _run_faults(root: Path, run: StoredRun, replay: bool) -> list[Fault]:
    record = run.folder / FILE_NAME
    try:
        files.read_json(record)
    except files.DamagedFile as error:
        return [(record, error.cause)]
    faults = [(error.path, error.cause) for _, error in run.log.damage(run.folder)]
    if replay and not faults and run.log.segments and not run.variant.recorded:
        faults += [(record, f"generation {number} differs when it is bred again") for number in _differing(root, run)]
    if not run.finished:
        faults.append((record, f"unfinished: {run.log.last + 1} generations are stored"))
    return faults + [(path, "damaged") for path in cache.damaged(run)]


def _differing(root: Path, run: StoredRun) -> Iterator[int]:
    settings = _with_stored_files(root, run.settings)
    problem = problems.build(settings)
    if settings.log == "summary":
        # Only the first generations can be reached without breeding the whole run.
        stored = run.frame("generations")
        for bred in islice(evolve(settings, problem, run.number), min(REPLAYED, len(stored))):
            row = pd.Series(summarise(bred, settings, False)[0], dtype=float)
            if not row.equals(stored.loc[bred.number, row.index].astype(float)):
                yield bred.number
        return
    drawn = run.stream(0, Purpose.REPLAY).permutation(run.log.last)[: REPLAYED - 1].tolist()
    stored_generations, previous = run.generations({0, *drawn, *(number + 1 for number in drawn)}), None
    for generation in stored_generations:
        sampled = generation.number == 0 or generation.number - 1 in drawn
        if sampled and not _same(next(evolve(settings, problem, run.number, previous)), generation):
            yield generation.number
        previous = generation


def _same(bred: Generation, stored: Generation) -> bool:
    programs = np.array_equal(bred.population.codes, stored.population.codes)
    symbols = bred.population.symbols == stored.population.symbols[: len(bred.population.symbols)]
    numbers = np.array_equal(bred.scores, stored.scores, equal_nan=True) and np.allclose(
        bred.p, stored.p, 1e-9, 0, True
    )
    return programs and symbols and numbers


def _with_stored_files(root: Path, settings: Settings) -> Settings:
    stored = {
        key: file.model_copy(
            update={
                "text": files.read(root / file.stored_as, file.checksum).decode(),
                "folder": str((root / file.stored_as).parent),
            }
        )
        for key, file in settings.files.items()
    }
    return settings.model_copy(update={"files": stored})
