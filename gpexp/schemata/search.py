"""The best schemata of a population by some measure, without listing them all.

Schemata that the same programs match score alike, so the search visits only the most specific of them, a closed
schema. It goes best first, and stops when no narrower set of programs could enter the list.
"""

import hashlib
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
    waiting: list[tuple[float, int, int, Ints]] = []
    best: list[tuple[float, int, int, Patterns]] = []
    seen, ticket = set[bytes](), count()

    def offer(members: Ints, masks: Bools) -> None:
        unseen: dict[bytes, int] = {}
        for row, mask in enumerate(masks):
            if (key := hashlib.blake2b(members[mask].tobytes(), digest_size=16).digest()) not in seen:
                unseen.setdefault(key, row)
        if not unseen:
            return
        masks = masks[list(unseen.values())]
        bounds, totals = measure.bound(members, masks).tolist(), (masks @ counts[members]).tolist()
        for key, mask, bound, total in zip(unseen, masks, bounds, totals, strict=True):
            if total >= least_count and (len(best) < limit or (bound, total) > best[0][:2]):
                seen.add(key)
                heapq.heappush(waiting, (-bound, -total, next(ticket), members[mask]))

    for group in groups_of(distinct_shapes(programs).label) if kind == "fixed" else [np.arange(len(programs))]:
        if counts[group].sum() >= least_count:
            offer(group.astype(np.int32), np.ones((1, len(group)), bool))
    visits = cells = 0
    while waiting and (len(best) < limit or (-waiting[0][0], -waiting[0][1]) > best[0][:2]):
        if visits > MAX_VISITS or cells > MAX_CELLS:
            return Found([entry[3] for entry in sorted(best, reverse=True)], False)
        _, total, _, members = heapq.heappop(waiting)
        schema, table = closure(programs.take(members), kind)
        if schema.order[0] >= least_order and not np.isnan(value := measure.value(members, schema)):
            (heapq.heappush if len(best) < limit else heapq.heappushpop)(best, (value, -total, -next(ticket), schema))
        masks = _narrowings(table, counts[members], least_count)
        offer(members, masks)
        visits, cells = visits + 1, cells + len(members) * (int(schema.length[0]) + 4 * len(masks))
    return Found([entry[3] for entry in sorted(best, reverse=True)], True)


def closure(programs: Trees, kind: Kind) -> tuple[Patterns, Ints]:
    """The most specific schema that all the programs match, and by wildcard, the symbol that each has there."""
    symbols = programs.symbols
    if kind == "fixed":
        table = programs.codes.reshape(len(programs), -1).T
    else:
        table = programs.codes[_common_top(programs.codes, programs.roots.copy(), programs.spans)]
    varies = (table != table[:, :1]).any(axis=1)
    codes = np.where(varies, symbols.blank[table[:, 0]] if kind == "fixed" else np.int32(len(symbols)), table[:, 0])
    return Patterns.of(symbols, codes, np.array([0, len(codes)])), table[varies]


@kernel
def _narrowings(table: Ints, counts: Ints, least_count: int) -> Bools:
    """For each wildcard, and each symbol that enough programs have there: which programs those are."""
    found = []
    for wildcard, symbols in enumerate(table):
        order, total = np.argsort(symbols), 0
        for place, program in enumerate(order):
            total += counts[program]
            if place + 1 == len(order) or symbols[order[place + 1]] != symbols[program]:
                if total >= least_count:
                    found.append((wildcard, symbols[program]))
                total = 0
    masks = np.empty((len(found), len(counts)), np.bool_)
    for row, (wildcard, symbol) in enumerate(found):
        masks[row] = table[wildcard] == symbol
    return masks


@kernel
def _common_top(codes: Ints, nodes: Ints, spans: Ints) -> Ints:
    """The nodes of each program, position by position, descending only where they all agree."""
    rows, end, used = np.empty((spans[nodes].min(), len(nodes)), np.int64), nodes[0] + spans[nodes[0]], 0
    while nodes[0] < end:
        agree = True
        for program, node in enumerate(nodes):
            rows[used, program] = node
            agree &= codes[node] == codes[nodes[0]]
        for program, node in enumerate(rows[used]):
            nodes[program] += 1 if agree else spans[node]
        used += 1
    return rows[:used]
