"""How a generation follows from the one before, with every random choice already made."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np

from gpexp.arrays import Bools, Ints, kernel, offsets_of
from gpexp.programs.structure import copy_nodes
from gpexp.programs.symbols import Symbols
from gpexp.programs.trees import Trees


class Operator(IntEnum):
    """How a child was made. The values are stored in results folders."""

    COPY = 0
    CROSSOVER = 1
    SUBTREE_MUTATION = 2
    HEADLESS_CHICKEN = 3
    ELITE = 4
    USER_CROSSOVER = 5
    USER_MUTATION = 6


@dataclass(frozen=True, eq=False)
class Births:
    """One entry a child: it is its parent with `removed` nodes at `cut` replaced by `added` nodes.

    Crossover takes those from position `graft` of program `mate`. The other operators
    take them from position `graft` of `material`. A copy removes and adds nothing, and so does a child that a
    limit `rejected`. Last, point mutation puts `mutated_codes` at `mutated_nodes` of the new population.
    """

    symbols: Symbols
    """The parents' symbols, and any constants that are new in the children."""
    operator: Ints
    parent: Ints
    mate: Ints
    cut: Ints
    removed: Ints
    graft: Ints
    added: Ints
    rejected: Bools
    material: Ints
    mutated_nodes: Ints
    mutated_codes: Ints

    @classmethod
    def copies(cls, symbols: Symbols, operator: Ints, parent: Ints) -> "Births":
        cut, removed, graft, added = np.zeros((4, len(parent)), np.int64)
        mate, rejected, no_codes = np.full(len(parent), -1), np.zeros(len(parent), bool), np.empty(0, symbols.dtype)
        return cls(
            symbols, operator, parent, mate, cut, removed, graft, added, rejected, no_codes, np.arange(0), no_codes
        )

    @cached_property
    def from_mate(self) -> Bools:
        return self.operator == Operator.CROSSOVER

    def offsets(self, parents: Trees) -> Ints:
        """Where the children lie in the new population."""
        return offsets_of(parents.sizes[self.parent] - self.removed + self.added)

    def inherited_codes(self, parents: Trees, nodes: Ints) -> Ints:
        """The symbols at some nodes of the new population before point mutation, without building it."""
        offsets = self.offsets(parents)
        child = np.searchsorted(offsets, nodes, side="right") - 1
        past_cut = nodes - offsets[child] - self.cut[child]
        grafted = (past_cut >= 0) & (past_cut < self.added[child])
        shift = np.where(past_cut < 0, 0, self.removed[child] - self.added[child])
        in_parent = parents.offsets[self.parent[child]] + self.cut[child] + past_cut + shift
        donor_start = np.where(self.from_mate[child], parents.offsets[self.mate[child]], len(parents.codes))
        source = np.where(grafted, donor_start + self.graft[child] + past_cut, in_parent)
        return np.concatenate([parents.codes, self.material])[source]


def splice(parents: Trees, births: Births) -> Trees:
    """The children. This draws no random number, so it also rebuilds stored runs."""
    offsets = births.offsets(parents)
    parents = parents.over(births.symbols)
    codes = np.empty(offsets[-1], parents.codes.dtype)
    _splice(
        parents.codes,
        births.material.astype(codes.dtype, copy=False),
        parents.offsets[births.parent],
        births.cut,
        births.removed,
        births.from_mate,
        np.where(births.from_mate, parents.offsets[births.mate], 0) + births.graft,
        births.added,
        offsets,
        codes,
    )
    codes[births.mutated_nodes] = births.mutated_codes
    return Trees(births.symbols, codes, offsets)


@kernel
def _splice(
    old: Ints,
    material: Ints,
    roots: Ints,
    cut: Ints,
    removed: Ints,
    from_mate: Bools,
    graft: Ints,
    added: Ints,
    offsets: Ints,
    new: Ints,
) -> None:
    for child, root in enumerate(roots):
        start, resume = offsets[child], offsets[child] + cut[child] + added[child]
        copy_nodes(old, root, cut[child], new, start)
        copy_nodes(old if from_mate[child] else material, graft[child], added[child], new, start + cut[child])
        copy_nodes(old, root + cut[child] + removed[child], offsets[child + 1] - resume, new, resume)
