"""Choosing a script's generations, with hindsight.

A generation is the list that the script hands over at one line, once in each pass of its loop. Tracks are taken in
order of preference, and each becomes a run unless a run that is already taken was breeding the same programs then.
A list from another line can only add to the start or the end of a run.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from pathlib import PurePath

import numpy as np

from gpexp.common.arrays import Ints
from gpexp.errors import InputError, shorten
from gpexp.recording.events import Purpose, Site
from gpexp.recording.generations import logbooks
from gpexp.recording.generations.ends import Ends
from gpexp.recording.generations.runs import Run, Runs
from gpexp.recording.generations.tracks import DRAWN_FROM, SAMPLE, Line, Track, lines_of
from gpexp.recording.history.genealogy import Genealogy, spaced

PREFERENCE: dict[Purpose, int] = {
    **{"told": 0, "reported": 1, "selected": 2, "ranked": 2},
    **{"fame": 3, "chosen": 4, "returned": 5, "varied": 6},
}
LEAST_DIRECTNESS, LEAST_IF_SMALL = 0.5, 0.95
"""Of a line that holds the population; and if its lists are smaller than those that a selection is handed."""
_LEAST_ISLAND = 8
_NOT_PARENTS = "many parents are not in its lists, so those may not be the whole population"
_ONLY_POOLS = "its lists are only what was varied, which may be mating pools"


def place_of(site: Site) -> str:
    """With the file's name alone, since results are shared."""
    return next((f"{PurePath(file).name}:{line}" for file, line in site.lines), "an unknown line")


def _is_at(site: Site, place: str) -> bool:
    name, _, number = place.rpartition(":")
    parts = PurePath(name).parts
    return any(str(line) == number and PurePath(file).parts[-len(parts) :] == parts for file, line in site.lines)


def runs_of(genealogy: Genealogy, place: str | None = None) -> list[Run]:
    """In order of their beginning. `place` is a FILE:LINE at which the user says that the population is handed over."""
    lines = lines_of(genealogy)
    told = [line for line in lines if line.purpose == "told"]
    named = [line for line in lines if place and any(_is_at(genealogy.sites[n], place) for n in line.sites)]
    if place and lines and not named:
        places = ", ".join(dict.fromkeys(place_of(genealogy.site(line.handings[0])) for line in lines))
        raise InputError(f"no population is handed over at {place}; the lines that have one are {shorten(places, 400)}")
    chooser = _Chooser(genealogy, told or lines)
    chooser.accept(told or named or lines, is_users=bool(told or named))
    chooser.join()
    if not told:
        Ends(chooser.runs, chooser.lines, chooser.beside).extend(chooser.accepted)
    return sorted((run for run in chooser.runs.all if run.generations), key=lambda run: run.first)


