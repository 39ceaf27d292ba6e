"""What a script's own statistics and logbooks say, by generation."""

from collections import Counter, defaultdict
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gpexp.recording.history.genealogy import Genealogy

if TYPE_CHECKING:
    from gpexp.recording.generations.runs import Run

_COUNTERS = ("gen", "generation")


class Row(NamedTuple):
    generation: int
    name: str
    value: float


def _values(genealogy: Genealogy, rows: slice) -> list[dict[str, float]]:
    history, logged = genealogy.history, genealogy.logged
    known, names, values = list(history.statistics), history.names.view(), history.values.view()
    stretches = (slice(start, start + n) for start, n in zip(logged.start[rows], logged.length[rows], strict=True))
    return [dict(zip(map(known.__getitem__, names[each]), values[each].tolist(), strict=True)) for each in stretches]


def _counter(values: dict[str, float]) -> float | None:
    return next((value for name, value in values.items() if name.lower() in _COUNTERS), None)


def passes_between(genealogy: Genealogy, handings: list[int]) -> float | None:
    """How many generations the script's logbooks count between the first and the last of some handings."""
    logged, counts, last = genealogy.logged, Counter[int](), dict[tuple[int, int], float]()
    rows = slice(*logged.time.searchsorted((handings[0], handings[-1] + 1), "right"))
    for site, book, logbook, values in zip(
        logged.site[rows], logged.book[rows], logged.logbook[rows], _values(genealogy, rows), strict=True
    ):
        if logbook and book == genealogy.handed.book[handings[0]] and (count := _counter(values)) is not None:
            counts[site] += max(count - last.get((site, logbook), count), 0)  # type: ignore[assignment]
            last[site, logbook] = count
    return max(counts.values(), default=0) or None


class Logs:
    """Each record goes with the generation that it was computed from, or else with the latest that had been bred."""

    def __init__(self, genealogy: Genealogy, runs: list["Run"]) -> None:
        self.genealogy, self.runs = genealogy, runs
        self.rows: dict[Run, list[Row]] = defaultdict(list)
        self._counts: dict[Run, dict[tuple[int, int], list[tuple[int, float]]]] = defaultdict(lambda: defaultdict(list))
        if not len(genealogy.logged.time):
            return
        handed = genealogy.handed
        timeline = sorted((each.handing, n, g) for n, run in enumerate(runs) for g, each in enumerate(run.generations))
        self._generations = {handing: (runs[n], g) for handing, n, g in timeline}
        latest: dict[int, tuple[Run, int]] = {}
        computed: dict[int, tuple[int, tuple[Run, int] | None]] = {}
        found: dict[tuple[Run, int], dict[tuple[str, int], float]] = defaultdict(dict)
        timeline.reverse()
        for row, values in zip(genealogy.history.records.view().tolist(), _values(genealogy, slice(None)), strict=True):
            clock, time, site, handing, book, logbook, *_ = row
            while timeline and timeline[-1][0] < time:
                own, n, g = timeline.pop()
                latest[int(handed.book[own])], computed = (runs[n], g), {}
            if logbook and computed.get(book, (-1,))[0] == clock:
                place = computed[book][1]
            else:
                upcoming = (runs[timeline[-1][1]], timeline[-1][2]) if timeline else None
                place = self._generations.get(handing) or self._place(latest.get(book), upcoming, clock, handing)
            computed |= {} if logbook else {book: (clock, place)}
            if place is not None:
                if logbook and (count := _counter(values)) is not None:
                    self._counts[place[0]][site, logbook].append((place[1], count))
                found[place] |= {(name, site): value for name, value in values.items() if name.lower() not in _COUNTERS}
        self._add_rows(found)

    def _place(
        self, latest: "tuple[Run, int] | None", upcoming: "tuple[Run, int] | None", clock: int, handing: int
    ) -> "tuple[Run, int] | None":
        """The run and generation that a record describes, or None if that generation is not recorded."""
        genealogy = self.genealogy

        def programs(place: "tuple[Run, int]") -> np.ndarray:
            return genealogy.origin[genealogy.lists[place[0].generations[place[1]].members]]

        if handing >= 0:
            own = np.sort(genealogy.origin[genealogy.members(handing)])
            for place in filter(None, (latest, upcoming)):
                if np.array_equal(np.sort(programs(place)), own) and (
                    place is upcoming or not self._has_bred_since(place, clock)
                ):
                    return place
        if latest is not None and not self._has_bred_since(latest, clock):
            return latest
        if upcoming is not None and programs(upcoming).max() < clock:
            return upcoming
        return latest if latest is not None and latest[1] + 1 < len(latest[0].generations) else None

    def _has_bred_since(self, place: "tuple[Run, int]", clock: int) -> bool:
        start = self.genealogy.handed.clock[place[0].generations[place[1]].handing]
        return bool(len(self.genealogy.bred_from(start, clock)))

    def _add_rows(self, found: dict[tuple["Run", int], dict[tuple[str, int], float]]) -> None:
        """Fill in `rows`. Where two lines give one name different values, the line's number is added to the name."""
        clashing = set()
        for values in found.values():
            first: dict[str, str] = {}
            clashing |= {
                name for (name, _), value in values.items() if first.setdefault(name, repr(value)) != repr(value)
            }
        for (run, generation), values in found.items():
            named = {
                f"{name} (line {lines[0][1]})" if name in clashing and lines else name: value
                for (name, site), value in values.items()
                for lines in [self.genealogy.sites[site].lines]
            }
            self.rows[run] += [Row(generation, *each) for each in named.items()]

    def mismatch(self, run: "Run") -> tuple[float, int] | None:
        """How many generations a logbook counts and how many were found meanwhile, if no logbook agrees."""
        totals: dict[int, np.ndarray] = defaultdict(lambda: np.zeros(2))
        for (site, _), counts in self._counts[run].items():
            for (generation, count), (later, next_count) in pairwise(counts):
                totals[site] += (next_count - count, later - generation) if next_count >= count else (0, 0)
        pairs = [(float(theirs), int(ours)) for theirs, ours in totals.values() if theirs]
        return max(pairs) if pairs and all(abs(theirs - ours) > 1 for theirs, ours in pairs) else None
