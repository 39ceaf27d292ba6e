"""Programs, linear or branching, as one flat array."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gpexp.common.arrays import Ints, offsets_of
from gpexp.programs import structure
from gpexp.programs.symbols import Symbols


@dataclass(frozen=True, eq=False)
class Trees:
    """A sequence of trees: tree i is `codes[offsets[i]:offsets[i + 1]]`, in prefix order.

    A node is an index into `codes`. Properties that hold a value for each node are computed on first use.
    """

    symbols: Symbols
    codes: Ints
    offsets: Ints

    @classmethod
    def of(cls, symbols: Symbols, trees: Sequence[Ints]) -> "Trees":
        codes = np.concatenate([np.empty(0, symbols.dtype), *trees]).astype(symbols.dtype, copy=False)
        return cls(symbols, codes, offsets_of(np.array([len(tree) for tree in trees], np.int64)))

    @classmethod
    def join(cls, parts: Sequence["Trees"]) -> "Trees":
        """The trees of several collections that share their symbols."""
        sizes = np.concatenate([part.sizes for part in parts])
        return cls(parts[0].symbols, np.concatenate([part.codes for part in parts]), offsets_of(sizes))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, index: int) -> Ints:
        return self.codes[self.offsets[index] : self.offsets[index + 1]]

    def __iter__(self) -> Iterator[Ints]:
        return (self[index] for index in range(len(self)))

    @property
    def roots(self) -> Ints:
        return self.offsets[:-1]

    @cached_property
    def sizes(self) -> Ints:
        """The number of nodes in each tree."""
        return self.offsets[1:] - self.offsets[:-1]

    @cached_property
    def depths(self) -> Ints:
        """The depth of each tree; a lone root has depth 0."""
        return self.heights_at(self.roots, self.sizes)

    @cached_property
    def spans(self) -> Ints:
        """For each node, the size of its subtree."""
        if self.symbols.linear:
            return structure.chain_spans(self.offsets)
        return structure.spans(self.codes, self.symbols.arity)

    @cached_property
    def node_heights(self) -> Ints:
        """For each node, the depth of its subtree."""
        return structure.heights(self.node_depths)

    @cached_property
    def node_depths(self) -> Ints:
        """For each node, its distance from the root."""
        return structure.depths(self.spans)

    @cached_property
    def depths_outside(self) -> Ints:
        """For each node, the depth of what is left of its tree without its subtree."""
        return structure.depths_outside(self.node_depths, self.spans, self.offsets)

    @property
    def node_types(self) -> Ints:
        return self.symbols.returns[self.codes]

    def arguments_of(self, nodes: Ints) -> Ints:
        """By node and argument, the node at that argument's root; −1 past its last."""
        arity, roots = self.symbols.arity[self.codes[nodes]], [nodes + 1]
        for _ in range(self.symbols.widest - 1):
            roots.append(roots[-1] + self.spans.take(roots[-1], mode="clip"))
        return np.where(np.arange(len(roots)) < arity[:, None], np.column_stack(roots), -1)

    def are_whole(self) -> bool:
        """Whether each tree's last node, and no other, is the first to fill more places than have been opened."""
        unfilled = np.cumsum(self.symbols.arity.take(self.codes) - 1, dtype=np.int64)
        closed = np.flatnonzero(np.diff(np.minimum.accumulate(np.append(0, unfilled))))
        return np.array_equal(closed + 1, self.offsets[1:])

    def over(self, symbols: Symbols) -> "Trees":
        """The same trees over `symbols`, which must extend the trees' own symbols."""
        if symbols is self.symbols:
            return self
        return Trees(symbols, self.codes.astype(symbols.dtype, copy=False), self.offsets)

    def by_value(self) -> "Trees":
        """The same trees, in which equal constants are one symbol whatever drew them."""
        table = self.symbols.by_value
        return self if table is None else Trees(self.symbols, table[self.codes], self.offsets)

    def per_node(self, values: np.ndarray) -> np.ndarray:
        """Each tree's value, repeated for each of its nodes."""
        return np.repeat(values, self.sizes)

    def per_tree(self, values: np.ndarray) -> np.ndarray:
        """The sum of the nodes' values in each tree."""
        return np.add.reduceat(values, self.roots, dtype=np.result_type(values, np.int64))

    def take(self, indices: Ints) -> "Trees":
        return self.subtrees(self.offsets[indices], self.sizes[indices])

    def subtrees(self, nodes: Ints, sizes: Ints) -> "Trees":
        offsets = offsets_of(sizes)
        return Trees(self.symbols, structure.gather(self.codes, nodes, offsets), offsets)

    # Breeding asks about a few nodes a tree. Chains answer without being read, which long programs need.

    def spans_at(self, trees: Ints, positions: Ints) -> Ints:
        """The size of the subtree at each position of the corresponding tree."""
        if self.symbols.linear:
            return self.sizes[trees] - positions
        return structure.spans_at(self.codes, self.symbols.arity, self.offsets[trees] + positions)

    def types_at(self, trees: Ints, positions: Ints) -> Ints:
        return self.symbols.returns[self.codes[self.offsets[trees] + positions]]

    def depths_at(self, trees: Ints, positions: Ints) -> Ints:
        """The depth of each position in the corresponding tree."""
        return positions if self.symbols.linear else self._walk(self.offsets[trees], positions)[1]

    def heights_at(self, nodes: Ints, spans: Ints) -> Ints:
        """The depth of the subtrees with these roots and sizes."""
        return spans - 1 if self.symbols.linear else self._walk(nodes, spans)[0]

    def _walk(self, starts: Ints, steps: Ints) -> tuple[Ints, Ints]:
        return structure.walk_depths(self.codes, self.symbols.arity, self.symbols.widest, starts, starts + steps)
