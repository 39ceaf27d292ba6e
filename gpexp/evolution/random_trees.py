"""Random trees by the `grow` and `full` methods."""

from collections.abc import Mapping

import numpy as np

from gpexp.arrays import Bools, Floats, Ints, kernel
from gpexp.programs.symbols import Symbols
from gpexp.programs.trees import Trees

AT_DEPTH, FULL, GROW = range(3)


def symbol_chances(symbols: Symbols, weights: Mapping[str, float] | None = None) -> Floats:
    """The chance of each symbol at the depth limit, above it under `full`, and above it under `grow`.

    `weights` share out the functions' chance among them, and leave the terminals' chance as it is.
    """
    is_function = symbols.arity > 0
    functions = is_function * np.array([(weights or {}).get(symbol.name, 1.0) for symbol in symbols])
    functions, terminals = functions / functions.sum(), ~is_function / (~is_function).sum()
    branching = is_function.mean()
    return np.array([terminals, functions, branching * functions + (1 - branching) * terminals])


def largest_size(symbols: Symbols, depth: int) -> int:
    """The size of the largest tree of that depth; astronomical sizes are only known to be above 2^64."""
    if symbols.linear:
        return depth + 1
    return sum(symbols.widest**level for level in range(min(depth, 64) + 1))


def random_trees(symbols: Symbols, chances: Floats, depths: Ints, full: Bools, rng: np.random.Generator) -> Trees:
    """One tree for each depth: by `full` where that is true, else by `grow`."""
    cumulative = np.cumsum(chances, axis=1)
    cumulative /= cumulative[:, -1:]
    codes, offsets = _draw(symbols.arity, cumulative, depths, full, rng)
    return Trees(symbols, codes.astype(symbols.dtype), offsets)


@kernel
def _draw(arity: Ints, cumulative: Floats, depths: Ints, full: Bools, rng: np.random.Generator) -> tuple[Ints, Ints]:
    codes = [np.int32(0) for _ in range(0)]
    offsets = np.zeros(len(depths) + 1, np.int64)
    for tree in range(len(depths)):
        waiting = [depths[tree]]
        while waiting:
            levels_left = waiting.pop()
            row = AT_DEPTH if levels_left == 0 else FULL if full[tree] else GROW
            chance, code = rng.random(), 0
            while cumulative[row, code] <= chance:
                code += 1
            codes.append(np.int32(code))
            for _ in range(arity[code]):
                waiting.append(levels_left - 1)
        offsets[tree + 1] = len(codes)
    return np.array(codes), offsets
