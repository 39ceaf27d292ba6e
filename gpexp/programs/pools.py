"""The symbols that DEAP's mutations draw from: `pset.terminals` and `pset.primitives`, as tables."""

from typing import NamedTuple

import numpy as np

from gpexp.arrays import Floats
from gpexp.programs.symbols import Symbols


class Pools(NamedTuple):
    """By type and code, the weight of each symbol. The tables end at the last code that has any."""

    terminals: Floats
    functions: Floats
    """A primitive with no arguments is among these."""
    terminal_ratio: float

    @classmethod
    def of(cls, symbols: Symbols) -> "Pools":
        """For a primitive set that has each of the symbols that can be drawn, once."""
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
