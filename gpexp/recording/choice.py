"""Choosing a script's generations, with hindsight.

A generation is the list that the script hands over at one line, once in each pass of its loop. Tracks are taken in
order of preference, and each becomes a run unless a run that is already taken was breeding the same programs then.
A list from another line can only add to the start or the end of a run.
"""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import PurePath
from typing import Literal

import numpy as np

from gpexp.arrays import Ints
from gpexp.errors import InputError, shorten
from gpexp.recording import logs
from gpexp.recording.events import DRAWN, FOUND, RESCORED, Purpose, Site
from gpexp.recording.genealogy import Genealogy, spaced
from gpexp.recording.runs import Generation, Run, Runs
from gpexp.recording.tracks import DRAWN_FROM, Line, Track, lines_of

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
    named = [line for line in lines if place and any(_is_at(genealogy.sites[n], place) for n in _sites(line))]
    if place and lines and not named:
        places = ", ".join(dict.fromkeys(place_of(genealogy.site(line.handings[0])) for line in lines))
        raise InputError(f"no population is handed over at {place}; the lines that have one are {shorten(places, 400)}")
    chooser = _Chooser(genealogy, told or lines)
    chooser.accept(told or named or lines, is_users=bool(told or named))
    chooser.join()
    if not told:
        chooser.extend()
    return sorted((run for run in chooser.runs.all if run.generations), key=lambda run: run.first)


def _sites(line: Line) -> list[int]:
    return np.unique(line.genealogy.handed.site[line.handings]).tolist()


