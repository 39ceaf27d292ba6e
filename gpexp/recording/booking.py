"""Which generation of which run each call of an operator or a selection belongs to.

Generations are numbered through all the runs. A call *belongs to* the generation that it breeds from: the one before
that which its results reach or, if they reach none, the one that its argument's run had reached at the time.
"""

import numpy as np

from gpexp.common.arrays import Ints, offsets_of
from gpexp.recording.generations.runs import Run
from gpexp.recording.history.genealogy import Genealogy, ends_of, spaced

NEVER = 2**31 - 1
_NEAR = 8
"""Calls so few apart are taken to be of one pass."""


class Booking:
    def __init__(self, genealogy: Genealogy, runs: list[Run]) -> None:
        self.genealogy = genealogy
        self.starts = offsets_of(np.array([len(run.generations) for run in runs], np.int64))
        """The number of each run's first generation."""
        self.run_of = np.append(np.repeat(np.arange(len(runs)), np.diff(self.starts)), -1)
        self.generations = [each for run in runs for each in run.generations]
        self._order = sorted(range(len(self.generations)), key=lambda number: self.generations[number].handing)
        self.first_held, self.first_program = np.full((2, len(genealogy) + 1), -1, np.int32)
        """The first generation to hold each version; and, for an origin, to hold it or a copy."""
        for number in self._order:
            members = self._arrivals(number)
            new = members[self.first_held[members] < 0]
            programs = genealogy.origin[new]
            self.first_held[new] = self.first_program[programs[self.first_program[programs] < 0]] = number
        self.reached = self._reached()
        """For each origin, the first generation to hold it or something made from it; −1 if none does."""
        self.calls, self.choices = self._book()
        """For each, its generation, or −1 if it is of no run."""

    def _members(self, number: int) -> Ints:
        return self.genealogy.lists[self.generations[number].members]

    def _arrivals(self, number: int) -> Ints:
        is_first = self.run_of[number - 1] != self.run_of[number]
        previous = -1 if is_first else self.generations[number - 1].members
        return self.genealogy.lists.arrivals(self.generations[number].members, previous)

    def _reached(self) -> Ints:
        genealogy, reached = self.genealogy, self.first_program.copy()
        front = np.flatnonzero(reached >= 0)
        while len(front := front[genealogy.source[front] >= 0]):
            parents = genealogy.origin[genealogy.source[front]]
            is_new = reached[parents] < 0
            reached[parents[is_new][::-1]] = reached[front[is_new]][::-1]
            front = np.unique(parents[is_new])
        return reached

    def _anchors(self) -> Ints:
        """For each version, itself or its nearest ancestor that was a member, or else shares a program with one."""
        genealogy, count = self.genealogy, len(self.genealogy)
        own, source = np.arange(count + 1, dtype=np.int32), np.append(genealogy.source, -1)
        source[source < 0] = count
        exact = ends_of(np.where(self.first_held >= 0, own, source))
        return np.where(exact < count, exact, ends_of(np.where(self.first_program >= 0, own, source)))

    def _book(self) -> tuple[Ints, Ints]:
        genealogy, anchors = self.genealogy, self._anchors()
        called, chosen, handed = genealogy.called, genealogy.chosen, genealogy.handed
        calls, choices = np.full(len(called.clock), -1), np.full(len(chosen.clock), -1)
        first = np.where(self.first_held >= 0, self.first_held, self.first_program)
        home = self.run_of[first].astype(np.int32)
        """The run that last held each version, or else the first that will."""
        now = np.append(self.starts[:-1], -1)
        """The generation that each run has reached."""
        times = [self.generations[number].handing for number in self._order]
        # A loop is noted before it breeds, and an operator after.
        clocks = np.maximum.accumulate(called.clock + (called.one < 0)) if len(calls) else calls
        call_ends = [*clocks.searchsorted(handed.clock[times], "right").tolist(), len(calls)]
        choice_ends = [*chosen.time.searchsorted(times, "right").tolist(), len(choices)]
        call_anchors, calls_done, choices_done = anchors[called.first], 0, 0
        for number, call_end, choice_end in zip([*self._order, -1], call_ends, choice_ends, strict=True):
            if call_end > calls_done:
                calls[calls_done:call_end] = now[home[call_anchors[calls_done:call_end]]]
            known: dict[int, int] = {}
            for row, listed in enumerate(handed.list[chosen.handing[choices_done:choice_end]].tolist(), choices_done):
                if listed not in known:
                    known[listed] = self._of_list(listed, anchors, home, now)
                choices[row] = known[listed]
            calls_done, choices_done = call_end, choice_end
            if number >= 0:
                members, run = self._arrivals(number), self.run_of[number]
                home[members] = home[genealogy.origin[members]] = run
                now[run] = number
        # A script may breed from a generation before it hands that over. A few such calls are a false match.
        own_first = self.first_program[np.append(genealogy.origin, -1)[call_anchors]]
        is_early = (self.run_of[own_first] == self.run_of[calls]) & (own_first > calls)
        calls = self._as_reached(np.where(is_early & (10 * is_early.sum() > len(calls)), own_first, calls))
        # A few calls on an island that has ended were on its migrants, and are of the generation that came next.
        counts = np.bincount(calls + 1, minlength=len(self.generations) + 1)[1:]
        for last in self.starts[1:] - 1:
            for row in np.flatnonzero(calls == last).tolist() if 0 < 4 * counts[last] < np.median(counts) else ():
                place = int(np.searchsorted(call_ends, row, "right"))
                if place < len(self._order) and self._order[place] not in self.starts:
                    calls[row] = self._order[place] - 1
        return calls, choices

    def _as_reached(self, calls: Ints) -> Ints:
        """A call whose argument is a migrant, and whose results reach nothing, goes with the calls around it."""
        called, known = self.genealogy.called, np.full(len(calls), -2)
        for results in (called.other, called.one):
            reached = np.where(results >= 0, self.reached[results], -1)
            known = np.where(reached >= 0, np.where(np.isin(reached, self.starts), -1, reached - 1), known)
        if len(rows := np.flatnonzero(known >= 0)) and len(self.starts) > 2:
            places = rows.searchsorted(every := np.arange(len(calls)))
            before, after = rows[(places - 1).clip(min=0)], rows[places.clip(max=len(rows) - 1)]
            is_apart = (self.run_of[calls] != self.run_of[known[before]]) & (
                self.run_of[calls] != self.run_of[known[after]]
            )
            nearest = np.where(every - before < after - every, before, after)
            is_apart |= (known[before] == known[after]) & (before < every) & (every < after)
            calls = np.where(is_apart & (after - before < _NEAR) & (before < every), known[nearest], calls)
        return np.where(known > -2, known, calls)

    def _of_list(self, listed: int, anchors: Ints, home: Ints, now: Ints) -> int:
        """The generation of a selection from this list."""
        members = self.genealogy.lists[listed]
        homes = home[anchors[spaced(members, 9)]].tolist()
        number = int(now[max(homes, key=homes.count)])
        if number < 0 or self.generations[number].members == listed or self.run_of[number + 1] != self.run_of[number]:
            return number
        programs = self.genealogy.origin[members]
        firsts = self.first_program[programs]
        is_next = firsts.min() >= 0 and firsts.max() == number + 1
        is_next = is_next and np.array_equal(
            np.sort(programs), np.sort(self.genealogy.origin[self._members(number + 1)])
        )
        return number + bool(is_next)

    def since(self, firsts: Ints, run: int) -> Ints:
        """Those first generations as a run numbers them: −1 for another run's, and NEVER for none."""
        return np.where(firsts < 0, NEVER, np.where(self.run_of[firsts] == run, firsts - self.starts[run], -1))
