"""The alphabet of a problem: plain, typed, or the rules of a grammar."""

import itertools
import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, wraps
from types import MappingProxyType
from typing import Any, Literal, NamedTuple

import numpy as np

from gpexp.common.arrays import UNLIMITED, Bools, Floats, Ints
from gpexp.errors import InputError, unknown

ANY_NODE = "="
ANY_SUBTREE = "#"
MAX_ARITY = 100
MAX_SIGNATURES = 256
DIGITS = 7
"""The significant digits of a constant that a mutation has refined. That is plenty, and keeps programs readable."""

_SERIALS = itertools.count()
_FLOAT = re.compile(r"-?[0-9]+[.e][-+0-9e]+")
_BARE = re.compile(r'(?![=#](?::|$)|.+\^[0-9]+$)[^\s(),{}"]+')


class Symbol(NamedTuple):
    """A function, or with arity 0 a terminal. Its name is the token that stands for it in text."""

    name: str
    arity: int
    returns: str = ""
    takes: tuple[str, ...] = ()
    """The types of the result and the arguments; empty if symbols are not typed."""
    role: Literal["", "ephemeral", "constant", "alias", "start", "rule"] = ""
    """An ephemeral is only drawn: a constant then takes its place. An alias is a constant with another `origin`. A
    rule belongs to a grammar. The start never occurs: it gives the type of a program, if no real symbol has that type.
    """
    rule: tuple[str, ...] = ()
    """A rule's right-hand side: the token of each terminal, and an empty string for each non-terminal."""
    fills: tuple[str, ...] = ()
    """The other types that the symbol can stand for, as a `bool` can for an `int`."""
    joins: tuple[int, ...] = ()
    """The parts of a rule that follow the part before them with no space between."""
    origin: str = ""
    """The ephemeral that drew an alias; empty if none did.

    Programs and schemata go by value, but DEAP's `mutEphemeral` asks where each constant came from. A constant is
    taken to come from the first ephemeral of its type, and a terminal of the set from none. Aliases are the exceptions.
    """
    is_call: bool = False
    """Whether it is a primitive with no arguments, which DEAP does not count among the terminals."""

    @property
    def signature(self) -> tuple[int, str, tuple[str, ...]]:
        """The arity and types. Symbols of one signature can take each other's place."""
        return self.arity, self.returns, self.takes

    @property
    def types_suffix(self) -> str:
        """What tells the symbol from others of its name: `lt:bool:int:int` returns a bool and takes two ints."""
        types = [self.returns, *(self.takes or [""] * self.arity)]
        return "".join(f":{name or 'object'}" for name in types[self.name.startswith(f"{ANY_NODE}:") :])


def token(name: str) -> str:
    """A name as it is written: in double quotes if it could be taken for punctuation or a wildcard."""
    return name if _BARE.fullmatch(name) else json.dumps(name, ensure_ascii=False)


def unquoted(word: str) -> str:
    """A token without the quotes that its name does not need."""
    name, quote, suffix = word.rpartition('"')
    return token(json.loads(name + quote)) + suffix if word.startswith('"') else word


def _plain_integer(word: str) -> str:
    """`07` as 7, and `-0` as 0. Any other word as it is."""
    return str(int(word)) if re.fullmatch(r"[+-]?[0-9]{1,100}", word) else word


def _number(name: str) -> float:
    try:
        return float({"True": 1, "False": 0}.get(name, name))
    except ValueError:
        return np.nan


def is_wildcard(name: str) -> bool:
    """Whether a token is `=` or `#`, perhaps with a type, as in `=:bool`."""
    return name.partition(":")[0] in (ANY_NODE, ANY_SUBTREE)


def _by_code(function: Callable[["Symbols", Sequence[Symbol]], np.ndarray]) -> "cached_property[np.ndarray]":
    """A property with a row for each symbol. `function` gives the rows of those that it is handed.

    A run with continuous constants extends its symbols in every generation. Only the new ones are then looked at.
    """

    @wraps(function)
    def whole(self: "Symbols") -> np.ndarray:
        known = self._inherited.get(function.__name__)
        return function(self, self) if known is None else np.concatenate([known, function(self, self[len(known) :])])

    return cached_property(whole)


