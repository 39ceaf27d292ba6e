"""One-point crossover (Poli and Langdon 1997): one position of the parents' common region, the same in both.

DEAP's `gp.cxOnePoint` is not this operator. It is standard crossover on links.
"""

import numpy as np

from gpexp.arrays import Floats, Ints, kernel
from gpexp.programs.symbols import Symbols
from gpexp.programs.trees import Trees
from gpexp.settings import CutPoints


def region_key(symbols: Symbols, strict: bool) -> Ints:
    """What must agree for the region to descend: the arguments' number and types or, if `strict`, the symbol."""
    return np.arange(len(symbols), dtype=np.int32) if strict else symbols.signature


@kernel
def common_region(codes: Ints, key: Ints, spans: Ints, first: int, second: int, region: Ints) -> int:
    """Write the pairs of nodes common to two trees into the rows of `region`, roots first; give their number.

    The region descends while keys agree. The node where they first differ belongs to it; its children do not.
    """
    count, end = 0, first + spans[first]
    while first < end:
        region[count, 0], region[count, 1] = first, second
        count += 1
        if key[codes[first]] == key[codes[second]]:
            first, second = first + 1, second + 1
        else:
            first, second = first + spans[first], second + spans[second]
    return count


def region_buffer(trees: Trees) -> Ints:
    """Room for the common region of any two of the trees."""
    return np.empty((trees.sizes.max(), 2), np.int64)


def first_cut(points: CutPoints | None) -> int:
    """The first row of a common region that can be cut."""
    return int(points == "links")


def draw_cuts(
    trees: Trees, parents: Ints, mates: Ints, points: CutPoints | None, rng: np.random.Generator, strict: bool = False
) -> tuple[Ints, Ints]:
    """A position in each parent and the same place in its mate; -1 where they share no link."""
    roots, key = np.column_stack([trees.offsets[parents], trees.offsets[mates]]), region_key(trees.symbols, strict)
    cuts = _draw(
        trees.codes, key, trees.spans, roots, first_cut(points), rng.random(len(parents)), region_buffer(trees)
    )
    return cuts[:, 0], cuts[:, 1]


@kernel
def _draw(codes: Ints, key: Ints, spans: Ints, roots: Ints, first: int, uniforms: Floats, region: Ints) -> Ints:
    cuts = np.full(roots.shape, -1, np.int64)
    for pair in range(len(roots)):
        choices = common_region(codes, key, spans, roots[pair, 0], roots[pair, 1], region) - first
        if choices:
            row = first + int(uniforms[pair] * choices)
            for side in range(2):
                cuts[pair, side] = region[row, side] - roots[pair, side]
    return cuts
