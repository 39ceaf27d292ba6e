"""All that one execution of a script has noted, in every thread and process, under one numbering."""

import json
from array import array
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gpexp.common.arrays import Floats, Ints, offsets_of, spans
from gpexp.function_specs import FunctionSpec
from gpexp.programs.symbols import Symbol
from gpexp.recording import events
from gpexp.recording.events import Choice, End, Handing, Notice, Numbers, Page, Site
from gpexp.recording.history import digests
from gpexp.recording.history.columns import Column
from gpexp.recording.list_differences import LEAST_MEMBERS, NOTHING, difference, patched

_MOST_SYMBOLS = 20_000
"""At most this many symbols are remembered. A symbol that is forgotten, and comes again, is stored twice."""
_LONGEST_CHAIN = 64
"""A list is kept whole if it would otherwise take more differences than this to make."""
_MOST_CHOSEN_FROM = 12
"""A selection's result may be the next generation only if its input is at most this many times as long."""


class Handed(NamedTuple):
    """The columns of the handings. A list that is handed over again unchanged keeps its number."""

    clock: Any
    site: Any
    list: Any
    book: Any
    weights: Any
    clones: Any
    address: Any
    goes_on: Any


class Chosen(NamedTuple):
    """The columns of the choices. `time` is the number of handings before, and `start` the first of its `places`."""

    clock: Any
    time: Any
    spec: Any
    handing: Any
    pairs: Any
    start: Any
    drawn: Any
    is_random: Any


class Logged(NamedTuple):
    """The columns of the `Numbers`. `start` is the first of its `names` and `values`."""

    clock: Any
    time: Any
    site: Any
    handing: Any
    book: Any
    logbook: Any
    start: Any
    length: Any


class Lists:
    """Lists of versions, by number."""

    def __init__(self, folder: Path) -> None:
        self.rows, self.pieces = Column(folder, "q", 4), Column(folder, "i", 2)
        """Each list's base, first piece, number of pieces, and length."""
        self._views: tuple[Ints, Ints] | None = None
        self._recent: dict[int, tuple[Ints, int]] = {}
        """Some lists, each with the number of differences that it takes to make."""

    def add(self, members: Ints, base: int = -1) -> int:
        old, chain = self._entry(base)
        base, old, chain = (base, old, chain + 1) if chain < _LONGEST_CHAIN else (-1, NOTHING, 0)
        pieces = difference(old, members)
        if pieces[:, 0].max() < 0:
            base, chain = -1, 0
        self.rows.extend((base, len(self.pieces), len(pieces), len(members)))
        self.pieces.extend(pieces)
        self._views = None
        self._remember(len(self.rows) - 1, members, chain)
        return len(self.rows) - 1

    def __getitem__(self, number: int) -> Ints:
        return self._entry(number)[0]

    def arrivals(self, number: int, previous: int) -> Ints:
        """All the members of a list that the `previous` one lacks, and perhaps others."""
        rows, pieces = self._views = self._views or (self.rows.view(), self.pieces.view())
        base, start, count, _ = rows[number].tolist()
        if previous not in (base, number) or previous < 0:
            return self[number]
        starts = pieces[start : start + count * (previous == base), 0]
        return ~starts[starts < 0]

    def _entry(self, number: int) -> tuple[Ints, int]:
        if number < 0:
            return NOTHING, 0
        if number not in self._recent:
            rows, pieces = self._views = self._views or (self.rows.view(), self.pieces.view())
            base, start, count, _ = rows[number].tolist()
            old, chain = self._entry(base)
            self._remember(number, patched(old, pieces[start : start + count]), chain + (base >= 0))
        return self._recent[number]

    def _remember(self, number: int, members: Ints, chain: int) -> None:
        if len(self._recent) > 2 * _LONGEST_CHAIN:
            del self._recent[next(iter(self._recent))]
        self._recent[number] = members, chain


