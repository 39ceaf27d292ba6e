"""A space: every program that some limits allow, counted first and then listed."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd

from gpexp.common.arrays import Ints
from gpexp.errors import NoTheory
from gpexp.programs.distinct import Classes, distinct_subtrees
from gpexp.programs.limits import Limits
from gpexp.programs.symbols import Symbols
from gpexp.programs.trees import Trees

MAX_PROGRAMS, MAX_NODES = 50_000, 2_000_000
COUNTLESS, DEEPEST = 10**18, 1_000
"""Counting stops at so many subtrees of one type, or at this depth."""

BySize = Counter[int]
"""The number of trees of each size."""


def _alphabet(symbols: Symbols) -> list[int]:
    return [code for code, symbol in enumerate(symbols) if symbol.role not in ("ephemeral", "alias", "start")]


def _fillers(symbols: Symbols) -> dict[int, list[tuple[int, tuple[int, ...]]]]:
    """For each type of argument that a program can have: each symbol that can stand there, and its own arguments."""
    fillers, waiting = {}, [0]
    while waiting:
        if (slot := waiting.pop()) not in fillers:
            codes = [code for code in _alphabet(symbols) if symbols.accepts[slot, symbols.returns[code]]]
            fillers[slot] = [(code, tuple(symbols.takes[code, : symbols.arity[code]].tolist())) for code in codes]
            waiting += {taken for _, takes in fillers[slot] for taken in takes}
    return fillers


def _joined(one: BySize, other: BySize, largest: int) -> BySize:
    result = BySize()
    for size, count in one.items():
        for more, ways in other.items():
            if size + more <= largest:
                result[size + more] += count * ways
    return result


@lru_cache(8)
def _counts(symbols: Symbols, limits: Limits) -> list[dict[int, BySize]]:
    """Entry d holds, for each type, the trees of depth below d. The last entry serves for every greater depth."""
    shapes = {slot: Counter(takes for _, takes in own) for slot, own in _fillers(symbols).items()}
    table = [{slot: BySize() for slot in shapes}]
    while len(table) - 1 <= limits.depth:
        level = {slot: BySize() for slot in shapes}
        for slot, own in shapes.items():
            for takes, heads in own.items():
                trees = BySize({1: heads})
                for taken in takes:
                    trees = _joined(trees, table[-1][taken], limits.size)
                level[slot] += trees
        if level == table[-1]:
            break
        table.append(level)
        if len(table) > DEEPEST or max(trees.total() for trees in level.values()) > COUNTLESS:
            if not limits.in_force:
                raise NoTheory("nothing limits the programs; set max_depth or max_size")
            many = f"programs deeper than {DEEPEST:,}" if len(table) > DEEPEST else "more than 10^18 programs"
            raise NoTheory(f"the limits allow {many}, which are too many to list")
    return table


def checked_count(symbols: Symbols, limits: Limits) -> int:
    """The number of programs, or a NoTheory error if they are too many to list."""
    by_size = _counts(symbols, limits)[-1][0]
    programs, nodes = by_size.total(), sum(size * count for size, count in by_size.items())
    if programs > MAX_PROGRAMS:
        raise NoTheory(f"the limits allow {programs:,} programs, and at most {MAX_PROGRAMS:,} can be listed")
    if nodes > MAX_NODES:
        raise NoTheory(f"the {programs:,} programs have {nodes:,} nodes, and at most {MAX_NODES:,} can be listed")
    return programs


@lru_cache(4)
def space_of(symbols: Symbols, limits: Limits) -> "Space":
    """List every program within the limits, from the root down, dropping any start that cannot be finished."""
    checked_count(symbols, limits)
    fillers = _fillers(symbols)
    least = [{slot: min(trees, default=np.inf) for slot, trees in level.items()} for level in _counts(symbols, limits)]

    def least_size(slot: int, depth: int) -> float:
        return least[min(limits.depth + 1 - depth, len(least) - 1)][slot]

    programs = []
    # Each entry: the codes so far, the type and depth of each place that is still open, and the least final size.
    waiting: list[tuple[tuple[int, ...], tuple[tuple[int, int], ...], float]] = [((), ((0, 0),), least_size(0, 0))]
    while waiting:
        codes, places, size = waiting.pop()
        if not places:
            programs.append(codes)
            continue
        slot, depth = places[0]
        for code, takes in fillers[slot]:
            grown = size - least_size(slot, depth) + 1 + sum(least_size(taken, depth + 1) for taken in takes)
            if grown <= limits.size:
                waiting.append(((*codes, code), (*((taken, depth + 1) for taken in takes), *places[1:]), grown))
    signature = symbols.signature.tolist()
    programs.sort(key=lambda codes: (len(codes), [signature[code] for code in codes], codes))
    return Space(Trees.of(symbols, [np.array(codes, symbols.dtype) for codes in programs]))


@dataclass(frozen=True, eq=False)
class Space:
    """The programs of one hyperspace stand together, in the order of their codes.

    A node splits its program into a subtree and a *context*, which is the rest. Equal ones get equal numbers. So the
    child that has one node's context and another's subtree is found by those two numbers.
    """

    programs: Trees

    def __len__(self) -> int:
        return len(self.programs)

    @cached_property
    def _places(self) -> dict[bytes, int]:
        return {codes.tobytes(): place for place, codes in enumerate(self.programs)}

    def place_of(self, codes: Ints) -> int:
        return self._places[codes.astype(self.programs.codes.dtype).tobytes()]

    @cached_property
    def owners(self) -> Ints:
        """For each node, its program."""
        return self.programs.per_node(np.arange(len(self)))

    @cached_property
    def subtrees(self) -> Classes:
        return distinct_subtrees(self.programs)

    @cached_property
    def contexts(self) -> Ints:
        return self._around(self.programs.spans)

    @cached_property
    def holes(self) -> Ints:
        """For each node, a number that it shares with the programs that differ only in that one symbol."""
        return numbered(self._around(1), self.programs.symbols.signature[self.programs.codes])

    def _around(self, left_out: Ints | int) -> Ints:
        """A number for what comes before each node, together with what comes after so many nodes from there."""
        programs, nodes = self.programs, np.arange(len(self.programs.codes))
        before = self._read(programs.roots, 1)
        after = self._read(programs.offsets[1:] - 1, -1)
        return numbered(before, after[nodes + left_out - 1])

    def _read(self, starts: Ints, step: int) -> Ints:
        """Read each program from one end. For each node, a number for the sequence of codes that was read before it."""
        codes, sizes = self.programs.codes, self.programs.sizes
        numbers, used = np.zeros(len(codes), np.int64), 1
        for count in range(1, sizes.max()):
            nodes = starts[sizes > count] + step * count
            numbers[nodes] = used + numbered(numbers[nodes - step], codes[nodes - step])
            used = numbers[nodes].max() + 1
        return numbers


def numbered(first: Ints, second: Ints) -> Ints:
    """The distinct pairs, numbered from 0 in order."""
    return pd.factorize(first.astype(np.int64) * (int(second.max()) + 1) + second, sort=True)[0]
