"""The modelled operators as drop-in DEAP operators, for `toolbox.register("mate", ...)` and `"mutate"`.

Like DEAP's own, they change their arguments in place, return a tuple, and draw from `random`. Each constant of a
child is an object of its own, so that editing it changes no other tree.
"""

import functools
import random
from typing import TypeAlias

import numpy as np
from deap import gp

from gpexp.evolution.plan import plan
from gpexp.evolution.standard_crossover import FUNCTION_BIAS
from gpexp.problem import Problem
from gpexp.programs.deap_symbols import own_copy
from gpexp.programs.trees import Trees
from gpexp.settings import CutPoints, Settings, validated

Tree: TypeAlias = gp.PrimitiveTree


def one_point_crossover(first: Tree, second: Tree, points: CutPoints = "links") -> tuple[Tree, Tree]:
    """Poli and Langdon's one-point crossover, which `gp.cxOnePoint` is not."""
    return _swap_in_common(first, second, points, strict=False)


def strict_one_point_crossover(first: Tree, second: Tree, points: CutPoints = "links") -> tuple[Tree, Tree]:
    """One-point crossover whose common region descends only through equal functions."""
    return _swap_in_common(first, second, points, strict=True)


def standard_crossover(first: Tree, second: Tree, points: CutPoints = "nodes") -> tuple[Tree, Tree]:
    """Standard crossover. Unlike DEAP's, on typed sets too it gives the same children in every process."""
    validated(Settings, {"crossover_points": points})
    if (cut := _cut(first, points, None)) is not None and (graft := _cut(second, points, first[cut].ret)) is not None:
        _swap(first, cut, second, graft)
    return _unshared(first), _unshared(second)


def point_mutation(individual: Tree, pset: gp.PrimitiveSetTyped, rate: float) -> tuple[Tree]:
    """Each node, with probability `rate`, becomes another symbol of the same arity and type."""
    return _mutate(individual, pset, point_mutation_rate=rate)


def subtree_mutation(individual: Tree, pset: gp.PrimitiveSetTyped, depth: int = 2, method: str = "grow") -> tuple[Tree]:
    """A uniformly drawn subtree gives way to a random tree."""
    return _mutate(individual, pset, subtree_mutation_rate=1.0, mutation_depth=depth, mutation_method=method)


def headless_chicken(individual: Tree, pset: gp.PrimitiveSetTyped, depth: int = 2, method: str = "grow") -> tuple[Tree]:
    """Standard crossover with a random program."""
    return _mutate(individual, pset, headless_chicken_rate=1.0, mutation_depth=depth, mutation_method=method)


def _swap_in_common(first: Tree, second: Tree, points: CutPoints, strict: bool) -> tuple[Tree, Tree]:
    validated(Settings, {"crossover": "one-point", "crossover_points": points})
    region, i, j = [], 0, 0
    while i < len(first):
        region.append((i, j))
        a, b = first[i], second[j]
        descends = a.arity and b.arity and (a.ret, a.args) == (b.ret, b.args) and (a.name == b.name or not strict)
        i, j = (i + 1, j + 1) if descends else (first.searchSubtree(i).stop, second.searchSubtree(j).stop)
    if cuts := region[points == "links" :]:
        cut, graft = random.choice(cuts)
        _swap(first, cut, second, graft)
    return _unshared(first), _unshared(second)


def _unshared(tree: Tree) -> Tree:
    list.__setitem__(tree, slice(None), list(map(own_copy, tree)))
    return tree


def _cut(tree: Tree, points: CutPoints, kind: type | None) -> int | None:
    nodes = [index for index in range(points == "links", len(tree)) if kind in (None, tree[index].ret)]
    if points == "koza":
        at_function = random.random() < FUNCTION_BIAS
        nodes = [index for index in nodes if bool(tree[index].arity) == at_function] or nodes
    return random.choice(nodes) if nodes else None


def _swap(first: Tree, cut: int, second: Tree, graft: int) -> None:
    one, other = first.searchSubtree(cut), second.searchSubtree(graft)
    first[one], second[other] = second[other], first[one]


def _mutate(individual: Tree, pset: gp.PrimitiveSetTyped, **keys: object) -> tuple[Tree]:
    """The engine's own plan, for a population of one. The nodes that it leaves alone stay what they are."""
    problem = _problem_of(pset, pset.prims_count + pset.terms_count)
    settings, form = validated(Settings, {"crossover": "none"} | keys), problem.form()
    parent = form.trees([individual])
    rng = np.random.default_rng(random.getrandbits(64))
    births = plan(parent, np.ones(1), np.ones(1), settings, problem, rng)
    cut, removed, child = births.cut[0], births.removed[0], list(individual)
    child[cut : cut + removed] = form.copies(Trees.of(births.symbols, [births.material]))[0]
    for place, node in zip(
        births.mutated_nodes, form.copies(Trees.of(births.symbols, [births.mutated_codes]))[0], strict=True
    ):
        child[place] = node
    list.__setitem__(individual, slice(None), child)
    return (_unshared(individual),)


@functools.lru_cache(8)
def _problem_of(pset: gp.PrimitiveSetTyped, symbols: int) -> Problem:
    """`symbols` is only part of the key: a set that has grown is a new problem."""
    return Problem(pset=pset, score=len, goal="max")
