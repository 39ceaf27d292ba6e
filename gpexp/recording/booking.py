"""Which generation of which run each call of an operator or a selection belongs to.

Generations are numbered through all the runs. A call *belongs to* the generation that it breeds from: the one before
that which its results reach or, if they reach none, the one that its argument's run had reached at the time.
"""

import numpy as np

from gpexp.common.arrays import Ints, offsets_of
from gpexp.recording.generations.runs import Run
from gpexp.recording.history.genealogy import Genealogy, ends_of, spaced

NEVER = 2**31 - 1
_SAME_PASS_GAP = 8  # Calls that are fewer than this many rows apart are taken to be of one pass of the loop.
_EARLY_ONE_IN = 10  # Calls that seem to breed from a coming generation are believed if over one in this many do.
_STRAY_FACTOR = 4  # A run's last generation has only stray calls if the median generation has over this multiple.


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
        """The generation of each operator call and of each selection call, or −1 if it belongs to no run."""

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
        run_membership = self.run_of[first].astype(np.int32)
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
                calls[calls_done:call_end] = now[run_membership[call_anchors[calls_done:call_end]]]
            known: dict[int, int] = {}
            for row, listed in enumerate(handed.list[chosen.handing[choices_done:choice_end]].tolist(), choices_done):
                if listed not in known:
                    known[listed] = self._generation_of_list(listed, anchors, run_membership, now)
                choices[row] = known[listed]
            calls_done, choices_done = call_end, choice_end
            if number >= 0:
                members, run = self._arrivals(number), self.run_of[number]
                run_membership[members] = run_membership[genealogy.origin[members]] = run
                now[run] = number
        # A script may breed from a generation before it hands that over. A few such calls are a false match.
        own_first = self.first_program[np.append(genealogy.origin, -1)[call_anchors]]
        is_early = (self.run_of[own_first] == self.run_of[calls]) & (own_first > calls)
        often_early = _EARLY_ONE_IN * is_early.sum() > len(calls)
        calls = self._corrected_by_results(np.where(is_early & often_early, own_first, calls))
        # A few calls on an island that has ended were on its migrants, and are of the generation that came next.
        counts = np.bincount(calls + 1, minlength=len(self.generations) + 1)[1:]
        for last in self.starts[1:] - 1:
            has_strays = 0 < _STRAY_FACTOR * counts[last] < np.median(counts)
            for row in np.flatnonzero(calls == last).tolist() if has_strays else ():
                place = int(np.searchsorted(call_ends, row, "right"))
                if place < len(self._order) and self._order[place] not in self.starts:
                    calls[row] = self._order[place] - 1
        return calls, choices

    def _corrected_by_results(self, calls: Ints) -> Ints:
        """Book each call by the generation that its results reach. A migrant's call with none joins those around it."""
        called, known = self.genealogy.called, np.full(len(calls), -2)
        for results in (called.other, called.one):
            reached = np.where(results >= 0, self.reached[results], -1)
            known = np.where(reached >= 0, np.where(np.isin(reached, self.starts), -1, reached - 1), known)
        if len(rows := np.flatnonzero(known >= 0)) and len(self.starts) > 2:
            places = rows.searchsorted(every := np.arange(len(calls)))
            before, after = rows[(places - 1).clip(min=0)], rows[places.clip(max=len(rows) - 1)]
            runs = self.run_of[calls]
            is_apart = (runs != self.run_of[known[before]]) & (runs != self.run_of[known[after]])
            nearest = np.where(every - before < after - every, before, after)
            is_apart |= (known[before] == known[after]) & (before < every) & (every < after)
            calls = np.where(is_apart & (after - before < _SAME_PASS_GAP) & (before < every), known[nearest], calls)
        return np.where(known > -2, known, calls)

    def _generation_of_list(self, listed: int, anchors: Ints, run_membership: Ints, now: Ints) -> int:
        """The generation of a selection from this list."""
        members = self.genealogy.lists[listed]
        member_runs = run_membership[anchors[spaced(members, 9)]].tolist()
        number = int(now[max(member_runs, key=member_runs.count)])
        if number < 0 or self.generations[number].members == listed or self.run_of[number + 1] != self.run_of[number]:
            return number
        programs = self.genealogy.origin[members]
        firsts = self.first_program[programs]
        is_next = firsts.min() >= 0 and firsts.max() == number + 1
        origin = self.genealogy.origin
        is_next = is_next and np.array_equal(np.sort(programs), np.sort(origin[self._members(number + 1)]))
        return number + bool(is_next)

    def since(self, firsts: Ints, run: int) -> Ints:
        """Renumber the generations `firsts` from the start of a run: −1 for another run's, and NEVER for none."""
        return np.where(firsts < 0, NEVER, np.where(self.run_of[firsts] == run, firsts - self.starts[run], -1))