@dataclass
class _Book:
    """Maps one notebook's numbers to the history's. `versions` and `sites` end in −1, so that −1 maps to −1."""

    number: int
    versions: "array[int]" = field(default_factory=lambda: array("i", [-1]))
    sites: list[int] = field(default_factory=lambda: [-1])
    specs: list[int] = field(default_factory=list)
    handings: "array[int]" = field(default_factory=lambda: array("i"))
    """Four numbers for each of the notebook's handings: its number here, its site, its list and its weights."""
    latest: dict[int, tuple[int, Ints]] = field(default_factory=dict)
    """For each site, its last list: the number here, and the members under the notebook's own numbers."""


class History:
    def __init__(self, scratch: Path) -> None:
        self._columns: list[Column] = []

        def column(code: str, width: int = 0) -> Column:
            self._columns.append(Column(scratch, code, width))
            return self._columns[-1]

        self.versions, self.codes = column("i", len(events.VERSION_COLUMNS)), column("I")
        self.writes, self.ephemerals = column("i", 5), column("i", 3)
        self.scored, self.weighted = column("i", 2), column("d")
        self.calls = column("i", len(events.Called._fields))
        self.handings, self.lists = column("q", len(Handed._fields)), Lists(scratch)
        self.choices, self.places = column("q", len(Chosen._fields)), column("i")
        self.records, self.names, self.values = column("q", len(Logged._fields)), column("i"), column("d")
        self._symbol_text, self._symbol_rows = column("B"), column("Q", 4)
        """The symbols as JSON; and each one's place in that, its length, its arity and its hash."""
        self._programs = column("Q", 2)
        """For each version, the hash of its program, and whether that is a whole tree."""
        self._hashed_nodes = 0
        self._columns += [self.lists.rows, self.lists.pieces]
        self.sites: dict[Site, int] = {}
        self.specs: dict[FunctionSpec, int] = {}
        self.weights: dict[tuple[float, ...], int] = {}
        self.statistics: dict[str, int] = {}
        self.notices: dict[Notice, None] = {}
        self.constants_edited = False
        self.main_books: set[int] = set()
        self.end: End | None = None
        self._books: dict[str, _Book] = {}
        self._symbols: dict[Symbol, int] = {}
        self._last_chosen: dict[int, int] = {}

    def close(self) -> None:
        for each in self._columns:
            each.close()

    def add(self, name: str, page: Page) -> None:
        book = self._books.get(name) or self._books.setdefault(name, _Book(len(self._books)))
        if page.is_main:
            self.main_books.add(book.number)
        book.sites[-1:-1] = [self.sites.setdefault(each, len(self.sites)) for each in page.sites]
        book.specs += [self.specs.setdefault(each, len(self.specs)) for each in page.specs]
        start, shift = len(self.versions), len(self.versions) - len(book.versions) + 1
        book.versions[-1:-1] = array("i", range(start, start + len(page.versions) // len(events.VERSION_COLUMNS)))
        for column, rows, width, places in (
            (self.versions, page.versions, 5, (1, 2)),
            (self.writes, page.writes, 5, (0,)),
            (self.scored, page.scored, 2, (0,)),
            (self.ephemerals, page.ephemerals, 3, (0,)),
        ):
            column.extend(_renumbered(rows, width, places, book.versions))
        calls = _renumbered(page.calls, 9, (3, 4, 5, 6, 7, 8), book.versions)
        calls[::9] = [clock + shift for clock in calls[::9]]
        self.calls.extend(_renumbered(_renumbered(calls, 9, (1,), book.specs), 9, (2,), book.sites))
        self.weighted.extend(page.weighted)
        self.codes.extend(np.array(list(map(self._code_of, page.symbols)), np.uint32).take(page.codes))
        for event in page.events:
            self._add_event(book, event, shift)

    def _code_of(self, symbol: Symbol) -> int:
        if (code := self._symbols.get(symbol)) is None:
            if len(self._symbols) > _MOST_SYMBOLS:
                self._symbols.clear()
            text, code = json.dumps(symbol).encode(), self._symbols.setdefault(symbol, len(self._symbol_rows))
            self._symbol_rows.extend((len(self._symbol_text), len(text), symbol.arity, digests.of_symbol(symbol)))
            self._symbol_text.extend(tuple(text))
        return code

    def _add_event(self, book: _Book, event: events.Event, shift: int) -> None:
        if isinstance(event, Handing):
            self._add_handing(book, event, event.clock + shift)
        elif isinstance(event, Choice):
            self._add_choice(book, event, event.clock + shift)
        elif isinstance(event, Numbers):
            handing = book.handings[4 * event.handing] if event.handing >= 0 else -1
            where = event.clock + shift, len(self.handings), book.sites[event.site], handing, book.number
            self.records.extend((*where, event.logbook, len(self.names), len(event.values)))
            self.names.extend([self.statistics.setdefault(name, len(self.statistics)) for name, _ in event.values])
            self.values.extend([value for _, value in event.values])
        elif isinstance(event, Notice):
            self.notices[event] = None
        elif isinstance(event, End):
            within = {book.sites[site]: is_innermost for site, is_innermost in event.within.items()}
            self.end = event._replace(within=within | (self.end.within if self.end else {}))
        else:
            self.constants_edited = True

    def _add_handing(self, book: _Book, handing: Handing, clock: int) -> None:
        number, own = book.latest.get(handing.site, (-1, NOTHING))
        if handing.pieces is not None:
            own = patched(own if handing.is_difference else NOTHING, handing.pieces)
            number = self.lists.add(np.frombuffer(book.versions, np.int32).take(own).astype(np.int64), number)
            book.latest[handing.site] = number, own
        site, weights = book.sites[handing.site], self.weights.setdefault(handing.weights, len(self.weights))
        book.handings.extend([-1] * (4 * handing.number - len(book.handings)))  # A signal may have cut one off.
        book.handings.extend((len(self.handings), site, number, weights))
        row = clock, site, number, book.number, weights, handing.clones, handing.address, handing.goes_on
        self.handings.extend(row)

    def _add_choice(self, book: _Book, choice: Choice, clock: int) -> None:
        handing, site, number, weights = book.handings[4 * choice.handing : 4 * choice.handing + 4]
        places = choice.places
        row = clock, len(self.handings), book.specs[choice.spec], handing, choice.pairs
        self.choices.extend((*row, len(self.places), len(places), choice.is_random))
        self.places.extend(places)
        if LEAST_MEMBERS <= len(places) < len(members := self.lists[number]) <= _MOST_CHOSEN_FROM * len(places):
            site = self.sites.setdefault(list(self.sites)[site]._replace(purpose="chosen"), len(self.sites))
            number = self._last_chosen[site] = self.lists.add(members[places], self._last_chosen.get(site, -1))
            self.handings.extend((clock, site, number, book.number, weights, choice.clones, 0, False))

    def programs(self) -> tuple[digests.Hashes, np.ndarray]:
        """For each version that has a program of its own, its hash, and whether it is a whole tree."""
        while len(self._programs) < len(self.versions):
            sizes = self.versions.view()[len(self._programs) :, -1][:20_000].astype(np.int64)
            sizes = sizes[: sizes.cumsum().searchsorted(200_000) + 1]
            offsets = offsets_of(sizes)
            rows = self._symbol_rows.view()[:, 2:][self.codes.view()[self._hashed_nodes :][: offsets[-1]]]
            # After each node of a whole tree some argument is still wanted, until after its last.
            wanted = offsets_of(rows[:, 0].astype(np.int64) - 1)
            early = offsets_of((wanted[1:] < np.repeat(wanted[offsets[:-1]], sizes)).view(np.int8))
            is_whole = (np.diff(wanted[offsets]) == -1) & (np.diff(early[offsets]) == 1)
            self._programs.extend(np.column_stack([digests.of_sequences(rows[:, 1], sizes), is_whole]))
            self._hashed_nodes += int(offsets[-1])
        table = self._programs.view()
        return table[:, 0], table[:, 1] > 0

    def symbol_texts(self, codes: Ints) -> list[bytes]:
        text = self._symbol_text.view().data
        return [bytes(text[start : start + length]) for start, length in self._symbol_rows.view()[codes, :2].tolist()]

    def weighted_at(self, starts: Ints, lengths: Ints) -> Floats:
        return self.weighted.view()[spans(starts, lengths)]


def _renumbered(rows: list[int], width: int, places: tuple[int, ...], numbers: "array[int] | list[int]") -> list[int]:
    for place in places if rows else ():
        rows[place::width] = map(numbers.__getitem__, rows[place::width])
    return rows
