"""The two engines. Each holds a population, scores it, and carries out a breeding plan.

They share the plan, and so every random choice. They differ in how programs are held, edited and scored.
"""

import gc
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Protocol

import numpy as np
from deap import base, gp

from gpexp.arrays import Floats
from gpexp.births import Births, splice
from gpexp.bridge.edits import edit
from gpexp.bridge.individuals import individual_class
from gpexp.errors import InputError, located
from gpexp.problem import Problem, one_number
from gpexp.programs.distinct import distinct_trees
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
    """Individuals are `PrimitiveTree`s, and a `Toolbox` clones, varies and evaluates them."""

    def __init__(self, problem: Problem, population: Trees, goal: Goal | None) -> None:
        self.problem, self.form, self.population = problem, problem.form(), population
        self.toolbox = base.Toolbox()
        self.toolbox.register("individual", individual_class(goal))
        self.toolbox.register("clone", _clone)
        self.toolbox.register("vary", edit)
        self.toolbox.register("evaluate", problem.score)
        self.individuals = self.form.individuals(population)
        self._scores = np.full(len(population), np.nan)
        """As in DEAP, an unchanged individual keeps its score. The others have NaN."""
        self._under_way = 0

    def _program_under_way(self) -> str:
        return text(self.population, self._under_way)

    def score(self) -> Floats:
        if self.problem.reads_only and self.problem.deterministic:
            same = distinct_trees(self.population)
            scores = self._scores[same.first]
            scores[np.isnan(scores)] = self._evaluated(self.individuals, same.first[np.isnan(scores)].tolist())
            self._scores = scores[same.label]
            return self._scores
        copies = list(map(self.toolbox.individual, self.form.copies(self.population)))
        scores = np.array(self._evaluated(copies, range(len(copies))))
        with located("after scoring"):
            left = self.form.read_back(copies)
        if not np.array_equal(left.codes, self.population.codes):
            self.population, self.individuals = left, self.form.individuals(left)
        return scores

    def _evaluated(self, individuals: Sequence[gp.PrimitiveTree], numbers: Iterable[int]) -> list[float]:
        scores, evaluate, under_way = [], self.toolbox.evaluate, self._program_under_way
        with self.problem.scoring(under_way):
            for self._under_way in numbers:
                scores.append(one_number(evaluate(individuals[self._under_way]), under_way))
        return scores

    @_without_collection()
    def breed(self, births: Births) -> None:
        self.form.learn(births.symbols)
        offspring, mates = (
            list(map(self.individuals.__getitem__, each.tolist())) for each in (births.parent, births.mate)
        )
        material, is_edited = [self.form.nodes[code] for code in births.material.tolist()], np.zeros(len(mates), bool)
        for step in births.steps:
            is_edited[step.child] = True
        for child in np.flatnonzero(is_edited).tolist():
            offspring[child] = self.toolbox.clone(offspring[child])
        for step in births.steps:
            self.toolbox.vary(offspring, step, mates, material)
        self.individuals, self.population = offspring, self.form.trees(offspring)
        self._scores = np.where(is_edited, np.nan, self._scores[births.parent])


def _clone(tree: gp.PrimitiveTree) -> gp.PrimitiveTree:
    """What `copy.deepcopy` would give, several times faster."""
    twin = list.__new__(gp.PrimitiveTree)
    twin += list.copy(tree)  # Only a plain list is added as one block.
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
