"""Standard crossover (Koza 1992): one cut in each parent, drawn independently."""

from collections.abc import Iterator

import numpy as np

from gpexp.arrays import Floats
from gpexp.programs.symbols import Symbols
from gpexp.programs.trees import Trees
from gpexp.settings import CutPoints
from gpexp.theory.calls.swaps import Blocks
from gpexp.theory.chains import OnChains
from gpexp.theory.grafting import Grafting
from gpexp.theory.listed import Outcome
from gpexp.theory.operators import ChildDistribution, Source, Traits
from gpexp.theory.population_donors import PopulationDonors
from gpexp.variation.base import Brood, Offspring, Variation, graft_outcomes, grafted
from gpexp.variation.cut_points import cut_chances, cut_table, draw_cut


class Standard(Variation):
    """A subtree of the first parent gives way to one of the second, of the same type."""

    label = "standard"
    parents = 2

    crossover_points: CutPoints = "nodes"

    @property
    def traits(self) -> Traits:
        return Traits(
            symmetric=True,
            uses_only_parents=True,
            one_graft=True,
            uniform_cut=self.crossover_points != "koza",
            cuts_root=self.crossover_points != "links",
            independent_cuts=True,
            fast_theory=True,
        )

    def largest_child(self, largest_parent: int, symbols: Symbols) -> int:
        return 2 * largest_parent

    def _chances(self, trees: Trees) -> tuple[Floats, Floats]:
        """For each node, its chance as a cut and as a graft."""
        cuts = cut_chances(trees, self.crossover_points)
        return cuts, cut_chances(trees, self.crossover_points, by_type=True) if trees.symbols.typed else cuts

    def outcomes(self, parents: Trees) -> Iterator[Outcome]:
        return graft_outcomes(parents, cut_table(parents, *self._chances(parents)))

    def draw(self, brood: Brood, rng: np.random.Generator) -> Offspring:
        cuts = draw_cut(brood.trees, brood.parents, self.crossover_points, rng)
        kinds = brood.trees.types_at(brood.parents, np.maximum(cuts, 0))
        return grafted(brood, cuts, draw_cut(brood.trees, brood.mates, self.crossover_points, rng, kinds))

    def blocks(self, pairs: Trees) -> Blocks:
        """A block for each type."""
        (cuts, grafts), kinds = self._chances(pairs), pairs.node_types.astype(np.int64)
        weights = np.where(pairs.per_node(np.arange(len(pairs)) % 2), grafts, cuts)
        call, kind = np.divmod(np.arange(len(pairs) // 2 * len(pairs.symbols.types)), len(pairs.symbols.types))
        return Blocks(np.where(weights > 0, kinds, -1), weights, call, np.ones(len(call)), kind, kind)

    def theory(self, source: Source) -> ChildDistribution:
        def by_nodes() -> Grafting:
            cuts, grafts = self._chances(source.programs)
            return Grafting(source, cuts, PopulationDonors(source.programs, source.mates, grafts))

        is_plain = self.crossover_points == "nodes" and source.programs.symbols.linear and not source.limits.in_force
        return OnChains(source, by_nodes) if is_plain else by_nodes()
