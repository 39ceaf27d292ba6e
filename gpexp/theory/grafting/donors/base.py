"""The subtrees that an operator can graft, and which of them keep a child within the limits."""

import math
from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd

from gpexp.common.arrays import Floats, Ints, offsets_of
from gpexp.common.kernels import kernel
from gpexp.programs.limits import Limits
from gpexp.programs.space import Space
from gpexp.programs.trees import Trees
from gpexp.schemata.automaton import Automaton
from gpexp.schemata.patterns import Patterns
from gpexp.theory.child import Source


class Stock(NamedTuple):
    """The *stock* is all that an operator can donate: classes of subtree, each with its chance for a cut of its kind.

    A cut's *kind* is all that the choice of subtree depends on. Usually that is its type.
    """

    kinds: Ints
    heights: Ints
    sizes: Ints
    chances: Floats
    nothing: Floats
    """For each kind, the chance that no subtree is donated."""


class Offers(NamedTuple):
    """The *offer* at a node h of a pattern is the chance that the donated subtree matches there, and is not too deep.

    `chances[kind, start[h] + extra]` is for a cut of that kind, and counts the subtrees with at most `extra` more nodes
    than the pattern has at h. A node's last entry covers every larger number, so it has just one unless there is a size
    limit and a `#`. Where the kind of a cut can only be h's own type, one row serves for all.
    """

    start: Ints
    chances: Floats


class Donors(Protocol):
    @property
    def stock(self) -> Stock: ...

    def kinds_of_cuts(self, programs: Trees) -> Ints:
        """The kind of a cut at each node, or one entry if they are all the same."""
        ...

    def offers(self, patterns: Patterns, source: Source) -> Offers: ...

    def over(self, space: Space) -> Callable[[Floats], Floats]:
        """From the mates' chances to the chance of each of the space's subtrees, by kind of cut.

        The donors must have been made for that space's programs, with a chance of 1 for each.
        """
        ...

    def ways(self, automaton: Automaton, inside: Floats) -> Floats:
        """By class of the stock and state: E[ways for the donated subtree to do that task; it is of that class]."""
        ...


def types_of_cuts(programs: Trees) -> Ints:
    return programs.node_types if programs.symbols.typed else np.zeros(1, np.int32)


def no_offers(patterns: Patterns, stock: Stock, limits: Limits, rows: int) -> Offers:
    """Offers of the right layout, all zero."""
    widths = np.ones(len(patterns.trees.codes), np.int64)
    if limits.max_size is not None:
        is_open = (patterns.in_subtrees(patterns.is_subtree) > 0) & ~patterns.is_subtree
        widths += is_open * np.maximum(stock.sizes.max(initial=0) - patterns.trees.spans, 0)
    start = offsets_of(widths)
    return Offers(start, np.zeros((rows, start[-1])))


