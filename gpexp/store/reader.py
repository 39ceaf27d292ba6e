"""Reading a stored run. Rebuilding a population draws no random number and runs no user's code."""

import json
from bisect import bisect_right
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from gpexp.births import Births, Edits, Litter, splice
from gpexp.calls import Calls
from gpexp.common.arrays import offsets_of
from gpexp.common.scores import rounding_floor
from gpexp.common.streams import Purpose, stream
from gpexp.errors import InputError
from gpexp.evolution.loop import Generation
from gpexp.evolution.scheme import Scheme, rejudged, scheme_of
from gpexp.evolution.seen_schemes import fits_among, seen_scheme
from gpexp.programs.symbols import Symbol, Symbols
from gpexp.programs.trees import Trees
from gpexp.settings import Settings
from gpexp.store import files, format_1
from gpexp.store.manifest import Variant
from gpexp.store.run_log import LITTER, ForeignRun, RunLog, ScriptRecord, Segment
from gpexp.store.script.tables import expanded, place_of
from gpexp.store.summary import RunSummary

Splicer = Callable[[Trees, Births], Trees]


@dataclass(frozen=True, eq=False)
class StoredRun:
    folder: Path
    variant: Variant
    number: int
    more_symbols: tuple[Symbol, ...] = ()
    """Symbols that the run never had, so that schemata can name them."""

    whole: bool = False
    """Whether to show the generations past the study's last too, which an extension that was taken back has left."""
    held: bool = False
    """Whether to rebuild all its generations once and keep them, for a small run that is read many times."""

    @cached_property
    def record(self) -> RunLog:
        """The run's record as it is stored. For a script, the record names its history, not its tables."""
        record = RunLog.read(self.folder)
        record.check_place(self.folder, self.variant, self.number)
        return record

    @cached_property
    def tables(self) -> Path:
        """The folder that has the run's tables. A script's tables are derived when they are first asked for."""
        return expanded(self.record, self.folder, self.variant) if self.record.has_history else self.folder

    @property
    def lacks_tables(self) -> bool:
        """Whether it is a script's run whose tables have yet to be derived, which takes a while."""
        return self.record.has_history and not place_of(self.record, self.folder, self.variant).exists()

    @cached_property
    def log(self) -> RunLog:
        """The record of the run's tables, cut at the study's last generation unless the run is `whole` or recorded."""
        log, last = RunLog.read(self.tables) if self.record.has_history else self.record, self.settings.generations
        if self.whole or self.variant.recorded or log.last <= last:
            return log
        kept = [segment for segment in log.segments if segment.first <= last]
        if kept[-1].last > last:
            kept[-1] = self._cut_short(kept[-1], copy(kept[-2].summary) if kept[1:] else RunSummary())
        return replace(log, segments=kept, failure=None)

    def _cut_short(self, segment: Segment, summary: RunSummary) -> Segment:
        """The segment up to the study's last generation, given the summary of those before it."""
        whole, last = replace(self, whole=True), self.settings.generations
        rows = whole.read(segment, "generations").to_pylist()
        for generation, row in zip(whole.generations(range(segment.first, last + 1)), rows, strict=False):
            logged = replace(
                generation,
                test_score=row["test_fitness"] if self.variant.tested else None,
                full_score=row.get("full_fitness"),
                effort=(row["evaluations"], row["nodes_evaluated"]) if "evaluations" in row else None,
            )
            summary.add(logged, self.settings)
        return replace(segment, last=last, snapshots=[n for n in segment.snapshots if n <= last], summary=summary)

    @property
    def _as_stored(self) -> RunLog:
        return self.record if self.variant.recorded else self.log

    @cached_property
    def faults(self) -> list[files.DamagedFile | ForeignRun]:
        """What keeps the run out of every table."""
        try:
            return [error for _, error in self._as_stored.damage(self.folder)]
        except (files.DamagedFile, ForeignRun) as error:
            return [error]

    @cached_property
    def content_key(self) -> str:
        """A checksum of everything that a table of the run can depend on."""
        log = self._as_stored
        segments = [(segment.last, segment.checksums, segment.symbols) for segment in log.segments]
        content = [self.variant.fingerprint, self.variant.symbols, self.number, segments, log.unmodelled]
        content += [self.settings.specs, log.script and asdict(log.script)]
        return files.checksum(json.dumps(content, sort_keys=True).encode())

    @cached_property
    def floor(self) -> float:
        """The difference between two of its scores that is only rounding. Format 1 does not store it."""
        if (stored := self.log.summary.floor) is not None:
            return stored
        return rounding_floor(self.read(self.log.segments[0], "generations")["median_fitness"].to_numpy()[0])

    @property
    def settings(self) -> Settings:
        return self.variant.settings

    @cached_property
    def scheme(self) -> Scheme:
        """For a script, what was declared and what was seen. It describes the run only if that is not `unmodelled`."""
        if self.log.script and not self.log.unmodelled:
            return seen_scheme(self.settings, self.log.script.scheme, self.log.script.specs)
        return scheme_of(self.settings)

    def scheme_with(self, changes: Mapping[str, Any]) -> Scheme:
        """Its scheme with some keys changed, to hold the run against another theory."""
        if fits_among(self.script.specs) and not changes.keys() >= {"selection", "crossover"}:
            raise InputError("no study has gplearn's operators, so name a selection and a crossover to judge it as")
        seen = {} if self.log.unmodelled else self.script.scheme
        return rejudged(self.settings, seen | dict(changes), recorded=self.variant.recorded)

    # What a run has. Analysis asks these, and never where the run came from.

    @property
    def script(self) -> ScriptRecord:
        """What was seen of its script. Any other run has an empty record."""
        return self.log.script or ScriptRecord([])

    @property
    def has_calls(self) -> bool:
        """Whether it has the calls of the selections and operators that bred it."""
        return bool(self.script.specs)

    @property
    def has_plan(self) -> bool:
        """Whether its births are the plan that its `scheme` drew. Then each child has a parent and one operator."""
        return not self.variant.recorded

    @property
    def has_litters(self) -> bool:
        """Whether it has children that did not go on, apart from its generations."""
        return self.has_plan and self.scheme.contest is not None

    @property
    def may_breed_in_pairs(self) -> bool:
        """Whether two children may come of one crossover, so that they are not independent."""
        return self.variant.recorded and not fits_among(self.script.specs)

    @property
    def may_estimate(self) -> bool:
        """Whether some of its chances of parents may be estimates."""
        return self.scheme.rule.may_estimate if self.has_plan else bool(self.draws)

    @cached_property
    def draws(self) -> dict[int, int]:
        """For each generation whose selection chances are an estimate, the number of draws behind it."""
        if not (self.scheme.rule.may_estimate if self.has_plan else self.has_calls):
            return {}
        # A cluster's worker has only the last segments.
        present = [each for each in self.log.segments if each.path(self.tables, "generations").exists()]
        table = pa.concat_tables(self.read(each, "generations", ["generation", "selection_draws"]) for each in present)
        return {number: draws for number, draws in zip(*table.to_pydict().values(), strict=True) if draws}

    def __getstate__(self) -> dict[str, object]:
        """What is pickled: all but the scheme, which may hold a user's functions."""
        return {name: value for name, value in vars(self).items() if name != "scheme"}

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
        return self.record.complete if self.variant.recorded else self.log.last >= self.settings.generations

    def stream(self, generation: int, purpose: Purpose) -> np.random.Generator:
        return stream(self.settings.seed, self.number, generation, purpose)

    def read(self, segment: Segment, part: str, columns: list[str] | None = None) -> pa.Table:
        """One part of a segment, as format 2 has it."""
        if (kind := part.removeprefix(LITTER)) not in ("edits", "material"):
            return self._stored(segment, part, columns)
        if "edits" not in segment.checksums and "cut" in (rows := self._stored(segment, "individuals")).column_names:
            others = (self._stored(segment, n) if n in segment.checksums else None for n in ("material", "mutations"))
            edits, material = format_1.as_edits(rows, *others)
            return edits if part == "edits" else material
        if part in segment.checksums:
            return self._stored(segment, part, columns)
        names = ("step", *Edits._fields) if kind == "edits" else ("code",)
        return pa.table(dict.fromkeys(("generation", *names), np.arange(0)))

    def _stored(self, segment: Segment, part: str, columns: list[str] | None = None) -> pa.Table:
        path, checksum = segment.path(self.tables, part), segment.checksums[part]
        if self.whole or segment.last != self.settings.generations:
            return files.read_parquet(path, checksum, columns)
        table = files.read_parquet(path, checksum, columns and list(dict.fromkeys([*columns, "generation"])))
        table = table.slice(0, np.searchsorted(table["generation"].to_numpy(), segment.last, side="right"))
        return table.select(columns) if columns else table

    def children_prefix(self, segment: Segment) -> str:
        """What goes before the names of the parts that have all of a segment's children."""
        return LITTER if f"{LITTER}individuals" in segment.checksums else ""

    def segments(self, only: int | None = None) -> list[Segment]:
        """All the run's segments, or just the segment that holds the generation `only`."""
        return [each for each in self.log.segments if only is None or each.first <= only <= each.last]

    def frames(self, part: str, only: int | None = None, columns: list[str] | None = None) -> Iterator[pd.DataFrame]:
        """A stored part, segment by segment; with `only`, the rows of that generation."""
        for segment in self.segments(only):
            frame = self.read(segment, part, columns).to_pandas()
            yield frame if only is None else frame[frame.generation == only].reset_index(drop=True)

    @cached_property
    def statistics(self) -> pd.DataFrame:
        """What a script computed or logged itself: a `generation`, a `name` and a `value`."""
        own = [each for each in self.record.segments if each.is_history]
        paths = ((each.path(self.folder, "statistics"), each.checksums["statistics"]) for each in own)
        tables = [files.read_parquet(path, checksum) for path, checksum in paths]
        return pa.concat_tables(tables).to_pandas() if tables else pd.DataFrame(columns=["generation", "name", "value"])

    @cached_property
    def nodes(self) -> pd.Series:
        """The total number of nodes in each generation, indexed by generation."""
        sizes = self.frame("generations", ["generation", "mean_size", "population"])
        return (sizes.mean_size * sizes.population).set_axis(sizes.generation)

    @cached_property
    def course(self) -> pd.DataFrame:
        """By `generation`: its best program's `best_fitness` on all the cases and its `test_fitness`, and the run's
        `evaluations` so far.
        """
        rows = self.frame("generations")
        return rows[["generation", "test_fitness"]].assign(
            best_fitness=rows.get("full_fitness", rows.best_fitness),
            evaluations=rows.get("evaluations", rows.population).cumsum(),
        )

    def frame(self, part: str, columns: list[str] | None = None) -> pd.DataFrame:
        return pd.concat(self.frames(part, None, columns), ignore_index=True)

    def generations(
        self, numbers: Collection[int] | None = None, *, with_calls: bool = False, splicer: Splicer = splice
    ) -> Iterator[Generation]:
        """The stored generations among `numbers`, or all of them, in order. A summary has only its last.

        The `splicer` makes each population that has to be rebuilt from the one before.
        """
        if self.held and numbers is None and not with_calls:
            return iter(self._held)
        return self._replayed(numbers, with_calls, splicer)

    @cached_property
    def _held(self) -> list[Generation]:
        return list(self._replayed(None, False, splice))

    def _replayed(self, numbers: Collection[int] | None, with_calls: bool, splicer: Splicer) -> Iterator[Generation]:
        wanted = self.numbers if numbers is None else sorted(set(numbers).intersection(self.numbers))
        snapshots, replay = self.snapshots, _Replay(self, splicer)
        for number in wanted:
            start = max(snapshots[bisect_right(snapshots, number) - 1], replay.number + 1)
            for step in range(start, number + 1):
                generation = replay.step(step)
            yield replace(generation, calls=replay.calls()) if with_calls else generation


