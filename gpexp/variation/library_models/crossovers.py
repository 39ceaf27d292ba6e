"""DEAP's two crossovers. Neither cuts a root. On a typed set, both first pick a type that each parent can give."""

import numpy as np

from gpexp.arrays import Bools, Floats, Ints
from gpexp.errors import NoTheory
from gpexp.programs.trees import Trees
from gpexp.theory.calls.swaps import Blocks, Swaps
from gpexp.theory.grafting import Grafting
from gpexp.theory.operators import Source, Traits
from gpexp.theory.population_donors import PopulationDonors
from gpexp.variation.cut_points import normalised
from gpexp.variation.library_models.base import Handed, OperatorModel


class OnePoint(OperatorModel):
    """`cxOnePoint`: each cut is uniform among its parent's nodes of the picked type."""

    traits = Traits(
        symmetric=True,
        uses_only_parents=True,
        one_graft=True,
        uniform_cut=True,
        independent_cuts=True,
        fast_theory=True,
    )

    def _sorts(self, trees: Trees) -> tuple[Ints, Floats]:
        """Before the type, each parent picks a *sort* of node. This gives each node's, and the chance of each sort."""
        return np.zeros(len(trees.codes), np.int64), np.ones(1)

    def _ignores_types(self, pairs: Trees) -> Bools:
        """For each call. DEAP takes a first parent whose root returns `object` as a sign that the set has no types."""
        return np.array([not name for name in self.symbols.types])[pairs.node_types[pairs.roots[::2]]]

    def of_calls(self, handed: Handed) -> Swaps:
        pairs, kinds = handed.arguments, len(self.symbols.types)
        sort, chances = self._sorts(pairs)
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
        blocks = Blocks(group, weight, call, chance, first * kinds + kind, second * kinds + kind)
        return Swaps(pairs, blocks, handed.limits, handed.children)

    def of_pool(self, source: Source) -> Grafting:
        programs = source.programs
        if self.usage.limits or self.symbols.typed:
            raise NoTheory(f"{self.usage} is predicted only given its parents")
        sort, chances = self._sorts(programs)
        sort[programs.roots] = -1
        cuts = chances @ np.array([normalised(programs, (sort == each) * 1.0, False) for each in range(len(chances))])
        return Grafting(source, cuts, PopulationDonors(programs, source.mates, cuts))


class LeafBiased(OnePoint):
    """`cxOnePointLeafBiased`: each parent is cut at a leaf with chance `termpb`, and else at a function.

    If a parent has no node of that sort, nothing is swapped.
    """

    traits = Traits(symmetric=True, uses_only_parents=True, one_graft=True, independent_cuts=True, fast_theory=True)

    def _sorts(self, trees: Trees) -> tuple[Ints, Floats]:
        at_leaf = min(max(self.options["termpb"], 0.0), 1.0)
        return (trees.spans > 1).astype(np.int64), np.array([at_leaf, 1 - at_leaf])

    def _ignores_types(self, pairs: Trees) -> Bools:
        return np.zeros(len(pairs) // 2, bool)
