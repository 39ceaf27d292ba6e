"""Where an adapter notes what one thread of a script does.

A signal handler may raise at any moment, and the script may go on. So each note is one append, and a page that was not
surely written is written again.
"""

import time
from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, count, islice
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from gpexp.common.arrays import Ints
from gpexp.errors import InputError
from gpexp.function_specs import FunctionSpec
from gpexp.programs.symbols import Symbol
from gpexp.recording import sites, spool
from gpexp.recording.events import VERSION_COLUMNS, Choice, Event, Handing, Numbers, Page, Purpose, Write
from gpexp.recording.list_differences import NOTHING, difference

MOST_WAITING = 5000
"""A page is written once it has so many versions or events, even if no new list was handed over."""
MOST_NUMBERS = 200
"""At most this many numbers are kept of one statistic, or of one row of a logbook."""

_WIDTH = len(VERSION_COLUMNS) + 1


class _Draft:
    """A page in the making. Its tables are flat, since a tuple for each row would keep the collector busy."""

    def __init__(self, number: int, first_version: int) -> None:
        self.number, self.first_version = number, first_version
        self.versions: list[Any] = []
        """The `VERSION_COLUMNS` with the nodes in the place of the size, and then the writes."""
        self.scores: list[Any] = []
        """A version, and its weighted values."""
        self.calls: list[int] = []
        self.ephemerals: list[tuple[int, int, int]] = []
        self.events: list[Event] = []


