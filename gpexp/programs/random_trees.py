"""Random trees by the `grow` and `full` methods.

With types, a node is drawn from the symbols of its type, subclasses included, that can be completed within the depth.
A type that needs more depth than is left gets just what it needs.
"""

from collections.abc import Mapping

import numpy as np

from gpexp.common.arrays import Bools, Floats, Ints
from gpexp.common.kernels import kernel
from gpexp.programs.symbols import Symbols
from gpexp.programs.trees import Trees

GROW, FULL = range(2)
ASTRONOMICAL = 2**64


def symbol_chances(symbols: Symbols, weights: Mapping[str, float] | None = None) -> Floats:
    """The chance of each code, by method, type and levels left. The last level serves for every higher one.

    `weights` share out the functions' chance among them, and leave the terminals' chance as it is.
    """
    drawn = np.flatnonzero(symbols.is_drawn)
    height, is_function = symbols.symbol_heights[drawn], symbols.arity[drawn] > 0
    weight = np.array([(weights or {}).get(symbols[code].name, 1.0) for code in drawn])
    chances = np.zeros((2, len(symbols.types), height.max() + 1, drawn[-1] + 1))
    for kind, least in enumerate(symbols.least_heights):
        for levels in range(height.max() + 1):
            allowed = symbols.accepts[kind, symbols.returns[drawn]] & (height <= max(levels, least))
            functions, terminals = weight * (allowed & is_function), allowed & ~is_function
            for method, share in ((GROW, is_function[allowed].mean()), (FULL, float(functions.any()))):
                parts = share * functions / (functions.sum() or 1), (1 - share) * terminals / (terminals.sum() or 1)
                chances[method, kind, levels, drawn] = sum(parts)
    return chances


def largest_sizes(symbols: Symbols, depth: int) -> list[int]:
    """For each type, the size of the largest random tree of that depth, or ASTRONOMICAL."""
    if symbols.linear:
        return [depth * symbols.widest + 1]
    drawn = [code for code in range(len(symbols)) if symbols.is_drawn[code]]
    by_levels, least = [[0] * len(symbols.types)], symbols.least_heights.tolist()
    for levels in range(max(depth, *least) + 1):
        sizes = [0] * len(least)
        for code in drawn:
            if symbols.symbol_heights[code] <= levels:
                size = 1 + sum(by_levels[-1][kind] for kind in symbols.takes[code, : symbols.arity[code]])
                for slot in np.flatnonzero(symbols.accepts[:, symbols.returns[code]]):
                    sizes[slot] = min(max(sizes[slot], size), ASTRONOMICAL)
        if sizes == by_levels[-1]:
            break
        by_levels.append(sizes)
    return [by_levels[min(max(depth, needed) + 1, len(by_levels) - 1)][kind] for kind, needed in enumerate(least)]


def random_trees(
    symbols: Symbols, chances: Floats, kinds: Ints, depths: Ints, full: Bools, rng: np.random.Generator
) -> Trees:
    """One tree of each type and depth: by `full` where that is true, else by `grow`. Ephemerals have no value yet."""
    cumulative = np.cumsum(chances, axis=-1)
    cumulative /= cumulative[..., -1:]
    wanted = np.column_stack([full, kinds, depths]).astype(np.int64)
    codes, offsets = _draw(symbols.arity, symbols.takes, symbols.least_heights, cumulative, wanted, rng)
    return Trees(symbols, codes.astype(symbols.dtype), offsets)


@kernel
def _draw(
    arity: Ints, takes: Ints, least: Ints, cumulative: Floats, wanted: Ints, rng: np.random.Generator
) -> tuple[Ints, Ints]:
    """The codes and offsets of a random tree for each row of `wanted`, which holds a method, a type and a depth.

    `cumulative` holds the running sums of `symbol_chances`, and `least` the least depth of each type. `waiting` has the
    type and the levels left of each place that is still to be filled.
    """
    codes = [np.int32(0) for _ in range(0)]
    offsets = np.zeros(len(wanted) + 1, np.int64)
    for tree in range(len(wanted)):
        method, waiting = wanted[tree, 0], [(wanted[tree, 1], wanted[tree, 2])]
        while waiting:
            kind, levels = waiting.pop()
            row, chance, code = min(levels, cumulative.shape[2] - 1), rng.random(), 0
            while cumulative[method, kind, row, code] <= chance:
                code += 1
            codes.append(np.int32(code))
            for slot in range(arity[code] - 1, -1, -1):
                waiting.append((np.int64(takes[code, slot]), max(levels, least[kind]) - 1))
        offsets[tree + 1] = len(codes)
    return np.array(codes), offsets
