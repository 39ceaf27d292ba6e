"""Standard crossover (Koza 1992): one cut in each parent, drawn independently."""

from abc import abstractmethod
from collections.abc import Iterator
from functools import partial

import numpy as np
from pydantic import Field

from gpexp.common.arrays import Floats
from gpexp.programs.trees import Trees
from gpexp.settings import CutPoints
from gpexp.theory.child import ChildDistribution, Source, Traits
from gpexp.theory.grafting.calls import Blocks
from gpexp.theory.grafting.chains import OnChains
from gpexp.theory.grafting.donors.base import types_of_cuts
from gpexp.theory.grafting.donors.population import PopulationDonors
from gpexp.theory.grafting.pool import Grafting
from gpexp.theory.listed import Outcome
from gpexp.variation.base import Brood, Offspring, Variation, graft_outcomes, grafted
from gpexp.variation.cut_points import choose_cut, cut_chances, cut_table, draw_cut


class IndependentCuts(Variation):
    """A crossover that cuts each parent on its own, but for the type."""

    parents = 2
    mirrors = True

    @abstractmethod
    def chances(self, trees: Trees) -> tuple[Floats, Floats]:
        """For each node, its chance as a cut and as a graft."""

    def outcomes(self, parents: Trees) -> Iterator[Outcome]:
        return graft_outcomes(parents, cut_table(parents, *self.chances(parents)))

    def blocks(self, pairs: Trees) -> Blocks:
        """A block for each type."""
        (cuts, grafts), kinds = self.chances(pairs), types_of_cuts(pairs)
        weights = cuts if cuts is grafts else np.where(pairs.per_node(np.arange(len(pairs)) % 2), grafts, cuts)
        call, kind = np.divmod(np.arange(len(pairs) // 2 * len(pairs.symbols.types)), len(pairs.symbols.types))
        return Blocks(np.where(weights > 0, kinds, -1), weights, call, np.ones(len(call)), kind, kind)

    def theory(self, source: Source) -> ChildDistribution:
        return self._by_nodes(source)

    def _by_nodes(self, source: Source) -> Grafting:
        cuts, grafts = self.chances(source.programs)
        return Grafting(source, cuts, PopulationDonors(source.programs, source.mates, grafts))


class Standard(IndependentCuts):
    """Standard crossover: a subtree of the first parent gives way to one of the second, of the same type."""

    label = "standard"

    crossover_points: CutPoints = Field("nodes", description="where a cut may fall: nodes, links or koza")

    @property
    def traits(self) -> Traits:  # type: ignore[override]
        return Traits(
            symmetric=True,
            uses_only_parents=True,
            one_graft=True,
            uniform_cut=self.crossover_points != "koza",
            cuts_root=self.crossover_points != "links",
            independent_cuts=True,
            fast_theory=True,
        )

    def chances(self, trees: Trees) -> tuple[Floats, Floats]:
        cuts = cut_chances(trees, self.crossover_points)
        return cuts, cut_chances(trees, self.crossover_points, by_type=True) if trees.symbols.typed else cuts

    def draw(self, brood: Brood, rng: np.random.Generator) -> Offspring:
        cuts = draw_cut(brood.trees, brood.parents, self.crossover_points, rng)
        kinds = brood.trees.types_at(brood.parents, np.maximum(cuts, 0))
        return grafted(brood, cuts, draw_cut(brood.trees, brood.mates, self.crossover_points, rng, kinds))

    def draw_in_script(self, brood: Brood) -> Offspring:
        pair, points = brood.trees, self.crossover_points
        cut = choose_cut(pair, 0, points)
        graft = -1 if cut < 0 else choose_cut(pair, 1, points, pair.symbols.returns[pair.codes[cut]])
        return grafted(brood, np.array([cut]), np.array([graft]))

    def theory(self, source: Source) -> ChildDistribution:
        by_nodes = partial(self._by_nodes, source)
        is_plain = self.crossover_points == "nodes" and source.programs.symbols.linear and not source.limits.in_force
        return OnChains(source, by_nodes) if is_plain else by_nodes()
