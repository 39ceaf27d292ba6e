"""A results folder that may still be growing, of which only the runs that are looked at are read."""

from functools import lru_cache, partial
from pathlib import Path

import pandas as pd

from gpexp.analysis.descent.window import Window
from gpexp.analysis.explorer.background import Background
from gpexp.analysis.problem_names import problem_names
from gpexp.analysis.schemata.chosen import schemata_of
from gpexp.errors import InputError, unknown
from gpexp.store import manifest, run_log
from gpexp.store.manifest import Manifest, Variant
from gpexp.store.reader import StoredRun


class Folder:
    """It is not for two threads at once."""

    def __init__(self, path: Path) -> None:
        Manifest.read(path)  # What is no results folder is refused before a worker starts.
        self.path = path
        # These caches end with the folder, and a run that has grown is a new key to them.
        self._manifest = lru_cache(1)(lambda stamp: Manifest.read(path))
        self._problems = lru_cache(1)(lambda stamp: problem_names(self.manifest.variants))
        self._run = lru_cache(8)(self._opened)
        self.window = lru_cache(2)(Window.around)
        self.curves = lru_cache(8)(_curves)
        self.schemata = lru_cache(8)(schemata_of)
        self.background = Background()

    @property
    def manifest(self) -> Manifest:
        return self._manifest(_stamp(self.path / manifest.FILE_NAME))

    @property
    def problems(self) -> dict[str, str]:
        return self._problems(_stamp(self.path / manifest.FILE_NAME))

    def variant(self, name: str | None) -> Variant:
        variants = {each.name: each for each in self.manifest.variants}
        if not variants:
            raise InputError("nothing is stored yet")
        if name is not None and name not in variants:
            raise unknown("variant", name, variants)
        return variants[next(iter(variants)) if name is None else name]

    def run(self, variant: Variant, number: int) -> StoredRun:
        """As far as it is stored, and with its tables at hand."""
        if number not in variant.run_numbers:
            raise InputError(f"there is no run {number}")
        stamps = (
            _stamp(self.path / manifest.FILE_NAME),
            _stamp(variant.run_folder(self.path, number) / run_log.FILE_NAME),
        )
        run, needs_tables = self._run(variant.name, number, stamps)
        if needs_tables:
            work = partial(_with_tables, run)
            return self.background.result(("tables", run.folder), "Tracing the script's births", work, stamps)
        return run

    def _opened(self, name: str, number: int, stamps: object) -> tuple[StoredRun, bool]:
        variant = self.variant(name)
        run = StoredRun(variant.run_folder(self.path, number), variant, number)
        if run.faults:
            raise run.faults[0]
        if not run.record.segments:
            raise InputError(run.record.failure or "nothing of this run is stored yet")
        return run, run.lacks_tables


def _stamp(path: Path) -> tuple[int, ...] | None:
    """What changes when a file is written anew."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_ino, status.st_size


def _with_tables(run: StoredRun) -> StoredRun:
    assert run.log.segments
    return run


def _curves(run: StoredRun) -> pd.DataFrame:
    return run.frame("generations").set_index("generation", drop=False)
