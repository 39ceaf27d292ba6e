"""Reading a stored run. Rebuilding a population draws no random number and runs no user's code."""

from bisect import bisect_right
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from gpexp.arrays import offsets_of
from gpexp.evolution.births import Births, splice
from gpexp.evolution.loop import Generation
from gpexp.programs.symbols import Symbol, Symbols
from gpexp.programs.trees import Trees
from gpexp.settings import Settings
from gpexp.store import files
from gpexp.store.manifest import Variant
from gpexp.store.run_log import BIRTH_COLUMNS, RunLog, Segment
from gpexp.store.summary import RunSummary
from gpexp.streams import Purpose, stream


@dataclass(frozen=True, eq=False)
class StoredRun:
    folder: Path
    variant: Variant
    number: int
    more_symbols: tuple[Symbol, ...] = ()
    """Symbols that the run never had, so that schemata can name them."""

    @cached_property
    def log(self) -> RunLog:
        return RunLog.read(self.folder)

    @property
    def settings(self) -> Settings:
        return self.variant.settings

    @cached_property
    def symbols(self) -> Symbols:
        own = Symbols.of(each for segment in self.log.segments for each in segment.symbols)
        return self.variant.symbols.extended([*own, *self.more_symbols])

    @cached_property
    def snapshots(self) -> list[int]:
        return [number for segment in self.log.segments for number in segment.snapshots]

    @property
    def numbers(self) -> Sequence[int]:
        """The stored generations. An imported run may lack some."""
        return self.snapshots if self.variant.recorded else range(self.log.last + 1)

    @property
    def finished(self) -> bool:
        return self.log.complete if self.variant.recorded else self.log.last >= self.settings.generations

    def stream(self, generation: int, purpose: Purpose) -> np.random.Generator:
        return stream(self.settings.seed, self.number, generation, purpose)

    def read(self, segment: Segment, part: str, columns: list[str] | None = None) -> pa.Table:
        return files.read_parquet(segment.path(self.folder, part), segment.checksums[part], columns)

    def frames(self, part: str, only: int | None = None, columns: list[str] | None = None) -> Iterator[pd.DataFrame]:
        """A stored part, segment by segment; with `only`, the rows of that generation."""
        for segment in self.log.segments:
            if only is None or segment.first <= only <= segment.last:
                frame = self.read(segment, part, columns).to_pandas()
                yield frame if only is None else frame[frame.generation == only].reset_index(drop=True)

    def frame(self, part: str, columns: list[str] | None = None) -> pd.DataFrame:
        return pd.concat(self.frames(part, None, columns), ignore_index=True)

    def generations(self, numbers: Collection[int] | None = None) -> Iterator[Generation]:
        """The stored generations among `numbers`, or all of them, in order. A summary has only its last."""
        wanted = self.numbers if numbers is None else sorted(set(numbers).intersection(self.numbers))
        snapshots, replay = self.snapshots, _Replay(self)
        for number in wanted:
            start = max(snapshots[bisect_right(snapshots, number) - 1], replay.number + 1)
            for step in range(start, number + 1):
                generation = replay.step(step)
            yield generation


class _Replay:
    """Holds one segment and one population at a time."""

    def __init__(self, run: StoredRun) -> None:
        self.run, self.number = run, -1
        self.population = Trees.of(run.symbols, [])
        self.segment = Segment(-1, -1, [], {}, RunSummary())
        self.parts: dict[str, dict[str, np.ndarray]] = {}

    def step(self, number: int) -> Generation:
        """Generation `number`, which is a snapshot or follows the one held."""
        if number > self.segment.last:
            self.segment, self.parts = next(each for each in self.run.log.segments if number <= each.last), {}
        self.number, symbols = number, self.run.symbols
        individuals, mutations = self._rows("individuals"), self._rows("mutations")
        nothing, births = np.empty(0, np.int64), None
        if individuals["operator"][0] >= 0:
            columns = {
                name: individuals[name].astype(bool if name == "rejected" else np.int64) for name in BIRTH_COLUMNS
            }
            births = Births(
                symbols=symbols,
                **columns,
                material=self._rows("material").get("code", nothing).astype(symbols.dtype),
                mutated_nodes=mutations.get("node", nothing),
                mutated_codes=mutations.get("code", nothing).astype(symbols.dtype),
            )
        if births is None or number in self.segment.snapshots:
            codes = self._rows("programs")["code"].astype(symbols.dtype)
            self.population = Trees(symbols, codes, offsets_of(individuals["size"]))
        else:
            self.population = splice(self.population, births)
        return Generation(number, self.population, births, individuals["score"].copy(), individuals["p"].copy())

    def _rows(self, part: str) -> dict[str, np.ndarray]:
        if part not in self.segment.checksums:
            return {}
        if part not in self.parts:
            table = self.run.read(self.segment, part)
            self.parts[part] = {name: table[name].to_numpy() for name in table.column_names}
        columns = self.parts[part]
        start, stop = np.searchsorted(columns["generation"], np.array([self.number, self.number + 1], np.int32))
        return {name: column[start:stop] for name, column in columns.items()}