class _Chooser:
    def __init__(self, genealogy: Genealogy, lines: list[Line]) -> None:
        self.genealogy, self.lines, self.runs = genealogy, lines, Runs(genealogy)
        self.sizes = genealogy.lists.rows.view()[genealogy.handed.list, -1]
        self.is_as_drawn = {line: self._is_as_drawn(line) for line in lines}
        self._founded = defaultdict[Line, list[tuple[int, int]]](list)
        """For each run of a line, the first and the last of its founders."""
        self._few_drawn = [site for line in lines if line.draws_few and len(line.handings) > 3 for site in _sites(line)]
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
        passes, size = logs.passes_between(self.genealogy, track.steps), self.sizes[last]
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
        roots = self._founders(first)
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

    def _founders(self, members: Ints) -> list[int]:
        """What a sample of them first came from."""
        found = []
        for version in spaced(members, 24).tolist():
            while (source := int(self.genealogy.source[version])) >= 0:
                version = source
            found.append(version)
        return found

    def _order(self, line: Line) -> tuple[int, bool, int, int, int]:
        is_sparse = line.purpose != "told" and self._is_sparse(line)
        if line.purpose == "varied" or not self._is_direct(line):
            grade = 3 if line.purpose == "varied" else 2
        else:
            grade = 0 if line.purpose in ("told", "reported") and not is_sparse else 1
        return grade, is_sparse, -self.is_as_drawn[line], PREFERENCE[line.purpose], int(line.handings[0])

    def _run_beside(self, track: Track) -> Run | None:
        """The run that was breeding the same programs at the same time, if one was. Islands of one line are not so."""
        votes = Counter[Run | None]()
        for handing in spaced(np.array(track.steps), 50).tolist():
            if votes.total() < 7 and (
                under_way := [run for run in self.runs.during(handing) if run.line is not track.line]
            ):
                latest = [run.handings[bisect_right(run.handings, handing) - 1] for run in under_way]
                run = self.runs.ancestor(self.genealogy.members(handing), int(self.genealogy.handed.clock[min(latest)]))
                votes[run if run in under_way else None] += 1
        strangers = votes.pop(None, 0)
        return votes.most_common(1)[0][0] if votes and votes.total() >= strangers else None

    def accept(self, lines: list[Line], *, is_users: bool) -> None:
        orders = {line: self._order(line) for line in lines}
        ranked = sorted(lines, key=orders.__getitem__)
        for line in ranked:
            grade = orders[line][0]
            for track in (each for each in line.tracks if len(each.steps) > 1 or line.purpose == "told"):
                if run := self._run_beside(track):
                    self.beside[track] = run
                elif grade == 0 or is_users or (grade == 1 and self.is_as_drawn[line]) or self._is_unrelated(track):
                    self._take(track, "" if is_users or grade < 2 else _NOT_PARENTS if grade == 2 else _ONLY_POOLS)
        if not self.runs.all:  # No line saw more than one generation.
            for line in sorted(lines, key=lambda each: (PREFERENCE[each.purpose], each.handings[0]))[:1]:
                for track in line.tracks:
                    self._take(track, _ONLY_POOLS * (line.purpose == "varied"))

    def _is_unrelated(self, track: Track) -> bool:
        """To every run from another line. Broods and pools are related, even outside a run's time."""
        founders = np.array(self._founders(self.genealogy.members(track.steps[0])))
        others = [span for line, spans in self._founded.items() if line is not track.line for span in spans]
        return not any(2 * ((first <= founders) & (founders <= last)).sum() >= len(founders) for first, last in others)

    def _take(self, track: Track, doubt: str) -> None:
        founders = self._founders(self.genealogy.members(track.steps[0]))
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
        for version in spaced(members, 24).tolist():
            while version >= stop:
                version = int(self.genealogy.source[version])
            if (
                version >= 0
                and self.genealogy.are_bred(np.array([version]))[0]
                and self.genealogy.origin[version] >= start
            ):
                return False
        return True

    # The first and the last generations

    def extend(self) -> None:
        others = [track for line in self.lines for track in line.tracks if track not in self.accepted]
        for track in others:
            if track not in self.beside and (run := self._run_beside(track)):
                self.beside[track] = run
        phases = {track: self._phase(track, run) for track, run in self.beside.items()}
        usual = {track.line: phase for track, phase in phases.items() if phase}
        phases = {track: phase or usual.get(track.line) for track, phase in phases.items()}  # Islands are alike.
        differing = {track.line for track in phases if phases[track] is None}
        later: list[tuple[int, bool]] = []
        for track in others:
            if phase := phases.get(track):
                run = self.beside[track]
                earlier = track.steps[: max(bisect_left(track.steps, run.first) - (phase == "ahead"), 0)]
                self.runs.extend(run, before=self.runs.of_handings(earlier))
                later += [(handing, phase == "ahead") for handing in track.steps[bisect_right(track.steps, run.last) :]]
            elif track.line not in differing and track.line.purpose != "varied":
                later += [(handing, True) for handing in {*track.steps, track.latest}]
        served = defaultdict[int, Counter[Run]](Counter)
        """For each site, how much it has added to each run. Islands have kin in each other, but one list each."""
        for handing, ends_a_pass in sorted(later):
            done = served[self.genealogy.handed.site[handing]]
            for members in self._parts(int(self.genealogy.handed.list[handing])):
                run = self._run_of(handing, members, done)
                if run is not None and run.last < handing and self._follows(run, handing, members, ends_a_pass):
                    self.runs.extend(run, after=[Generation(handing, members)])
                    done[run] += 1
        for run in self.runs.all:
            self._add_founders(run)

    def _run_of(self, handing: int, members: int, done: Counter[Run]) -> Run | None:
        kin = {run: votes for run, votes in self.runs.kin(self.genealogy.lists[members]).items() if run}
        if self.genealogy.is_opaque and not kin:
            return next((run for run in reversed(self.runs.all) if run.last < handing), None)
        is_own = {run: self.genealogy.is_in_place(run.handings, handing) for run in kin}
        return max(kin, key=lambda run: (-done[run], is_own[run], kin[run]), default=None)

    def _parts(self, members: int) -> Iterator[int]:
        """A list, and then the equal parts that it may have been put together from, one for each island."""
        yield members
        size = len(self.genealogy.lists[members])
        for each in {self.sizes[run.last] for run in self.runs.all[-1:]}:
            if size % each == 0 and 1 < size // each <= len(self.runs.all):
                yield from map(self.genealogy.lists.add, np.split(self.genealogy.lists[members], size // each))

    def _programs(self, members: int) -> bytes:
        return np.sort(self.genealogy.origin[self.genealogy.lists[members]]).tobytes()

    def _phase(self, track: Track, run: Run) -> Literal["ahead", "behind"] | None:
        """Whether its lists were the generations that the run's own line was about to hand over, or just had."""
        steps = track.steps[bisect_left(track.steps, run.first) : bisect_right(track.steps, run.last)][-9:]
        same, clocks = np.zeros(2), self.genealogy.handed.clock
        for handing in steps:
            place, own = bisect_left(run.handings, handing), self._programs(int(self.genealogy.handed.list[handing]))
            last, coming = run.generations[max(place - 1, 0)], run.generations[place]
            same += [self._programs(each.members) == own for each in (last, coming)]
        if 2 * same.max() < len(steps) or not same.any():
            return None
        # Where the population has not changed, a list that follows the breeding is the coming generation.
        is_bred = len(self.genealogy.bred_from(clocks[last.handing], clocks[steps[-1]])) > 0
        return "ahead" if same[1] > same[0] or (same[1] == same[0] and is_bred) else "behind"

    def _fits(self, run: Run, size: int, neighbour: Generation) -> bool:
        sizes = {len(self.runs.members(each)) for each in run.generations[1:][-5:]}
        own = len(self.runs.members(neighbour))
        return size == own if len(sizes) == 1 else 0.5 <= size / own <= 2

    def _calls_in_a_pass(self, run: Run) -> float:
        clocks, _ = self.genealogy.operator_calls
        counts = np.diff(clocks.searchsorted(self.genealogy.handed.clock[run.handings], "right"))
        return float(np.median(counts)) if len(counts) else np.inf

    def _follows(self, run: Run, handing: int, members: int, ends_a_pass: bool) -> bool:
        """Whether a list is the outcome of one more pass: it has new children, or a pass's worth were bred in vain."""
        genealogy, listed = self.genealogy, self.genealogy.lists[members]
        if not self._fits(run, len(listed), run.generations[-1]) or not (
            genealogy.is_opaque or self.runs.ancestor(listed)
        ):
            return False
        if self.runs.are_new(listed).any():
            return genealogy.share_of(listed, DRAWN) < 1 or self.runs.ancestor(listed) is not None
        if not ends_a_pass:
            return False
        chosen = genealogy.chosen
        rows = np.arange(*chosen.time.searchsorted((run.last, handing), "right"))
        rows = rows[genealogy.is_random[rows] & np.isin(genealogy.handed.site[chosen.handing[rows]], self._few_drawn)]
        if any(self.runs.ancestor(genealogy.members(each)) is run for each in chosen.handing[rows[:24]].tolist()):
            return True  # A step of a steady state need call no operator.
        parents = genealogy.bred_from(*genealogy.handed.clock[[run.last, handing]])
        if not len(genealogy.operator_calls[0]):
            return self._programs(members) != self._programs(run.generations[-1].members)
        kin = self.runs.kin(parents) if len(parents) else Counter()
        own = len(parents) * kin[run] / max(kin.total(), 1)
        return own > 0 and 4 * own * len(self.runs.during(run.generations[-2:][0].handing)) >= self._calls_in_a_pass(
            run
        )

    def _add_founders(self, run: Run) -> None:
        """The first population, where a loop hands over each generation only once it has been bred."""
        genealogy, first = self.genealogy, self.runs.members(run.generations[0])
        if not genealogy.are_bred(first).any():
            return
        roots = self._founders(first)
        # Some may have been taken for copies of equal programs in an earlier run.
        batch = genealogy.founders_with(max(sorted(roots)[: -len(roots) // 4 or None], default=roots[0]))
        roots = [each for each in roots if each >= batch[0]]
        start = int(genealogy.handed.clock.searchsorted(batch[0], "right"))
        if not self._is_one_pass_on(run, first):
            return
        lists = dict(
            zip(genealogy.handed.list[start : run.first][:400].tolist(), range(start, run.first), strict=False)
        )
        scored = self._as_scored(batch, int(genealogy.handed.clock[run.first]))
        if (genealogy.score[scored] >= 0).all() and start < run.first:
            lists[genealogy.lists.add(scored)] = start
        candidates = [
            Generation(handing, members)
            for whole, handing in lists.items()
            for members in self._parts(whole)
            if self._holds_founders(genealogy.lists[members], roots)
        ]

        def merit(generation: Generation) -> tuple[bool, int, int]:
            members = self.runs.members(generation)
            return len(members) == len(first), int(np.count_nonzero(genealogy.score_lengths(members))), len(members)

        if candidates:
            self.runs.extend(run, before=[max(candidates, key=merit)])
        elif (genealogy.kind[roots] == FOUND).all():
            parents = np.flatnonzero(genealogy.kind[: genealogy.handed.clock[run.first]] == FOUND)
            self.runs.extend(run, before=[Generation(run.first, genealogy.lists.add(parents[parents >= min(roots)]))])
            run.starts_unseen = True

    def _is_one_pass_on(self, run: Run, first: Ints) -> bool:
        """Whether its first generation is no more births away from the founders than a generation is from the last."""
        genealogy = self.genealogy

        def births(members: Ints, clock: int) -> float:
            count = 0
            for version in spaced(members, 48).tolist():
                while (version := int(genealogy.origin[version])) >= clock and genealogy.source[version] >= 0:
                    version, count = int(genealogy.source[version]), count + 1
            return count / len(spaced(members, 48))

        pairs = zip(run.generations, run.generations[1:4], strict=False)
        usual = [births(self.runs.members(b), int(genealogy.handed.clock[a.handing])) for a, b in pairs]
        return births(first, 0) <= 2 * max(usual, default=np.inf) + 0.3

    def _holds_founders(self, members: Ints, roots: list[int]) -> bool:
        """Whether a list has nothing but founders, each once unless it is a checkpoint's, and most of those roots."""
        programs = self.genealogy.origin[members]
        kinds = self.genealogy.kind[programs]
        is_distinct = len(np.unique(programs)) == len(programs) or (kinds == FOUND).all()
        return bool((kinds <= FOUND).all() and is_distinct and np.isin(roots, programs).mean() > 0.5)

    def _as_scored(self, founders: Ints, until: int) -> Ints:
        """Each as it was last listed before then."""
        latest = dict(zip(founders.tolist(), founders.tolist(), strict=True))
        for version in (founders[0] + np.flatnonzero(self.genealogy.kind[founders[0] : until] == RESCORED)).tolist():
            if latest.get(origin := int(self.genealogy.origin[version])) == self.genealogy.source[version]:
                latest[origin] = version
        return np.array(list(latest.values()))
