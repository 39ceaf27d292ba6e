"""Writing the history of one run, a segment at a time. docs/format.md describes the parts."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from gpexp.common.arrays import Ints, offsets_of, spans
from gpexp.function_specs import FunctionSpec
from gpexp.recording.accounts import Account, Accounts
from gpexp.recording.events import CHANGED, Called
from gpexp.recording.list_differences import NOTHING, difference
from gpexp.store import files
from gpexp.store.run_log import Segment
from gpexp.store.summary import RunSummary

SEGMENT_NODES, SEGMENT_POPULATIONS = 150_000, 8
"""A segment ends once the script has made so many nodes, and so many versions for each member."""

Parts = dict[str, dict[str, Any]]


def _stretches(keys: Ints, wanted: Ints) -> tuple[Ints, Ints]:
    """The starts and lengths of stretches that have all the wanted keys. Both are in order, and keys are on disk."""
    groups = np.split(wanted, np.flatnonzero(np.diff(wanted) > 1000) + 1)
    ends = np.array([(bisect_left(keys, each[0]), bisect_right(keys, each[-1])) for each in groups])
    return ends[:, 0], ends[:, 1] - ends[:, 0]


class Extracts:
    def __init__(self, accounts: Accounts) -> None:
        self.accounts, self.genealogy, self.booking = accounts, accounts.genealogy, accounts.booking
        self._table = self.genealogy.history.versions.view()
        self._node_starts = offsets_of(self._table[:, -1])

    def write(
        self, account: Account, folder: Path, number_of: Callable[[FunctionSpec], int], *, start: int, first: int
    ) -> Iterator[Segment]:
        """The run from its generation `start`, which is stored as number `first`."""
        generations = account.run.generations
        clocks = self.genealogy.handed.clock[[each.handing for each in generations]]
        while start < len(generations):
            size = len(self.genealogy.lists[generations[start].members])
            enough = self._node_starts.searchsorted(self._node_starts[clocks[start]] + SEGMENT_NODES)
            stop = int(clocks.searchsorted(max(enough, clocks[start] + SEGMENT_POPULATIONS * size), "right"))
            segment = Segment(first, first + stop - start - 1, [], {}, RunSummary())
            for name, columns in self._parts(account, range(start, stop), first - start, number_of).items():
                segment.checksums[name] = files.write(segment.path(folder, name), files.parquet(pa.table(columns)))
            yield segment
            start, first = stop, segment.last + 1

    def _parts(self, account: Account, own: range, shift: int, number_of: Callable[[FunctionSpec], int]) -> Parts:
        """A segment stands alone: it also has the generation before its first, if the stored run has one."""
        genealogy, chosen, parents = self.genealogy, self.genealogy.chosen, own.start - (own.start + shift > 0)
        generations = account.run.generations[parents : own.stop]
        calls, choices = (
            table[(parents <= table[:, 0]) & (table[:, 0] < own.stop - 1)] for table in (account.calls, account.choices)
        )
        calls, choices = (table[table[:, 0].argsort(kind="stable")] for table in (calls, choices))
        called, rows = Called(*calls[:, 1:].T), choices[:, 1]
        lists = np.unique(
            np.concatenate([[each.members for each in generations], genealogy.handed.list[chosen.handing[rows]]])
        )
        pieces = list(self._differences(lists))
        table = np.concatenate(pieces)
        is_version = table[:, 0] < 0
        ends = called.first, called.second, called.one, called.other
        versions = self._with_ancestors(np.concatenate([~table[is_version, 0], *ends]), account.number, parents)

        def local(numbers: Ints) -> Ints:
            places = versions.searchsorted(numbers).clip(max=len(versions) - 1)
            return np.where(versions[places] == numbers, places, -1).astype(np.int32)

        def specs(numbers: Ints) -> Ints:
            distinct, places = np.unique(numbers, return_inverse=True)
            return np.array([number_of(self.accounts.specs[each]) for each in distinct], np.int32)[places]

        table[is_version, 0] = ~local(~table[is_version, 0])
        statistics = [row for row in account.statistics if row.generation in own]
        return {
            "generations": {
                "generation": np.arange(parents, own.stop) + shift,
                "list": lists.searchsorted([each.members for each in generations]),
                "clones": genealogy.handed.clones[[each.handing for each in generations]],
            },
            "lists": {
                "list": np.repeat(np.arange(len(pieces)), list(map(len, pieces))),
                **dict(zip(("start", "length"), table.T.astype(np.int32), strict=True)),
            },
            "calls": {"generation": calls[:, 0] + shift + 1, "usage": specs(called.spec)}
            | dict(zip(("first", "second", "one", "other"), map(local, ends), strict=True)),
            "selections": {
                "generation": choices[:, 0] + shift + 1,
                "usage": specs(chosen.spec[rows]),
                "list": lists.searchsorted(genealogy.handed.list[chosen.handing[rows]]),
                "pairs": chosen.pairs[rows],
                "drawn": chosen.drawn[rows],
            },
            "chosen": {"place": genealogy.places[spans(chosen.start[rows], chosen.drawn[rows])]},
            "statistics": {
                "generation": np.array([row.generation + shift for row in statistics], np.int32),
                "name": pa.array([row.name.encode(errors="replace").decode() for row in statistics], pa.string()),
                "value": np.array([row.value for row in statistics], float),
            },
        } | self._of_versions(versions, local, account.number, shift)

    def _differences(self, lists: Ints) -> Iterator[Ints]:
        previous = NOTHING
        for number in lists.tolist():
            members = self.genealogy.lists[number]
            yield difference(previous, members)
            previous = members

    def _with_ancestors(self, front: Ints, run: int, parents: int) -> Ints:
        """In order: those versions, their origins, and what they came from since the generation `parents`."""
        genealogy, booking, found = self.genealogy, self.booking, np.zeros(len(self.genealogy) + 1, bool)
        found[-1] = True
        while len(front := np.unique(front[~found[front]])):
            found[front] = True
            is_birth = genealogy.kind[front] >= CHANGED
            firsts = np.where(is_birth, booking.first_program[front], booking.first_held[front])
            recent = front[booking.since(firsts, run) > parents]
            front = np.concatenate([genealogy.origin[front], genealogy.source[recent], genealogy.mate[recent]])
        return np.flatnonzero(found[:-1])

    def _of_versions(self, versions: Ints, local: Callable[[Ints], Ints], run: int, shift: int) -> Parts:
        genealogy, history = self.genealogy, self.genealogy.history
        sizes = self._table[versions, -1] * (genealogy.origin[versions] == versions)
        codes = history.codes.view()[spans(self._node_starts[versions], sizes)]
        places, symbols = pd.factorize(codes)
        since = self.booking.since(self.booking.first_program[versions], run).astype(np.int64)

        def about(rows: Ints, names: tuple[str, ...]) -> dict[str, Ints]:
            rows = rows[spans(*_stretches(rows[:, 0], versions))]
            rows = rows[local(rows[:, 0]) >= 0]
            return {"version": local(rows[:, 0])} | dict(zip(names, rows[:, 1:].T.copy(), strict=True))

        return {
            "versions": {
                "kind": genealogy.kind[versions],
                "source": local(genealogy.source[versions]),
                "mate": local(genealogy.mate[versions]),
                "origin": local(genealogy.origin[versions]),
                "rejected": self._table[versions, 3] > 0,
                "since": np.where(since < 0, -1, since + shift),
                "size": sizes,
                "values": genealogy.score_lengths(versions),
            },
            "nodes": {"code": places.astype(np.int32)},
            "symbols": {"symbol": pa.array(history.symbol_texts(symbols), pa.string())},
            "weighted": {"value": genealogy.weighted(versions)},
            "writes": about(history.writes.view(), ("cut", "removed", "added", "graft")),
            "ephemerals": about(history.ephemerals.view(), ("node", "ephemeral")),
        }
