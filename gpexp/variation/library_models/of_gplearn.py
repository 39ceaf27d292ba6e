"""gplearn's operators. Each makes one child. A cut falls on each function nine times as often as on each leaf."""

from functools import cached_property

import numpy as np

from gpexp.arrays import Floats, spans
from gpexp.programs.limits import Limits
from gpexp.programs.trees import Trees
from gpexp.theory.calls.base import CallTheory
from gpexp.theory.calls.mutations import OneChild
from gpexp.theory.calls.swaps import Blocks, Swaps
from gpexp.theory.chicken_donors import FUNCTION_WEIGHT, ChickenDonors
from gpexp.theory.grafting import Grafting
from gpexp.theory.operators import Source, Traits
from gpexp.theory.population_donors import PopulationDonors
from gpexp.theory.redrawing import Redrawing
from gpexp.theory.rewriting import Rewrites, Rewriting
from gpexp.variation.cut_points import normalised
from gpexp.variation.library_models.base import Handed, OperatorModel


def _weights(trees: Trees) -> Floats:
    return np.where(trees.spans > 1, float(FUNCTION_WEIGHT), 1.0)


def _cuts(trees: Trees) -> Floats:
    return normalised(trees, _weights(trees), False)


class Crossover(OperatorModel):
    traits = Traits(symmetric=True, uses_only_parents=True, one_graft=True, cuts_root=True, independent_cuts=True)

    def of_calls(self, handed: Handed) -> CallTheory:
        pairs, calls = handed.arguments, np.arange(len(handed.arguments) // 2)
        blocks = Blocks(
            np.zeros(len(pairs.codes), np.int64), _cuts(pairs), calls, np.ones(len(calls)), 0 * calls, 0 * calls
        )
        return Swaps(pairs, blocks, (), children=1)

    def of_pool(self, source: Source) -> Grafting:
        cuts = _cuts(source.programs)
        return Grafting(source, cuts, PopulationDonors(source.programs, source.mates, cuts))


class _Mutation(OperatorModel):
    def of_calls(self, handed: Handed) -> CallTheory:
        return OneChild(handed.arguments, 1, self.of_pool, Limits())


class Subtree(_Mutation):
    """Headless chicken crossover, with a program as the first population has them."""

    traits = Traits(one_graft=True, cuts_root=True, knows_constants=True)

    @cached_property
    def _donors(self) -> ChickenDonors:
        depths = self.options["least_depth"], self.options["most_depth"]
        return ChickenDonors(self.symbols, self.pools, self.options["init_method"], *depths)

    def largest_growth(self) -> int:
        return self._donors.largest

    def of_pool(self, source: Source) -> Grafting:
        return Grafting(source, _cuts(source.programs), self._donors)


class Hoist(_Mutation):
    """A subtree gives way to one of its own subtrees."""

    traits = Traits(keeps_depth=True, uses_only_parents=True, one_graft=True)

    def of_pool(self, source: Source) -> Rewriting:
        trees = source.programs
        weights, nodes = _weights(trees), np.arange(len(trees.codes))
        totals, node = np.append(0, weights.cumsum()), np.repeat(nodes, trees.spans)
        kept = spans(nodes, trees.spans)
        chances = (_cuts(trees) / (totals[nodes + trees.spans] - totals[:-1]))[node] * weights[kept]
        return Rewriting(source, Rewrites.promoting(node, chances, kept))


class Point(_Mutation):
    traits = Traits(keeps_size=True, keeps_depth=True, knows_constants=True)

    @cached_property
    def _drawn(self) -> Floats:
        """By code, with a last 0 for every later one."""
        counts = (self.pools.terminals + self.pools.functions)[0]
        arity = self.symbols.arity[: len(counts)]
        return np.append(counts / np.maximum(np.bincount(arity, counts), 1)[arity], 0)

    def of_pool(self, source: Source) -> Redrawing:
        return Redrawing(source, self.options["p_point_replace"], self._drawn)
