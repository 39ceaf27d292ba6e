"""Schemata that are counted by programs: Poli and Langdon's fixed ones, Rosca's rooted ones, and mixtures."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Literal, NamedTuple

import numpy as np

from gpexp.common.arrays import Bools, Ints, offsets_of
from gpexp.programs.notation.parsing import parse_all
from gpexp.programs.structure import recode
from gpexp.programs.symbols import Symbols
from gpexp.programs.trees import Trees

Kind = Literal["fixed", "rooted"]
KINDS: tuple[Kind, ...] = ("fixed", "rooted")

SUBTREE = -1
"""The signature that kernels see for `#`."""
ANY = -1
"""The symbol that kernels see for either wildcard."""


class PatternNodes(NamedTuple):
    """Patterns as the kernels read them, with an entry for each node."""

    symbol: Ints
    signature: Ints
    arity: Ints
    span: Ints


@lru_cache(8)
def _by_code(symbols: Symbols) -> Ints:
    """The first three of the `PatternNodes`, as rows, for each code of `symbols.with_wildcards`."""
    wildcards = np.arange(SUBTREE, symbols.signature.max() + 1)
    symbol = np.append(np.arange(len(symbols)), np.full(len(wildcards), ANY))
    return np.array([symbol, np.append(symbols.signature, wildcards), symbols.with_wildcards.arity], np.int32)


@dataclass(frozen=True, eq=False)
class Patterns:
    """Trees in which `=` stands for any one node of its arity, and `#` for any subtree."""

    symbols: Symbols
    """The programs' symbols."""
    trees: Trees
    """The patterns, over `symbols.with_wildcards`."""

    @classmethod
    def of(cls, symbols: Symbols, codes: Ints, offsets: Ints) -> "Patterns":
        extended = symbols.with_wildcards
        return cls(symbols, Trees(extended, codes.astype(extended.dtype, copy=False), offsets))

    @classmethod
    def parse(cls, texts: Iterable[str], symbols: Symbols) -> "Patterns":
        return cls(symbols, parse_all(texts, symbols.with_wildcards))

    @classmethod
    def of_programs(cls, programs: Trees) -> "Patterns":
        """Each program, as the pattern that only it matches."""
        return cls.of(programs.symbols, programs.codes, programs.offsets)

    @classmethod
    def shapes_of(cls, programs: Trees) -> "Patterns":
        """The hyperspace of each program."""
        return cls.of(programs.symbols, recode(programs.codes, programs.symbols.blank), programs.offsets)

    @classmethod
    def join(cls, parts: Sequence["Patterns"]) -> "Patterns":
        return cls(parts[0].symbols, Trees.join([part.trees for part in parts]))

    def __len__(self) -> int:
        return len(self.trees)

    def take(self, indices: Ints) -> "Patterns":
        return Patterns(self.symbols, self.trees.take(indices))

    @cached_property
    def is_defining(self) -> Bools:
        """For each node, whether it is a symbol rather than a wildcard."""
        return self.trees.codes < len(self.symbols)

    @cached_property
    def is_subtree(self) -> Bools:
        """For each node, whether it is `#`."""
        return self.trees.codes == len(self.symbols)

    @cached_property
    def nodes(self) -> PatternNodes:
        symbol, signature, arity = _by_code(self.symbols).take(self.trees.codes, axis=1)
        return PatternNodes(symbol, signature, arity, self.trees.spans)

    @property
    def signatures(self) -> Ints:
        """The signature of each code. An `=` has the signature of the symbols that it stands for."""
        return _by_code(self.symbols)[1]

    def in_subtrees(self, marked: Bools) -> Ints:
        """For each node, how many nodes of its subtree are marked."""
        before = offsets_of(marked.astype(np.int64))
        return before[np.arange(len(marked)) + self.trees.spans] - before[:-1]

    @property
    def length(self) -> Ints:
        return self.trees.sizes

    @cached_property
    def order(self) -> Ints:
        return self.trees.per_tree(self.is_defining)

    @cached_property
    def defining_length(self) -> Ints:
        """The links of the smallest connected subtree that holds every defining node.

        A link belongs to it when there are defining nodes on both of its sides.
        """
        below = self.in_subtrees(self.is_defining)
        return self.trees.per_tree((below > 0) & (below < self.trees.per_node(self.order)))

    @cached_property
    def is_fixed(self) -> Bools:
        """Whether each pattern has no `#`. A whole program is both fixed and rooted."""
        return self.trees.per_tree(self.is_subtree) == 0

    @cached_property
    def is_rooted(self) -> Bools:
        """Whether each pattern has no `=`."""
        return self.trees.per_tree(~self.is_defining & ~self.is_subtree) == 0
