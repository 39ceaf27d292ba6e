"""The alphabet of a problem: plain, typed, or the rules of a grammar."""

import json
import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from gpexp.arrays import UNLIMITED, Bools, Ints
from gpexp.errors import InputError, unknown

ANY_NODE = "="
ANY_SUBTREE = "#"
MAX_ARITY = 100
MAX_SIGNATURES = 256

_BARE = re.compile(r'(?![=#](?::|$)|.+\^[0-9]+$)[^\s(),{}"]+')


class Symbol(NamedTuple):
    """A function, or with arity 0 a terminal. Its name is the token that stands for it in text."""

    name: str
    arity: int
    returns: str = ""
    takes: tuple[str, ...] = ()
    """The types of the result and the arguments; empty if symbols are not typed."""
    role: Literal["", "ephemeral", "constant", "rule"] = ""
    """An ephemeral is only drawn: a constant then takes its place. A rule belongs to a grammar."""
    rule: tuple[str, ...] = ()
    """A rule's right-hand side: the token of each terminal, and an empty string for each non-terminal."""

    @property
    def signature(self) -> tuple[int, str, tuple[str, ...]]:
        """Symbols of one signature can take each other's place."""
        return self.arity, self.returns, self.takes


def token(name: str) -> str:
    """A name as it is written: in double quotes if it could be taken for punctuation or a wildcard."""
    return name if _BARE.fullmatch(name) else json.dumps(name, ensure_ascii=False)


def is_wildcard(name: str) -> bool:
    """Whether a token is `=` or `#`, perhaps with a type, as in `=:bool`."""
    return name.partition(":")[0] in (ANY_NODE, ANY_SUBTREE)


