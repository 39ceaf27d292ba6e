"""Operators that draw from a script's primitive set, which is not the list of symbols that its run has met."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from pydantic import SkipValidation

from gpexp.common.arrays import Bools, Floats
from gpexp.errors import NoTheory
from gpexp.function_specs import Ephemeral, PrimitiveSet
from gpexp.programs.pools import Pools, constants_among
from gpexp.programs.symbols import Symbol, Symbols
from gpexp.programs.trees import Trees
from gpexp.schemata.patterns import Patterns
from gpexp.theory.calls import CallInputs, CallTheory, Change, Measure
from gpexp.variation.base import Variation


@dataclass(frozen=True)
class SetInCodes:
    """A primitive set, in the codes of a run's symbols."""

    pset: PrimitiveSet
    symbols: Symbols

    @cached_property
    def _codes(self) -> dict[tuple[object, ...], int]:
        return {_key(symbol): code for code, symbol in enumerate(self.symbols) if symbol.role != "alias"}

    def code_of(self, symbol: Symbol) -> int:
        if (code := self._codes.get(_key(symbol))) is None:
            raise NoTheory(f'a mutation can draw "{symbol.name}", which is not among the problem\'s symbols')
        return code

    def urn_of(self, ephemeral: Ephemeral) -> Floats:
        """The chance of each code. A value that no program or schema has is counted under the ephemeral's own."""
        own, names = self.code_of(ephemeral.symbol), ephemeral.values or ()
        codes = [self._codes.get(_key(ephemeral.symbol._replace(name=name, role="")), own) for name in names] or [own]
        return np.bincount(codes, minlength=len(self.symbols)) / len(codes)

    @cached_property
    def pools(self) -> Pools:
        types, urns = self.symbols.types, {each.symbol: self.urn_of(each) for each in self.pset.ephemerals}
        tables = np.zeros((2, len(types), len(self.symbols)))
        for table, lists in zip(tables, (self.pset.terminals, self.pset.primitives), strict=True):
            for kind, group in lists:
                for symbol in group if kind in types else ():
                    if symbol in urns:
                        table[types.index(kind)] += urns[symbol]
                    else:
                        table[types.index(kind), self.code_of(symbol)] += 1
        width = np.flatnonzero(tables.any(axis=(0, 1)))[-1] + 1
        return Pools(tables[0, :, :width].copy(), tables[1, :, :width].copy(), self.pset.terminal_ratio)

    @cached_property
    def as_in_a_study(self) -> Symbols:
        """The same symbols, of which only the set's are drawn."""
        if self.symbols.types[0] != self.pset.returns:
            raise NoTheory("this mutation is modelled only where the first program has the very type of the set")
        drawn = set(map(self.code_of, self.pset.symbols))
        return Symbols(
            symbol._replace(role="constant" if code not in drawn else "ephemeral" if symbol.role == "ephemeral" else "")
            for code, symbol in enumerate(self.symbols)
        )


in_codes = lru_cache(16)(SetInCodes)


def _key(symbol: Symbol) -> tuple[object, ...]:
    """What tells a symbol from the others, however it was met."""
    return symbol.name, symbol.signature, symbol.role == "ephemeral", symbol.is_call


class FromSet(Variation):
    parents = 1

    pset: SkipValidation[PrimitiveSet | None] = None
    """None for the set of a study's problem."""

    def pools(self, symbols: Symbols) -> Pools:
        return Pools.of(symbols) if self.pset is None else in_codes(self.pset, symbols).pools

    def _knows_values(self, ephemeral: Ephemeral) -> bool:
        return ephemeral.values is not None

    def needs_unknown_constants(self, schema: Patterns) -> bool:
        ephemerals, symbols = self.pset.ephemerals if self.pset else (), schema.symbols
        unknown = {each.symbol.signature for each in ephemerals if not self._knows_values(each)}
        named = [code for code in schema.trees.codes.tolist() if code < len(symbols)]
        return any(symbols[code].signature in unknown and constants_among(symbols)[code] for code in named)


class DropInFromSet(FromSet):
    """One of a study's mutations as a script calls it. That draws from the script's set as from a problem's."""

    operator: Variation
    pset: SkipValidation[PrimitiveSet]

    def _knows_values(self, ephemeral: Ephemeral) -> bool:
        return False

    def largest_child(self, largest_parent: int, symbols: Symbols) -> int:
        return self.operator.largest_child(largest_parent, in_codes(self.pset, symbols).as_in_a_study)

    def theory_of_calls(self, calls: CallInputs) -> CallTheory:
        symbols = in_codes(self.pset, calls.parents.symbols).as_in_a_study
        parents = Trees(symbols, calls.parents.codes, calls.parents.offsets)
        return _AmongSymbols(symbols, self.operator.theory_of_calls(calls._replace(parents=parents)))


@dataclass(frozen=True, eq=False)
class _AmongSymbols:
    """A theory whose symbols have other roles than the schemata's, but the same codes."""

    symbols: Symbols
    theory: CallTheory

    def change(self, measure: Measure, marked: Bools) -> Change:
        own = measure and Patterns.of(self.symbols, measure.trees.codes, measure.trees.offsets)
        return self.theory.change(own, marked)

    def symbol_gains(self, codes: np.ndarray) -> Floats:
        return self.theory.symbol_gains(codes)
