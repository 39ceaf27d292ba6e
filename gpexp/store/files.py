"""Files that are either whole or absent, and that are checked before they are believed."""

import hashlib
import json
import os
import uuid
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from gpexp.errors import InputError

_STORED_KEYS = {"specs": "usages", "script": "watched"}
PARTIAL = ".partial"


class DamagedFile(InputError):
    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(f"{path} is {cause}; run the study again to rebuild it")
        self.path, self.cause = path, cause

    def __reduce__(self) -> tuple[type, tuple[Path, str]]:
        return DamagedFile, (self.path, self.cause)


def checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def write(path: Path, data: bytes) -> str:
    """Write to a temporary file and rename it, so that the file is whole or absent. Return its checksum."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}{PARTIAL}")
    try:
        with partial.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        partial.unlink(missing_ok=True)
    return checksum(data)


def read(path: Path, expected: str) -> bytes:
    """The file, if its checksum starts with `expected`."""
    if not path.is_file():
        raise DamagedFile(path, "missing")
    data = path.read_bytes()
    if not checksum(data).startswith(expected):
        raise DamagedFile(path, "damaged")
    return data


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    """Write an object, with the checksum of its other entries as one more."""
    sealed = {**content, "checksum": _seal(content)}
    # Indenting is slow, and nobody reads a long file by eye.
    if len(text := json.dumps(sealed, ensure_ascii=False)) < 100_000:
        text = json.dumps(sealed, indent=1, ensure_ascii=False)
    write(path, text.encode())


def read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(read(path, ""))
    except (json.JSONDecodeError, UnicodeDecodeError):
        content = None
    if not isinstance(content, dict) or content.pop("checksum", None) != _seal(content):
        raise DamagedFile(path, "damaged")
    return content


def _seal(content: Mapping[str, Any]) -> str:
    return checksum(json.dumps(content, sort_keys=True).encode())


def parquet(table: pa.Table) -> bytes:
    """Wide integers, such as cut points, pack best byte by byte. A dictionary bit-packs all the rest."""
    wide = [field.name for field in table.schema if field.type in (pa.int32(), pa.int64())]
    sink = pa.BufferOutputStream()
    pq.write_table(
        table,
        sink,
        # Shapes are most of what a summary writes, and zstd would take a fifth of the run.
        compression={field.name: "snappy" if field.name == "shape" else "zstd" for field in table.schema},
        use_dictionary=[field.name for field in table.schema if field.name not in wide and field.name != "shape"],
        column_encoding=dict.fromkeys(wide, "BYTE_STREAM_SPLIT"),
        write_statistics=False,
    )
    return bytes(sink.getvalue())


def read_parquet(path: Path, expected: str, columns: list[str] | None = None) -> pa.Table:
    """Read a table, checking its checksum each time. A report reads small files often, so their decoding is cached."""
    if len(data := read(path, expected)) > _SMALL_BYTES:
        return _decoded(data, columns)
    return (
        _decoded_cached(data)
        if columns is None
        else _decoded_cached(data).select([c for c in columns if c in _decoded_cached(data).schema.names])
    )


def _decoded(data: bytes, columns: list[str] | None = None) -> pa.Table:
    return pq.ParquetFile(pa.BufferReader(data)).read(columns, use_threads=False)


_SMALL_BYTES = 40_000
_decoded_cached = lru_cache(512)(_decoded)


def as_stored(fields: dict[str, Any]) -> dict[str, Any]:
    """The fields of a record, under the keys that the format has for them."""
    return {_STORED_KEYS.get(name, name): value for name, value in fields.items()}


def as_named(stored: dict[str, Any]) -> dict[str, Any]:
    names = {key: name for name, key in _STORED_KEYS.items()}
    return {names.get(key, key): value for key, value in stored.items()}
