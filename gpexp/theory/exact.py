"""The exact chance α that a child matches a schema, under every operator and limit."""

from functools import cached_property
from typing import Protocol

import numpy as np

from gpexp.arrays import Floats
from gpexp.evolution.standard_crossover import cut_chances
from gpexp.programs.trees import Trees
from gpexp.schemata.matching import totals
from gpexp.schemata.patterns import Patterns
from gpexp.settings import Settings
from gpexp.theory.grafting import Grafting
from gpexp.theory.one_point import OnePoint
from gpexp.theory.pool import MatingPool
from gpexp.theory.population_donors import PopulationDonors
from gpexp.theory.random_donors import random_donors


class OperatorTheory(Protocol):
    """The distribution of one operator's child."""

    def transmission(self, patterns: Patterns, *, members_only: bool = False) -> Floats: ...

    def size_moments(self, centre: int) -> Floats: ...


def crossover_theory(programs: Trees, parents: Floats, mates: Floats, settings: Settings) -> OperatorTheory:
    """The crossover in `settings`, between a first and a second parent drawn with the given weights."""
    if settings.crossover == "one-point":
        return OnePoint(programs, parents, mates, settings)
    donors = PopulationDonors(programs, mates, settings.crossover_points)
    return Grafting(programs, parents, donors.cuts, donors, settings)


class NextGeneration:
    """The distribution of one bred child. Children are independent, so a schema's count is binomial."""

    def __init__(self, pool: MatingPool, settings: Settings) -> None:
        self.pool, self.settings = pool, settings

    @cached_property
    def operators(self) -> list[tuple[float, OperatorTheory]]:
        """Each operator in use other than copying, with its rate."""
        programs, p, settings = self.pool.programs, self.pool.p, self.settings
        operators = []
        if settings.p_crossover:
            operators.append((settings.p_crossover, crossover_theory(programs, p, p, settings)))
        if settings.p_random_tree:
            donors = random_donors(programs.symbols, settings)
            mutation = Grafting(programs, p, cut_chances(programs, "nodes"), donors, settings)
            operators.append((settings.p_random_tree, mutation))
        return operators

    def alpha(self, patterns: Patterns) -> Floats:
        """The transmission probability of each pattern."""
        copied = totals(patterns, self.pool.programs, [self.pool.p], self.settings.point_mutation_rate)[0]
        varied = sum(rate * operator.transmission(patterns) for rate, operator in self.operators)
        return np.minimum(self.settings.p_copy * copied + varied, 1)
