"""The lower bounds in Poli and Langdon (1998), "A review of theoretical and experimental results on schemata in
genetic programming".

Each gives a share of the bred children, for one schema or an array of them. The papers' m f(H) / (M f̄) is written
p(H), which makes every bound hold for tournaments too.
"""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from gpexp.arrays import Floats, groups_of
from gpexp.programs.distinct import distinct_shapes, distinct_trees
from gpexp.programs.trees import Trees
from gpexp.schemata.matching import totals
from gpexp.schemata.patterns import Patterns
from gpexp.theory.instance_bounds import oreilly, oreilly_objections, whigham, whigham_objections
from gpexp.theory.operators import Mix, Source
from gpexp.theory.pool import MatingPool


class Terms:
    """The quantities that the bounds are written in, for some schemata in one population."""

    def __init__(self, schemata: Patterns, pool: MatingPool, mix: Mix) -> None:
        self.schemata, self.pool, self.mix = schemata, pool, mix
        self.p, self.p_over_size = totals(schemata, pool.programs, [pool.p, pool.p / pool.programs.sizes])
        self.fragility = schemata.defining_length / np.maximum(schemata.length - 1, 1)
        self.unmutated = (1 - mix.point_mutation_rate) ** schemata.order

    @cached_property
    def p_hyperspace(self) -> Floats:
        """p(G(H))."""
        return totals(self.schemata.hyperspaces, self.pool.programs, [self.pool.p])[0]

    @cached_property
    def p_diff(self) -> Floats:
        """P(child ∉ H | first parent ∈ H, second ∉ G(H)) before point mutation; 0 where there is no such pair."""
        programs, p = self.pool.programs, self.pool.p
        result = np.zeros(len(self.schemata))
        selected = np.flatnonzero(self.p)
        if not (self.mix.crossovers and len(selected)):
            return result
        hyperspaces = self.schemata.hyperspaces.take(selected).trees
        shape_of = distinct_trees(Trees.join([hyperspaces, Patterns.shapes_of(programs).trees])).label
        for shape, group in enumerate(groups_of(shape_of[: len(selected)])):
            has_shape, rows = shape_of[len(selected) :] == shape, selected[group]
            if (mates := p * ~has_shape).any():
                source = Source(programs, p * has_shape, mates / mates.sum(), self.mix.limits)
                crossover = self.mix.crossovers[0].theory(source)
                survives = crossover.transmission(self.schemata.take(rows))[0]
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
    return h.p - (h.mix.p_mutation + h.mix.p_crossover) * h.schemata.order * h.p_over_size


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
