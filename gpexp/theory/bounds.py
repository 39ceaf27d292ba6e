"""The lower bounds in Poli and Langdon (1998), "A review of theoretical and experimental results on schemata in
genetic programming".

Each gives a share of the bred children, for one schema or an array of them. The papers' m f(H) / (M f̄) is written
p(H), which makes every bound hold for tournaments too.
"""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from gpexp.common.arrays import Floats, Ints, sums_by
from gpexp.programs.distinct import distinct_by, distinct_shapes
from gpexp.programs.trees import Trees
from gpexp.schemata.matching import totals
from gpexp.schemata.patterns import Patterns
from gpexp.theory.child import MatingPool, Mix, Source
from gpexp.theory.instance_bounds import oreilly, oreilly_objections, whigham, whigham_objections


class Terms:
    """The quantities that the bounds are written in, for some schemata in one population."""

    def __init__(self, batch: Patterns, pool: MatingPool, mix: Mix, rows: Ints | None = None) -> None:
        """The schemata are those `rows` of a `batch`, by default all. A batch is matched only once."""
        rows = np.arange(len(batch)) if rows is None else rows
        self.batch, self.rows, self.pool, self.mix = batch, rows, pool, mix
        self.p, self.p_over_size = totals(batch, pool.programs, [pool.p, pool.p / pool.programs.sizes])[:, rows]
        self.order = batch.order[rows]
        self.fragility = batch.defining_length[rows] / np.maximum(batch.length[rows] - 1, 1)
        self.unmutated = (1 - mix.point_mutation_rate) ** self.order

    @cached_property
    def _shapes(self) -> tuple[Ints, Ints]:
        """The number of each fixed schema's hyperspace, and of each program's."""
        both = Trees.join([self.batch.trees.take(self.rows), Patterns.of_programs(self.pool.programs).trees])
        labels = distinct_by(both, self.batch.signatures).label
        return labels[: len(self.rows)], labels[len(self.rows) :]

    @cached_property
    def p_hyperspace(self) -> Floats:
        """p(G(H))."""
        of_schemata, of_programs = self._shapes
        return sums_by(of_programs, self.pool.p, of_schemata.max() + 1)[of_schemata]

    @cached_property
    def p_diff(self) -> Floats:
        """P(child ∉ H | first parent ∈ H, second ∉ G(H)) before point mutation; 0 where there is no such pair."""
        programs, p = self.pool.programs, self.pool.p
        result, (of_schemata, of_programs) = np.zeros(len(self.rows)), self._shapes
        for shape in np.unique(of_schemata[self.p > 0]) if self.mix.crossovers else ():
            has_shape, rows = of_programs == shape, np.flatnonzero((of_schemata == shape) & (self.p > 0))
            if (mates := p * ~has_shape).any():
                source = Source(programs, p * has_shape, mates / mates.sum(), self.mix.limits)
                survives, _ = self.mix.crossovers[0].theory(source).transmission(self.batch.take(self.rows[rows]))
                result[rows] = np.maximum(1 - survives / self.p[rows], 0)
        return result


def holland(h: Terms) -> Floats:
    """Holland's schema theorem (eq. 1)."""
    return h.p * h.unmutated * (1 - h.mix.p_crossover * h.fragility * (1 - h.p))


def poli_langdon(h: Terms, p_diff: Floats | float = 1.0) -> Floats:
    """Poli and Langdon's theorem for one-point crossover and point mutation (eq. 5)."""
    disrupted = p_diff * (1 - h.p_hyperspace) + h.fragility * (h.p_hyperspace - h.p)
    return h.p * h.unmutated * (1 - h.mix.p_crossover * disrupted)


def poli_langdon_tight(h: Terms) -> Floats:
    """Eq. 5 with the exact p_diff."""
    return poli_langdon(h, h.p_diff)


def rosca(h: Terms) -> Floats:
    """Rosca's theorem for rooted schemata (eq. 4): p(H) [1 − (p_m + p_c) Σ_h O(H) / N(h) · p(h) / p(H)]."""
    return h.p - (h.mix.p_mutation + h.mix.p_crossover) * h.order * h.p_over_size


def _poli_langdon_objections(pool: MatingPool, mix: Mix) -> Iterator[str]:
    yield from (f"needs one-point crossover, not {each.label}" for each in mix.crossovers if not each.traits.common_cut)
    yield from (f"does not allow for {each.label}" for each in mix.mutations)


def _holland_objections(pool: MatingPool, mix: Mix) -> Iterator[str]:
    yield from _poli_langdon_objections(pool, mix)
    if mix.crossovers and np.ptp(distinct_shapes(pool.programs).label[pool.p > 0]):
        yield "needs all selectable programs in one hyperspace"


def _rosca_objections(pool: MatingPool, mix: Mix) -> Iterator[str]:
    for each in mix.crossovers:
        if not each.traits.uniform_cut:
            is_standard = each.traits.independent_cuts
            yield "needs uniform crossover points" if is_standard else f"needs standard crossover, not {each.label}"
    yield from (f"does not allow for {each.label}" for each in mix.mutations if not each.traits.uniform_cut)
    if mix.point_mutation_rate:
        yield "does not allow for point mutation"


class Bound(NamedTuple):
    title: str
    kind: str
    """The schemata it is defined for: fixed, rooted, instances, or derivation."""
    share: Callable[[Any], Floats | float]
    objections: Callable[[MatingPool, Mix], Iterator[str]]
    """The conditions that are not met. With none, the bound applies."""


BOUNDS = {
    "holland": Bound("Holland", "fixed", holland, _holland_objections),
    "poli-langdon": Bound("Poli-Langdon", "fixed", poli_langdon, _poli_langdon_objections),
    "poli-langdon-tight": Bound("Poli-Langdon, exact p_diff", "fixed", poli_langdon_tight, _poli_langdon_objections),
    "rosca": Bound("Rosca", "rooted", rosca, _rosca_objections),
    "oreilly": Bound("O'Reilly", "instances", oreilly, oreilly_objections),
    "whigham": Bound("Whigham", "derivation", whigham, whigham_objections),
}
