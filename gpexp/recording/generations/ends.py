"""A run's first and last generations, which a script often hands over at other lines than the rest."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Literal

import numpy as np

from gpexp.common.arrays import Ints
from gpexp.recording.events import CHANGED, DRAWN, FOUND, RESCORED
from gpexp.recording.generations.runs import ListedGeneration, Run, Runs
from gpexp.recording.generations.tracks import Line, Track
from gpexp.recording.history.genealogy import spaced

_PASS_ONE_IN = 4  # With no new child in a list, one in this many of a pass's usual calls still shows a pass.
_PHASE_STEPS = 9  # This many of a track's latest steps within a run decide whether it is ahead of the run or behind.
_BIRTHS_FACTOR, _BIRTHS_SLACK = 2, 0.3  # One pass may have this multiple of the usual births per member, plus this.


class Ends:
    def __init__(self, runs: Runs, lines: list[Line], beside: dict[Track, Run]) -> None:
        """`beside` has the tracks that are known to follow a run's population at another line, each with that run."""
        self.genealogy, self.runs, self.lines, self.beside = runs.genealogy, runs, lines, beside
        self.sizes = self.genealogy.sizes
        steady = [line for line in lines if line.draws_few and len(line.handings) > 3]
        self._steady_sites = [site for line in steady for site in line.sites]

    def extend(self, accepted: set[Track]) -> None:
        others = [track for line in self.lines for track in line.tracks if track not in accepted]
        for track in others:
            if track not in self.beside and (run := self.runs.beside(track)):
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
        added_by_site = defaultdict[int, Counter[Run]](Counter)
        """How many generations each site has added to each run. Islands are kin, so they get a list each in turn."""
        for handing, ends_a_pass in sorted(later):
            added = added_by_site[self.genealogy.handed.site[handing]]
            for members in self._parts(int(self.genealogy.handed.list[handing])):
                run = self._run_of(handing, members, added)
                if run is not None and run.last < handing and self._follows(run, handing, members, ends_a_pass):
                    self.runs.extend(run, after=[ListedGeneration(handing, members)])
                    added[run] += 1
        for run in self.runs.all:
            self._add_founders(run)

    def _run_of(self, handing: int, members: int, added: Counter[Run]) -> Run | None:
        kin = {run: votes for run, votes in self.runs.kin(self.genealogy.lists[members]).items() if run}
        if self.genealogy.is_opaque and not kin:
            return next((run for run in reversed(self.runs.all) if run.last < handing), None)
        is_own = {run: self.genealogy.is_in_place(run.handings, handing) for run in kin}
        return max(kin, key=lambda run: (-added[run], is_own[run], kin[run]), default=None)

    def _parts(self, members: int) -> Iterator[int]:
        """A list, and then the equal parts that it may have been put together from, one for each island."""
        yield members
        size = len(self.genealogy.lists[members])
        for each in {self.sizes[run.last] for run in self.runs.all[-1:]}:
            if size % each == 0 and 1 < size // each <= len(self.runs.all):
                yield from map(self.genealogy.lists.add, np.split(self.genealogy.lists[members], size // each))

    def _programs_key(self, members: int) -> bytes:
        return np.sort(self.genealogy.origin[self.genealogy.lists[members]]).tobytes()

    def _phase(self, track: Track, run: Run) -> Literal["ahead", "behind"] | None:
        """Whether the track's lists were the generations that the run's line was about to hand over, or just had."""
        steps = track.steps[bisect_left(track.steps, run.first) : bisect_right(track.steps, run.last)][-_PHASE_STEPS:]
        same, clocks = np.zeros(2), self.genealogy.handed.clock
        for handing in steps:
            place = bisect_left(run.handings, handing)
            own = self._programs_key(int(self.genealogy.handed.list[handing]))
            last, coming = run.generations[max(place - 1, 0)], run.generations[place]
            same += [self._programs_key(each.members) == own for each in (last, coming)]
        if 2 * same.max() < len(steps) or not same.any():
            return None
        # Where the population has not changed, a list that follows the breeding is the coming generation.
        is_bred = len(self.genealogy.bred_from(clocks[last.handing], clocks[steps[-1]])) > 0
        return "ahead" if same[1] > same[0] or (same[1] == same[0] and is_bred) else "behind"

    def _size_fits(self, run: Run, size: int, neighbour: ListedGeneration) -> bool:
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
        fits = self._size_fits(run, len(listed), run.generations[-1])
        if not fits or not (genealogy.is_opaque or self.runs.ancestor(listed)):
            return False
        new = genealogy.kind[genealogy.origin[listed[self.runs.are_new(listed)]]]
        # Programs that were only simplified or tuned show a pass only in a script that has no other births.
        if (new > CHANGED).any() or (
            (new != DRAWN).any() and (genealogy.is_opaque or not len(genealogy.operator_calls[0]))
        ):
            return True
        if not ends_a_pass:
            return False
        chosen = genealogy.chosen
        rows = np.arange(*chosen.time.searchsorted((run.last, handing), "right"))
        is_steady = np.isin(genealogy.handed.site[chosen.handing[rows]], self._steady_sites)
        rows = rows[genealogy.is_random[rows] & is_steady]
        if any(self.runs.ancestor(genealogy.members(each)) is run for each in chosen.handing[rows[:24]].tolist()):
            return True  # A step of a steady state need call no operator.
        parents = genealogy.bred_from(*genealogy.handed.clock[[run.last, handing]])
        if not len(genealogy.operator_calls[0]):
            return self._programs_key(members) != self._programs_key(run.generations[-1].members)
        kin = self.runs.kin(parents) if len(parents) else Counter()
        run_calls = len(parents) * kin[run] / max(kin.total(), 1)
        islands = len(self.runs.during(run.generations[-2:][0].handing))
        return run_calls > 0 and _PASS_ONE_IN * run_calls * islands >= self._calls_in_a_pass(run)

    def _add_founders(self, run: Run) -> None:
        """Put the first population before a run whose loop hands over each generation only once it has been bred."""
        genealogy, first = self.genealogy, self.runs.members(run.generations[0])
        if not genealogy.are_bred(first).any():
            return
        roots = self.genealogy.founders_of(first)
        # Some may have been taken for copies of equal programs in an earlier run.
        batch = genealogy.founders_with(max(sorted(roots)[: -len(roots) // 4 or None], default=roots[0]))
        roots = [each for each in roots if each >= batch[0]]
        start = int(genealogy.handed.clock.searchsorted(batch[0], "right"))
        if not self._is_one_pass_on(run, first):
            return
        early_lists = genealogy.handed.list[start : run.first][:400].tolist()
        lists = dict(zip(early_lists, range(start, run.first), strict=False))
        scored = self._as_scored(batch, int(genealogy.handed.clock[run.first]))
        if (genealogy.score[scored] >= 0).all() and start < run.first:
            lists[genealogy.lists.add(scored)] = start
        candidates = [
            ListedGeneration(handing, members)
            for whole, handing in lists.items()
            for members in self._parts(whole)
            if self._holds_founders(genealogy.lists[members], roots)
        ]

        def merit(generation: ListedGeneration) -> tuple[bool, int, int]:
            members = self.runs.members(generation)
            return len(members) == len(first), int(np.count_nonzero(genealogy.score_lengths(members))), len(members)

        if candidates:
            self.runs.extend(run, before=[max(candidates, key=merit)])
        elif (genealogy.kind[roots] == FOUND).all():
            parents = np.flatnonzero(genealogy.kind[: genealogy.handed.clock[run.first]] == FOUND)
            restored = genealogy.lists.add(parents[parents >= min(roots)])
            self.runs.extend(run, before=[ListedGeneration(run.first, restored)])
            run.starts_unseen = True

    def _is_one_pass_on(self, run: Run, first: Ints) -> bool:
        """Whether the run's `first` list is about as few births from the founders as one pass of its loop makes."""
        genealogy = self.genealogy

        def births(members: Ints, clock: int) -> float:
            count = 0
            for version in spaced(members, 48).tolist():
                while (version := int(genealogy.origin[version])) >= clock and genealogy.source[version] >= 0:
                    version, count = int(genealogy.source[version]), count + 1
            return count / len(spaced(members, 48))

        pairs = zip(run.generations, run.generations[1:4], strict=False)
        usual = [births(self.runs.members(b), int(genealogy.handed.clock[a.handing])) for a, b in pairs]
        return births(first, 0) <= _BIRTHS_FACTOR * max(usual, default=np.inf) + _BIRTHS_SLACK

    def _holds_founders(self, members: Ints, roots: list[int]) -> bool:
        """Whether a list has nothing but founders, each once unless it is a checkpoint's, and most of those roots."""
        programs = self.genealogy.origin[members]
        kinds = self.genealogy.kind[programs]
        is_distinct = len(np.unique(programs)) == len(programs) or (kinds == FOUND).all()
        return bool((kinds <= FOUND).all() and is_distinct and np.isin(roots, programs).mean() > 0.5)

    def _as_scored(self, founders: Ints, until: int) -> Ints:
        """The version of each founder that was last listed before the clock reached `until`."""
        latest = dict(zip(founders.tolist(), founders.tolist(), strict=True))
        for version in (founders[0] + np.flatnonzero(self.genealogy.kind[founders[0] : until] == RESCORED)).tolist():
            if latest.get(origin := int(self.genealogy.origin[version])) == self.genealogy.source[version]:
                latest[origin] = version
        return np.array(list(latest.values()))