class Symbols(tuple[Symbol, ...]):
    """Symbols in a fixed order. A symbol's place in that order is its code; the first has the type of a program."""

    @classmethod
    def of(cls, entries: Iterable[Sequence[Any]]) -> "Symbols":
        """From (name, arity) pairs, or from whole symbols as JSON gives them back."""
        symbols = (Symbol(*entry) for entry in entries)
        return cls(symbol._replace(takes=tuple(symbol.takes), rule=tuple(symbol.rule)) for symbol in symbols)

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        return hash(tuple(self))

    def __reduce__(self) -> tuple[type, tuple[tuple[Symbol, ...]]]:
        """Without what is cached: a hash holds only within one process."""
        return Symbols, (tuple(self),)

    def extended(self, more: Iterable[Symbol]) -> "Symbols":
        """These symbols with their codes, then the others that are new."""
        new = [symbol for symbol in dict.fromkeys(more) if symbol not in self.codes]
        return Symbols((*self, *new)) if new else self

    @cached_property
    def codes(self) -> dict[Symbol, int]:
        return {symbol: code for code, symbol in enumerate(self)}

    @cached_property
    def arity(self) -> Ints:
        """The arity of each code."""
        return np.array([symbol.arity for symbol in self], np.int8)

    @cached_property
    def widest(self) -> int:
        return int(self.arity.max(initial=0))

    @cached_property
    def dtype(self) -> np.dtype[np.integer]:
        """The type of an array of codes: one byte a node, unless that may not be enough."""
        return np.dtype(np.int32 if len(self) > 256 or self.is_ephemeral.any() else np.uint8)

    @cached_property
    def is_ephemeral(self) -> Bools:
        return np.array([symbol.role == "ephemeral" for symbol in self], bool)

    @cached_property
    def is_drawn(self) -> Bools:
        """Whether random trees and mutation draw each code. Constants come only through their ephemeral."""
        return np.array([symbol.role != "constant" for symbol in self], bool)

    @cached_property
    def types(self) -> list[str]:
        named = [symbol.returns for symbol in self] + [name for symbol in self for name in symbol.takes]
        return list(dict.fromkeys(named))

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

    @cached_property
    def returns(self) -> Ints:
        """For each code, the place of its type in `types`."""
        return np.array([self.types.index(symbol.returns) for symbol in self], np.int32)

    @cached_property
    def takes(self) -> Ints:
        """For each code and argument, the place of its type in `types`."""
        table = np.zeros((len(self), max(self.widest, 1)), np.int32)
        for code, symbol in enumerate(self):
            if symbol.takes:
                table[code, : symbol.arity] = [self.types.index(name) for name in symbol.takes]
        return table

    @cached_property
    def symbol_heights(self) -> Ints:
        """For each code, the least depth of a tree with that root; UNLIMITED if none is finite."""
        heights = np.where(self.arity > 0, UNLIMITED, 0)
        is_argument = np.arange(self.takes.shape[1]) < self.arity[:, None]
        for _ in self.types:
            below = np.where(is_argument, self._least_of_type(heights)[self.takes] + 1, 0)
            heights = np.minimum(below.max(axis=1), UNLIMITED)
        return heights

    @cached_property
    def least_heights(self) -> Ints:
        """For each type, the least depth of a tree."""
        return self._least_of_type(self.symbol_heights)

    def _least_of_type(self, heights: Ints) -> Ints:
        least = np.full(len(self.types), UNLIMITED)
        np.minimum.at(least, self.returns, heights)
        return least

    @cached_property
    def signature(self) -> Ints:
        """For each code, the number of its signature, in order of first appearance."""
        numbers: dict[object, int] = {}
        result = np.array([numbers.setdefault(symbol.signature, len(numbers)) for symbol in self], np.int32)
        if len(numbers) > MAX_SIGNATURES:
            raise InputError(
                f"the symbols have {len(numbers)} signatures of arity and types; the limit is {MAX_SIGNATURES}"
            )
        return result

    @cached_property
    def with_wildcards(self) -> "Symbols":
        """These symbols, then `#`, then an `=` for each signature."""
        signatures = dict.fromkeys(symbol.signature for symbol in self)
        any_node = [Symbol(f"{ANY_NODE}:{each[1]}" if each[1] else ANY_NODE, *each) for each in signatures]
        return Symbols([*self, Symbol(ANY_SUBTREE, 0), *any_node])

    @cached_property
    def blank(self) -> Ints:
        """For each code, the code in `with_wildcards` of the `=` that stands for it."""
        return (len(self) + 1 + self.signature).astype(self.with_wildcards.dtype)

    @cached_property
    def _by_use(self) -> dict[tuple[str, int, tuple[str, ...]], list[int]]:
        uses: dict[tuple[str, int, tuple[str, ...]], list[int]] = {}
        for code, (name, arity, _, _, role, rule) in enumerate(self):
            # Where there is no doubt, `=` may be written without its type.
            for written in {name, name.partition(":")[0] if is_wildcard(name) else name} if role != "ephemeral" else ():
                uses.setdefault((written, arity, rule), []).append(code)
        return uses

    def candidates(self, use: Symbol) -> list[int]:
        """The codes that a name, arity and rule can mean, which only types tell apart; or an error."""
        needlessly_quoted = token(json.loads(use.name)) if use.name.startswith('"') else use.name
        if codes := self._by_use.get((needlessly_quoted, use.arity, use.rule)) or self._by_use.get(use[:2] + use[5:]):
            return codes
        if arities := sorted({str(arity) for name, arity, _ in self._by_use if name == use.name}):
            if self.is_grammar and not is_wildcard(use.name):
                raise InputError(f"the grammar has no rule {use.name} ::= {' '.join(t or '<…>' for t in use.rule)}")
            raise InputError(f'wrong arity: "{use.name}" takes {" or ".join(arities)}, not {use.arity}')
        if is_wildcard(use.name) and (ANY_SUBTREE, 0, ()) not in self._by_use:
            raise misplaced_wildcard(use.name)
        raise unknown("symbol", use.name, (name for name, _, _ in self._by_use))


def misplaced_wildcard(name: str) -> InputError:
    return InputError(f"{name} belongs in a schema, not in a program; a symbol of that name needs double quotes")
