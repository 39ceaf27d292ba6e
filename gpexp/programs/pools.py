"""The symbols that DEAP's mutations draw from: `pset.terminals` and `pset.primitives`, as tables."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gpexp.common.arrays import Bools, Floats
from gpexp.programs.notation.tokens import constant_value
from gpexp.programs.symbols import Symbols


class Pools(NamedTuple):
    """By type and code, the weight of each symbol. The tables end at the last code that has any."""

    terminals: Floats
    functions: Floats
    """The weights of the primitives, including any that take no arguments."""
    terminal_ratio: float

    @classmethod
    def of(cls, symbols: Symbols) -> "Pools":
        """The pools of a primitive set that holds each drawable symbol once."""
        width = np.flatnonzero(symbols.is_drawn)[-1] + 1
        is_terminal = np.array([not (symbol.arity or symbol.is_call) for symbol in symbols[:width]])
        fits = (symbols.accepts[:, symbols.returns[:width]] & symbols.is_drawn[:width]).astype(float)
        return cls(fits * is_terminal, fits * ~is_terminal, float(is_terminal[symbols.is_drawn[:width]].mean()))

    def by_arguments(self, kind: int, symbols: Symbols) -> dict[tuple[int, ...], Floats]:
        """The weights of one type's functions, apart for each list of the types that they take."""
        groups: dict[tuple[int, ...], Floats] = {}
        for code in np.flatnonzero(self.functions[kind]):
            takes = tuple(symbols.takes[code, : symbols.arity[code]].tolist())
            groups.setdefault(takes, np.zeros(self.functions.shape[1]))[code] = self.functions[kind, code]
        return groups


@lru_cache(4)
def constants_among(symbols: Symbols) -> Bools:
    """For each code, whether it is a number, be that drawn or a terminal of the set."""
    return np.array(
        [each.role == "constant" or (not each.arity and constant_value(each.name) is not None) for each in symbols]
    )
