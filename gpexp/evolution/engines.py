"""The two engines. Each holds a population, scores it, and carries out a breeding plan.

They share the plan, and so every random choice. They differ in how programs are held, edited and scored.
"""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Protocol

import numpy as np
from deap import base

from gpexp.arrays import Floats
from gpexp.births import Births, splice
from gpexp.bridge.edits import edit
from gpexp.bridge.individuals import Individual, individual_class
from gpexp.errors import InputError, located
from gpexp.problem import Problem, one_number
from gpexp.programs.distinct import Classes, distinct_trees
from gpexp.programs.printing import text
from gpexp.programs.trees import Trees
from gpexp.scores import Goal


class Engine(Protocol):
    population: Trees

    def __init__(self, problem: Problem, population: Trees, goal: Goal | None) -> None: ...

    def score(self) -> Floats:
        """If the score edits its programs, `population` becomes what it leaves."""
        ...

    def breed(self, births: Births) -> None: ...


@contextmanager
def _without_collection() -> Iterator[None]:
    """Breeding makes no cycles, and Python's search for them would read every node of both generations."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


class DeapEngine:
    """Individuals are `PrimitiveTree`s with a `fitness`, and a `Toolbox` clones, varies and evaluates them."""

    def __init__(self, problem: Problem, population: Trees, goal: Goal | None) -> None:
        self.problem, self.form, self.population = problem, problem.form(), population
        self.toolbox = base.Toolbox()
        self.toolbox.register("individual", individual_class(goal))
        self.toolbox.register("clone", _clone)
        self.toolbox.register("vary", edit)
        self.toolbox.register("evaluate", problem.score)
        self.individuals = list(map(self.toolbox.individual, self.form.individuals(population)))
        self._under_way = 0

    def _program_under_way(self) -> str:
        return text(self.population, self._under_way)

    def score(self) -> Floats:
        """Unless the score may give another, an unchanged individual keeps its fitness, as in DEAP, and one of
        several equal programs is scored for them all.
        """
        reads_only, deterministic, evaluate = self.problem.reads_only, self.problem.deterministic, self.toolbox.evaluate
        scored = (
            self.individuals if reads_only else list(map(self.toolbox.individual, self.form.copies(self.population)))
        )
        everyone, weighted = np.arange(len(scored)), []
        same = distinct_trees(self.population) if reads_only and deterministic else Classes(everyone, everyone)
        (weight,), under_way = scored[0].fitness.weights, self._program_under_way
        with self.problem.scoring(under_way):
            for self._under_way in same.first.tolist():
                # DEAP's `valid` and `values` would take as long as a cheap score.
                fitness = (individual := scored[self._under_way]).fitness
                if not (deterministic and fitness.wvalues):
                    fitness.wvalues = (weight * one_number(evaluate(individual), under_way),)
                weighted.append(fitness.wvalues[0])
        if not reads_only:
            with located("after scoring"):
                left = self.form.read_back(scored)
            if not np.array_equal(left.codes, self.population.codes):
                self.population = left
                self.individuals = list(map(self.toolbox.individual, self.form.individuals(left)))
        return np.array(weighted)[same.label] / weight

    @_without_collection()
    def breed(self, births: Births) -> None:
        self.form.learn(births.symbols)
        offspring, mates = (
            list(map(self.individuals.__getitem__, each.tolist())) for each in (births.parent, births.mate)
        )
        material, clone = [self.form.nodes[code] for code in births.material.tolist()], self.toolbox.clone
        for child in {child for step in births.steps for child in step.child.tolist()}:
            offspring[child] = clone(offspring[child])
        for step in births.steps:
            self.toolbox.vary(offspring, step, mates, material)
        self.individuals, self.population = offspring, self.form.trees(offspring)


def _clone(individual: Individual) -> Individual:
    """What `copy.deepcopy` would give, but with no valid fitness, and several times faster."""
    twin = list.__new__(type(individual))
    twin += list.copy(individual)  # Only a plain list is added as one block.
    twin.fitness = object.__new__(individual.Fitness)
    return twin


class CompiledEngine:
    """The same populations, bred and scored as flat arrays by numba kernels."""

    def __init__(self, problem: Problem, population: Trees, goal: Goal | None) -> None:
        self.score_flat = compiled_scorer(problem)
        self.population = population

    def score(self) -> Floats:
        return self.score_flat(self.population.by_value())

    def breed(self, births: Births) -> None:
        self.population = splice(self.population, births)


def compiled_scorer(problem: Problem) -> Callable[[Trees], Floats]:
    if problem.score_flat is None:
        raise InputError('the problem is scored in Python, which engine = "compiled" cannot run; use engine = "deap"')
    return problem.score_flat


ENGINES: dict[str, type[Engine]] = {"deap": DeapEngine, "compiled": CompiledEngine}
