"""What a model of another library's operator is."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import ClassVar, NamedTuple

import numpy as np

from gpexp.arrays import Bools, Floats, Ints
from gpexp.errors import NoTheory
from gpexp.programs.pools import Pools
from gpexp.programs.symbols import Symbol, Symbols
from gpexp.programs.tokens import constant_value
from gpexp.programs.trees import Trees
from gpexp.schemata.patterns import Patterns
from gpexp.theory.calls.base import CallTheory
from gpexp.theory.operators import ChildDistribution, Source, Traits
from gpexp.usage import Ephemeral, Limit, Usage


class Handed(NamedTuple):
    """What some calls of one operator were handed."""

    arguments: Trees
    limits: Sequence[Limit]
    children: int = 2
    """1 if only a crossover's first child counts, as in a study."""
    ephemerals: Ints | None = None
    """For `mutEphemeral`: each node's place among the ephemerals of the usage, or −1."""


class OperatorModel(ABC):
    traits: ClassVar[Traits] = Traits()

    def __init__(self, usage: Usage, symbols: Symbols) -> None:
        self.usage, self.symbols, self.options = usage, symbols, dict(usage.options)

    @abstractmethod
    def of_calls(self, handed: Handed) -> CallTheory: ...

    def of_pool(self, source: Source) -> ChildDistribution:
        """The first child of parents that are drawn from a mating pool, as in a study."""
        raise NoTheory(f"{self.usage.name} is predicted only given its parents")

    def largest_growth(self) -> int:
        """The most nodes that it can add to a program, apart from those of another parent."""
        return 0

    @cached_property
    def _codes(self) -> dict[tuple[object, ...], int]:
        return {_key(symbol): code for code, symbol in enumerate(self.symbols) if symbol.role != "alias"}

    def code_of(self, symbol: Symbol) -> int:
        if (code := self._codes.get(_key(symbol))) is None:
            raise NoTheory(f'{self.usage.name} can draw "{symbol.name}", which is not among the problem\'s symbols')
        return code

    def urn_of(self, ephemeral: Ephemeral) -> Floats:
        """The chance of each code. A value that no program or schema has is counted under the ephemeral's own."""
        own, names = self.code_of(ephemeral.symbol), ephemeral.values or ()
        codes = [self._codes.get(_key(ephemeral.symbol._replace(name=name, role="")), own) for name in names] or [own]
        return np.bincount(codes, minlength=len(self.symbols)) / len(codes)

    @cached_property
    def pools(self) -> Pools:
        if (pset := self.usage.pset) is None:
            return Pools.of(self.symbols)
        tables, urns = (
            np.zeros((2, len(self.symbols.types), len(self.symbols))),
            {e.symbol: self.urn_of(e) for e in pset.ephemerals},
        )
        for table, lists in zip(tables, (pset.terminals, pset.primitives), strict=True):
            for kind, group in lists:
                for symbol in group if kind in self.symbols.types else ():
                    row = table[self.symbols.types.index(kind)]
                    if symbol in urns:
                        row += urns[symbol]
                    else:
                        row[self.code_of(symbol)] += 1
        width = np.flatnonzero(tables.any(axis=(0, 1)))[-1] + 1
        return Pools(tables[0, :, :width].copy(), tables[1, :, :width].copy(), pset.terminal_ratio)

    def unknown_ephemerals(self) -> list[Symbol]:
        """Those that it can draw, and whose values have no known distribution."""
        return [each.symbol for each in self.usage.pset.ephemerals if each.values is None] if self.usage.pset else []

    @cached_property
    def _in_doubt(self) -> Bools:
        signatures = {each.signature for each in self.unknown_ephemerals()}
        return np.append([each.signature in signatures for each in self.symbols] & constants_among(self.symbols), False)

    def names_unknown_constant(self, schema: Patterns) -> bool:
        """Whether the schema has a constant that a new one could equal, with a chance that is not known."""
        return bool(self._in_doubt[schema.nodes.symbol].any())


@lru_cache(4)
def constants_among(symbols: Symbols) -> Bools:
    return np.array(
        [each.role == "constant" or (not each.arity and constant_value(each.name) is not None) for each in symbols]
    )


def _key(symbol: Symbol) -> tuple[object, ...]:
    """What tells a symbol from the others, however it was met."""
    return symbol.name, symbol.signature, symbol.role == "ephemeral", symbol.is_call
