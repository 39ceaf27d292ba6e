"""Storing a run as it goes."""

import time
from collections import defaultdict
from collections.abc import Callable
from copy import copy
from dataclasses import replace
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from gpexp.births import Births, Edits, Stage
from gpexp.common.arrays import Ints
from gpexp.evolution.loop import Generation
from gpexp.programs.symbols import Symbol
from gpexp.store import files
from gpexp.store.manifest import Variant
from gpexp.store.run_log import BIRTH_COLUMNS, LITTER, RunLog, Segment
from gpexp.store.summary import summarise

SEGMENT_GENERATIONS = 100
SEGMENT_BYTES = 64 * 2**20
SEGMENT_SECONDS = 30
"""A segment is stored as soon as it reaches any of these three limits."""

SNAPSHOT_GAP = 100
SNAPSHOT_BITS_PER_BIRTH = 64
"""A snapshot waits until it costs at most this much for each birth since the last one."""

Parts = dict[str, dict[str, Any]]
"""The columns that one generation adds to each file."""

_BYTES = attrgetter("nbytes")
_NARROW = {"operator": np.int8, "stage": np.int8, "origin": np.int8, "rejected": np.bool_}


class RunWriter:
    """Adds generations to the run in `folder`, after those that `log` already names."""

    def __init__(self, folder: Path, variant: Variant, log: RunLog) -> None:
        self.folder, self.variant, self.settings, self.log = folder, variant, variant.settings, log
        self.summary = copy(log.summary)
        self.snapshot = max((number for segment in log.segments for number in segment.snapshots), default=0)
        self.state_has_changed: Callable[[], bool] = lambda: False
        """Whether the user's code has changed its state. Asked at each flush, since the run may go on from there."""
        self._begin_segment()

    def _begin_segment(self) -> None:
        self.rows: list[dict[str, float]] = []
        self.parts: dict[str, list[tuple[int, dict[str, Any]]]] = defaultdict(list)
        self.snapshots: list[int] = []
        self.bytes, self.begun = 0, time.monotonic()

    def add(self, generation: Generation) -> None:
        row, hyperspaces = summarise(generation, self.settings, self.variant.recorded)
        parts, gap = {"hyperspaces": hyperspaces}, generation.number - self.snapshot
        if self.settings.log == "full":
            population = generation.population
            bits = len(population.codes) * (len(population.symbols) - 1).bit_length()
            affordable = gap >= SNAPSHOT_GAP and bits <= gap * len(population) * SNAPSHOT_BITS_PER_BIRTH
            parts |= _lossless(generation, snapshot=affordable or generation.births is None or self.variant.recorded)
        steps = children.births.steps if (children := generation.children) else ()
        if steps and steps[-1].stage[:1].tolist() == [Stage.SCORE]:
            self.log.unmodelled = "the score edits the programs that it is given, which the theory does not allow for"
        self.summary.add(generation, self.settings)
        self._buffer(generation.number, parts)
        self.rows.append(row)
        self.latest = generation
        long_enough = self.settings.log == "full" and len(self.rows) >= SEGMENT_GENERATIONS
        if long_enough or self.bytes >= SEGMENT_BYTES or time.monotonic() - self.begun >= SEGMENT_SECONDS:
            self.flush()

    def _buffer(self, number: int, parts: Parts) -> None:
        for name, columns in parts.items():
            self.parts[name].append((number, columns))
            self.bytes += 4 * _length(columns) + sum(map(_BYTES, columns.values()))
        if "programs" in parts:
            self.snapshots.append(number)
            self.snapshot = number

    def flush(self, failure: str | None = None) -> None:
        """Store the generations added so far, and with them why the run stopped, if it failed."""
        segments = list(self.log.segments)
        if self.rows:
            if self.settings.log == "summary":
                # A summary keeps one population, the latest, to go on from.
                self._buffer(
                    self.latest.number, _lossless(replace(self.latest, births=None, litter=None), snapshot=True)
                )
                segments = [_without_population(segment) for segment in segments]
            known = len(self.variant.symbols) + sum(len(segment.symbols) for segment in segments)
            new_symbols = list(map(_entry, self.latest.population.symbols[known:]))
            segment = Segment(
                self.log.last + 1, self.latest.number, self.snapshots, {}, copy(self.summary), new_symbols
            )
            tables = {name: _table(pieces) for name, pieces in self.parts.items()}
            for name, table in ({"generations": pa.Table.from_pylist(self.rows)} | tables).items():
                segment.checksums[name] = files.write(segment.path(self.folder, name), files.parquet(table))
            segments.append(segment)
        log = replace(self.log, segments=segments, failure=failure)
        log.keeps_state = log.keeps_state or self.state_has_changed()
        log.write(self.folder)
        self.log = log
        self._begin_segment()

    def amend(self, generation: Generation) -> None:
        """Store the last generation's chances of being a parent anew, if they differ. Nothing may wait to be stored."""
        *earlier, segment = self.log.segments
        rows, individuals = (
            files.read_parquet(segment.path(self.folder, name), segment.checksums[name])
            for name in ("generations", "individuals")
        )
        before, stored = np.split(individuals["p"].to_numpy(), [-len(generation.p)])
        if np.array_equal(generation.p, stored, equal_nan=True):
            return
        summary, _ = summarise(generation, self.settings, self.variant.recorded)
        row = rows.to_pylist()[-1] | {name: summary[name] for name in ("effective_parents", "selection_draws")}
        p = np.append(before, generation.p)
        tables = {
            "generations": pa.Table.from_pylist([*rows.to_pylist()[:-1], row]),
            "individuals": individuals.set_column(individuals.schema.get_field_index("p"), "p", [p]),
        }
        # While its files change, the record must not name the segment.
        replace(self.log, segments=earlier).write(self.folder, tidy=False)
        for name, table in tables.items():
            segment.checksums[name] = files.write(segment.path(self.folder, name), files.parquet(table))
        self.log.write(self.folder)


