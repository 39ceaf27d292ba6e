"""Individuals as DEAP's `creator` would make them: trees with a `fitness`."""

from collections.abc import Iterable

from deap import base, gp

from gpexp.adapters.deap.nodes import Node
from gpexp.common.arrays import Floats
from gpexp.common.scores import Goal


class FitnessMax(base.Fitness):
    weights = (1.0,)


class FitnessMin(base.Fitness):
    weights = (-1.0,)


class Individual(gp.PrimitiveTree):
    """A tree with a fitness whose score is maximised."""

    Fitness: type[base.Fitness] = FitnessMax

    def __init__(self, content: Iterable[Node]) -> None:
        super().__init__(content)
        self.fitness = self.Fitness()


class MinimisingIndividual(Individual):
    Fitness = FitnessMin


def individual_class(goal: Goal | None) -> type[Individual]:
    return MinimisingIndividual if goal == "min" else Individual


def with_fitness(trees: Iterable[Iterable[Node]], scores: Floats, goal: Goal | None) -> list[Individual]:
    individuals = list(map(individual_class(goal), trees))
    for individual, score in zip(individuals, scores.tolist(), strict=True):
        individual.fitness.values = (score,)
    return individuals