class Notebook:
    def __init__(self, folder: Path, symbol_of: Callable[[Any], Symbol], *, is_main: bool) -> None:
        """Programs are lists of the library's nodes, in prefix order. `symbol_of` reads one."""
        self.symbol_of, self.is_main = symbol_of, is_main
        self.clones = 0
        self._writer, self._drafts = spool.Writer(folder), [_Draft(0, 0)]
        self._sites: dict[tuple[Purpose, sites.Calls, str], int] = {}
        self._specs: dict[FunctionSpec, int] = {}
        self._by_address: dict[int, tuple[int, FunctionSpec]] = {}
        self._written = {0: (0, 0)}
        """By page number, how many sites and specs the earlier pages have listed."""
        self._latest: dict[int, Ints] = {}
        """Each site's last list."""
        self._handings = count()

    @property
    def pages(self) -> int:
        return self._drafts[-1].number

    @property
    def clock(self) -> int:
        draft = self._drafts[-1]
        return draft.first_version + len(draft.versions) // _WIDTH

    def version(
        self,
        kind: int,
        nodes: Sequence[Any] = (),
        source: int = -1,
        mate: int = -1,
        writes: Sequence[Write] = (),
        rejected: bool = False,
    ) -> int:
        """Note a new version, and return its number. The list of nodes must not change afterwards."""
        draft = self._drafts[-1]
        draft.versions += kind, source, mate, rejected, nodes, writes
        return draft.first_version + len(draft.versions) // _WIDTH - 1

    def score(self, version: int, weighted: Sequence[Any]) -> None:
        self._drafts[-1].scores += version, weighted

    def site(self, purpose: Purpose, function: str = "") -> int:
        """The number of the place in the script that is running now."""
        return self._sites.setdefault((purpose, sites.users_calls(), function), len(self._sites))

    def _number_of(self, spec: FunctionSpec) -> int:
        """The spec's number, cached by address: a spec with a primitive set is slow to hash, and mostly recurs."""
        if (known := self._by_address.get(id(spec))) is None:
            if len(self._by_address) > 1000:
                self._by_address.clear()
            known = self._by_address[id(spec)] = self._specs.setdefault(spec, len(self._specs)), spec
        return known[0]

    def call(
        self, spec: FunctionSpec, versions: Iterable[int], site: int = -1, marks: Sequence[tuple[int, int]] = ()
    ) -> None:
        """`versions` are the last six columns of `Called`. `marks` are nodes, each with its ephemeral."""
        draft = self._drafts[-1]
        row = self.clock, self._number_of(spec), site, *versions
        draft.calls += row
        if marks:
            draft.ephemerals += [(row[7], *mark) for mark in marks]
        if len(draft.versions) > _WIDTH * MOST_WAITING:
            self.turn()

    def hand(
        self, site: int, versions: Ints, weights: tuple[float, ...], address: int = 0, *, goes_on: bool = False
    ) -> int:
        """Note a list, which must not change afterwards, and give the handing's number."""
        # Until the handing is surely noted, the site has no last list.
        old, number, draft = self._latest.pop(site, NOTHING), next(self._handings), self._drafts[-1]
        is_same = len(old) == len(versions) and (old is versions or bool((old == versions).all()))
        pieces = None if is_same else difference(old, versions).ravel().tolist()
        handing = Handing(number, self.clock, site, pieces, bool(len(old)), weights, self.clones, address, goes_on)
        draft.events.append(handing)
        self._latest[site] = versions
        if not is_same or len(draft.events) > MOST_WAITING:
            self.turn()
        return number

    def choice(
        self, spec: FunctionSpec, handing: int, places: list[int], pairs: int = 0, only_ranks: bool = False
    ) -> None:
        self._drafts[-1].events.append(
            Choice(self.clock, self._number_of(spec), handing, places, pairs, self.clones, not only_ranks)
        )

    def numbers(self, values: Mapping[Any, Any], *, handing: int = -1, logbook: int = 0) -> None:
        found = list(islice(_flattened("", values, 3), MOST_NUMBERS))
        self.tell(Numbers(self.clock, self.site("other"), handing, logbook, found))

    def tell(self, event: Event) -> None:
        self._drafts[-1].events.append(event)
        self.turn()

    def end(self, error: BaseException | None) -> None:
        self.tell(sites.end_of(error, {number: key[1] for key, number in self._sites.items()}))

    def turn(self) -> None:
        """Turn the page: write what has been noted to the spool, and begin a new draft."""
        self._drafts.append(_Draft(self._drafts[-1].number + 1, self.clock))
        while len(self._drafts) > 1:
            self._writer.write(self._page(self._drafts[0]))
            self._written.pop(self._drafts.pop(0).number)

    def _page(self, draft: _Draft) -> Page:
        known = self._written[draft.number]
        until = self._written.setdefault(draft.number + 1, (len(self._sites), len(self._specs)))
        programs, writes, weighted = draft.versions[4::_WIDTH], draft.versions[5::_WIDTH], draft.scores[1::2]
        versions, scored = draft.versions.copy(), draft.scores.copy()
        versions[4::_WIDTH], scored[1::2] = map(len, programs), map(len, weighted)
        del versions[5::_WIDTH]
        symbols, codes = self._encoded(programs)
        return Page(
            number=draft.number,
            time=time.time_ns(),
            is_main=self.is_main,
            sites=[sites.site_of(*key) for key in islice(self._sites, known[0], until[0])],
            specs=list(islice(self._specs, known[1], until[1])),
            versions=versions,
            symbols=symbols,
            codes=codes,
            writes=[n for pair in enumerate(writes, draft.first_version) for each in pair[1] for n in (pair[0], *each)],
            scored=scored,
            weighted=array("d", map(_number, chain.from_iterable(weighted))),
            calls=draft.calls,
            ephemerals=list(chain.from_iterable(draft.ephemerals)),
            events=draft.events,
        )

    def _encoded(self, programs: list[Sequence[Any]]) -> tuple[list[Symbol], "array[int]"]:
        """Programs share most of their nodes, so each node is read once."""
        nodes = list(chain.from_iterable(programs))
        addresses = list(map(id, nodes))
        symbols: dict[Symbol, int] = {}
        distinct = dict(zip(addresses, nodes, strict=True))
        codes = {key: symbols.setdefault(self.symbol_of(node), len(symbols)) for key, node in distinct.items()}
        return list(symbols), array("B" if len(symbols) <= 256 else "I", list(map(codes.__getitem__, addresses)))


def _number(value: Any) -> float:
    """A fitness may hold NumPy's numbers, arrays of one number, or whole numbers too large for a float."""
    if isinstance(value, np.ndarray) and value.size == 1:
        value = value.item()
    try:
        return float(value)
    except OverflowError:
        return np.inf if value > 0 else -np.inf
    except (TypeError, ValueError):
        raise InputError(f"a fitness holds a {type(value).__name__} where a number should be") from None


def _flattened(name: str, value: Any, depth: int) -> Iterator[tuple[str, float]]:
    """The numbers in a value, as `chapter.name` and `name[index]`. Text, programs and long lists are left out."""
    if isinstance(value, np.ndarray) and value.size <= MOST_NUMBERS:
        value = value.tolist()
    if isinstance(value, Real | np.bool_):
        yield name, _number(value)
    elif depth and isinstance(value, Mapping):
        for key, each in islice(value.items(), MOST_NUMBERS):
            yield from _flattened(f"{name}.{key}" if name else str(key), each, depth - 1)
    elif depth and type(value) in (list, tuple) and len(value) <= MOST_NUMBERS // 10:
        for index, each in enumerate(value):
            yield from _flattened(f"{name}[{index}]" if len(value) > 1 else name, each, depth - 1)
