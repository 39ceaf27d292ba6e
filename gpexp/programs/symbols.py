"""The alphabet of a problem."""

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gpexp.arrays import Ints
from gpexp.errors import InputError, unknown

ANY_NODE = "="
ANY_SUBTREE = "#"
WILDCARDS = (ANY_NODE, ANY_SUBTREE)
MAX_ARITY = 100


class Symbol(NamedTuple):
    """A function, or with arity 0 a terminal."""

    name: str
    arity: int


class Symbols(tuple[Symbol, ...]):
    """Symbols in a fixed order. A symbol's place in that order is its code."""

    @classmethod
    def of(cls, pairs: Iterable[tuple[str, int]]) -> "Symbols":
        return cls(Symbol(*pair) for pair in pairs)

    @cached_property
    def arity(self) -> Ints:
        """The arity of each code."""
        return np.array([symbol.arity for symbol in self], np.int8)

    @cached_property
    def dtype(self) -> np.dtype[np.integer]:
        """The type of an array of codes: one byte a node wherever that is enough."""
        return np.dtype(np.uint8 if len(self) <= 256 else np.int32)

    @cached_property
    def widest(self) -> int:
        return int(self.arity.max())

    @property
    def linear(self) -> bool:
        """Whether every program is a chain."""
        return self.widest <= 1

    @cached_property
    def codes(self) -> dict[Symbol, int]:
        return {symbol: code for code, symbol in enumerate(self)}

    @cached_property
    def with_wildcards(self) -> "Symbols":
        """These symbols, then `#`, then `=` for each arity in turn."""
        any_node = [Symbol(ANY_NODE, arity) for arity in sorted({symbol.arity for symbol in self})]
        return Symbols([*self, Symbol(ANY_SUBTREE, 0), *any_node])

    @cached_property
    def blank(self) -> Ints:
        """For each code, the code in `with_wildcards` of the `=` that stands for it."""
        extended = self.with_wildcards
        return np.array([extended.codes[Symbol(ANY_NODE, symbol.arity)] for symbol in self], extended.dtype)

    def code(self, symbol: Symbol) -> int:
        """The code of `symbol`, or an error that says why it has none."""
        if symbol in self.codes:
            return self.codes[symbol]
        if arities := [str(other.arity) for other in self if other.name == symbol.name]:
            raise InputError(f'wrong arity: "{symbol.name}" takes {" or ".join(arities)}, not {symbol.arity}')
        if symbol.name in WILDCARDS:
            raise InputError(f'"{symbol.name}" belongs in a schema, not in a program')
        raise unknown("symbol", symbol.name, (other.name for other in self))
