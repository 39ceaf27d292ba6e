"""Reading a segment of a history: each generation, with all that led to it from the one before.

Within one `Transition`, programs go by number: first those of the generation before, then those of the new one, and
then the *interim* programs, which arose on the way and are in neither. A copy has the number of its original.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from gpexp.adapters.deap.names import BEST
from gpexp.common.arrays import Bools, Floats, Ints, offsets_of, spans
from gpexp.function_specs import FunctionSpec
from gpexp.programs.symbols import Symbols
from gpexp.recording.events import CHANGED, COPY, DRAWN, RESCORED
from gpexp.recording.history.genealogy import ends_of
from gpexp.recording.list_differences import NOTHING, patched

Part = Mapping[str, np.ndarray]


class SelectionMade(NamedTuple):
    """One call of a selection, or several calls of it that were handed the same list."""

    spec: FunctionSpec
    handed: Ints
    weighted: Floats
    """The weighted fitness values, by individual and objective, as they were at the call."""
    weights: tuple[float, ...]
    chosen: Ints
    """The places of the chosen programs within `handed`."""
    pairs: int
    """How many times two individuals were drawn without replacement."""


class Transition(NamedTuple):
    interim: Ints
    """The versions of the interim programs."""
    same_as: Ints
    """For each new program, the number that it goes by: its own, unless it is a copy of another."""
    kept: Bools
    """For each new program, whether it is the very individual that was in the generation before."""
    drawn: Bools
    """For each new program, whether it was drawn at random, and so has no parent even if it equals one."""
    births: Ints
    """A row for each program that was born: its number, its kind, its source, its mate, and if it was rejected."""
    writes: Ints
    """A row for each write: the program written to, then an `events.Write`."""
    specs: list[FunctionSpec]
    calls: Ints
    """A row for each operator call: its spec, two arguments and two results, with −1 for none."""
    ephemerals: Ints
    """For `mutEphemeral`: a call, a node that it may redraw, and the place of the node's ephemeral in `spec.pset`."""
    choices: list[SelectionMade]
    loops: list[FunctionSpec]
    copies: int
    """How many clones the script made between the two generations."""


def _rows_of(keys: Ints, wanted: Ints) -> tuple[Ints, Ints]:
    """The rows that have each wanted key, given keys in order; and for each row, which of the wanted it is."""
    starts = keys.searchsorted(wanted)
    counts = keys.searchsorted(wanted, "right") - starts
    return spans(starts, counts), np.repeat(np.arange(len(wanted)), counts)