def _lossless(generation: Generation, *, snapshot: bool) -> Parts:
    population, litter = generation.as_bred, generation.litter
    parts = _of_births(generation.births, population.sizes, {"score": generation.scores, "p": generation.p})
    if litter:
        own = _of_births(
            litter.births, litter.sizes, {"score": litter.scores, "went_on": litter.went_on, "refused": litter.refused}
        )
        parts |= {LITTER + name: columns for name, columns in own.items()}
    if generation.state is not None:
        parts["state"] = {"json": pa.array([generation.state])}
    if generation.calls:
        parts |= generation.calls.parts()
    if (values := generation.objectives) is not None:
        objectives = np.tile(np.arange(values.shape[1], dtype=np.int32), len(values))
        parts["objectives"] = {"objective": objectives, "value": values.ravel()}
    return parts | ({"programs": {"code": population.codes}} if snapshot else {})


def _entry(symbol: Symbol) -> list[Any]:
    """Its fields. A run can have very many constants, so the last few are left out where they are empty."""
    return list(symbol if any(symbol[5:]) else symbol[:5])


def _of_births(births: Births | None, sizes: Ints, more: dict[str, np.ndarray]) -> Parts:
    individuals = {"size": sizes.astype(np.int32)} | more
    for name in BIRTH_COLUMNS:
        values = getattr(births, name) if births else np.full(len(sizes), 0 if name == "rejected" else -1)
        individuals[name] = values.astype(_NARROW.get(name, np.int32))
    parts: Parts = {"individuals": individuals}
    if births and (steps := [edits for edits in births.steps if len(edits.child)]):
        columns = zip(Edits._fields, zip(*steps, strict=True), strict=True)
        numbers = np.repeat(np.arange(len(steps), dtype=np.int8), [len(edits.child) for edits in steps])
        parts["edits"] = {"step": numbers} | {
            name: np.concatenate(pieces, dtype=_NARROW.get(name, np.int32), casting="unsafe")
            for name, pieces in columns
        }
    if births and len(births.material):
        parts["material"] = {"code": births.material}
    return parts


def _without_population(segment: Segment) -> Segment:
    checksums = {part: segment.checksums[part] for part in ("generations", "hyperspaces")}
    return replace(segment, snapshots=[], checksums=checksums)


def _length(columns: dict[str, Any]) -> int:
    return len(next(iter(columns.values())))


def _table(pieces: list[tuple[int, dict[str, Any]]]) -> pa.Table:
    """One table from the columns of several generations, each given with its number."""
    numbers, own = zip(*pieces, strict=True)
    columns = {name: [piece[name] for piece in own] for name in own[0]}
    return pa.table(
        {"generation": np.repeat(np.array(numbers, np.int32), list(map(_length, own)))}
        | {
            name: np.concatenate(parts) if isinstance(parts[0], np.ndarray) else pa.chunked_array(parts)
            for name, parts in columns.items()
        }
    )
