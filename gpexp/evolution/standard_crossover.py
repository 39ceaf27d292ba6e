"""Standard crossover (Koza 1992): one cut in each parent, drawn independently.

`nodes` is uniform over a program. `links` is uniform without the root. `koza` takes a function node nine times
in ten, where there is one.
"""

import numpy as np

from gpexp.arrays import Floats, Ints, kernel
from gpexp.programs.trees import Trees
from gpexp.settings import CutPoints

FUNCTION_BIAS = 0.9


def cut_chances(trees: Trees, points: CutPoints | None) -> Floats:
    """For each node, the chance that a cut in its tree falls there. A tree with no link has all zeros."""
    if points == "nodes":
        return trees.per_node(1 / trees.sizes)
    if points == "links":
        chances = trees.per_node(1 / np.maximum(trees.sizes - 1, 1))
        chances[trees.roots] = 0
        return chances
    is_function = trees.spans > 1
    functions = trees.per_tree(is_function)
    each_leaf = np.where(functions, 1 - FUNCTION_BIAS, 1) / (trees.sizes - functions)
    return np.where(is_function, trees.per_node(FUNCTION_BIAS / np.maximum(functions, 1)), trees.per_node(each_leaf))


def draw_cuts(
    trees: Trees, parents: Ints, mates: Ints, points: CutPoints | None, rng: np.random.Generator
) -> tuple[Ints, Ints]:
    """A position in each parent and in its mate; -1 where there is none to draw."""
    return draw_cut(trees, parents, points, rng), draw_cut(trees, mates, points, rng)


def draw_cut(trees: Trees, chosen: Ints, points: CutPoints | None, rng: np.random.Generator) -> Ints:
    sizes = trees.sizes[chosen]
    if points == "nodes":
        return rng.integers(0, sizes)
    if points == "links":
        return np.where(sizes > 1, rng.integers(1, np.maximum(sizes, 2)), -1)
    return _koza_cuts(trees.codes, trees.offsets, trees.symbols.arity, chosen, rng.random((len(chosen), 2)))


@kernel
def _koza_cuts(codes: Ints, offsets: Ints, arity: Ints, chosen: Ints, uniforms: Floats) -> Ints:
    cuts = np.empty(len(chosen), np.int64)
    for index, tree in enumerate(chosen):
        nodes = codes[offsets[tree] : offsets[tree + 1]]
        functions = 0
        for code in nodes:
            functions += arity[code] > 0
        at_function = functions > 0 and uniforms[index, 0] < FUNCTION_BIAS
        to_pass = int(uniforms[index, 1] * (functions if at_function else len(nodes) - functions))
        position = -1
        while to_pass >= 0:
            position += 1
            to_pass -= (arity[nodes[position]] > 0) == at_function
        cuts[index] = position
    return cuts
