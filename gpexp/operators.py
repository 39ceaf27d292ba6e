"""The modelled operators and selections as drop-ins for a DEAP toolbox: `mate`, `mutate` and `select`.

Like DEAP's own, they draw from `random`, and operators change their arguments in place and return a tuple. Each
constant of a child is an object of its own, so that editing it changes no other tree.
"""

import functools
import random
from collections.abc import Callable, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any, TypeAlias, TypeVar

import numpy as np
from deap import gp

from gpexp.adapters.deap.edits import edit
from gpexp.adapters.deap.form import Transcriber
from gpexp.adapters.deap.nodes import Node, own_copy
from gpexp.adapters.deap.watching.observer import add_drop_in, note_write
from gpexp.births import Edits, Origin
from gpexp.errors import InputError
from gpexp.evolution.scheme import scheme_of
from gpexp.options import validated
from gpexp.problem import Problem
from gpexp.programs.trees import Trees
from gpexp.selection.base import Chances
from gpexp.selection.deap_models import candidates_of, selection_of
from gpexp.settings import CutPoints, Settings
from gpexp.usage import Role, Usage
from gpexp.variation import CROSSOVERS, MUTATIONS
from gpexp.variation.base import Brood, Variation
from gpexp.variation.cut_points import FUNCTION_BIAS

Tree: TypeAlias = gp.PrimitiveTree
_Function = TypeVar("_Function", bound=Callable[..., Any])


def _watched(role: Role) -> Callable[[_Function], _Function]:
    """Let a recorder see a drop-in for what it is."""

    def known(function: _Function) -> _Function:
        add_drop_in(function, role)
        return function

    return known


@_watched("crossover")
def one_point_crossover(first: Tree, second: Tree, points: CutPoints = "links") -> tuple[Tree, Tree]:
    """Poli and Langdon's one-point crossover, which `gp.cxOnePoint` is not."""
    return _swap_in_common(first, second, points, strict=False)


@_watched("crossover")
def strict_one_point_crossover(first: Tree, second: Tree, points: CutPoints = "links") -> tuple[Tree, Tree]:
    """One-point crossover whose common region descends only through equal functions."""
    return _swap_in_common(first, second, points, strict=True)


@_watched("crossover")
def standard_crossover(first: Tree, second: Tree, points: CutPoints = "nodes") -> tuple[Tree, Tree]:
    """Standard crossover. Unlike DEAP's, on typed sets too it gives the same children in every process."""
    CROSSOVERS.built("standard", {"crossover_points": points})
    if (cut := _cut(first, points, None)) is not None and (graft := _cut(second, points, first[cut].ret)) is not None:
        _swap(first, cut, second, graft)
    return _unshared(first), _unshared(second)


@_watched("crossover")
def uniform_crossover(first: Tree, second: Tree) -> tuple[Tree, Tree]:
    """Uniform crossover. The second child gets whatever the first does not."""
    edits, before = _drawn(CROSSOVERS.built("uniform", {}), [first, second], [0], [1]).get(0, []), list(first)
    _edit(first, edits, second, [])
    mirrored = [
        (1, stage, graft, added, Origin.MATE, cut, removed) for _, stage, cut, removed, _, graft, added in edits
    ]
    _edit(second, mirrored, before, [])
    return _unshared(first), _unshared(second)


@_watched("crossover")
def size_fair_crossover(first: Tree, second: Tree, points: CutPoints = "nodes") -> tuple[Tree, Tree]:
    """Size-fair crossover. Each child has a cut of its own, and a graft from the other parent as that was."""
    trees, before = [first, second], [list(first), list(second)]
    for child, edits in _drawn(
        CROSSOVERS.built("size-fair", {"crossover_points": points}), trees, [0, 1], [1, 0]
    ).items():
        _edit(trees[child], edits, before[1 - child], [])
    return _unshared(first), _unshared(second)


@_watched("mutation")
def hoist(individual: Tree) -> tuple[Tree]:
    """The individual becomes one of its own subtrees, of the root's type."""
    _edit(individual, _drawn(MUTATIONS.built("hoist", {}), [individual], [0], [-1]).get(0, []), [], [])
    return (_unshared(individual),)


@_watched("mutation")
def point_mutation(individual: Tree, pset: gp.PrimitiveSetTyped, rate: float) -> tuple[Tree]:
    """Each node, with probability `rate`, becomes another symbol of the same arity and type."""
    return _mutate(individual, pset, point_mutation_rate=rate)