class _Replay:
    """Holds one segment and one population at a time."""

    def __init__(self, run: StoredRun, splicer: Splicer) -> None:
        self.run, self.splicer, self.number = run, splicer, -1
        self.population = Trees.of(run.symbols, [])
        self.segment = Segment(-1, -1, [], {}, RunSummary())
        self.parts: dict[str, dict[str, np.ndarray]] = {}

    def step(self, number: int) -> Generation:
        """Generation `number`, which is a snapshot or follows the one held."""
        if number > self.segment.last:
            self.segment, self.parts = next(each for each in self.run.log.segments if number <= each.last), {}
        self.number, symbols = number, self.run.symbols
        individuals = self._rows("individuals")
        births = self._births("") if individuals["operator"][0] >= 0 else None
        if births is None or number in self.segment.snapshots:
            codes = self._rows("programs")["code"].astype(symbols.dtype)
            self.population = Trees(symbols, codes, offsets_of(individuals["size"]))
        else:
            self.population = self.splicer(self.population, births)
        scores, p, stored = individuals["score"].copy(), individuals["p"].copy(), self.population
        return Generation(
            number,
            stored.by_value(),
            births,
            scores,
            p,
            floor=self.run.floor,
            draws=self.run.draws.get(number, 0),
            with_origins=stored,
            litter=self._litter() if births and self.run.children_prefix(self.segment) else None,
            state=next(iter(self._rows("state")["json"]), None) if "state" in self.segment.checksums else None,
        )

    def _births(self, prefix: str) -> Births:
        individuals, rows, material = (self._rows(prefix + part) for part in ("individuals", "edits", "material"))
        operator, parent, mate = (individuals[name].astype(np.int64) for name in ("operator", "parent", "mate"))
        edits, symbols = Edits(*(rows[name].astype(np.int64) for name in Edits._fields)), self.run.symbols
        steps = tuple(edits.take(rows["step"] == step) for step in np.unique(rows["step"]))
        codes = material["code"].astype(symbols.dtype)
        return Births(symbols, operator, parent, mate, individuals["rejected"], steps, codes)

    def _litter(self) -> Litter:
        rows = self._rows(f"{LITTER}individuals")
        return Litter(
            self._births(LITTER), rows["size"].astype(np.int64), rows["score"], rows["went_on"], rows["refused"]
        )

    def calls(self) -> Calls | None:
        """The calls that bred the current generation, or None if none are stored."""
        if "breeding" not in self.segment.checksums or not len((breeding := self._rows("breeding"))["pool"]):
            return None
        interim, symbols = self._rows("interim"), self.run.symbols
        codes = self._rows("interim_programs")["code"].astype(symbols.dtype)
        programs = Trees(symbols, codes, offsets_of(interim["size"]))
        tables = map(self._rows, ("calls", "selections", "ephemerals"))
        return Calls(int(breeding["pool"][0]), bool(breeding["generational"][0]), programs, interim["parent"], *tables)

    def _rows(self, part: str) -> dict[str, np.ndarray]:
        if part not in self.parts:
            table = self.run.read(self.segment, part)
            self.parts[part] = {name: table[name].to_numpy() for name in table.column_names}
        columns = self.parts[part]
        start, stop = np.searchsorted(columns["generation"], np.array([self.number, self.number + 1], np.int32))
        return {name: column[start:stop] for name, column in columns.items()}
