"""Point mutation: each node, with some probability, becomes another symbol of the same arity."""

import numpy as np

from gpexp.arrays import Floats, Ints
from gpexp.programs.symbols import Symbols


def alternatives(symbols: Symbols) -> Ints:
    """For each code, the number of other symbols it can become."""
    return np.bincount(symbols.arity)[symbols.arity] - 1


def symbol_fates(symbols: Symbols, rate: float) -> Floats:
    """For each code, the chance that it becomes one given other symbol (column 0) and that it stays (column 1)."""
    others = alternatives(symbols)
    return np.column_stack([rate / np.maximum(others, 1), np.where(others, 1 - rate, 1)])


def draw_nodes(start: int, stop: int, rate: float, rng: np.random.Generator) -> Ints:
    """The nodes in a range that mutate."""
    count = rng.binomial(stop - start, rate)
    return start + np.sort(rng.choice(stop - start, count, replace=False, shuffle=False))


def draw_symbols(symbols: Symbols, codes: Ints, rng: np.random.Generator) -> Ints:
    """What each of `codes` becomes: itself only if no other symbol has its arity."""
    by_arity = np.argsort(symbols.arity, kind="stable")
    group_start = np.searchsorted(symbols.arity[by_arity], symbols.arity)[codes]
    others = alternatives(symbols)[codes]
    place: Ints = np.argsort(by_arity)[codes] - group_start
    step: Ints = rng.integers(1, np.maximum(others, 1) + 1)
    return by_arity[group_start + (place + step) % (others + 1)].astype(symbols.dtype)
