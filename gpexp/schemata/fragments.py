"""Schemata that are counted by instances, because their components may lie anywhere in a program.

Koza's are sets of subtrees, O'Reilly's are multisets of fragments, and Whigham's are single partial derivation
trees. A bit string's components match by symbol alone.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gpexp.common.arrays import Bools, Ints
from gpexp.errors import InputError
from gpexp.programs.notation.parsing import is_bits
from gpexp.programs.notation.printing import text_array
from gpexp.programs.symbols import Symbol, Symbols
from gpexp.programs.trees import Trees
from gpexp.schemata.matching import anchors
from gpexp.schemata.patterns import Patterns

MAX_FRAGMENT_NODES = 1_000

Codes = tuple[int, ...]
"""A pattern in prefix order, over `symbols.with_wildcards`."""
Component = tuple[Codes, ...]
"""Patterns of which at most one can match at a node. There is only one, except in a bit string."""


@dataclass(frozen=True)
class Fragments:
    """Distinct components, and how many of each an instance needs."""

    symbols: Symbols
    components: tuple[Component, ...]
    copies: tuple[int, ...]

    @classmethod
    def of(cls, symbols: Symbols, components: Sequence[Component]) -> "Fragments":
        if sum(len(component[0]) for component in components) > MAX_FRAGMENT_NODES:
            raise InputError(f"a schema that is counted by instances can have at most {MAX_FRAGMENT_NODES:,} nodes")
        counted = Counter(components)
        return cls(symbols, tuple(counted), tuple(counted.values()))

    @cached_property
    def patterns(self) -> list[Patterns]:
        extended = self.symbols.with_wildcards
        return [Patterns(self.symbols, Trees.of(extended, list(map(np.array, each)))) for each in self.components]

    @property
    def order(self) -> int:
        return sum(copies * int(patterns.order[0]) for patterns, copies in zip(self.patterns, self.copies, strict=True))

    @property
    def length(self) -> int:
        return sum(copies * len(component[0]) for component, copies in zip(self.components, self.copies, strict=True))

    @property
    def is_derivation(self) -> bool:
        """Whether this is a schema of Whigham's."""
        return self.symbols.is_grammar and self.copies == (1,)

    @property
    def definition(self) -> str:
        if any(len(component) > 1 for component in self.components):
            return "holland-components"
        whole = max(self.copies) == 1 and not any(patterns.is_subtree.any() for patterns in self.patterns)
        return "whigham" if self.is_derivation else "koza" if whole else "oreilly"

    @cached_property
    def text(self) -> str:
        parts, open_leaves = [], "" if self.symbols.is_grammar else "#:"
        for component, patterns, copies in zip(self.components, self.patterns, self.copies, strict=True):
            digits = "".join(self.symbols[code].name for code in component[0]) if len(component) > 1 else None
            parts += [digits or text_array(patterns.trees, open_leaves=open_leaves)[0]] * copies
        return "{" + ", ".join(parts) + "}"

    def anchors(self, programs: Trees) -> list[Bools]:
        """For each component, the nodes where it matches."""
        return [anchors(patterns, programs) for patterns in self.patterns]

    def instances(self, programs: Trees) -> np.ndarray:
        """In each program: Π over the components of C(nodes where it matches, copies). A product can be huge, and so is
        in Python's integers.
        """
        if self.copies == (1,):
            return programs.per_tree(self.anchors(programs)[0])
        result = np.ones(len(programs), object)
        for matched, copies in zip(self.anchors(programs), self.copies, strict=True):
            places, which = np.unique(programs.per_tree(matched), return_inverse=True)
            result *= np.array([math.comb(count, copies) for count in places.tolist()], object)[which]
        return result


def component_of(codes: Ints, symbols: Symbols, *, by_symbol: bool = False) -> Component:
    """The component for a pattern. With `by_symbol`, a run of bits also matches where more bits follow it."""
    pattern = tuple(codes.tolist())
    if by_symbol and is_bits(symbols) and pattern[-1] < len(symbols):
        return pattern, (*pattern[:-1], symbols.codes[Symbol(symbols[pattern[-1]].name, 1)], len(symbols))
    return (pattern,)
