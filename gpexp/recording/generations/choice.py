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
"""The `directness` that a line needs to hold the population. A line with small lists needs the second figure."""
_SMALL_SHARE = 0.9  # A line's lists are small if they are under this share of what a selection is handed.
_SPARSE_PASSES = 1.5  # A line skips generations if the loop makes this many passes for each of the line's steps.
_LEAST_ISLAND = 8  # A smaller part of the first population is not taken for an island.
_CARRIED_OVER = 0.7  # A loop goes on with a run if over this share of its first list was in the run's last generation.
_REPORTS, _DIRECT, _INDIRECT, _POOLS = range(4)
"""A line's grade, best first: it reports each generation; it holds the parents; it lacks many; it is only varied."""
_NOT_PARENTS = "many parents are not in its lists, so those may not be the whole population"
_ONLY_POOLS = "its lists are only what was varied, which may be mating pools"


def place_of(site: Site) -> str:
    """The site as FILE:LINE, with the file's name and not its path, since results are shared."""
    return next((f"{PurePath(file).name}:{line}" for file, line in site.lines), "an unknown line")


def _is_at(site: Site, place: str) -> bool:
    name, _, number = place.rpartition(":")
    parts = PurePath(name).parts
    return any(str(line) == number and PurePath(file).parts[-len(parts) :] == parts for file, line in site.lines)


def runs_of(genealogy: Genealogy, place: str | None = None) -> list[Run]:
    """The script's runs, earliest first. `place` is the FILE:LINE that the user names for the population."""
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
        self.founder_match = {line: self._match_with_founders(line) for line in lines}
        self._founder_spans = defaultdict[Line, list[tuple[int, int]]](list)
        """For each run of a line, the first and the last of its founders."""
        self.accepted: set[Track] = set()
        self.beside: dict[Track, Run] = {}
        """The tracks that follow a run's population at another line, each with that run."""

    # Which tracks are runs

    def _size(self, line: Line) -> float:
        return float(np.median(self.sizes[line.handings]))

    def _is_direct(self, line: Line) -> bool:
        """Whether the line's lists hold the parents, rather than only the best few or the children."""
        drawn = [self._size(each) for each in self.lines if each.purpose in DRAWN_FROM and self.founder_match[each]]
        is_small = line.purpose not in DRAWN_FROM and bool(drawn) and self._size(line) < _SMALL_SHARE * min(drawn)
        if is_small and 2 * self._size(line) <= min(drawn):
            return False
        return line.directness >= (LEAST_IF_SMALL if is_small else LEAST_DIRECTNESS)

    def _is_sparse(self, line: Line) -> bool:
        """Whether the line reports only some generations. In a steady state, its reports may be the generations."""
        track = max(line.tracks, key=lambda each: len(each.steps))
        first, last, count = track.steps[0], track.steps[-1], len(track.steps) - 1
        passes, size = logbooks.passes_between(self.genealogy, track.steps), self.sizes[last]
        if not count or (passes is not None and passes < _SPARSE_PASSES * count):
            return False
        rivals = (each for each in self.lines if each.purpose != "varied" and self.founder_match[each])
        for other in filter(self._is_direct, rivals):
            for rival in (each for each in other.tracks if len(each.steps) > _SPARSE_PASSES * count):
                steps = rival.steps[bisect_left(rival.steps, first) : bisect_right(rival.steps, last)]
                if len(steps) - 1 >= _SPARSE_PASSES * count and size % self.sizes[steps[-1]] == 0:
                    made = np.median(np.diff(self.genealogy.handed.clock[steps]))
                    if passes is not None or made >= max(self.sizes[steps[-1]] / 4, 8):
                        return True
        return False

    def _match_with_founders(self, line: Line) -> int:
        """Whether the line's lists have the first population's size, or an island's: 0 no, 1 mostly, 2 always."""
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

    def _rank(self, line: Line) -> tuple[int, bool, int, int, int]:
        is_sparse = line.purpose != "told" and self._is_sparse(line)
        if line.purpose == "varied" or not self._is_direct(line):
            grade = _POOLS if line.purpose == "varied" else _INDIRECT
        else:
            grade = _REPORTS if line.purpose in ("told", "reported") and not is_sparse else _DIRECT
        return grade, is_sparse, -self.founder_match[line], PREFERENCE[line.purpose], int(line.handings[0])

    def accept(self, lines: list[Line], *, is_users: bool) -> None:
        ranks = {line: self._rank(line) for line in lines}
        ranked = sorted(lines, key=ranks.__getitem__)
        for line in ranked:
            grade = ranks[line][0]
            is_trusted = grade == _REPORTS or is_users or (grade == _DIRECT and self.founder_match[line])
            doubt = "" if is_users or grade < _INDIRECT else _NOT_PARENTS if grade == _INDIRECT else _ONLY_POOLS
            for track in (each for each in line.tracks if len(each.steps) > 1 or line.purpose == "told"):
                if run := self.runs.beside(track):
                    self.beside[track] = run
                elif is_trusted or self._is_unrelated(track):
                    self._take(track, doubt)
        if not self.runs.all:  # No line saw more than one generation.
            for line in sorted(lines, key=lambda each: (PREFERENCE[each.purpose], each.handings[0]))[:1]:
                for track in line.tracks:
                    self._take(track, _ONLY_POOLS * (line.purpose == "varied"))

    def _is_unrelated(self, track: Track) -> bool:
        """Whether no run from another line has the track's founders. Broods and mating pools share a run's founders."""
        founders = np.array(self.genealogy.founders_of(self.genealogy.members(track.steps[0])))
        others = [span for line, spans in self._founder_spans.items() if line is not track.line for span in spans]
        return not any(2 * ((first <= founders) & (founders <= last)).sum() >= len(founders) for first, last in others)

    def _take(self, track: Track, doubt: str) -> None:
        founders = self.genealogy.founders_of(self.genealogy.members(track.steps[0]))
        batch = self.genealogy.founders_with(sorted(founders)[len(founders) // 2])
        size = self.sizes[track.steps[0]]
        shares = np.split(batch, len(batch) // size if len(batch) % size == 0 else 1)
        own = max(shares, key=lambda share: np.isin(founders, share).sum())
        self._founder_spans[track.line].append((own[0], own[-1]))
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
                if (is_bred and not is_restart) or np.isin(self.genealogy.origin[first], last).mean() > _CARRIED_OVER:
                    earlier.extend(before, after=run.generations[not is_bred :])
                    before.doubt = before.doubt or run.doubt
                    self.beside = {track: before if own is run else own for track, own in self.beside.items()}
                    continue
            earlier.add(run)
        self.runs = earlier

    def _is_first_brood(self, members: Ints, run: Run) -> bool:
        """Whether these members descend from nothing that the run has bred."""
        start, stop = self.genealogy.handed.clock[[run.first, run.last]]
        for version in spaced(members, SAMPLE).tolist():
            while version >= stop:
                version = int(self.genealogy.source[version])
            is_bred = version >= 0 and self.genealogy.are_bred(np.array([version]))[0]
            if is_bred and self.genealogy.origin[version] >= start:
                return False
        return True
