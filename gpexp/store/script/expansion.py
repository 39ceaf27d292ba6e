"""Deriving, from a script's history, the tables that a study's run has: its populations, births and calls."""

import shutil
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import numpy as np

from gpexp.adapters.deap.names import BEST
from gpexp.common.arrays import Floats, Ints, offsets_of
from gpexp.common.streams import Purpose, stream
from gpexp.errors import NoTheory
from gpexp.evolution.loop import Generation
from gpexp.evolution.models import draws_of
from gpexp.function_specs import FunctionSpec
from gpexp.programs.symbols import Symbols
from gpexp.programs.trees import Trees
from gpexp.recording.accounts import NOT_WHOLE
from gpexp.recording.list_differences import NOTHING
from gpexp.selection.base import SelectionCall
from gpexp.store import files
from gpexp.store.judging import JudgedWriter
from gpexp.store.manifest import Variant
from gpexp.store.run_log import RunLog, Segment
from gpexp.store.script import scheme
from gpexp.store.script.births import traced
from gpexp.store.script.calls import Sorted, sorted_calls
from gpexp.store.script.pedigree import Pedigree
from gpexp.store.script.transitions import HistorySegment, Transition

IN_DOUBT = "the script's generations are in doubt"


def expand(record: RunLog, source: Path, variant: Variant, folder: Path) -> None:
    """Write the tables of the run in `source` into an empty folder."""
    assert record.script is not None and record.run is not None
    # A run of format 2 that went on from a checkpoint has tables for its first part.
    tables = [segment for segment in record.segments if not segment.is_history]
    for path in (segment.path(source, part) for segment in tables for part in segment.checksums):
        shutil.copy(path, folder)
    expansion = _Expansion(folder, variant, replace(record, segments=tables, script=deepcopy(record.script)))
    for segment in record.segments[len(tables) :]:
        parts = {name: _columns(segment, source, name) for name in segment.checksums}
        expansion.add(HistorySegment(parts, record.script.called, record.script.weights), segment.first)
    expansion.close(record.failure)


def _columns(segment: Segment, folder: Path, part: str) -> dict[str, np.ndarray]:
    table = files.read_parquet(segment.path(folder, part), segment.checksums[part])
    return {name: table[name].to_numpy() for name in table.column_names}


