"""A script's runs, as they are put together from tracks."""

from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gpexp.common.arrays import Ints
from gpexp.recording.generations.tracks import SAMPLE, Line, Track
from gpexp.recording.history.genealogy import Genealogy, spaced


class ListedGeneration(NamedTuple):
    handing: int
    """When it was handed over."""
    members: int
    """The number of its list."""


@dataclass(eq=False)
class Run:
    line: Line
    generations: list[ListedGeneration]
    doubt: str = ""
    """Why the run's line may not hold the population; empty if there is no doubt."""
    handings: list[int] = field(default_factory=list)
    starts_unseen: bool = False
    """Whether the run's first list was never handed over: it holds a checkpoint's parents, and is no generation."""

    @property
    def first(self) -> int:
        return self.generations[0].handing

    @property
    def last(self) -> int:
        return self.generations[-1].handing


class Runs:
    """The runs that have been accepted, and the run that each program was last a member of."""

    def __init__(self, genealogy: Genealogy) -> None:
        self.genealogy = genealogy
        self.all: list[Run] = []
        self._run_by_version, self._run_by_origin = np.full((2, len(genealogy) + 1), -1, np.int32)
        """The number of the run that last held each version, and that last held each origin's program."""
        self._spans = np.empty((0, 2), np.int64)

    def of_handings(self, handings: list[int]) -> list[ListedGeneration]:
        return list(map(ListedGeneration, handings, self.genealogy.handed.list[handings].tolist()))

    def members(self, generation: ListedGeneration) -> Ints:
        return self.genealogy.lists[generation.members]

    def add(self, run: Run) -> None:
        self.all.append(run)
        self._spans = np.vstack([self._spans, (0, 0)])
        self._claim_members(run, run.generations)

    def extend(self, run: Run, *, before: list[ListedGeneration] = [], after: list[ListedGeneration] = []) -> None:  # noqa: B006
        run.generations = [*before, *run.generations, *after]
        self._claim_members(run, [*before, *after])

    def _claim_members(self, run: Run, generations: list[ListedGeneration]) -> None:
        number = self.all.index(run)
        self._spans[number], run.handings = (run.first, run.last), [each.handing for each in run.generations]
        for previous, own in pairwise([-1, *(each.members for each in generations)]):
            members = self.genealogy.lists.arrivals(own, previous)
            self._run_by_version[members] = self._run_by_origin[self.genealogy.origin[members]] = number

    def are_new(self, members: Ints) -> np.ndarray:
        """Whether each member has a program that no run has had."""
        return self._run_by_origin[self.genealogy.origin[members]] < 0

    def kin(self, members: Ints, since: int = 0) -> Counter[Run | None]:
        """Count a sample of members by the run of their nearest ancestor. The search stops at the clock `since`."""
        source, origin, owner = self.genealogy.source.data, self.genealogy.origin.data, self._run_by_origin.data
        holder, found = self._run_by_version.data, Counter[Run | None]()
        for version in spaced(members, SAMPLE).tolist():
            while version >= 0 and owner[origin[version]] < 0 and origin[version] >= since:
                version = source[origin[version]]
            number = owner[origin[version]] if version >= 0 else -1
            # Several runs may have had its program. Then it is of the one that it was copied from.
            while number >= 0 and holder[version] < 0 and origin[version] != version:
                version = source[version]
            found[None if number < 0 else self.all[number if holder[version] < 0 else holder[version]]] += 1
        return found

    def ancestor(self, members: Ints, since: int = 0) -> Run | None:
        """The run that most of the members descend from, if at least half descend from any run."""
        found = self.kin(members, since)
        strangers = found.pop(None, 0)
        return found.most_common(1)[0][0] if found.total() >= strangers else None

    def during(self, handing: int) -> list[Run]:
        is_under_way = (self._spans[:, 0] <= handing) & (handing <= self._spans[:, 1])
        return [self.all[each] for each in np.flatnonzero(is_under_way)]

    def beside(self, track: Track) -> Run | None:
        """The run of another line that was breeding the track's programs at the same time, if there is one."""
        votes = Counter[Run | None]()
        for handing in spaced(np.array(track.steps), 50).tolist():
            if votes.total() < 7 and (under_way := [run for run in self.during(handing) if run.line is not track.line]):
                latest = [run.handings[bisect_right(run.handings, handing) - 1] for run in under_way]
                run = self.ancestor(self.genealogy.members(handing), int(self.genealogy.handed.clock[min(latest)]))
                votes[run if run in under_way else None] += 1
        strangers = votes.pop(None, 0)
        return votes.most_common(1)[0][0] if votes and votes.total() >= strangers else None