class Symbols(tuple[Symbol, ...]):
    """Symbols in a fixed order. A symbol's place in that order is its code; the first has the type of a program."""

    _inherited: Mapping[str, Any] = MappingProxyType({})
    """The cached arrays of the symbols that these symbols extend."""

    @classmethod
    def of(cls, entries: Iterable[Sequence[Any]]) -> "Symbols":
        """Build symbols from (name, arity) pairs, or from whole symbols as JSON gives them back."""
        return cls(Symbol(*(tuple(each) if isinstance(each, list) else each for each in entry)) for entry in entries)  # type: ignore[arg-type]

    def __eq__(self, other: object) -> bool:
        """Caches compare the same two again and again, and a run can have a million constants. So two that are found
        equal share a serial number from then on.
        """
        if not isinstance(other, Symbols):
            return super().__eq__(other)
        if self._serial != other._serial and super().__eq__(other):
            self._serial = other._serial = min(self._serial, other._serial)
        return self._serial == other._serial

    @cached_property
    def _serial(self) -> int:
        return next(_SERIALS)

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        return hash((len(self), self[:100], self[-100:]))

    def __reduce__(self) -> tuple[type, tuple[tuple[Symbol, ...]]]:
        """Pickle without the cached values, since a hash holds only within one process."""
        return Symbols, (tuple(self),)

    def extended(self, more: Iterable[Symbol]) -> "Symbols":
        """These symbols with their codes unchanged, followed by the new symbols among `more`."""
        new = [symbol for symbol in dict.fromkeys(more) if symbol not in self.codes]
        if not new:
            return self
        result = Symbols(self + tuple(new))
        if all(each.role in ("constant", "alias") and self._is_familiar(each) for each in new):
            result._inherited = {
                **self._inherited,
                **{k: v for k, v in vars(self).items() if isinstance(v, np.ndarray)},
            }
            vars(result).update(types=self.types, _fills=self._fills, _signatures=self._signatures)
            vars(result)["codes"] = self.codes | {symbol: code for code, symbol in enumerate(new, len(self))}
        return result

    def _is_familiar(self, symbol: Symbol) -> bool:
        return symbol.signature in self._signatures and symbol.fills == self._fills[symbol.returns]

    @cached_property
    def codes(self) -> dict[Symbol, int]:
        return {symbol: code for code, symbol in enumerate(self)}

    @_by_code
    def arity(self, symbols: Sequence[Symbol]) -> Ints:
        return np.array([symbol.arity for symbol in symbols], np.int8)

    @cached_property
    def widest(self) -> int:
        return int(self.arity.max(initial=0))

    @cached_property
    def dtype(self) -> np.dtype[np.integer]:
        """The type of an array of codes: one byte a node, unless that may not be enough."""
        return np.dtype(np.int32 if len(self) > 256 or self.is_ephemeral.any() else np.uint8)

    @_by_code
    def is_ephemeral(self, symbols: Sequence[Symbol]) -> Bools:
        return np.array([symbol.role == "ephemeral" for symbol in symbols], bool)

    @_by_code
    def is_drawn(self, symbols: Sequence[Symbol]) -> Bools:
        """Whether random trees and mutation draw each code. Constants come only through their ephemeral."""
        return np.array([symbol.role in ("", "ephemeral", "rule") for symbol in symbols], bool)

    @_by_code
    def values(self, symbols: Sequence[Symbol]) -> Floats:
        """For each code, the number that it stands for, or NaN."""
        return np.array([np.nan if symbol.arity else _number(symbol.name) for symbol in symbols], float)

    @_by_code
    def is_drawn_float(self, symbols: Sequence[Symbol]) -> Bools:
        """Whether each code is a float that is not one of the set's own terminals."""
        return np.array([s.role in ("constant", "alias") and bool(_FLOAT.fullmatch(s.name)) for s in symbols], bool)

    def with_values(self, codes: Ints, values: Floats) -> "tuple[Symbols, Ints]":
        """Constants like those of `codes`, but with these values to DIGITS: the symbols with them, and their codes."""
        olds = list(map(self.__getitem__, codes.tolist()))
        names = (repr(float(f"{value:.{DIGITS}g}")) for value in values.tolist())
        plain = [self.constant(name, old.returns) for name, old in zip(names, olds, strict=True)]
        own = [
            new._replace(role="alias", origin=old.origin) if old.origin else new
            for new, old in zip(plain, olds, strict=True)
        ]
        symbols = self.extended(plain + own)
        return symbols, np.array(list(map(symbols.codes.__getitem__, own)), symbols.dtype)

    @cached_property
    def by_value(self) -> Ints | None:
        """For each code, that of the symbol it is an alias of, or else itself. None if there is no alias."""
        if (self._value_of_alias < 0).all():
            return None
        return np.where(self._value_of_alias < 0, np.arange(len(self)), self._value_of_alias).astype(self.dtype)

    @_by_code
    def _value_of_alias(self, symbols: Sequence[Symbol]) -> Ints:
        return np.array(
            [self.codes[self.constant(s.name, s.returns)] if s.role == "alias" else -1 for s in symbols], np.int32
        )

    def constant(self, name: str, returns: str) -> Symbol:
        """The symbol for a constant. Constants are compared by value, so it may be a plain terminal of the set."""
        plain = Symbol(name, 0, returns, fills=self._fills.get(returns, ()))
        return plain if plain in self.codes else Symbol(name, 0, returns, (), "constant", fills=plain.fills)

    @cached_property
    def _fills(self) -> dict[str, tuple[str, ...]]:
        return {symbol.returns: symbol.fills for symbol in self}

    @cached_property
    def types(self) -> list[str]:
        named = [symbol.returns for symbol in self] + [name for symbol in self for name in symbol.takes]
        return list(dict.fromkeys(named))

    @cached_property
    def accepts(self) -> Bools:
        """By the type of an argument and the type of a subtree, whether the subtree can stand there."""
        types, fills = self.types, self._fills
        return np.array([[slot in ("", kind, *fills.get(kind, ())) for kind in types] for slot in types], bool)

    @cached_property
    def subtyped(self) -> bool:
        """Whether some type can stand for another."""
        return int(self.accepts.sum()) > len(self.types)

    def slots_of(self, code: int) -> set[str]:
        """The types of argument that a symbol can stand for."""
        return {"", self[code].returns, *self[code].fills}

    @property
    def typed(self) -> bool:
        return any(self.types)

    @property
    def is_grammar(self) -> bool:
        return bool(self) and self[0].role == "rule"

    @property
    def linear(self) -> bool:
        """Whether every program is a chain, whose length is its whole shape."""
        return self.widest <= 1 and not self.typed

    @_by_code
    def returns(self, symbols: Sequence[Symbol]) -> Ints:
        """For each code, the place of its type in `types`."""
        return np.array([self.types.index(symbol.returns) for symbol in symbols], np.int32)

    @_by_code
    def takes(self, symbols: Sequence[Symbol]) -> Ints:
        """For each code and argument, the place of its type in `types`."""
        table = np.zeros((len(symbols), max(self.widest, 1)), np.int32)
        for code, symbol in enumerate(symbols):
            table[code, : symbol.arity] = [self.types.index(name) for name in symbol.takes or [""] * symbol.arity]
        return table

    @cached_property
    def symbol_heights(self) -> Ints:
        """For each code, the least depth of a tree with that root; UNLIMITED if none is finite."""
        heights, functions = np.where(self.arity > 0, UNLIMITED, 0), np.flatnonzero(self.arity)
        is_argument = np.arange(self.takes.shape[1]) < self.arity[functions, None]
        for _ in self.types:
            below = np.where(is_argument, self._least_of_type(heights)[self.takes[functions]] + 1, 0)
            heights[functions] = np.minimum(below.max(axis=1), UNLIMITED)
        return heights

    @cached_property
    def least_heights(self) -> Ints:
        """For each type, the least depth of a tree."""
        return self._least_of_type(self.symbol_heights)

    def _least_of_type(self, heights: Ints) -> Ints:
        drawn = np.flatnonzero(self.is_drawn)
        return np.where(self.accepts[:, self.returns[drawn]], heights[drawn], UNLIMITED).min(axis=1, initial=UNLIMITED)

    @cached_property
    def _signatures(self) -> dict[tuple[int, str, tuple[str, ...]], int]:
        return {each: number for number, each in enumerate(dict.fromkeys(symbol.signature for symbol in self))}

    @_by_code
    def signature(self, symbols: Sequence[Symbol]) -> Ints:
        """For each code, the number of its signature, in order of first appearance."""
        if (count := len(self._signatures)) > MAX_SIGNATURES:
            raise InputError(f"the symbols have {count} signatures of arity and types; the limit is {MAX_SIGNATURES}")
        return np.array([self._signatures[symbol.signature] for symbol in symbols], np.int32)

    @cached_property
    def alternatives(self) -> Ints:
        """For each code, the number of other symbols that point mutation can turn it into."""
        return np.bincount(self.signature, self.is_drawn).astype(np.int64)[self.signature] - self.is_drawn

    def fates(self, mutation_rate: float) -> Floats:
        """A symbol's *fates* under point mutation: the chance that it becomes one given other symbol, and that it
        stays.
        """
        if mutation_rate not in self._fates:
            others = self.alternatives
            columns = [mutation_rate / np.maximum(others, 1), np.where(others, 1 - mutation_rate, 1)]
            self._fates[mutation_rate] = np.column_stack(columns)
        return self._fates[mutation_rate]

    @cached_property
    def _fates(self) -> dict[float, Floats]:
        return {}

    @cached_property
    def with_wildcards(self) -> "Symbols":
        """These symbols, then `#`, then an `=` for each signature."""
        any_node = [
            Symbol(f"{ANY_NODE}:{returns}" if returns else ANY_NODE, arity, returns, takes, fills=self._fills[returns])
            for arity, returns, takes in self._signatures
        ]
        return Symbols([*self, Symbol(ANY_SUBTREE, 0), *any_node])

    @cached_property
    def blank(self) -> Ints:
        """For each code, the code in `with_wildcards` of the `=` that stands for it."""
        return (len(self) + 1 + self.signature).astype(self.with_wildcards.dtype)

    @cached_property
    def _by_use(self) -> dict[tuple[str, int, tuple[str, ...]], list[int]]:
        uses: dict[tuple[str, int, tuple[str, ...]], list[int]] = {}
        for code, symbol in enumerate(self):
            if symbol.role not in ("ephemeral", "alias", "start"):
                # Where there is no doubt, `=` may be written without its type.
                short = symbol.name.partition(":")[0] if is_wildcard(symbol.name) else symbol.name
                for written in dict.fromkeys((short, symbol.name)):
                    uses.setdefault((written, symbol.arity, symbol.rule), []).append(code)
        return uses

    @cached_property
    def _by_types(self) -> dict[tuple[str, int], list[int]]:
        real = sorted({code for codes in self._by_use.values() for code in codes}) if self.typed else []
        return {(self[code].name + self[code].types_suffix, self[code].arity): [code] for code in real}

    @cached_property
    def arities(self) -> dict[str, set[int]]:
        """The arities at which each name can be written."""
        arities: dict[str, set[int]] = {}
        for name, arity, _ in self._by_use:
            arities.setdefault(name, set()).add(arity)
        return arities

    def candidates(self, use: Symbol) -> list[int]:
        """The codes that a name, arity and rule can mean, which only types tell apart; or an error."""
        for name in (unquoted(use.name), use.name, _plain_integer(use.name)):
            if codes := self._by_use.get((name, use.arity, use.rule)) or self._by_types.get((name, use.arity)):
                return codes
        if arities := sorted({str(arity) for name, arity, _ in self._by_use if name == use.name}):
            if self.is_grammar and not is_wildcard(use.name):
                raise InputError(f"the grammar has no rule {use.name} ::= {' '.join(t or '<…>' for t in use.rule)}")
            raise InputError(f'wrong arity: "{use.name}" takes {" or ".join(arities)}, not {use.arity}')
        if is_wildcard(use.name) and (ANY_SUBTREE, 0, ()) not in self._by_use:
            raise misplaced_wildcard(use.name)
        if self.is_grammar and use.name in {word for symbol in self for word in symbol.rule}:
            raise InputError(
                f'"{use.name}" is a terminal of the grammar; write the derivation tree, whose nodes are non-terminals, '
                f"as in ({self.types[0]} …)"
            )
        raise unknown("symbol", use.name, (name for name, _, _ in self._by_use))


def misplaced_wildcard(name: str) -> InputError:
    return InputError(f"{name} belongs in a schema, not in a program; a symbol of that name needs double quotes")
