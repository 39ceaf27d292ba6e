"""A subtree's *behaviour* is its outputs on all of a problem's cases. It is known by a *key*, their 64-bit hash."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from gpexp.common.arrays import Bools, Ints
from gpexp.common.kernels import inlined, kernel
from gpexp.errors import InputError
from gpexp.programs.distinct import distinct_subtrees
from gpexp.programs.trees import Trees

MOST_NODES = 500_000_000
"""Where subtrees are run one by one, the limit on the total size of the distinct ones."""
_BATCH_CELLS = 4_000_000


class Behaviour(ABC):
    width: int = 1
    """About how many words one behaviour takes, and so how costly it is."""

    @abstractmethod
    def of_programs(self, programs: Trees) -> Ints:
        """The key of each."""

    def of_subtrees(self, programs: Trees) -> Ints:
        """For each node, the key that its subtree would have as a program."""
        label, first = distinct_subtrees(programs)
        if (sizes := programs.spans[first].astype(np.int64)).sum() > MOST_NODES:
            raise InputError(f"the distinct subtrees have {sizes.sum():,} nodes to run; the limit is {MOST_NODES:,}")
        keys = [self.of_programs(programs.subtrees(first[rows], sizes[rows])) for rows in in_batches(sizes)]
        return np.concatenate(keys)[label]

    def are_like(self, programs: Trees, original: Trees) -> Bools:
        """Whether each of the programs can stand in for the one `original`."""
        return self.of_programs(programs) == self.of_programs(original)[0]

    def folded(self, subtree: Trees, parts: Trees) -> Trees:
        """Ways to write one subtree with new constants, perhaps around one of its `parts`."""
        return subtree.take(np.arange(0))

    def scores_without(self, program: Trees) -> dict[str, float]:
        """For each input, the score of one program when that input's values are shuffled among the cases."""
        return {}


@dataclass(frozen=True)
class OneValue(Behaviour):
    """For programs that compute one whole number, which serves as the key."""

    by_node: Callable[[Trees], Ints]
    by_program: Callable[[Trees], np.ndarray] | None = None
    """Gives the same for the roots alone, if that can be done faster."""

    def of_programs(self, programs: Trees) -> Ints:
        values = self.by_program(programs) if self.by_program else self.by_node(programs)[programs.roots]
        return values.astype(np.uint64)

    def of_subtrees(self, programs: Trees) -> Ints:
        return self.by_node(programs).astype(np.uint64)


@dataclass(frozen=True)
class Hashed(Behaviour):
    """For a problem that has a function for the keys of whole programs."""

    keys: Callable[[Trees], Ints]
    width: int = 1

    def of_programs(self, programs: Trees) -> Ints:
        return self.keys(programs)


def in_batches(cells: Ints) -> Iterator[Ints]:
    """The indices of some things, in batches that need little memory, given how many numbers each thing takes."""
    edges = np.flatnonzero(np.diff((np.cumsum(cells) - cells) // _BATCH_CELLS, prepend=-1, append=-1))
    return (np.arange(start, stop) for start, stop in pairwise(edges))


@inlined
def hashed(state: np.uint64, word: int | np.integer) -> np.uint64:
    """One step of a hash, with the finaliser of SplitMix64. For a given state, no two words give the same result."""
    value = (state + np.uint64(0x9E3779B97F4A7C15)) ^ np.uint64(word)
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


@kernel
def keys_of(rows: Ints) -> Ints:
    """The hash of each row."""
    keys = np.zeros(len(rows), np.uint64)
    for column in range(rows.shape[1]):
        for row in range(len(rows)):
            keys[row] = hashed(keys[row], rows[row, column])
    return keys
