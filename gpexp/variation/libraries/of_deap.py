"""DEAP's operators. Neither crossover cuts a root. On a typed set, both first pick a type that each parent can give."""

from functools import lru_cache, partial

import numpy as np

from gpexp.adapters.deap.names import GENERATORS
from gpexp.common.arrays import Bools, Floats, Ints
from gpexp.errors import NoTheory
from gpexp.programs.symbols import Symbols
from gpexp.programs.trees import Trees
from gpexp.theory.calls import CallInputs, CallTheory, tightest
from gpexp.theory.child import Source, Traits
from gpexp.theory.grafting.calls import Blocks
from gpexp.theory.grafting.donors.of_deap import GeneratedDonors
from gpexp.theory.grafting.donors.population import PopulationDonors
from gpexp.theory.grafting.pool import Grafting
from gpexp.theory.rewriting.calls import Relabelling, after_redrawing
from gpexp.theory.rewriting.pool import Rewrites, Rewriting
from gpexp.variation.base import Variation
from gpexp.variation.cut_points import cut_chances, normalised
from gpexp.variation.insert import Insert
from gpexp.variation.libraries.primitive_sets import FromSet, in_codes
from gpexp.variation.node_replacement import NodeReplacement
from gpexp.variation.standard import Standard

_CAN_RAISE = "{} can raise an error, as some type has no terminal or no primitive"


class DeapOnePoint(Variation):
    """Each cut is uniform among its parent's nodes of the picked type."""

    label = "cxOnePoint"
    parents = 2
    mirrors = True
    traits = Standard(crossover_points="links").traits

    def _sorts(self, trees: Trees) -> tuple[Ints, Floats]:
        """Before the type, each parent picks a *sort* of node. This gives each node's, and the chance of each sort."""
        return np.zeros(len(trees.codes), np.int64), np.ones(1)

    def _ignores_types(self, pairs: Trees) -> Bools:
        """For each call. DEAP takes a first parent whose root returns `object` as a sign that the set has no types."""
        return np.array([not name for name in pairs.symbols.types])[pairs.node_types[pairs.roots[::2]]]

    def blocks(self, pairs: Trees) -> Blocks:
        (sort, chances), kinds = self._sorts(pairs), len(pairs.symbols.types)
        group = sort * kinds + pairs.node_types * ~pairs.per_node(np.repeat(self._ignores_types(pairs), 2))
        group[pairs.roots] = -1
        labels, width = pairs.per_node(np.arange(len(pairs))) * len(chances) * kinds + group, len(chances) * kinds
        counts = np.bincount(labels[group >= 0], minlength=len(pairs) * width)
        present = counts.reshape(-1, 2, len(chances), kinds) > 0
        # By call, the first parent's sort, the second's, and type.
        common = present[:, 0, :, None] & present[:, 1, None, :]
        call, first, second, kind = np.nonzero(common)
        chance = chances[first] * chances[second] / common.sum(axis=3)[call, first, second]
        weight = 1 / np.maximum(counts[labels], 1)
        return Blocks(group, weight, call, chance, first * kinds + kind, second * kinds + kind)

    def theory(self, source: Source) -> Grafting:
        if (programs := source.programs).symbols.typed:
            raise NoTheory(f"on a typed set, {self.label} is predicted only given its parents")
        sort, chances = self._sorts(programs)
        sort[programs.roots] = -1
        cuts = chances @ np.array([normalised(programs, (sort == each) * 1.0, False) for each in range(len(chances))])
        return Grafting(source, cuts, PopulationDonors(programs, source.mates, cuts))


class DeapLeafBiased(DeapOnePoint):
    """Each parent is cut at a leaf with some chance, and else at a function. If it has none, nothing is swapped."""

    label = "cxOnePointLeafBiased"
    traits = DeapOnePoint.traits._replace(uniform_cut=False)

    at_leaf: float

    def _sorts(self, trees: Trees) -> tuple[Ints, Floats]:
        return (trees.spans > 1).astype(np.int64), np.clip([self.at_leaf, 1 - self.at_leaf], 0, 1)

    def _ignores_types(self, pairs: Trees) -> Bools:
        return np.zeros(len(pairs) // 2, bool)


class DeapSubtreeMutation(FromSet):
    """A uniformly drawn subtree, which may be the whole program, gives way to one that the generator `expr` makes."""

    label = "mutUniform"
    traits = Traits(one_graft=True, uniform_cut=True, cuts_root=True, fast_theory=True)

    expr: str
    min_: int
    max_: int

    def largest_child(self, largest_parent: int, symbols: Symbols) -> int:
        return largest_parent + _donors(self, symbols, 0.0).largest

    def theory(self, source: Source) -> Grafting:
        donors = _donors(self, source.programs.symbols, source.point_mutation_rate)
        if donors.stock.nothing[np.unique(source.programs.node_types)].any():
            raise NoTheory(_CAN_RAISE.format(self.label))
        return Grafting(source, cut_chances(source.programs, "nodes"), donors)


@lru_cache(16)
def _donors(mutation: DeapSubtreeMutation, symbols: Symbols, point_mutation_rate: float) -> GeneratedDonors:
    heights = mutation.min_, mutation.max_
    return GeneratedDonors(symbols, mutation.pools(symbols), GENERATORS[mutation.expr], *heights, point_mutation_rate)


class DeapNodeReplacement(FromSet, NodeReplacement):
    """Node replacement that draws from a script's set."""


class DeapInsert(FromSet, Insert):
    """Insertion that draws from a script's set. Where a study's would copy the parent, this raises an error."""

    def theory(self, source: Source) -> Rewriting:
        pools = self.pools(symbols := source.programs.symbols)
        for kind in np.unique(source.programs.node_types).tolist():
            for takes in pools.by_arguments(kind, symbols):
                if kind in takes and not pools.terminals[np.delete(takes, takes.index(kind))].any(axis=1).all():
                    raise NoTheory(_CAN_RAISE.format("mutInsert"))
        return super().theory(source)


class DeapEphemeralMutation(FromSet):
    """It redraws `one` constant or `all`. A study does not know their distribution, and sees no other change."""

    label = "mutEphemeral"
    traits = Traits(keeps_size=True, keeps_shape=True, keeps_depth=True, fast_theory=True)

    mode: str

    def theory(self, source: Source) -> Rewriting:
        return Rewriting(source, Rewrites.none())

    def theory_of_calls(self, calls: CallInputs) -> CallTheory:
        if calls.ephemerals is None or self.pset is None or not self.pset.ephemerals:
            return super().theory_of_calls(calls)
        urns = np.array(list(map(in_codes(self.pset, calls.parents.symbols).urn_of, self.pset.ephemerals)))
        chances = partial(after_redrawing, calls.ephemerals, urns, self.mode == "all")
        return Relabelling(calls.parents, chances, tightest(calls.limits))
