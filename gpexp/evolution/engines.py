"""The two engines. Each holds a population, scores it, and carries out a breeding plan."""

from collections.abc import Callable
from typing import Protocol

import numpy as np
from deap import base, gp

from gpexp.arrays import Floats
from gpexp.errors import InputError, located
from gpexp.evolution.births import Births, splice
from gpexp.problem import Problem
from gpexp.programs.deap_symbols import Node
from gpexp.programs.trees import Trees


class Engine(Protocol):
    population: Trees

    def __init__(self, problem: Problem, population: Trees) -> None: ...

    def score(self) -> Floats:
        """If the score edits its programs, `population` becomes what it leaves."""
        ...

    def breed(self, births: Births) -> None: ...


class DeapEngine:
    """The definition: individuals are `PrimitiveTree`s, and the operators sit in a `Toolbox`."""

    def __init__(self, problem: Problem, population: Trees) -> None:
        self.form, self.reads_only = problem.form(), problem.reads_only
        self.population = population
        self.individuals = self.form.individuals(population)
        self.toolbox = base.Toolbox()
        self.toolbox.register("evaluate", problem.scores)
        self.toolbox.register("mate", _replace_subtree)
        self.toolbox.register("mutate", _replace_node)

    def score(self) -> Floats:
        if self.reads_only:
            return self.toolbox.evaluate(self.population, self.individuals)
        copies = self.form.copies(self.population)
        scores = self.toolbox.evaluate(self.population, copies)
        with located("after scoring"):
            left = self.form.read_back(copies)
        if not np.array_equal(left.codes, self.population.codes):
            self.population, self.individuals = left, self.form.individuals(left)
        return scores

    def breed(self, births: Births) -> None:
        self.form.learn(births.symbols)
        parents, nodes = self.individuals, self.form.nodes
        material = [nodes[code] for code in births.material.tolist()]
        columns = (
            births.parent,
            np.where(births.from_mate, births.mate, -1),
            births.cut,
            births.removed,
            births.graft,
            births.added,
        )
        children = []
        for parent, mate, cut, removed, graft, added in np.column_stack(columns).tolist():
            donor = parents[mate] if mate >= 0 else material
            children.append(self.toolbox.mate(parents[parent], cut, removed, donor[graft : graft + added]))
        offsets = births.offsets(self.population)
        mutants = np.searchsorted(offsets, births.mutated_nodes, side="right") - 1
        positions = births.mutated_nodes - offsets[mutants]
        for child, position, code in np.column_stack([mutants, positions, births.mutated_codes]).tolist():
            self.toolbox.mutate(children[child], position, nodes[code])
        self.individuals, self.population = children, self.form.trees(children)


def _replace_subtree(parent: gp.PrimitiveTree, cut: int, removed: int, subtree: list[Node]) -> gp.PrimitiveTree:
    child = gp.PrimitiveTree(parent[:cut])
    child += subtree
    child += parent[cut + removed :]
    return child


def _replace_node(child: gp.PrimitiveTree, position: int, node: Node) -> None:
    child[position] = node


class CompiledEngine:
    """The same populations, bred and scored as flat arrays by numba kernels."""

    def __init__(self, problem: Problem, population: Trees) -> None:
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
