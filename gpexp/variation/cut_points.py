"""Where a crossover cuts a program.

`nodes` is uniform over a program. `links` is uniform without the root. `koza` takes a function node nine times
in ten, where there is one. With types, a rule can be kept to the nodes of one type.
"""

import random

import numpy as np

from gpexp.common.arrays import Floats, Ints
from gpexp.common.kernels import kernel
from gpexp.programs.trees import Trees
from gpexp.settings import CutPoints

FUNCTION_BIAS = 0.9


def cut_chances(trees: Trees, points: CutPoints, *, by_type: bool = False) -> Floats:
    """For each node, the chance that a cut in its tree falls there; with `by_type`, a cut of its own type."""
    weights = np.ones(len(trees.codes))
    weights[trees.roots] = points != "links"
    if points != "koza":
        return normalised(trees, weights, by_type)
    is_function = trees.spans > 1
    functions, leaves = (normalised(trees, weights * kind, by_type) for kind in (is_function, ~is_function))
    return normalised(trees, FUNCTION_BIAS * functions + (1 - FUNCTION_BIAS) * leaves, by_type)


def normalised(trees: Trees, weights: Floats, by_type: bool) -> Floats:
    """Weights scaled to add up to 1 in each tree, or for each type in each tree, unless they are all 0 there."""
    if not (by_type and trees.symbols.typed):
        totals = trees.per_tree(weights)
        return weights * trees.per_node(1 / np.where(totals > 0, totals, 1))
    group = trees.per_node(np.arange(len(trees))) * len(trees.symbols.types) + trees.node_types
    totals = np.bincount(group, weights)
    return weights / np.where(totals > 0, totals, 1)[group]


def cut_table(parents: Trees, cuts: Floats, grafts: Floats) -> Floats:
    """For two parents, the chance of each cut with each graft, which is drawn among nodes of the cut's type."""
    size, kinds = parents.sizes[0], parents.node_types
    return np.outer(cuts[:size], grafts[size:]) * np.equal.outer(kinds[:size], kinds[size:])


def draw_cut(
    trees: Trees, chosen: Ints, points: CutPoints, rng: np.random.Generator, kinds: Ints | None = None
) -> Ints:
    """A position in each chosen tree; with `kinds`, one of that type."""
    sizes, symbols, first = trees.sizes[chosen], trees.symbols, int(points == "links")
    if points != "koza" and (kinds is None or not symbols.typed):
        return np.where(sizes > first, rng.integers(first, np.maximum(sizes, first + 1)), -1)
    wanted = np.column_stack([trees.offsets[chosen] + first, trees.offsets[chosen + 1], np.full(len(chosen), -1)])
    wanted[:, 2] = -1 if kinds is None else kinds
    nodes = _scan(trees.codes, symbols.arity, symbols.returns, wanted, points == "koza", rng.random((len(chosen), 2)))
    return np.where(nodes < 0, -1, nodes - trees.offsets[chosen])


def choose_cut(trees: Trees, index: int, points: CutPoints, kind: int | None = None) -> int:
    """As `draw_cut` in one tree, but drawing from `random`, by which a script's seed decides its runs."""
    codes, first = trees[index], int(points == "links")
    nodes = first + np.flatnonzero((trees.symbols.returns[codes[first:]] == kind) | (kind is None))
    if points == "koza":
        is_wanted = (trees.symbols.arity[codes[nodes]] > 0) == (random.random() < FUNCTION_BIAS)
        nodes = nodes[is_wanted] if is_wanted.any() else nodes
    return random.choice(nodes.tolist()) if len(nodes) else -1


@kernel
def _scan(codes: Ints, arity: Ints, returns: Ints, wanted: Ints, biased: bool, uniforms: Floats) -> Ints:
    """A node for each row of `wanted`, which holds a range of nodes and a type, or −1 for any; −1 if it has none.

    It is uniform among those of that type. If it is `biased`, the first of its two `uniforms` chooses functions or
    leaves.
    """
    nodes = np.full(len(wanted), -1, np.int64)
    for index in range(len(wanted)):
        start, stop, kind = wanted[index, 0], wanted[index, 1], wanted[index, 2]
        functions = leaves = 0
        for code in codes[start:stop]:
            if kind < 0 or kind == returns[code]:
                functions, leaves = functions + (arity[code] > 0), leaves + (arity[code] == 0)
        if biased and functions and leaves:
            functions, leaves = (functions, 0) if uniforms[index, 0] < FUNCTION_BIAS else (0, leaves)
        to_pass = int(uniforms[index, 1] * (functions + leaves))
        for node in range(start, stop):
            if (kind < 0 or kind == returns[codes[node]]) and (functions if arity[codes[node]] else leaves):
                if to_pass == 0:
                    nodes[index] = node
                    break
                to_pass -= 1
    return nodes
