"""How many distinct schemata a population holds: exactly where that is affordable, else as an estimate."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from gpexp.common.arrays import groups_of
from gpexp.errors import InputError
from gpexp.programs.distinct import distinct_shapes, distinct_trees
from gpexp.programs.trees import Trees
from gpexp.schemata.census.estimate import estimate_by_order, estimate_total
from gpexp.schemata.census.exact import MAX_SETS, Tally, count_exactly, free_tally
from gpexp.schemata.census.fixed import count_hyperspaces
from gpexp.schemata.census.overlay import Overlay, overlay
from gpexp.schemata.patterns import Kind

MAX_SIZE_BY_ORDER = 5_000


class SchemaCount(NamedTuple):
    """The fields are the table columns of the same names."""

    schemata: int | None
    """None if the count is estimated, or is 2^63 or more."""
    schemata_log2: float
    schemata_log2_error: float
    """The half-width of a 95% interval; 0 if the count is exact."""

    def __str__(self) -> str:
        if self.schemata is not None:
            return f"{self.schemata:,}"
        exponent, fraction = divmod(self.schemata_log2 * np.log10(2), 1)
        return f"about {10**fraction:.1f} × 10^{int(exponent)}"


def count_schemata(population: Trees, kind: Kind, rng: np.random.Generator, sets: int = MAX_SETS) -> SchemaCount:
    """The distinct schemata of a population, hyperspaces and whole programs included.

    `sets` is the exact count's allowance, so whether the count is exact depends on the population alone.
    """
    return _count(population, kind, 1, rng, sets)[0]


def count_by_order(population: Trees, kind: Kind, rng: np.random.Generator, sets: int = MAX_SETS) -> list[SchemaCount]:
    """The distinct schemata of each order, from 0 to the largest program's size."""
    if (largest := int(population.sizes.max())) > MAX_SIZE_BY_ORDER:
        raise InputError(f"a program has {largest:,} nodes; counts by order take at most {MAX_SIZE_BY_ORDER:,}")
    return _count(population, kind, largest + 1, rng, sets)


def _fixed_total(programs: Trees, sets: int) -> tuple[list[Tally], list[Overlay]]:
    """The exact tallies of fixed schemata, and overlays of the rest. The least populous hyperspaces go first."""
    labels = distinct_shapes(programs).label
    order = np.lexsort((labels, np.bincount(labels)[labels]))
    edges = np.flatnonzero(np.diff(labels[order], prepend=-1, append=-1))
    low_bits, log2, is_counted = count_hyperspaces(
        programs.codes, programs.roots[order], programs.sizes[order], edges, sets
    )
    left = [programs.take(order[edges[each] : edges[each + 1]]) for each in np.flatnonzero(~is_counted)]
    tally = Tally(low_bits.sum(keepdims=True), np.logaddexp2.reduce(log2, keepdims=True))
    return [tally], [overlay(each, "fixed") for each in left]


def _by_overlays(programs: Trees, kind: Kind, orders: int, sets: int) -> tuple[list[Tally], list[Overlay]]:
    """As `_fixed_total`, for rooted schemata or for counts by order."""
    if kind == "rooted":
        lone_sizes, groups = [], [np.arange(len(programs))]
    else:
        labels = distinct_shapes(programs).label
        shared = np.bincount(labels)[labels] > 1
        lone_sizes = programs.sizes[~shared].tolist()
        groups = [np.flatnonzero(shared)[group] for group in groups_of(labels[shared]) if len(group)]

    tallies, unaffordable = [], []
    for size, count in Counter(lone_sizes).items():
        low_bits, log2 = free_tally(size, orders)
        tallies.append(Tally(low_bits * np.uint64(count), log2 + np.log2(count)))
    for group in sorted(groups, key=len):
        laid = overlay(programs.take(group), kind)
        tally, used = count_exactly(laid, orders, sets)
        sets -= used
        if tally is None:
            unaffordable.append(laid)
        else:
            tallies.append(tally)
    return tallies, unaffordable


def _count(population: Trees, kind: Kind, orders: int, rng: np.random.Generator, sets: int) -> list[SchemaCount]:
    programs = population.take(distinct_trees(population).first)
    is_total = kind == "fixed" and orders == 1
    tallies, unaffordable = _fixed_total(programs, sets) if is_total else _by_overlays(programs, kind, orders, sets)
    exact = np.logaddexp2.reduce([np.full(orders, -np.inf), *(tally.log2 for tally in tallies)])
    if not unaffordable:
        low_bits = np.add.reduce([tally.low_bits for tally in tallies], dtype=np.uint64)
        return [_exact(int(count), float(log2)) for count, log2 in zip(low_bits, exact, strict=True)]

    rest = estimate_total(unaffordable, rng) if orders == 1 else estimate_by_order(unaffordable, orders, rng)
    value, low, high = (np.logaddexp2(exact, part) for part in rest)
    seen = np.isfinite(low)
    error = np.full(orders, np.nan)
    # The floor keeps an estimate marked as one even when the exact part dwarfs it.
    error[seen] = np.maximum(np.maximum(high[seen] - value[seen], value[seen] - low[seen]), 1e-12)
    return [SchemaCount(None, *pair) for pair in zip(np.where(seen, value, np.nan), error, strict=True)]


def _exact(low_bits: int, log2: float) -> SchemaCount:
    if log2 < 63.5 and low_bits < 2**63:
        return SchemaCount(low_bits, float(np.log2(float(low_bits))), 0.0)
    return SchemaCount(None, log2, 0.0)