class _Chooser:
    def __init__(self, genealogy: Genealogy, lines: list[Line]) -> None:
        self.genealogy, self.lines, self.runs = genealogy, lines, Runs(genealogy)
        self.sizes = genealogy.sizes
        self.is_as_drawn = {line: self._is_as_drawn(line) for line in lines}
        self._founded = defaultdict[Line, list[tuple[int, int]]](list)
        """For each run of a line, the first and the last of its founders."""
        self.accepted: set[Track] = set()
        self.beside: dict[Track, Run] = {}
        """The tracks that are other views of a run."""

    # Which tracks are runs

    def _size(self, line: Line) -> float:
        return float(np.median(self.sizes[line.handings]))

    def _is_direct(self, line: Line) -> bool:
        drawn = [self._size(each) for each in self.lines if each.purpose in DRAWN_FROM and self.is_as_drawn[each]]
        is_small = line.purpose not in DRAWN_FROM and bool(drawn) and self._size(line) < 0.9 * min(drawn)
        if is_small and 2 * self._size(line) <= min(drawn):
            return False
        return line.directness >= (LEAST_IF_SMALL if is_small else LEAST_DIRECTNESS)

    def _is_sparse(self, line: Line) -> bool:
        """Whether it reports only some generations. A steady state may have those reports as its own."""
        track = max(line.tracks, key=lambda each: len(each.steps))
        first, last, count = track.steps[0], track.steps[-1], len(track.steps) - 1
        passes, size = logbooks.passes_between(self.genealogy, track.steps), self.sizes[last]
        if not count or (passes is not None and passes < 1.5 * count):
            return False
        for other in (
            each for each in self.lines if each.purpose != "varied" and self.is_as_drawn[each] and self._is_direct(each)
        ):
            for rival in (each for each in other.tracks if len(each.steps) > 1.5 * count):
                steps = rival.steps[bisect_left(rival.steps, first) : bisect_right(rival.steps, last)]
                if len(steps) - 1 >= 1.5 * count and size % self.sizes[steps[-1]] == 0:
                    made = np.median(np.diff(self.genealogy.handed.clock[steps]))
                    if passes is not None or made >= max(self.sizes[steps[-1]] / 4, 8):
                        return True
        return False

    def _is_as_drawn(self, line: Line) -> int:
        """Whether its lists are as large as the first population was, or share that out: 1 if mostly, 2 if always."""
        track = max(line.tracks, key=lambda each: len(each.steps))
        first = self.genealogy.members(track.steps[0])
        roots = self.genealogy.founders_of(first)
        founders = self.genealogy.founders_with(sorted(roots)[len(roots) // 2])
        middle, size = track.steps[len(track.steps) // 2], int(np.median(self.sizes[track.steps]))
        islands = [each for each in line.tracks if each.handings[0] <= middle <= each.latest or len(track.steps) == 1]
        together = sum(int(np.median(self.sizes[each.steps])) for each in islands)
        counts = [len(founders), np.count_nonzero(self.genealogy.score[founders] >= 0)]
        shown = min(int(self.genealogy.handed.clock.searchsorted(founders[-1], "right")), len(self.sizes) - 1)
        if not len(self.genealogy.bred_from(founders[0], self.genealogy.handed.clock[shown])):
            counts.append(self.sizes[shown])  # Some may have been discarded or mended before that.
        is_share = together in counts or (len(founders) % size == 0 and size / 2 < np.ptp(roots) < size)
        fits = size in counts or (is_share and size >= _LEAST_ISLAND)
        return int(fits) * (1 + bool((self.sizes[track.steps] == size).all()))

    def _order(self, line: Line) -> tuple[int, bool, int, int, int]:
        is_sparse = line.purpose != "told" and self._is_sparse(line)
        if line.purpose == "varied" or not self._is_direct(line):
            grade = 3 if line.purpose == "varied" else 2
        else:
            grade = 0 if line.purpose in ("told", "reported") and not is_sparse else 1
        return grade, is_sparse, -self.is_as_drawn[line], PREFERENCE[line.purpose], int(line.handings[0])

    def accept(self, lines: list[Line], *, is_users: bool) -> None:
        orders = {line: self._order(line) for line in lines}
        ranked = sorted(lines, key=orders.__getitem__)
        for line in ranked:
            grade = orders[line][0]
            for track in (each for each in line.tracks if len(each.steps) > 1 or line.purpose == "told"):
                if run := self.runs.beside(track):
                    self.beside[track] = run
                elif grade == 0 or is_users or (grade == 1 and self.is_as_drawn[line]) or self._is_unrelated(track):
                    self._take(track, "" if is_users or grade < 2 else _NOT_PARENTS if grade == 2 else _ONLY_POOLS)
        if not self.runs.all:  # No line saw more than one generation.
            for line in sorted(lines, key=lambda each: (PREFERENCE[each.purpose], each.handings[0]))[:1]:
                for track in line.tracks:
                    self._take(track, _ONLY_POOLS * (line.purpose == "varied"))

    def _is_unrelated(self, track: Track) -> bool:
        """To every run from another line. Broods and pools are related, even outside a run's time."""
        founders = np.array(self.genealogy.founders_of(self.genealogy.members(track.steps[0])))
        others = [span for line, spans in self._founded.items() if line is not track.line for span in spans]
        return not any(2 * ((first <= founders) & (founders <= last)).sum() >= len(founders) for first, last in others)

    def _take(self, track: Track, doubt: str) -> None:
        founders = self.genealogy.founders_of(self.genealogy.members(track.steps[0]))
        batch = self.genealogy.founders_with(sorted(founders)[len(founders) // 2])
        size = self.sizes[track.steps[0]]
        shares = np.split(batch, len(batch) // size if len(batch) % size == 0 else 1)
        own = max(shares, key=lambda share: np.isin(founders, share).sum())
        self._founded[track.line].append((own[0], own[-1]))
        self.accepted.add(track)
        self.runs.add(Run(track.line, self.runs.of_handings(track.steps), doubt))

    # Runs that go on with others

    def join(self) -> None:
        """A loop may be followed by another, or go back to an earlier generation and breed on from there."""
        earlier = Runs(self.genealogy)
        for run in sorted(self.runs.all, key=lambda each: each.first):
            first = self.runs.members(run.generations[0])
            before = earlier.ancestor(first) if self.genealogy.are_bred(first).any() else None
            if before is not None and before.last < run.first and 0.5 <= len(first) / self.sizes[before.last] <= 2:
                is_bred = earlier.are_new(first).any()
                last = self.genealogy.origin[self.runs.members(before.generations[-1])]
                # A second start from the same first population is another run.
                is_restart = earlier.kin(first, 0)[before] and self._is_first_brood(first, before)
                if (is_bred and not is_restart) or np.isin(self.genealogy.origin[first], last).mean() > 0.7:
                    earlier.extend(before, after=run.generations[not is_bred :])
                    before.doubt = before.doubt or run.doubt
                    self.beside = {track: before if own is run else own for track, own in self.beside.items()}
                    continue
            earlier.add(run)
        self.runs = earlier

    def _is_first_brood(self, members: Ints, run: Run) -> bool:
        """Whether they owe nothing to what the run has bred."""
        start, stop = self.genealogy.handed.clock[[run.first, run.last]]
        for version in spaced(members, SAMPLE).tolist():
            while version >= stop:
                version = int(self.genealogy.source[version])
            if (
                version >= 0
                and self.genealogy.are_bred(np.array([version]))[0]
                and self.genealogy.origin[version] >= start
            ):
                return False
        return True