class _Expansion:
    """A generation is held until the next one comes, since only that tells how its parents were selected."""

    def __init__(self, folder: Path, variant: Variant, log: RunLog) -> None:
        assert log.script is not None
        self.writer, self.script, self.run = JudgedWriter(folder, variant, log), log.script, log.run or 0
        self.symbols = Symbols.of(each for segment in log.segments for each in segment.symbols)
        self.previous: Trees | None = None
        if log.segments:
            rows, nodes = (_columns(log.segments[-1], folder, part) for part in ("individuals", "programs"))
            codes = nodes["code"][nodes["generation"] == log.last].astype(self.symbols.dtype)
            self.previous = Trees(self.symbols, codes, offsets_of(rows["size"][rows["generation"] == log.last]))
        self._numbers = {spec: number for number, spec in enumerate(self.script.specs)}
        self._held: tuple[Generation, Floats] | None = None
        self._selection: FunctionSpec | None = None
        """The selection that last drew parents from a whole generation."""
        if "generations" in self.script.doubts:
            self.writer.objection(IN_DOUBT)

    def add(self, history: HistorySegment, first: int) -> None:
        self._history, self._codes = history, np.full(len(history.symbols), -1, np.int32)
        weights = np.array(self.script.weights)
        before = NOTHING
        places = NOTHING
        cloned = 0
        for number, members, clones in history.generations():
            population = self._trees(members)
            if number >= first:
                with np.errstate(invalid="ignore", over="ignore"):
                    values = history.weighted[members] / weights
                    scores = values[:, self.script.shown].sum(axis=1)
                objectives = values if len(weights) > 1 else None
                generation = Generation(number, population, None, scores, np.empty(0), objectives=objectives)
                found = None
                if self.previous is not None:
                    copies = clones - cloned
                    transition = history.transition(number, before, places, len(self.previous), members, copies)
                    generation, found = self._bred(generation, self.previous, transition)
                self._store_held(*((found.p, found.estimated_from) if found else (None, 0)))
                self._held, self.previous = (generation, history.weighted[members]), population
            before, places, cloned = members, self._places(population), clones

    def _places(self, parents: Trees) -> Ints:
        """The places of the parents in the last generation. A checkpoint may hold only some of it, in any order."""
        assert self.previous is not None
        if parents is self.previous or np.array_equal(parents.codes, self.previous.codes):
            return np.arange(len(parents))
        known = {tuple(codes.tolist()): place for place, codes in enumerate(self.previous)}
        return np.array([known[tuple(codes.tolist())] for codes in parents])

    def _trees(self, versions: Ints) -> Trees:
        own, sizes = self._history.programs(versions)
        if len(new := own[(codes := self._codes.take(own)) < 0]):
            new = new[np.sort(np.unique(new, return_index=True)[1])]
            self.symbols = self.symbols.extended(symbols := [self._history.symbols[code] for code in new])
            self._codes[new] = [self.symbols.codes[symbol] for symbol in symbols]
            codes = self._codes.take(own)
        return Trees(self.symbols, codes.astype(self.symbols.dtype), offsets_of(sizes))

    def _bred(
        self, generation: Generation, previous: Trees, transition: Transition
    ) -> tuple[Generation, Sorted | None]:
        interim, writer = self._trees(transition.interim), self.writer
        if not interim.are_whole():
            writer.objection(NOT_WHOLE)
            # Its births cannot be stored, and the generations whose births can are no fair sample.
            for spec in [*transition.specs, *(choice.spec for choice in transition.choices)]:
                self._number_of(spec._replace(unmodelled=NOT_WHOLE))
            return generation, None
        for pset in filter(None, (spec.pset for spec in transition.specs)):
            self.symbols = self.symbols.extended([*pset.symbols, *(each.symbol for each in pset.ephemerals)])
        parts = [each.over(self.symbols) for each in (previous, generation.population, interim)]
        pedigree = Pedigree(Trees.join(parts), len(previous), transition)
        births, roots, constants_edited = traced(parts[0], parts[1], pedigree, transition)
        self.script.constants_edited |= constants_edited
        self.script.has_second_mates = self.script.has_second_mates or pedigree.has_second_mates
        for spec in transition.loops:
            self._number_of(spec)
        found = sorted_calls(pedigree, roots, transition, self._number_of, self._stream(generation.number - 1))
        for reason in scheme.objections(transition, found, len(previous), writer.settings.elitism):
            writer.objection(reason)
        if self.script.constants_edited:
            writer.objection("the script edits constants in place")
        if found.parental and found.p is None and not found.parental[0].spec.unmodelled:
            writer.objection("the selection has no model for some generation's scores")
        is_whole = len({each.spec for each in found.parental}) == 1 and len(found.parental[0].handed) == len(previous)
        # It may go by another fitness than the one that is stored.
        is_whole = is_whole and (
            self._held is None or np.array_equal(np.sort(found.parental[0].weighted, 0), np.sort(self._held[1], 0))
        )
        self._selection = found.parental[0].spec if is_whole and found.parental[0].spec.name != BEST else None
        return replace(generation, population=parts[1], births=births, calls=found.calls), found

    def _stream(self, generation: int) -> np.random.Generator:
        return stream(self.writer.settings.seed, self.run, generation, Purpose.SELECTION)

    def _number_of(self, spec: FunctionSpec) -> int:
        if spec not in self._numbers:
            self._numbers[spec] = len(self.script.specs)
            is_doubted = "generations" in self.script.doubts and spec.role != "loop"
            self.script.specs.append(spec._replace(unmodelled=IN_DOUBT) if is_doubted else spec)
            keys = scheme.keys_of(spec, self.writer.settings.goal)
            self.script.contradictions += scheme.contradictions(spec, keys, self.writer.declared)
            self.writer.saw(keys)
        return self._numbers[spec]

    def _store_held(self, p: Floats | None, draws: int) -> None:
        if self._held is not None:
            generation = self._held[0]
            self.writer.add(replace(generation, population=generation.population.over(self.symbols), draws=draws), p)

    def close(self, failure: str | None) -> None:
        """The last generation gets the chances that its run's selection would give it, as in a study."""
        p, draws = None, 0
        if self._held is not None and self._selection is not None:
            (generation, weighted), weights = self._held, np.array(self.script.weights)
            sizes = generation.population.sizes
            try:
                p, _, draws = draws_of(
                    self._selection, SelectionCall(weighted, weights, sizes, 1), self._stream(generation.number)
                )
            except NoTheory:
                p = np.full(len(sizes), np.nan)
        self._store_held(p, draws)
        self.writer.close(failure)
