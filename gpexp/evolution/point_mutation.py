"""Point mutation: each node, with some probability, becomes another symbol of the same arity and type.

An ephemeral counts as another symbol even for its own constants, which so get a new value.
"""

import numpy as np

from gpexp.arrays import Floats, Ints
from gpexp.programs.symbols import Symbols


def alternatives(symbols: Symbols) -> Ints:
    """For each code, the number of other symbols it can become."""
    return np.bincount(symbols.signature, symbols.is_drawn).astype(np.int64)[symbols.signature] - symbols.is_drawn


def symbol_fates(symbols: Symbols, rate: float) -> Floats:
    """For each code, the chance that it becomes one given other symbol (column 0) and that it stays (column 1)."""
    others = alternatives(symbols)
    return np.column_stack([rate / np.maximum(others, 1), np.where(others, 1 - rate, 1)])


def draw_nodes(start: int, stop: int, rate: float, rng: np.random.Generator) -> Ints:
    """The nodes in a range that mutate."""
    count = rng.binomial(stop - start, rate)
    return start + np.sort(rng.choice(stop - start, count, replace=False, shuffle=False))


def draw_symbols(symbols: Symbols, codes: Ints, rng: np.random.Generator) -> Ints:
    """What each of `codes` becomes: itself only if no other symbol has its signature."""
    codes = codes if symbols.by_value is None else symbols.by_value[codes]
    grouped = np.lexsort((~symbols.is_drawn, symbols.signature))
    group_start = np.searchsorted(symbols.signature[grouped], symbols.signature)[codes]
    others = alternatives(symbols)[codes]
    own_place: Ints = np.argsort(grouped)[codes] - group_start
    place: Ints = rng.integers(0, np.maximum(others, 1))
    drawn = grouped[group_start + place + ((place >= own_place) & (others > 0))]
    return np.where(others > 0, drawn, codes).astype(symbols.dtype)
