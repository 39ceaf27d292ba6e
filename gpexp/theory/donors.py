"""The subtrees that an operator can graft, and which of them keep a child within the limits."""

from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd

from gpexp.arrays import Floats, Ints, kernel, offsets_of
from gpexp.programs.trees import Trees
from gpexp.schemata.patterns import Patterns
from gpexp.settings import Settings


class Stock(NamedTuple):
    """Classes of subtree, each with its chance of being the one donated."""

    heights: Ints
    sizes: Ints
    chances: Floats
    nothing: float
    """The chance that the donor has no cut point."""


class Offers(NamedTuple):
    """For each node h of some patterns, the chance that the donated subtree matches there and is not too deep.

    `chances[start[h] + extra]` counts the subtrees with at most `extra` more nodes than the pattern has at h. A
    node's last entry covers every larger number, so it has just one unless there is a size limit and a `#`.
    """

    start: Ints
    chances: Floats


class Donors(Protocol):
    @property
    def stock(self) -> Stock: ...

    def offers(self, patterns: Patterns, settings: Settings) -> Offers: ...


def no_offers(patterns: Patterns, stock: Stock, settings: Settings) -> Offers:
    """Offers of the right layout, all zero."""
    widths = np.ones(len(patterns.trees.codes), np.int64)
    if settings.max_size is not None:
        is_open = (patterns.in_subtrees(patterns.is_subtree) > 0) & ~patterns.is_subtree
        widths += is_open * np.maximum(stock.sizes.max(initial=0) - patterns.trees.spans, 0)
    start = offsets_of(widths)
    return Offers(start, np.zeros(start[-1]))


class Fit(NamedTuple):
    """What happens to a cut at each node: an array over the nodes, or one number for them all."""

    accepted: Floats
    """The chance that a subtree is donated and the child is within the limits."""
    size: Floats
    """E[size of the subtree; accepted]."""
    square: Floats
    """E[size squared; accepted]."""
    refused: Floats
    """1 − accepted, but exactly 0 where nothing is refused."""


def fit(programs: Trees, stock: Stock, settings: Settings) -> Fit:
    sizes = stock.sizes.astype(float)
    moments = np.column_stack([stock.chances, stock.chances * sizes, stock.chances * sizes**2, stock.chances > 0])
    total = moments.sum(axis=0)
    if not settings.limited:
        return Fit(total[0], total[1], total[2], np.array(stock.nothing))
    tallest = np.minimum(settings.depth_limit - programs.node_depths.astype(np.int64), stock.heights.max(initial=0))
    largest = settings.size_limit - programs.per_node(programs.sizes) + programs.spans
    largest = np.minimum(largest, stock.sizes.max(initial=0))
    # Many cuts leave the same room.
    stride = int(largest.max()) + 1
    room_of, rooms = pd.factorize(tallest * stride + largest, sort=True)
    order = np.argsort(stock.heights, kind="stable")
    fitting = _sums_within(stock.heights[order], stock.sizes[order], moments[order], *np.divmod(rooms, stride))
    refused = np.where(fitting[:, 3] == total[3], 0, np.maximum(total[0] - fitting[:, 0], 0)) + stock.nothing
    return Fit(fitting[room_of, 0], fitting[room_of, 1], fitting[room_of, 2], refused[room_of])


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
