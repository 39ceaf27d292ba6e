"""The exact distribution of one child, under every operator and limit, as far as schemata can see it."""

from functools import cached_property
from typing import Protocol

import numpy as np

from gpexp import user_code
from gpexp.arrays import Bools, Floats
from gpexp.evolution.custom_cuts import PairedCuts
from gpexp.evolution.point_mutation import symbol_fates
from gpexp.evolution.standard_crossover import cut_chances
from gpexp.programs.trees import Trees
from gpexp.schemata.automaton import Automaton
from gpexp.schemata.matching import totals
from gpexp.schemata.patterns import Patterns
from gpexp.settings import Settings
from gpexp.theory.grafting import Grafting
from gpexp.theory.one_point import OnePoint
from gpexp.theory.paired import Paired
from gpexp.theory.pool import MatingPool
from gpexp.theory.population_donors import PopulationDonors
from gpexp.theory.random_donors import random_donors

NEEDS_CODE = "the theory needs the operator's own code, which only gpexp run executes; run the study again"
EPHEMERALS = "mutation draws new ephemeral constants, whose distribution is unknown"


class OperatorTheory(Protocol):
    """The distribution of one operator's child, point mutation included."""

    def transmission(self, patterns: Patterns) -> Floats:
        """Two rows: the chance that the child matches and its first parent does too, and that only the child does."""
        ...

    def expectation(self, automaton: Automaton) -> float:
        """The expected number of the automaton's runs on the child."""
        ...

    def size_moments(self, centre: int) -> Floats:
        """E[child's size − centre], and E of its square."""
        ...


def unmodelled(settings: Settings) -> str | None:
    """Why there is no exact theory of these operators, if there is none."""
    if settings.mutation_rate or (settings.p_crossover and settings.user_crossover == "function"):
        return "an ordinary DEAP function has no known distribution; gpexp audit says whether it matches a model"
    if settings.p_crossover and settings.user_crossover and settings.files["crossover"].text is None:
        return NEEDS_CODE
    return None


def crossover_theory(programs: Trees, parents: Floats, mates: Floats, settings: Settings) -> OperatorTheory:
    """The crossover in `settings`, between a first and a second parent drawn with the given weights."""
    if settings.user_crossover:
        operator = user_code.load(settings, "crossover")
        if isinstance(operator, PairedCuts):
            return Paired(programs, parents, mates, operator, settings)
        with user_code.running(settings, "crossover")():
            cuts, grafts = operator.chances(programs, donor=False), operator.chances(programs, donor=True)
    elif settings.crossover == "standard":
        cuts = grafts = cut_chances(programs, settings.crossover_points)
        if programs.symbols.typed:
            grafts = cut_chances(programs, settings.crossover_points, by_type=True)
    else:
        return OnePoint(programs, parents, mates, settings)
    return Grafting(programs, parents, cuts, PopulationDonors(programs, mates, grafts), settings)


class NextGeneration:
    """The distribution of one bred child. Children are independent, so a count of programs is binomial."""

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

    @property
    def is_paired(self) -> bool:
        """Whether each schema costs a sum over all pairs of nodes, which is too much for every schema of a run."""
        return any(isinstance(operator, Paired) for _, operator in self.operators)

    def alpha(self, patterns: Patterns) -> Floats:
        """The transmission probability of each pattern."""
        return np.minimum(self.transmission(patterns).sum(axis=0), 1)

    def transmission(self, patterns: Patterns) -> Floats:
        """α in two rows: survival, where the first parent matches too, and creation, where it does not."""
        programs, p, mutation_rate = self.pool.programs, self.pool.p, self.settings.point_mutation_rate
        copied = np.zeros((2, len(patterns)))
        copied[0] = totals(patterns, programs, [p])[0]
        if mutation_rate:
            stays = np.append(symbol_fates(patterns.symbols, mutation_rate)[:, 1], 1.0)[patterns.nodes.symbol]
            copied[0] *= np.multiply.reduceat(stays, patterns.trees.roots)
            mutants = totals(patterns, programs, [p], mutation_rate)[0]
            copied[1] = np.where(mutants > copied[0] * (1 + 1e-12), mutants - copied[0], 0)
        return self.settings.p_copy * copied + sum(rate * each.transmission(patterns) for rate, each in self.operators)

    def expectation(self, automaton: Automaton) -> float:
        """The expected number of the automaton's runs on the child."""
        programs = self.pool.programs
        expected = sum(rate * each.expectation(automaton) for rate, each in self.operators)
        if self.settings.p_copy:
            inside, _ = automaton.inside_outside(programs, self.settings.point_mutation_rate)
            expected += self.settings.p_copy * float(self.pool.p @ inside[programs.roots, 0])
        return expected

    def needs_ephemerals(self, patterns: Patterns) -> Bools:
        """Whether each pattern names a terminal that a newly drawn constant could equal or replace."""
        symbols = patterns.symbols
        mutated = bool(self.settings.point_mutation_rate or self.settings.p_random_tree)
        in_doubt = mutated & np.isin(symbols.signature, symbols.signature[symbols.is_ephemeral])
        return patterns.trees.per_tree(np.append(in_doubt, False)[patterns.nodes.symbol]) > 0