class HistorySegment:
    def __init__(self, parts: Mapping[str, Part], specs: Sequence[FunctionSpec], weights: Sequence[float]) -> None:
        self.parts, self.specs, self.weights = parts, specs, tuple(weights)
        self.versions = versions = parts["versions"]
        self.kind, self.source, self.origin = versions["kind"], versions["source"], versions["origin"]
        self.symbols = Symbols.of(map(json.loads, parts["symbols"]["symbol"]))
        self._node_starts, self._chosen_starts = offsets_of(versions["size"]), offsets_of(parts["selections"]["drawn"])
        self.weighted = np.full((len(self.kind), len(weights)), np.nan)
        """The weighted fitness values, by version and objective; NaN for a version that had no score."""
        scored = np.flatnonzero(versions["values"] >= len(weights))
        value_rows = offsets_of(versions["values"])[scored, None] + np.arange(len(weights))
        self.weighted[scored] = parts["weighted"]["value"][value_rows]
        own = np.arange(len(self.kind))
        self._individual = ends_of(np.where((self.kind == RESCORED) & (self.source >= 0), self.source, own))
        self._is_copy = ((self.kind == COPY) | (self.kind == RESCORED)) & (self.source >= 0)
        self._list_starts = parts["lists"]["list"].searchsorted(np.arange(parts["lists"]["list"][-1] + 2))
        self._pieces = np.column_stack([parts["lists"]["start"], parts["lists"]["length"]])
        self._lists: list[Ints] = []
        self._as_member, self._by_origin = np.full((2, len(own) + 1), -1)

    def members(self, number: int) -> Ints:
        while len(self._lists) <= number:
            start, stop = self._list_starts[len(self._lists) : len(self._lists) + 2]
            previous = self._lists[-1] if self._lists else NOTHING
            self._lists.append(patched(previous, self._pieces[start:stop]).astype(np.int32))
        return self._lists[number]

    def generations(self) -> Iterator[tuple[int, Ints, int]]:
        """For each generation: its number, its members, and how many clones the script had made by then."""
        table = self.parts["generations"]
        columns = (table[name].tolist() for name in ("generation", "list", "clones"))
        for number, listed, clones in zip(*columns, strict=True):
            yield number, self.members(listed), clones

    def programs(self, versions: Ints) -> tuple[Ints, Ints]:
        """The codes of these versions' programs, among the segment's own symbols, and the programs' sizes."""
        origins = self.origin[versions]
        sizes = self.versions["size"][origins]
        return self.parts["nodes"]["code"][spans(self._node_starts[origins], sizes)], sizes

    def transition(
        self, generation: int, before: Ints, places: Ints, size: int, after: Ints, copies: int
    ) -> Transition:
        """The versions `before` are at those `places` in a stored generation of that `size`."""
        self._as_member[before] = self._by_origin[self.origin[before]] = places
        self._old, self._interim, self._count = size, list[Ints](), size + len(after)
        new, firsts = np.unique(self.origin[after], return_index=True)
        new, firsts = new[self._by_origin[new] < 0], firsts[self._by_origin[new] < 0]
        self._by_origin[new] = size + firsts
        same_as = self._numbers(after)
        table = self.parts["calls"]
        rows = np.arange(*table["generation"].searchsorted((generation, generation + 1)))
        loops, rows = rows[table["one"][rows] < 0], rows[table["one"][rows] >= 0]
        ends = np.column_stack([table[name][rows] for name in ("first", "second", "one", "other")])
        used, spec = np.unique(table["usage"][rows], return_inverse=True)
        calls = np.column_stack([spec, self._numbers(ends.ravel()).reshape(-1, 4)])
        choices = list(self._choices(generation))
        born, births = self._births(np.concatenate([new, *self._interim]), generation)
        writes, marks = self.parts["writes"], self.parts["ephemerals"]
        written, whose = _rows_of(writes["version"], born)
        marked, call = _rows_of(marks["version"], np.append(ends[:, 2], NOTHING))
        kept = np.isin(self._individual[after], self._individual[before])
        interim = np.concatenate([NOTHING, *self._interim])
        self._as_member[before] = self._by_origin[np.concatenate([self.origin[before], new, interim])] = -1
        return Transition(
            interim=interim,
            same_as=same_as,
            kept=kept,
            drawn=(self.kind[self.origin[after]] == DRAWN) & (self.versions["since"][self.origin[after]] >= generation),
            births=births,
            writes=np.column_stack(
                [births[whose, 0], *(writes[n][written] for n in ("cut", "removed", "added", "graft"))]
            ),
            specs=[self.specs[each] for each in used],
            calls=calls,
            ephemerals=np.column_stack([call, marks["node"][marked], marks["ephemeral"][marked]]),
            choices=choices,
            loops=[self.specs[each] for each in table["usage"][loops]],
            copies=copies,
        )

    def _numbers(self, versions: Ints) -> Ints:
        """Each version's program number. A program with no number yet becomes an interim program. −1 stays −1."""
        origins = np.where(versions < 0, -1, self.origin[versions])
        if len(unknown := np.unique(origins[(self._by_origin[origins] < 0) & (origins >= 0)])):
            self._by_origin[unknown] = np.arange(self._count, self._count + len(unknown))
            self._interim.append(unknown)
            self._count += len(unknown)
        numbers = self._by_origin[origins]
        # Several members may have one program. A copy is of the one that it was made from.
        places = np.flatnonzero((numbers >= 0) & (numbers < self._old))
        versions = versions[places]
        while len(places):
            is_member = self._as_member[versions] >= 0
            numbers[places[is_member]] = self._as_member[versions[is_member]]
            goes_on = ~is_member & self._is_copy[versions]
            places, versions = places[goes_on], self.source[versions[goes_on]]
        return numbers

    def _births(self, front: Ints, generation: int) -> tuple[Ints, Ints]:
        """The versions born in this generation on the way to `front`, and their rows for `Transition.births`."""
        born, rows, versions = list[Ints]([NOTHING]), [np.empty((0, 5), np.int64)], self.versions
        while len(front):
            front = front[
                (self.kind[front] >= CHANGED) & (self.source[front] >= 0) & (versions["since"][front] >= generation)
            ]
            known = len(self._interim)
            parents = self._numbers(self.source[front]), self._numbers(versions["mate"][front])
            rows.append(
                np.column_stack([self._by_origin[front], self.kind[front], *parents, versions["rejected"][front]])
            )
            born.append(front)
            front = np.concatenate([NOTHING, *self._interim[known:]])
        return np.concatenate(born), np.concatenate(rows)

    def _choices(self, generation: int) -> Iterator[SelectionMade]:
        """The generation's selections, with like calls on one list merged. `selBest` is no draw, so is not merged."""
        table, same = self.parts["selections"], dict[tuple[int, int, int], list[int]]()
        for row in range(*table["generation"].searchsorted((generation, generation + 1))):
            spec = int(table["usage"][row])
            same.setdefault((spec, int(table["list"][row]), row * (self.specs[spec].name == BEST)), []).append(row)
        for (spec, listed, _), rows in same.items():
            members = self.members(listed)
            places = self.parts["chosen"]["place"][spans(self._chosen_starts[rows], table["drawn"][rows])]
            pairs = int(table["pairs"][rows].sum())
            yield SelectionMade(
                self.specs[spec], self._numbers(members), self.weighted[members], self.weights, places, pairs
            )