@_watched("mutation")
def subtree_mutation(individual: Tree, pset: gp.PrimitiveSetTyped, depth: int = 2, method: str = "grow") -> tuple[Tree]:
    """A uniformly drawn subtree gives way to a random tree."""
    return _mutate(individual, pset, subtree_mutation_rate=1.0, mutation_depth=depth, mutation_method=method)


@_watched("mutation")
def headless_chicken(individual: Tree, pset: gp.PrimitiveSetTyped, depth: int = 2, method: str = "grow") -> tuple[Tree]:
    """Standard crossover with a random program."""
    return _mutate(individual, pset, headless_chicken_rate=1.0, mutation_depth=depth, mutation_method=method)


@_watched("selection")
def rank_selection(individuals: Sequence[Tree], k: int, pressure: float = 2.0) -> list[Tree]:
    """Linear rank selection, in which the best individual expects `pressure` copies in a population."""
    return _selected("rank_selection", individuals, k, pressure=pressure)


@_watched("selection")
def truncation_selection(individuals: Sequence[Tree], k: int, share: float = 0.5) -> list[Tree]:
    """Independent uniform draws from the best `share` of the individuals."""
    return _selected("truncation_selection", individuals, k, share=share)


@_watched("selection")
def ceiling_selection(individuals: Sequence[Tree], k: int, max_mean_size: float, tournsize: int = 2) -> list[Tree]:
    """Tournaments, tilted towards small programs just enough to keep the parents' expected size at the ceiling.

    Unbiased crossover then keeps the children's there too. A mutation that adds nodes adds them on top.
    """
    return _selected("ceiling_selection", individuals, k, max_mean_size=max_mean_size, tournsize=tournsize)


def _generator() -> np.random.Generator:
    return np.random.default_rng(random.getrandbits(64))


def _selected(name: str, individuals: Sequence[Tree], count: int, **options: float) -> list[Tree]:
    selection = selection_of(Usage("selection", name, tuple(options.items())))
    assert selection is not None
    if not count:
        return []
    if not len(individuals):
        raise InputError("there are no individuals to select from")
    if not all(each.fitness.valid for each in individuals):
        raise InputError("selection needs every individual to have a fitness; evaluate, then select")
    weighted, rng = np.array([each.fitness.wvalues for each in individuals], float), _generator()
    candidates = candidates_of(weighted, np.array(list(map(len, individuals))))
    return [individuals[index] for index in selection.chances(candidates, rng).pick(count, rng)]


def _drawn(operator: Variation, trees: Sequence[Tree], parents: list[int], mates: list[int]) -> dict[int, Any]:
    """Each child's edits, by an operator that uses nothing but its parents."""
    stages, scores = np.full(len(parents), operator.stage), np.full(len(trees), np.nan)
    brood = Brood(Transcriber().trees(trees), np.array(parents), np.array(mates), stages, scores, None)
    return _by_child(operator.draw(brood, _generator()).edits)


def _by_child(edits: Edits) -> dict[int, Any]:
    """The rows of each child's edits."""
    rows = zip(*(column.tolist() for column in edits), strict=True)
    return {child: list(own) for child, own in groupby(rows, itemgetter(0))}


def _swap_in_common(first: Tree, second: Tree, points: CutPoints, strict: bool) -> tuple[Tree, Tree]:
    CROSSOVERS.built("one-point", {"crossover_points": points})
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


def _edit(tree: Tree, edits: Sequence[Sequence[int]], mate: Sequence[Node], material: Sequence[Node]) -> None:
    columns = Edits(*np.array(edits, np.int64).reshape(-1, len(Edits._fields)).T)
    edit([tree], columns._replace(child=0 * columns.child), [mate], material)
    for _, _, cut, removed, origin, graft, added in edits:
        note_write(tree, cut, removed, added, None if origin == Origin.MATERIAL else graft)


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
    problem, breeding = (
        _problem_of(pset, pset.prims_count + pset.terms_count),
        scheme_of(validated(Settings, {"crossover": "none"} | keys)).breeding,
    )
    form, only = problem.form(), np.ones(1)
    births = breeding.draw(
        form.trees([individual]), only, np.arange(0), Chances.exact(only).pick, problem, _generator()
    )
    material = form.copies(Trees.of(births.symbols, [births.material]))[0]
    for step in births.steps:
        _edit(individual, _by_child(step).get(0, []), [], material)
    return (_unshared(individual),)


@functools.lru_cache(8)
def _problem_of(pset: gp.PrimitiveSetTyped, symbols: int) -> Problem:
    """`symbols` is only part of the key: a set that has grown is a new problem."""
    return Problem(pset=pset, score=len, goal="max")
