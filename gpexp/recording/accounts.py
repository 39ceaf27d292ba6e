"""Checking that a run accounts for what the script did, and saying what is wrong with its loop.

Every call should belong to a generation, every member should have a birth or be drawn at random, and a logbook should
count as many generations. What is not so is *unclosed*.
"""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Literal

import numpy as np

from gpexp.common.arrays import Bools, Ints, groups_of
from gpexp.function_specs import FunctionSpec
from gpexp.recording.booking import Booking
from gpexp.recording.events import BUILT, CHANGED, FOUND, Called, Purpose
from gpexp.recording.generations.choice import place_of, runs_of
from gpexp.recording.generations.logbooks import Logs, Row
from gpexp.recording.generations.runs import Run
from gpexp.recording.history.genealogy import Genealogy

NOT_WHOLE = "the script makes programs that are not whole trees, as crossing an individual with itself can"
NEVER_REACHES = "nothing that it changed is in any generation"
_NAME_ANOTHER = "--population FILE:LINE names another line."
_HOW: dict[Purpose, str] = {
    "told": "where the script gives them to the Recorder",
    "reported": "where the script reports them",
    "selected": "where parents are drawn from them",
    "ranked": "where a selection ranks them",
    "fame": "where a hall of fame is shown them",
    "chosen": "where a selection gives them",
    "returned": "where an algorithm returns them",
    "varied": "where they are varied",
}
_LEAST_CALLS = 3
Doubt = Literal["generations", "births"]


@dataclass(eq=False)
class Account:
    """A run, with all that belongs to it."""

    number: int
    run: Run
    line: str
    calls: Ints
    """Rows with the generation, and then the columns of `Called`."""
    choices: Ints
    """Rows with the generation, and the choice's number."""
    statistics: list[Row]
    failure: str | None = None
    unclosed: list[str] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)
    """The parts of the record that are in doubt, so that no answer may rest on them."""
    faults: list[str] = field(default_factory=list)
    """What is wrong with the script's loop, and how to mend it."""
    idle: list[FunctionSpec] = field(default_factory=list)
    """The functions that were called to no effect. Their calls are left out."""


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


