"""gplearn's operators. Each makes one child. A cut falls on each function nine times as often as on each leaf."""

from functools import lru_cache

import numpy as np

from gpexp.adapters.gplearn import names
from gpexp.common.arrays import Floats, spans
from gpexp.programs.symbols import Symbols
from gpexp.programs.trees import Trees
from gpexp.theory.child import Source, Traits
from gpexp.theory.grafting.donors.of_gplearn import FUNCTION_WEIGHT, ChickenDonors
from gpexp.theory.grafting.pool import Grafting
from gpexp.theory.rewriting.pool import Rewrites
from gpexp.theory.rewriting.redrawing import Redrawing
from gpexp.variation.cut_points import normalised
from gpexp.variation.libraries.primitive_sets import FromSet
from gpexp.variation.rewrite import Rewrite
from gpexp.variation.standard import IndependentCuts


def _weights(trees: Trees) -> Floats:
    return np.where(trees.spans > 1, float(FUNCTION_WEIGHT), 1.0)


def _cuts(trees: Trees) -> Floats:
    return normalised(trees, _weights(trees), False)


class GplearnCrossover(IndependentCuts):
    label = names.CROSSOVER
    traits = Traits(symmetric=True, uses_only_parents=True, one_graft=True, cuts_root=True, independent_cuts=True)

    def chances(self, trees: Trees) -> tuple[Floats, Floats]:
        return (cuts := _cuts(trees)), cuts


class GplearnSubtreeMutation(FromSet):
    """Headless chicken crossover, with a program as the first population has them."""

    label = names.SUBTREE
    traits = Traits(one_graft=True, cuts_root=True, knows_constants=True)

    init_method: str
    least_depth: int
    most_depth: int

    def largest_child(self, largest_parent: int, symbols: Symbols) -> int:
        return largest_parent + _donors(self, symbols).largest

    def theory(self, source: Source) -> Grafting:
        return Grafting(source, _cuts(source.programs), _donors(self, source.programs.symbols))


@lru_cache(16)
def _donors(mutation: GplearnSubtreeMutation, symbols: Symbols) -> ChickenDonors:
    depths = mutation.least_depth, mutation.most_depth
    return ChickenDonors(symbols, mutation.pools(symbols), mutation.init_method, *depths)


class GplearnHoist(Rewrite):
    """A subtree gives way to one of its own subtrees."""

    label = names.HOIST
    traits = Traits(keeps_depth=True, uses_only_parents=True, one_graft=True)

    def rewrites(self, trees: Trees) -> Rewrites:
        weights, nodes = _weights(trees), np.arange(len(trees.codes))
        totals = np.append(0, weights.cumsum())
        node, kept = np.repeat(nodes, trees.spans), spans(nodes, trees.spans)
        chances = (_cuts(trees) / (totals[nodes + trees.spans] - totals[:-1]))[node] * weights[kept]
        return Rewrites.promoting(node, chances, kept)


class GplearnPointMutation(FromSet):
    """Each node is drawn anew with some chance, and may stay the same."""

    label = names.POINT
    traits = Traits(keeps_size=True, keeps_shape=True, keeps_depth=True, knows_constants=True)

    p_point_replace: float

    def theory(self, source: Source) -> Redrawing:
        pools = self.pools(source.programs.symbols)
        counts = (pools.terminals + pools.functions)[0]
        arity = source.programs.symbols.arity[: len(counts)]
        drawn = counts / np.maximum(np.bincount(arity, counts), 1)[arity]
        return Redrawing(source, self.p_point_replace, np.append(drawn, 0))  # The 0 serves every later code.
