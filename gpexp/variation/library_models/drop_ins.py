"""The operators of `gpexp.operators`, which are a study's own with both children."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gpexp.arrays import Bools, Floats, Ints
from gpexp.errors import NoTheory
from gpexp.programs.symbols import Symbol, Symbols
from gpexp.programs.trees import Trees
from gpexp.schemata.patterns import Patterns
from gpexp.theory.calls.base import CallTheory, Change, Measure, tightest
from gpexp.theory.calls.mutations import OneChild, Relabelling
from gpexp.theory.calls.swaps import BothWays, Swaps
from gpexp.theory.calls.uniform import Shuffles
from gpexp.variation import CROSSOVERS, hoist
from gpexp.variation.library_models.base import Handed, OperatorModel
from gpexp.variation.random_tree import RandomTree


def name_in_study(function: str) -> str:
    """Such as `size-fair` for `size_fair_crossover`."""
    return function.removesuffix("_crossover").replace("_", "-")


class Swap(OperatorModel):
    def of_calls(self, handed: Handed) -> CallTheory:
        crossover = CROSSOVERS.built(name_in_study(self.usage.name), {"crossover_points": self.options["points"]})
        blocks = crossover.blocks(handed.arguments)
        assert blocks is not None
        return Swaps(handed.arguments, blocks, handed.limits, handed.children)


class SizeFair(Swap):
    def of_calls(self, handed: Handed) -> CallTheory:
        turned = handed.arguments.take(np.arange(len(handed.arguments)) ^ 1)
        one_way = super().of_calls
        return BothWays(*(one_way(Handed(pairs, handed.limits, 1)) for pairs in (handed.arguments, turned)))


class Uniform(OperatorModel):
    def of_calls(self, handed: Handed) -> CallTheory:
        return Shuffles(handed.arguments, handed.limits)


class Hoist(OperatorModel):
    def of_calls(self, handed: Handed) -> CallTheory:
        return OneChild(handed.arguments, 1, hoist.Hoist().theory, tightest(handed.limits))


@dataclass(frozen=True, eq=False)
class _Among:
    """A theory whose symbols have other roles than the schemata's, but the same codes."""

    symbols: Symbols
    theory: CallTheory

    def change(self, measure: Measure, marked: Bools) -> Change:
        return self.theory.change(
            measure and Patterns.of(self.symbols, measure.trees.codes, measure.trees.offsets), marked
        )

    def symbol_gains(self, codes: Ints) -> Floats:
        return self.theory.symbol_gains(codes)


class FromSet(OperatorModel):
    """Point mutation, subtree mutation and headless chicken crossover, which draw from the primitive set."""

    @cached_property
    def _as_in_a_study(self) -> Symbols:
        """The symbols, with only those of the set to be drawn."""
        assert self.usage.pset is not None
        if self.symbols.types[0] != self.usage.pset.returns:
            raise NoTheory(f"{self.usage.name} is modelled only where the first program has the very type of the set")
        drawn = set(map(self.code_of, self.usage.pset.symbols))
        return Symbols(
            symbol._replace(role="constant" if code not in drawn else "ephemeral" if symbol.role == "ephemeral" else "")
            for code, symbol in enumerate(self.symbols)
        )

    @cached_property
    def _random_tree(self) -> RandomTree:
        headless = float(self.usage.name == "headless_chicken")
        return RandomTree(
            headless_share=headless, mutation_method=self.options["method"], mutation_depth=self.options["depth"]
        )

    def unknown_ephemerals(self) -> list[Symbol]:
        return [each.symbol for each in self.usage.pset.ephemerals] if self.usage.pset else []

    def largest_growth(self) -> int:
        return 0 if "rate" in self.options else self._random_tree.largest_child(0, self._as_in_a_study)

    def of_calls(self, handed: Handed) -> CallTheory:
        symbols, limits = self._as_in_a_study, tightest(handed.limits)
        arguments = Trees(symbols, handed.arguments.codes, handed.arguments.offsets)
        if "rate" in self.options:
            return _Among(symbols, Relabelling.by_point_mutation(arguments, self.options["rate"], limits))
        return _Among(symbols, OneChild(arguments, 1, self._random_tree.theory, limits))
