"""The best schemata of a population by some measure, without listing them all.

Schemata that the same programs match score alike, so the search visits only the most specific of them, a closed
schema. It goes best first, and stops when no narrower set of programs could enter the list.
"""

import heapq
from collections.abc import Callable
from itertools import count
from typing import NamedTuple

import numpy as np

from gpexp.common.arrays import Bools, Floats, Ints, groups_of
from gpexp.common.kernels import kernel
from gpexp.programs.distinct import distinct_shapes
from gpexp.programs.trees import Trees
from gpexp.schemata.patterns import Kind, Patterns

MAX_VISITS = 3_000
MAX_CELLS = 200_000_000
"""The search gives up after visiting this many schemata, or reading this many symbols."""


class Measure(NamedTuple):
    value: Callable[[Ints, Patterns], float]
    """The value of a set of programs, given with its closed schema."""
    bound: Callable[[Ints, Bools], Floats]
    """For each row of a mask over a set of programs: a value that no subset of that row can beat."""


class Found(NamedTuple):
    schemata: list[Patterns]
    exhaustive: bool
    """False if the search gave up, so that better schemata may exist."""


def best_schemata(
    programs: Trees, counts: Ints, kind: Kind, measure: Measure, *, limit: int, least_count: int, least_order: int
) -> Found:
    """Up to `limit` closed schemata of distinct programs, by value and then by count."""
    waiting: list[tuple[float, int, int, Ints, Bools, int]] = []
    best: list[tuple[float, int, int, Patterns]] = []
    seen, ticket = set[tuple[int, int]](), count()
    # A set of programs is known by the sums of two random numbers that each program has.
    marks = np.vstack([np.random.default_rng(0).integers(2**63, size=(2, len(programs))), counts])

    def offer(members: Ints, masks: Bools) -> None:
        sums, bounds = _sums(masks, marks[:, members]), measure.bound(members, masks)
        least = best[0][0] if len(best) == limit else -np.inf
        rows = np.flatnonzero(bounds >= least)
        for row, (one, other, total), bound in zip(
            rows.tolist(), sums[rows].tolist(), bounds[rows].tolist(), strict=True
        ):
            if (one, other) not in seen and (len(best) < limit or (bound, total) > best[0][:2]):
                seen.add((one, other))
                heapq.heappush(waiting, (-bound, -total, next(ticket), members, masks, row))

    for group in groups_of(distinct_shapes(programs).label) if kind == "fixed" else [np.arange(len(programs))]:
        if counts[group].sum() >= least_count:
            offer(group.astype(np.int32), np.ones((1, len(group)), bool))
    visits, cells, tallies = 0, 0, np.zeros(len(programs.symbols), np.int64)
    while waiting and (len(best) < limit or (-waiting[0][0], -waiting[0][1]) > best[0][:2]):
        if visits > MAX_VISITS or cells > MAX_CELLS:
            return Found([entry[3] for entry in sorted(best, reverse=True)], False)
        _, total, _, wider, masks, row = heapq.heappop(waiting)
        members = wider[masks[row]]
        schema, table = closure(programs, members, kind)
        if np.count_nonzero(schema.is_defining) >= least_order and not np.isnan(
            value := measure.value(members, schema)
        ):
            (heapq.heappush if len(best) < limit else heapq.heappushpop)(best, (value, -total, -next(ticket), schema))
        masks = _narrowings(table, counts[members], least_count, tallies)
        offer(members, masks)
        visits, cells = visits + 1, cells + len(members) * (len(schema.trees.codes) + 4 * len(masks))
    return Found([entry[3] for entry in sorted(best, reverse=True)], True)


def closure(programs: Trees, members: Ints, kind: Kind) -> tuple[Patterns, Ints]:
    """The most specific schema that some programs all match, and by wildcard, the symbol that each has there."""
    symbols = programs.symbols
    if kind == "fixed":
        table = programs.take(members).codes.reshape(len(members), -1).T
    else:
        table = _common_top(programs.codes, programs.roots[members], programs.spans)
    varies = (table != table[:, :1]).any(axis=1)
    codes = np.where(varies, symbols.blank[table[:, 0]] if kind == "fixed" else np.int32(len(symbols)), table[:, 0])
    return Patterns.of(symbols, codes, np.array([0, len(codes)])), table[varies]


@kernel
def _sums(masks: Bools, values: Ints) -> Ints:
    """By row of the masks and row of the values, the sum of those that it picks. A sum may wrap around."""
    sums = np.zeros((len(masks), len(values)), np.int64)
    for row, mask in enumerate(masks):
        for column, own in enumerate(values):
            for place in range(len(mask)):
                sums[row, column] += own[place] * mask[place]
    return sums


@kernel
def _narrowings(table: Ints, counts: Ints, least_count: int, tallies: Ints) -> Bools:
    """For each wildcard, and each symbol that enough programs have there: which programs those are.

    `tallies` has a 0 for each symbol, and is left so.
    """
    found = []
    for wildcard, symbols in enumerate(table):
        for program, symbol in enumerate(symbols):
            tallies[symbol] += counts[program]
        for symbol in symbols:
            if tallies[symbol] >= least_count:
                found.append((wildcard, symbol))
            tallies[symbol] = 0
    found.sort()
    masks = np.empty((len(found), len(counts)), np.bool_)
    for row, (wildcard, symbol) in enumerate(found):
        masks[row] = table[wildcard] == symbol
    return masks


@kernel
def _common_top(codes: Ints, nodes: Ints, spans: Ints) -> Ints:
    """The symbols of each program, position by position, descending only where they all agree."""
    rows, end, used = np.empty((spans[nodes].min(), len(nodes)), codes.dtype), nodes[0] + spans[nodes[0]], 0
    while nodes[0] < end:
        agree = True
        for program, node in enumerate(nodes):
            rows[used, program] = codes[node]
            agree &= codes[node] == codes[nodes[0]]
        for program, node in enumerate(nodes):
            nodes[program] += 1 if agree else spans[node]
        used += 1
    return rows[:used]
