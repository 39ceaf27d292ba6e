"""The subtrees that an operator can graft, and which of them keep a child within the limits."""

from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd

from gpexp.arrays import Floats, Ints, kernel, offsets_of
from gpexp.programs.trees import Trees
from gpexp.schemata.automaton import Automaton
from gpexp.schemata.patterns import Patterns
from gpexp.settings import Settings


class Stock(NamedTuple):
    """Classes of subtree, each with its chance of being the one donated for a cut of its type."""

    kinds: Ints
    heights: Ints
    sizes: Ints
    chances: Floats
    nothing: Floats
    """For each type, the chance that the donor has no cut of that type."""


class Offers(NamedTuple):
    """For each node h of some patterns, the chance that the donated subtree matches there and is not too deep.

    `chances[kind, start[h] + extra]` is for a cut of that type, and counts the subtrees with at most `extra` more nodes
    than the pattern has at h. A node's last entry covers every larger number, so it has just one unless there is a
    size limit and a `#`. Unless some type can stand for another, a cut has h's own type, and one row serves for all.
    """

    start: Ints
    chances: Floats
    row: Ints
    """The row for a cut at each code."""


class Donors(Protocol):
    @property
    def stock(self) -> Stock: ...

    def offers(self, patterns: Patterns, settings: Settings) -> Offers: ...

    def ways(self, automaton: Automaton, inside: Floats) -> Floats:
        """By class of the stock and state: E[ways for the donated subtree to do that task; it is of that class]."""
        ...


def no_offers(patterns: Patterns, stock: Stock, settings: Settings) -> Offers:
    """Offers of the right layout, all zero."""
    widths = np.ones(len(patterns.trees.codes), np.int64)
    if settings.max_size is not None:
        is_open = (patterns.in_subtrees(patterns.is_subtree) > 0) & ~patterns.is_subtree
        widths += is_open * np.maximum(stock.sizes.max(initial=0) - patterns.trees.spans, 0)
    start = offsets_of(widths)
    symbols = patterns.symbols
    rows = len(symbols.types) if symbols.subtyped else 1
    return Offers(start, np.zeros((rows, start[-1])), symbols.returns % rows)


class Rooms:
    """What a cut at each node has room for: a type, a height and a size. Many cuts leave the same room."""

    def __init__(self, programs: Trees, stock: Stock, settings: Settings) -> None:
        self.stock = stock
        tallest, largest = int(stock.heights.max(initial=0)), int(stock.sizes.max(initial=0))
        self.shape = (len(stock.nothing), tallest + 1, largest + 1)
        kind = programs.node_types if programs.symbols.typed else 0
        height, size = np.array([tallest]), np.array([largest])
        if settings.max_depth is not None:
            height = np.minimum(settings.max_depth - programs.node_depths, tallest)
        if settings.max_size is not None:
            size = np.minimum(programs.per_node(settings.max_size - programs.sizes) + programs.spans, largest)
        self.of_node, rooms = pd.factorize(np.ravel_multi_index((kind, height, size), self.shape), sort=True)
        """The room at each node, or one entry if they are all the same."""
        self.kinds, self.heights, self.sizes = np.unravel_index(rooms, self.shape)
        self.unlimited = not settings.limited

    def sums(self, values: Floats) -> Floats:
        """For each room, the sum of the rows of `values` over the classes of the stock that fit in it."""
        result = np.zeros((len(self.kinds), values.shape[1]))
        for kind in np.unique(self.kinds):
            rooms, is_kind = self.kinds == kind, self.stock.kinds == kind
            if self.unlimited:
                result[rooms] = is_kind @ values
                continue
            classes = np.flatnonzero(is_kind)
            classes = classes[np.argsort(self.stock.heights[classes], kind="stable")]
            within = (self.stock.heights[classes], self.stock.sizes[classes], values[classes])
            result[rooms] = _sums_within(*within, self.heights[rooms], self.sizes[rooms])
        return result


class Fit(NamedTuple):
    """What happens to a cut at each node, or at them all alike."""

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
    return Fit(*(column[rooms.of_node] for column in (accepted, size, square, refused)))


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