class Rooms:
    """The *room* at a cut is its kind, and the height and size that the limits leave a graft. Many cuts share one."""

    def __init__(self, programs: Trees, kind: Ints, stock: Stock, limits: Limits) -> None:
        self.stock = stock
        tallest, largest = int(stock.heights.max(initial=0)), int(stock.sizes.max(initial=0))
        self.shape = (len(stock.nothing), tallest + 1, largest + 1)
        height, size = np.array([tallest]), np.array([largest])
        if limits.max_depth is not None:
            height = np.minimum(limits.max_depth - programs.node_depths, tallest)
        if limits.max_size is not None:
            size = (programs.per_node(limits.max_size - programs.sizes) + programs.spans).clip(0, largest)
        if height.min() < 0:  # A script's parent may be over the limit. Only a cut that removes the excess has room.
            size = np.where((height < 0) | (programs.depths_outside > limits.depth), 0, size)
            height = height.clip(0)
        cells = height * np.int64(self.shape[2]) + (kind * np.int64(self.shape[1] * self.shape[2]) + size)
        if (possible := math.prod(self.shape)) <= max(len(cells), 10_000):
            of_node, rooms = _numbered(cells, possible)
        else:
            of_node, rooms = pd.factorize(cells, sort=True)
        self.of_node: Ints = of_node
        """The room at each node, or one entry if they are all the same."""
        self.kinds, self.heights, self.sizes = np.unravel_index(rooms, self.shape)
        self.unlimited = not limits.in_force

    def sums(self, values: Floats) -> Floats:
        """For each room, the sum of the rows of `values` over the classes of the stock that fit in it."""
        result = np.zeros((len(self.kinds), values.shape[1]))
        if self.unlimited:
            totals = [np.bincount(self.stock.kinds, column, self.shape[0]) for column in values.T]
            return np.array(totals, float).T[self.kinds]
        places = self.stock.kinds * np.int64(self.shape[1]) + self.stock.heights
        # NumPy sorts narrow integers in linear time.
        order = np.argsort(places.astype(np.min_scalar_type(self.shape[0] * self.shape[1])), kind="stable")
        class_edges, room_edges = (
            np.searchsorted(each, np.arange(self.shape[0] + 1)) for each in (self.stock.kinds[order], self.kinds)
        )
        for kind in np.unique(self.kinds):
            classes, rooms = order[class_edges[kind] : class_edges[kind + 1]], slice(*room_edges[kind : kind + 2])
            within = (self.stock.heights[classes], self.stock.sizes[classes], values[classes])
            result[rooms] = _sums_within(*within, self.heights[rooms], self.sizes[rooms])
        return result


class Fit(NamedTuple):
    """What happens to a cut in each room."""

    accepted: Floats
    """The chance that a subtree is donated and the child is within the limits."""
    size: Floats
    """E[size of the subtree; accepted]."""
    square: Floats
    """E[size squared; accepted]."""
    refused: Floats
    """1 − accepted, but exactly 0 where nothing is refused."""


def fit(rooms: Rooms) -> Fit:
    kinds, _, sizes, chances, nothing = rooms.stock
    columns = np.array([chances, chances * sizes, chances * sizes * sizes, chances > 0])
    accepted, size, square, classes = rooms.sums(np.ascontiguousarray(columns.T)).T
    offered, all_classes = (np.bincount(kinds, column, len(nothing))[rooms.kinds] for column in columns[[0, 3]])
    refused = np.where(classes == all_classes, 0, np.maximum(offered - accepted, 0)) + nothing[rooms.kinds]
    return Fit(*map(np.ascontiguousarray, (accepted, size, square, refused)))


@kernel
def _numbered(cells: Ints, possible: int) -> tuple[Ints, Ints]:
    """The rank of each cell among those that occur, in place of the cell; and those cells in order."""
    ranks = np.zeros(possible, np.int64)
    for cell in cells:
        ranks[np.uint64(cell)] = 1
    occurring = np.flatnonzero(ranks)
    ranks[occurring] = np.arange(len(occurring))
    for index, cell in enumerate(cells):
        cells[index] = ranks[np.uint64(cell)]
    return cells, occurring


@kernel
def _sums_within(heights: Ints, sizes: Ints, values: Floats, tallest: Ints, largest: Ints) -> Floats:
    """For each pair of limits, the sum of the rows within both. Rows and limits both come in order of height."""
    fenwick = np.zeros((largest.max() + 1, values.shape[1]))
    result, row = np.zeros((len(tallest), values.shape[1])), 0
    for query in range(len(tallest)):
        while row < len(heights) and heights[row] <= tallest[query]:
            index = np.int64(sizes[row])
            while index < len(fenwick):
                for column in range(values.shape[1]):
                    fenwick[index, column] += values[row, column]
                index += index & -index
            row += 1
        index = largest[query]
        while index > 0:
            for column in range(values.shape[1]):
                result[query, column] += fenwick[index, column]
            index -= index & -index
    return result
