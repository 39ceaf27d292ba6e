"""DEAP's mutations."""

from abc import abstractmethod
from collections.abc import Callable
from functools import cache, cached_property, partial

import numpy as np

from gpexp.errors import NoTheory
from gpexp.theory.calls.base import CallTheory, study_limits, tightest
from gpexp.theory.calls.mutations import OneChild, Relabelling, after_redrawing
from gpexp.theory.generated_donors import GeneratedDonors
from gpexp.theory.grafting import Grafting
from gpexp.theory.operators import ChildDistribution, Source, Traits
from gpexp.theory.rewriting import Rewrites, Rewriting
from gpexp.variation import insert, node_replacement, shrink
from gpexp.variation.cut_points import cut_chances
from gpexp.variation.library_models.base import Handed, OperatorModel


class Mutation(OperatorModel):
    """With one parent, `staticLimit` is just a limit of ours."""

    @abstractmethod
    def theory(self, source: Source) -> ChildDistribution: ...

    def of_calls(self, handed: Handed) -> CallTheory:
        return OneChild(handed.arguments, 1, self.theory, tightest(handed.limits))

    def of_pool(self, source: Source) -> ChildDistribution:
        return self.theory(source._replace(limits=tightest([*self.usage.limits, *study_limits(source.limits)])))

    def _can_raise(self) -> NoTheory:
        return NoTheory(f"{self.usage.name} can raise an error, as some type has no terminal or no primitive")


class Uniform(Mutation):
    """`mutUniform`: a uniformly drawn subtree, the whole program included, gives way to a generated one."""

    traits = Traits(one_graft=True, uniform_cut=True, cuts_root=True, fast_theory=True)

    @cached_property
    def _donors(self) -> Callable[[float], GeneratedDonors]:
        """By the rate of point mutation."""
        heights = self.options["min_"], self.options["max_"]
        return cache(partial(GeneratedDonors, self.symbols, self.pools, self.options["expr"], *heights))

    def largest_growth(self) -> int:
        return self._donors(0.0).largest

    def theory(self, source: Source) -> Grafting:
        donors = self._donors(source.point_mutation_rate)
        if donors.stock.nothing[np.unique(source.programs.node_types)].any():
            raise self._can_raise()
        return Grafting(source, cut_chances(source.programs, "nodes"), donors)


class NodeReplacement(Mutation):
    traits = node_replacement.NodeReplacement().traits

    def theory(self, source: Source) -> Rewriting:
        return Rewriting(source, node_replacement.NodeReplacement().rewrites(source.programs, self.pools))


class Insert(Mutation):
    traits = insert.Insert().traits

    def largest_growth(self) -> int:
        return self.symbols.widest

    def theory(self, source: Source) -> Rewriting:
        for kind in np.unique(source.programs.node_types).tolist():
            for takes in self.pools.by_arguments(kind, self.symbols):
                if kind in takes and not self.pools.terminals[np.delete(takes, takes.index(kind))].any(axis=1).all():
                    raise self._can_raise()
        return Rewriting(source, insert.Insert().rewrites(source.programs, self.pools))


class Shrink(Mutation):
    traits = shrink.Shrink().traits

    def theory(self, source: Source) -> Rewriting:
        return shrink.Shrink().theory(source)


class Ephemeral(Mutation):
    """`mutEphemeral`. A study does not know the distribution of its constants, and sees no other change."""

    traits = Traits(keeps_size=True, keeps_depth=True, fast_theory=True)

    def theory(self, source: Source) -> Rewriting:
        return Rewriting(source, Rewrites.promoting(np.arange(0), np.empty(0), np.arange(0)))

    def of_calls(self, handed: Handed) -> CallTheory:
        if handed.ephemerals is None or self.usage.pset is None or not self.usage.pset.ephemerals:
            return super().of_calls(handed)
        urns = np.array(list(map(self.urn_of, self.usage.pset.ephemerals)))
        chances = partial(after_redrawing, handed.ephemerals, urns, self.options["mode"] == "all")
        return Relabelling(handed.arguments, chances, tightest(handed.limits))