class Accounts:
    def __init__(self, genealogy: Genealogy, place: str | None, failure: str | None) -> None:
        """`failure` is how the script ended, if it did not end well and could not say so itself."""
        self.genealogy, runs = genealogy, runs_of(genealogy, place)
        self.booking, logs = Booking(genealogy, runs), Logs(genealogy, runs)
        self.specs = list(genealogy.specs)
        self.notices: list[str] = []
        """Sentences on what is unclosed and belongs to no single run."""
        table, faults = self._with_ignored_limits_undone(genealogy.history.calls.view().copy())
        booking, self.accounts = self.booking, []
        by_run = [
            groups_of(np.append(booking.run_of[each] + 1, len(runs) + 1)) for each in (booking.calls, booking.choices)
        ]
        newest = max((run.first for run in runs), default=0)
        for number, run in enumerate(runs):
            start, calls, choices = booking.starts[number], by_run[0][number + 1], by_run[1][number + 1]
            site = genealogy.site(run.generations[len(run.generations) // 2].handing)
            site = site if site.purpose == run.line.purpose else genealogy.site(run.line.handings[0])
            account = Account(
                number,
                run,
                f"{place_of(site)}, {_HOW[site.purpose]}",
                np.column_stack([(booking.calls[calls] - start).astype(np.int32), table[calls]]),
                np.column_stack([booking.choices[choices] - start, choices]),
                logs.rows[run],
            )
            account.faults += [text for spec, text in faults.items() if spec in account.calls[:, 2]]
            trailing = self._drop_trailing(account)
            account.failure = self._failure(run, failure, trailing, is_under_way=run.last >= newest)
            if trailing and not account.failure:
                account.unclosed.append(
                    f"The script bred on after its last generation ({_counted(trailing, 'call')} of an operator), but "
                    "never handed over the population that came of it. Give that to a Statistics or a hall of fame."
                )
            self._check_line(account, logs)
            self._check_births(account)
            self._check_effect(account)
            self._stop_at_broken_trees(account)
            self.accounts += [account] * bool(run.generations)
        self._check_islands(runs)
        strays = int(np.count_nonzero((booking.calls < 0) & (genealogy.called.one >= 0)))
        if strays and runs and runs[0].line.purpose != "told":
            self.notices.append(
                f"{_counted(strays, 'call')} of an operator came before a run's first generation, or belong to no "
                f"run: they bred from programs that are in none of the generations found. {_NAME_ANOTHER}"
            )

    def _with_ignored_limits_undone(self, table: Ints) -> tuple[Ints, dict[int, str]]:
        """The calls, with the results that the script went on with; and advice, by spec, where it ignores a limit."""
        genealogy, calls, advice = self.genealogy, Called(*table.T), {}
        is_used = np.append(genealogy.score >= 0, False)
        is_used[genealogy.source] = True
        is_used[-1] = False
        acted = np.flatnonzero(calls.site >= 0)
        for number in np.unique(calls.spec[acted]).tolist():
            rows = acted[calls.spec[acted] == number]
            returned, raw = table[rows, -4:-2], table[rows, -2:]
            ignored = ((returned != raw) & is_used[raw] & ~is_used[returned]).any(axis=1)
            if not ignored.any():
                continue
            spec, where = self.specs[number], place_of(genealogy.sites[calls.site[rows[ignored][0]]])
            if ((returned != raw) & is_used[returned]).any():
                self.specs[number] = spec._replace(unmodelled="the script ignores its limit in some calls")
                rows = rows[ignored]
            else:
                self.specs[number] = spec._replace(limits=())
            table[rows, -4:-2] = table[rows, -2:]
            mended = "a, b = toolbox.mate(a, b)" if spec.role == "crossover" else "(a,) = toolbox.mutate(a)"
            advice[number] = (
                f"The staticLimit on {spec.name} has no effect at {where}: the script ignores what the operator "
                f"returns, and so keeps the children that the limit rejects. Write {mended}, and put what it returns "
                "in the offspring."
            )
        return table, advice

    def _drop_trailing(self, account: Account) -> int:
        """Leave out the calls that bred from the last generation, and return how many of them were an operator's."""
        last = len(account.run.generations) - 1
        trailing = account.calls[account.calls[:, 0] >= last]
        account.calls, account.choices = (each[each[:, 0] < last] for each in (account.calls, account.choices))
        return int(np.count_nonzero(Called(*trailing[:, 1:].T).one >= 0))

    def _failure(self, run: Run, cut_off: str | None, trailing: int, *, is_under_way: bool) -> str | None:
        """The script's failure if it broke off this run's loop, and otherwise None."""
        genealogy, end = self.genealogy, self.genealogy.history.end
        failure = end.failure if end else cut_off
        book, handed = genealogy.handed.book[run.last], genealogy.handed
        is_main = book in genealogy.history.main_books
        later = np.flatnonzero(handed.book[run.last :] == book)[:6] + run.last
        if failure is None or (is_main and not is_under_way):
            return None
        returns = np.isin(handed.site, [n for n, site in enumerate(genealogy.sites) if site.purpose == "returned"])
        # A run that one algorithm began and another went on with may have had more to come.
        is_staged = bool((returns & (handed.book == book))[run.first : run.last].any())
        has_returned = not is_staged and bool(returns[later].any())
        if has_returned or end is None or not is_main:
            return None if has_returned or (end and not end.was_waiting) else failure
        within = [end.within[site] for site in set(handed.site[run.line.handings].tolist()) if site in end.within]
        return failure if any(within) or (within and (trailing or is_staged)) else None

    def _check_islands(self, runs: list[Run]) -> None:
        """Runs that one loop breeds side by side, from start to end, should have had as many passes."""
        books = self.genealogy.handed.book
        for one, other in pairwise(runs):
            is_beside = one.line is other.line and books[one.first] == books[other.first] and len(one.generations) > 2
            is_beside = is_beside and other.first <= one.generations[2].handing and len(other.generations) > 2
            if is_beside and other.generations[1].handing < one.last and len(one.generations) != len(other.generations):
                self.notices.append(
                    "Islands that were bred side by side have other numbers of generations; some may be missing."
                )
                return

    def _check_line(self, account: Account, logs: Logs) -> None:
        if account.run.doubt:
            where = account.line.partition(", ")[0]
            account.unclosed.append(f"The generations are taken from {where}, but {account.run.doubt}. {_NAME_ANOTHER}")
        if counts := logs.mismatch(account.run):
            account.unclosed.append(
                f"The script's logbook counts {counts[0]:,.0f} generations where {counts[1]:,} were found. "
                + _NAME_ANOTHER
            )
        account.doubts += ["generations"] if account.run.doubt or counts else []

    @cached_property
    def _strangers(self) -> Ints:
        """In order, the first generation that each program with no known birth has reached."""
        return np.sort(self.booking.reached[:-1][np.isin(self.genealogy.kind, (BUILT, FOUND))])

    @cached_property
    def _has_effect(self) -> Bools:
        """For each origin, whether it or something made from it was ever in a list."""
        genealogy, found = self.genealogy, self.booking.reached >= 0
        listed = genealogy.origin[genealogy.score >= 0]
        while len(listed := listed[~found[listed] & (genealogy.kind[listed] >= CHANGED)]):
            found[listed] = True
            listed = np.unique(genealogy.origin[genealogy.source[listed]])
        return found

    @cached_property
    def _broken(self) -> Ints:
        """The first generation of each member that is not a whole tree."""
        firsts = self.booking.first_program[:-1]
        return firsts[(firsts >= 0) & ~self.genealogy.is_whole]

    def _check_births(self, account: Account) -> None:
        start, stop = self.booking.starts[account.number : account.number + 2]
        if count := int(np.diff(self._strangers.searchsorted((start + 1, stop)))[0]):
            account.doubts.append("births")
            account.unclosed.append(
                f"The births of {_counted(count, 'program')} were not seen: the script built them from nodes or text, "
                "or bred them in another process. They count as newcomers."
            )

    def _check_effect(self, account: Account) -> None:
        """An operator whose results are never even listed has added nothing to the population."""
        genealogy, calls = self.genealogy, Called(*account.calls[:, 1:].T)
        effective = set(calls.spec[self._has_effect[calls.one] | self._has_effect[calls.other]].tolist())
        numbers, counts = np.unique(calls.spec[calls.one >= 0], return_counts=True)
        ends = [np.sort(genealogy.origin[genealogy.lists[account.run.generations[n].members]]) for n in (0, -1)]
        if counts.sum() >= _LEAST_CALLS and np.array_equal(ends[0], ends[1]):
            idle = numbers.tolist()
            names = " and ".join(dict.fromkeys(self.specs[each].name for each in idle))
            account.faults.append(
                f"The population is never replaced: the script calls {names}, but {NEVER_REACHES}. After breeding, "
                "write population[:] = offspring."
            )
            idle += np.unique(genealogy.chosen.spec[account.choices[:, 1]]).tolist()
            account.choices = account.choices[:0]
        else:
            idle = [each for each in numbers[counts >= _LEAST_CALLS].tolist() if each not in effective]
            account.faults += [
                f"The script calls {self.specs[each].name}, but {NEVER_REACHES}. Is what it returns kept?"
                for each in idle
            ]
        account.idle = [self.specs[each]._replace(unmodelled=NEVER_REACHES) for each in idle]
        account.calls = account.calls[~np.isin(calls.spec, idle)]

    def _stop_at_broken_trees(self, account: Account) -> None:
        if ((own := self.booking.since(self._broken, account.number)) >= 0).any():
            del account.run.generations[own[own >= 0].min() :]
            account.failure = f"recording stopped: {NOT_WHOLE}, and has one in a generation"
            self.notices.append(f"The rest of a run is not recorded: {NOT_WHOLE}, and has one in a generation.")
            self._drop_trailing(account)
