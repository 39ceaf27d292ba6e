"""The review's two bounds on the expected number of instances, and when they hold.

Both count only instances that a cut breaks. One that lies below the cut leaves its parent whole, and the bounds take
it that as many arrive as leave. That needs a crossover that treats both parents alike, and no limit to refuse them.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from gpexp.programs.distinct import distinct_shapes
from gpexp.programs.trees import Trees
from gpexp.schemata.automaton import counting
from gpexp.schemata.fragments import Fragments
from gpexp.theory.child import MatingPool, Mix


class InstanceTerms:
    """The quantities that the bounds are written in. The papers' i(H) f(H) / (M f̄) is Σ p(h) i(H, h)."""

    def __init__(self, schema: Fragments, pool: MatingPool, mix: Mix) -> None:
        self.schema, self.programs, self.mix = schema, pool.programs, mix
        self.instances = schema.instances(pool.programs).astype(float)
        self.selected, self.p = float(pool.p @ self.instances), pool.p
        self.links = np.maximum(pool.programs.sizes - 1, 1)

    @cached_property
    def longest(self) -> np.ndarray:
        """In each program, the greatest defining length of an instance; 0 with none."""
        if self.schema.copies == (1,):
            return (self.instances > 0) * (self.schema.order - 1)
        return np.maximum(counting(self.schema).defining_lengths(self.programs)[1], 0)

    @cached_property
    def most_fragile(self) -> float:
        """The greatest share of a program's links that one instance spans."""
        return float((self.longest / self.links).max())

    @cached_property
    def exposed_to_crossover(self) -> float:
        """The share of its program's nodes that an instance holds. Means over instances are weighed by selection."""
        return float(self.p @ (self.instances * self.schema.order / self.programs.sizes)) / (self.selected or 1)

    @cached_property
    def exposed_to_mutation(self) -> float:
        """As `exposed_to_crossover`, but counting the nodes above the instance too."""
        programs = self.programs
        exposed = programs.per_tree(self.schema.anchors(programs)[0] * (self.schema.order + programs.node_depths))
        return float(self.p @ (exposed / programs.sizes)) / (self.selected or 1)


def oreilly(h: InstanceTerms) -> float:
    """O'Reilly's theorem (eq. 2), with P_d(H, h) the greatest defining length in h over the links of h."""
    return h.selected * (1 - h.mix.p_crossover * h.most_fragile)


def whigham(h: InstanceTerms) -> float:
    """Whigham's theorem (eq. 3). Crossover disrupts an instance with a cut at any of its nodes, and mutation with a
    cut there or above it.
    """
    return (
        h.selected * (1 - h.mix.p_mutation * h.exposed_to_mutation) * (1 - h.mix.p_crossover * h.exposed_to_crossover)
    )


def oreilly_objections(pool: MatingPool, mix: Mix) -> Iterator[str]:
    yield from _crossover_objections(pool, mix)
    if mix.mutations or mix.point_mutation_rate:
        yield "does not allow for mutation"


def whigham_objections(pool: MatingPool, mix: Mix) -> Iterator[str]:
    yield from _crossover_objections(pool, mix)
    yield from (f"does not allow for {each.label}" for each in mix.mutations if not each.traits.uniform_cut)
    if mix.point_mutation_rate:
        yield "does not allow for point mutation"
    if mix.crossovers and mix.mutations:
        yield "multiplies the losses to crossover and to mutation, but a child has only one of the two"


def _crossover_objections(pool: MatingPool, mix: Mix) -> Iterator[str]:
    for traits in (each.traits for each in mix.crossovers):
        parents = pool.programs.take(np.flatnonzero(pool.p))
        if traits.common_cut:
            if len(distinct_shapes(parents).first) > 1:
                yield "needs standard crossover, or all selectable programs in one hyperspace"
        elif not (traits.independent_cuts and traits.uniform_cut):
            yield "needs standard crossover with uniform cuts"
        elif mix.limits.in_force:
            yield "needs every donated subtree to be accepted, which a limit prevents"
        elif parents.symbols.typed and not _types_are_cut_alike(parents, cuts_root=traits.cuts_root):
            yield "needs each type to be cut equally often in every selectable program"


def _types_are_cut_alike(parents: Trees, *, cuts_root: bool) -> bool:
    can_be_cut, kinds = np.ones(len(parents.codes), bool), parents.node_types
    can_be_cut[parents.roots] = cuts_root
    cuts = np.array([parents.per_tree(can_be_cut & (kinds == kind)) for kind in np.unique(kinds)])
    cuts = cuts[:, cuts.any(axis=0)]
    shares = cuts / cuts.sum(axis=0)
    return np.allclose(shares, shares[:, :1], rtol=1e-12, atol=0)
