"""Tables derived from a run and kept beside it. They can always be derived again."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from gpexp.common.source_digest import source_digest
from gpexp.store import files
from gpexp.store.reader import StoredRun

FOLDER = "derived"
_DIGITS = 16


def code_key() -> str:
    """A checksum of the code that derives tables: ours, and numpy, whose draws choose the sampled schemata."""
    return files.checksum(f"{source_digest()} {np.__version__}".encode())[:_DIGITS]


def _prefix(run: StoredRun, name: str) -> str:
    """A file's name says what it was derived from and by, and ends with its checksum."""
    return f"{name}.{run.content_key[:_DIGITS]}.{code_key()}."


def expected_checksum(path: Path) -> str:
    return path.stem[-_DIGITS:]


def load(run: StoredRun, name: str) -> pd.DataFrame | None:
    """The run's cached table of that name, or None if it is absent, out of date or damaged."""
    return None if (table := _read(run, name)) is None else table.to_pandas(use_threads=False)


def _read(run: StoredRun, name: str, columns: list[str] | None = None) -> pa.Table | None:
    for path in (run.folder / FOLDER).glob(f"{_prefix(run, name)}*.parquet"):
        with contextlib.suppress(files.DamagedFile):
            return files.read_parquet(path, expected_checksum(path), columns)
    return None


def damaged(run: StoredRun) -> Iterator[Path]:
    for path in (run.folder / FOLDER).glob("*.parquet"):
        if not files.checksum(path.read_bytes()).startswith(expected_checksum(path)):
            yield path


def has(run: StoredRun, name: str) -> bool:
    return _read(run, name, []) is not None


def save(run: StoredRun, name: str, table: pd.DataFrame) -> None:
    """Keep the table if the folder can be written; a read-only one just derives it each time."""
    data = files.parquet(pa.Table.from_pandas(table, preserve_index=False, nthreads=1))
    path = run.folder / FOLDER / f"{_prefix(run, name)}{files.checksum(data)[:_DIGITS]}.parquet"
    with contextlib.suppress(OSError):
        files.write(path, data)
        for outdated in set(path.parent.glob(f"{name}.*.parquet")) - {path}:
            outdated.unlink()
