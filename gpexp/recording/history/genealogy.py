"""A history as arrays, with what each version descends from.

A *stranger* is a version that was built or found, and so has no source: a copy that went through text or a pickle, say.
It is taken for a copy of the version with the same program that was most lately selected, born or listed.
"""

from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Iterator
from functools import cached_property
from heapq import merge

import numpy as np

from gpexp.common.arrays import Bools, Floats, Ints, offsets_of
from gpexp.recording.events import BUILT, CHANGED, COPY, FOUND, RESCORED, Called, Site
from gpexp.recording.history import digests
from gpexp.recording.history.tables import Chosen, Handed, History, Logged


def ends_of(steps: Ints) -> Ints:
    """For each index, where it ends up if `index = steps[index]` is repeated until nothing changes."""
    while not np.array_equal(further := steps[steps], steps):
        steps = further
    return steps


def spaced(things: Ints, most: int) -> Ints:
    """A sample, evenly spread."""
    return things[:: -(-len(things) // most) or 1]


_LISTED, _SELECTED, _MADE, _MADE_AND_LISTED = range(4)


class _Originals:
    """The versions with one program that a stranger may be a copy of. Time goes by the lists that are handed over."""

    def __init__(self) -> None:
        self.members, self.listed_at = deque[int](), -1
        self.waiting: dict[int, list[tuple[int, int]]] = defaultdict(list)
        """The children and the selected that no stranger has been taken for, each after its time."""

    def add(self, what: int, time: int, version: int) -> None:
        if what != _LISTED:
            self.waiting[what].append((time, version))
            return
        if time > self.listed_at:
            self.members.clear()
            self.waiting, self.listed_at = defaultdict(list), time
        self.members.append(version)

    def take(self, *, is_argument: bool) -> int | None:
        """The likeliest original: the first to wait since the latest time, or else each member in turn."""
        ways = [_SELECTED] if is_argument and self.members else [_MADE, _SELECTED, _MADE_AND_LISTED]
        # A parent is more likely a member than a child that equals a member.
        if waiting := max((self.waiting[each] for each in ways), key=lambda each: each[-1][0] if each else -1):
            return waiting.pop(bisect_left(waiting, waiting[-1][0], key=lambda each: each[0]))[1]
        self.members.rotate(-1)
        return self.members[-1] if self.members else None


class Genealogy:
    def __init__(self, history: History) -> None:
        self.history, self.lists = history, history.lists
        self.sites: list[Site] = list(history.sites)
        self.specs, self.weights = list(history.specs), list(history.weights)
        self.hashes, self.is_whole = history.programs()
        self.handed, self.chosen = Handed(*history.handings.view().T.copy()), Chosen(*history.choices.view().T.copy())
        self.called, self.logged = Called(*history.calls.view().T), Logged(*history.records.view().T.copy())
        self.is_random = self.chosen.is_random > 0
        self.sizes = history.lists.rows.view()[self.handed.list, -1]
        """The length of each handing's list."""
        self.places, table = history.places.view(), history.versions.view()
        self.kind, self.source, self.mate = table[:, 0].astype(np.int8), table[:, 1].copy(), table[:, 2]
        scored = history.scored.view()
        self.score = np.full(len(table), -1, np.int32)
        """The row of each version's score, if it has been listed."""
        self.score[scored[:, 0]] = np.arange(len(scored), dtype=np.int32)
        self._score_starts = offsets_of(scored[:, 1])
        self._match_strangers()
        is_copy = (self.kind == COPY) | (self.kind == RESCORED)
        self.origin = ends_of(np.where(is_copy, self.source, np.arange(len(table), dtype=np.int32)))
        """For each version, the version that first had its program: itself, unless it is a copy."""

    def __len__(self) -> int:
        return len(self.kind)

    def members(self, handing: int) -> Ints:
        return self.lists[int(self.handed.list[handing])]

    def site(self, handing: int) -> Site:
        return self.sites[self.handed.site[handing]]

    def is_in_place(self, earlier: list[int], handing: int) -> bool:
        """Whether a handing is of the very list object that the last few earlier ones were."""
        own = self.handed.address[handing]
        return bool(own and (self.handed.address[earlier[-3:]] == own).all())

    def are_bred(self, versions: Ints) -> Bools:
        return self.kind[self.origin[versions]] >= CHANGED

    def score_lengths(self, versions: Ints) -> Ints:
        rows = self.score[versions]
        return (self._score_starts[rows + 1] - self._score_starts[rows]) * (rows >= 0)

    def weighted(self, versions: Ints) -> Floats:
        """The weighted fitness values of these versions, one version after another."""
        return self.history.weighted_at(self._score_starts[self.score[versions]], self.score_lengths(versions))

    @cached_property
    def member_hashes(self) -> digests.Hashes:
        """A hash of each version's program and score."""
        hashes = self.hashes[self.origin]
        step = 200_000 // (1 + max(map(len, self.weights), default=0)) + 1
        for start in range(0, len(self), step):
            own = np.arange(start, min(start + step, len(self)))
            hashes[own] += digests.of_scores(self.weighted(own), self.score_lengths(own))
        return hashes

    @cached_property
    def operator_calls(self) -> tuple[Ints, Ints]:
        """The clock and the first argument of each call that has a result."""
        rows = self.called.one >= 0
        return self.called.clock[rows].astype(np.int64), self.called.first[rows]

    def bred_from(self, start: int, stop: int) -> Ints:
        """The first arguments of the operators that were called between two times on the clock."""
        clocks, arguments = self.operator_calls
        return arguments[slice(*clocks.searchsorted((start, stop), "right"))]

    def founders_of(self, members: Ints) -> list[int]:
        """For a sample of the members, the earliest ancestor of each: a version with no source."""
        found = []
        for version in spaced(members, 24).tolist():
            while (source := int(self.source[version])) >= 0:
                version = source
            found.append(version)
        return found

    def founders_with(self, founder: int) -> Ints:
        """The founders that were made along with this founder, with no birth and no handing in between."""
        after = self.handed.clock.searchsorted(founder, "right")
        start = int(self.handed.clock[after - 1]) if after else 0
        stop = int(self.handed.clock[after]) if after < len(self.handed.clock) else len(self)
        others = start + np.flatnonzero(self.kind[start:stop] >= CHANGED)
        start, stop = others[others < founder].max(initial=start), others[others > founder].min(initial=stop)
        return start + np.flatnonzero(self.kind[start:stop] <= FOUND)

    def _match_strangers(self) -> None:
        is_stranger = (self.kind == BUILT) | (self.kind == FOUND)
        if not is_stranger.any():
            return
        hashes = self.hashes[ends_of(np.where(np.isin(self.kind, (COPY, RESCORED)), self.source, np.arange(len(self))))]
        is_wanted = np.isin(hashes, hashes[is_stranger])
        is_argument, is_used = np.zeros((2, len(self) + 1), bool)
        is_argument[self.called.first[self.called.one >= 0]] = is_argument[self.called.second] = True
        is_argument[:-1] &= self.score < 0
        is_used[self.source] = True
        is_child = is_wanted & (self.kind >= CHANGED) & ~is_used[:-1]
        originals, time = defaultdict[int, _Originals](_Originals), 0
        made = ((version, _MADE, np.array([version])) for version in np.flatnonzero(is_stranger | is_child).tolist())
        for _, what, versions in merge(self._listings(), self._selections(), made, key=lambda each: each[:2]):
            versions, time = versions[is_wanted[versions]], time + (what == _LISTED)
            for version, key in zip(versions.tolist(), hashes[versions].tolist(), strict=True):
                if what != _MADE or is_child[version]:
                    is_listed = what == _MADE and self.score[version] >= 0
                    originals[key].add(_MADE_AND_LISTED if is_listed else what, time, version)
                elif (source := originals[key].take(is_argument=is_argument[version])) is not None:
                    self.kind[version], self.source[version] = COPY, source

    def _listings(self) -> Iterator[tuple[int, int, Ints]]:
        """A list that is handed over again, as for each of many selections, counts once."""
        _, firsts = np.unique(self.handed.list, return_index=True)
        for handing in np.sort(firsts).tolist():
            if self.site(handing).purpose != "chosen":
                yield int(self.handed.clock[handing]), _LISTED, self.members(handing)

    def _selections(self) -> Iterator[tuple[int, int, Ints]]:
        for clock, _, _, handing, _, start, drawn, _ in self.history.choices.view()[self.is_random].tolist():
            yield clock, _SELECTED, self.members(handing)[self.places[start : start + drawn]]

    def share_of(self, versions: Ints, *kinds: int) -> float:
        """The share of the versions whose programs came about in one of the ways `kinds`."""
        return float(np.isin(self.kind[self.origin[versions]], kinds).mean())

    @cached_property
    def is_opaque(self) -> bool:
        """Whether the script makes most of its programs in ways that are not seen."""
        kinds = self.kind[np.unique(self.origin[self.score >= 0])]
        return bool(np.isin(kinds, (BUILT, FOUND)).sum() > 2 * (kinds >= CHANGED).sum())
