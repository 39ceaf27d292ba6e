"""The exact distribution of one child, under every operator and limit, as far as schemata can see it."""

from collections.abc import Callable
from functools import cached_property
from typing import NoReturn

import numpy as np

from gpexp.common.arrays import Bools, Floats, Ints
from gpexp.errors import NoTheory
from gpexp.programs.trees import Trees
from gpexp.schemata.automaton import Automaton
from gpexp.schemata.matching import totals
from gpexp.schemata.patterns import Patterns
from gpexp.theory.child import ChildDistribution, MatingPool, Mix, Operator, Source

EPHEMERALS = "mutation draws new ephemeral constants, whose distribution is unknown"


Sample = Callable[[Operator | None, int], tuple[Ints, Trees]]
"""Breeds so many children by one operator, or by copying, and gives them after their first parents."""


def _no_sample(operator: Operator | None, count: int) -> NoReturn:
    raise NoTheory("there is no exact sum, and no problem to breed an estimate with")


class NextGeneration:
    """The distribution of one bred child. Children are independent, so a count of programs is binomial."""

    def __init__(self, pool: MatingPool, mix: Mix, sample: Sample = _no_sample) -> None:
        self.pool, self.mix, self.sample = pool, mix, sample
        self.source = Source(pool.programs, pool.p, pool.p, mix.limits, mix.point_mutation_rate)

    @cached_property
    def operators(self) -> list[tuple[float, ChildDistribution]]:
        """Each operator in use other than copying, with its rate."""
        return [(rate, operator.theory(self.source)) for rate, operator in self.mix.operators]

    @property
    def with_copying(self) -> list[tuple[float, Operator | None]]:
        """The rate of each way to make a child. None stands for copying."""
        return [*[(self.mix.p_copy, None)] * bool(self.mix.p_copy), *self.mix.operators]

    def alpha(self, patterns: Patterns) -> Floats:
        """The transmission probability of each pattern."""
        return np.minimum(self.transmission(patterns).sum(axis=0), 1)

    def transmission(self, patterns: Patterns) -> Floats:
        """α in two rows: survival, where the first parent matches too, and creation, where it does not."""
        programs, p, mutation_rate = self.pool.programs, self.pool.p, self.mix.point_mutation_rate
        copied = np.zeros((2, len(patterns)))
        copied[0] = totals(patterns, programs, [p])[0]
        if mutation_rate:
            stays = np.append(patterns.symbols.fates(mutation_rate)[:, 1], 1.0)[patterns.nodes.symbol]
            copied[0] *= np.multiply.reduceat(stays, patterns.trees.roots)
            mutants = totals(patterns, programs, [p], mutation_rate)[0]
            copied[1] = np.where(mutants > copied[0] * (1 + 1e-12), mutants - copied[0], 0)
        return self.mix.p_copy * copied + sum(rate * each.transmission(patterns) for rate, each in self.operators)

    def expectation(self, automaton: Automaton) -> float:
        """The expected number of the automaton's runs on the child."""
        programs = self.pool.programs
        expected = sum(rate * each.expectation(automaton) for rate, each in self.operators)
        if self.mix.p_copy:
            inside, _ = automaton.inside_outside(programs, self.mix.point_mutation_rate)
            expected += self.mix.p_copy * float(self.pool.p @ inside[programs.roots, 0])
        return expected

    def needs_ephemerals(self, patterns: Patterns) -> Bools:
        """Whether each pattern's count depends on the values of new constants."""
        traits = [operator.traits for _, operator in self.mix.operators]
        unknown = [each for each in traits if not (each.uses_only_parents or each.knows_constants)]
        if self.mix.point_mutation_rate or not all(each.only_constants for each in unknown):
            return names_redrawn_terminal(patterns)
        return names_constant(patterns) & bool(unknown)


def names_constant(patterns: Patterns) -> Bools:
    """Whether each pattern names a number, in a set that has ephemerals."""
    symbols = patterns.symbols
    is_number = ~np.isnan(symbols.values) & symbols.is_ephemeral.any()
    return patterns.trees.per_tree(np.append(is_number, False)[patterns.nodes.symbol]) > 0


def names_redrawn_terminal(patterns: Patterns) -> Bools:
    """Whether each pattern names a terminal that a newly drawn constant could equal or replace."""
    symbols = patterns.symbols
    in_doubt = np.isin(symbols.signature, symbols.signature[symbols.is_ephemeral])
    return patterns.trees.per_tree(np.append(in_doubt, False)[patterns.nodes.symbol]) > 0
