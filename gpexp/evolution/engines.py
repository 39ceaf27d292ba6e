"""The two engines. Each holds a population, scores it, and carries out a breeding plan.

They share the plan, and so every random choice. They differ in how programs are held, edited and scored.
"""

import gc
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Protocol

import numpy as np
from deap import base

from gpexp.adapters.deap.form import edit
from gpexp.adapters.deap.individuals import Individual, individual_class
from gpexp.births import Births, splice
from gpexp.common.arrays import Floats
from gpexp.common.scores import Goal
from gpexp.errors import InputError, located
from gpexp.problem import Problem, one_number
from gpexp.programs.distinct import distinct_trees
from gpexp.programs.notation.printing import text
from gpexp.programs.trees import Trees


class Engine(Protocol):
    population: Trees

    def __init__(self, problem: Problem, population: Trees, goal: Goal | None) -> None: ...

    def hold(self, population: Trees) -> None: ...

    def score(self, cases: Problem) -> Floats:
        """`cases` is the problem, perhaps on a sample of its cases. If the score edits its programs, `population`
        becomes what it leaves.
        """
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
    """Individuals are `PrimitiveTree`s with a `fitness`, and a `Toolbox` clones, varies and evaluates them.

    Equal programs are one individual, and so are bred only once.
    """

    def __init__(self, problem: Problem, population: Trees, goal: Goal | None) -> None:
        self.problem, self.form = problem, problem.form()
        self.toolbox = base.Toolbox()
        self.toolbox.register("individual", individual_class(goal))
        self.toolbox.register("clone", _clone)
        self.toolbox.register("vary", edit)
        self.hold(population)
        self._under_way = 0

    def hold(self, population: Trees) -> None:
        self.population, self.same = population, distinct_trees(population)
        self.individuals = list(map(self.toolbox.individual, self.form.individuals(population.take(self.same.first))))

    def _program_under_way(self) -> str:
        return text(self.population, self._under_way)

    def score(self, cases: Problem) -> Floats:
        """A score that may edit its program, or give another number each time, gets a copy of every program."""
        for individual in self.individuals if cases is not self.problem else ():
            del individual.fitness.values
        self.problem = cases
        self.toolbox.register("evaluate", cases.score)
        if self.problem.reads_only and self.problem.deterministic:
            return self._evaluated(self.individuals, self.same.first.tolist())[self.same.label]
        copies = list(map(self.toolbox.individual, self.form.copies(self.population)))
        scores = self._evaluated(copies, range(len(copies)))
        with located("after scoring"):
            left = self.form.read_back(copies)
        if not np.array_equal(left.codes, self.population.codes):
            self.hold(left)
        return scores

    def _evaluated(self, individuals: list[Individual], numbers: Iterable[int]) -> Floats:
        """As in DEAP, an unchanged individual keeps its fitness. `numbers` are their places in the population."""
        (weight,), evaluate, under_way = individuals[0].fitness.weights, self.toolbox.evaluate, self._program_under_way
        with self.problem.scoring(under_way):
            for self._under_way, individual in zip(numbers, individuals, strict=True):
                # DEAP's `valid` and `values` would take as long as a cheap score.
                if not individual.fitness.wvalues:
                    individual.fitness.wvalues = (weight * one_number(evaluate(individual), under_way),)
        return np.array([individual.fitness.wvalues[0] for individual in individuals]) / weight

    @_without_collection()
    def breed(self, births: Births) -> None:
        self.form.learn(births.symbols)
        same = distinct_trees(splice(self.population, births))
        offspring, mates = (
            list(map(self.individuals.__getitem__, self.same.label[each[same.first]].tolist()))
            for each in (births.parent, births.mate)
        )
        own = (step.take(same.first[same.label[step.child]] == step.child) for step in births.steps)
        steps = [step._replace(child=same.label[step.child]) for step in own]
        for child in {child for step in steps for child in step.child.tolist()}:
            offspring[child] = self.toolbox.clone(offspring[child])
        material = [self.form.nodes[code] for code in births.material.tolist()]
        for step in steps:
            self.toolbox.vary(offspring, step, mates, material)
        self.individuals, self.same, self.population = offspring, same, self.form.trees(offspring).take(same.label)


def _clone(individual: Individual) -> Individual:
    """What `copy.deepcopy` would give, but with no valid fitness, and several times faster."""
    twin = list.__new__(type(individual))
    twin += list.copy(individual)  # Only a plain list is added as one block.
    twin.fitness = object.__new__(individual.Fitness)
    return twin


class CompiledEngine:
    """The same populations, bred and scored as flat arrays by numba kernels."""

    def __init__(self, problem: Problem, population: Trees, goal: Goal | None) -> None:
        self.hold(population)

    def hold(self, population: Trees) -> None:
        self.population = population

    def score(self, cases: Problem) -> Floats:
        return compiled_scorer(cases)(self.population.by_value())

    def breed(self, births: Births) -> None:
        self.population = splice(self.population, births)


def compiled_scorer(problem: Problem) -> Callable[[Trees], Floats]:
    if problem.score_flat is None:
        raise InputError('the problem is scored in Python, which engine = "compiled" cannot run; use engine = "deap"')
    return problem.score_flat


ENGINES: dict[str, type[Engine]] = {"deap": DeapEngine, "compiled": CompiledEngine}
