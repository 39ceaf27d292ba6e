"""All the programs of each size: how many there are, each of them in turn, and uniform samples.

An ephemeral counts as one symbol, and has no value yet. Depth is not limited.
"""

from collections.abc import Iterator
from functools import cache

import numpy as np
import scipy

from gpexp.common.arrays import Bools, Floats, Ints
from gpexp.common.kernels import kernel
from gpexp.programs.symbols import Symbols
from gpexp.programs.trees import Trees

BATCH = 200_000


class ProgramsBySize:
    def __init__(self, symbols: Symbols, largest: int) -> None:
        self.symbols, self.codes = symbols, np.flatnonzero(symbols.is_drawn)
        self.arity, self.takes = symbols.arity[self.codes], symbols.takes[self.codes]
        self.fits = symbols.accepts[:, symbols.returns[self.codes]]
        """By type, whether each drawn symbol can stand there."""
        self.log_trees = np.full((len(symbols.types), largest + 1), -np.inf)
        """By type and size, the logarithm of the number of trees."""
        self.log_rests = np.full((len(self.codes), symbols.widest + 1, largest + 1), -np.inf)
        """By symbol, argument and size, the logarithm of the number of ways to fill the arguments from that one on."""
        self.log_rests[np.arange(len(self.codes)), self.arity, 0] = 0
        for size in range(1, largest + 1):
            rooted = np.where(self.fits, self.log_rests[:, 0, size - 1], -np.inf)
            self.log_trees[:, size] = np.logaddexp.reduce(rooted, axis=1)
            for place in range(symbols.widest):
                own = self.arity > place
                firsts = self.log_trees[self.takes[own, place], 1 : size + 1]
                splits = firsts + self.log_rests[own, place + 1, size - 1 :: -1]
                self.log_rests[own, place, size] = scipy.special.logsumexp(splits, axis=1)
        self._subtrees = cache(self._subtrees)  # type: ignore[method-assign]

    @property
    def log_counts(self) -> Floats:
        """By size, the natural logarithm of the number of programs."""
        return self.log_trees[0]

    def every(self, size: int) -> Iterator[Trees]:
        """Each program of this size once, in batches."""
        return map(self._as_trees, self._batches(0, size))

    def sample(self, size: int, count: int, rng: np.random.Generator) -> Trees:
        drawn = _draw(self.arity, self.takes, self.fits, self.log_trees, self.log_rests, size, count, rng)
        return self._as_trees(self.codes[drawn])

    def _as_trees(self, rows: Ints) -> Trees:
        return Trees(self.symbols, rows.astype(self.symbols.dtype).ravel(), np.arange(len(rows) + 1) * rows.shape[1])

    def _subtrees(self, kind: int, size: int) -> Ints:
        return np.concatenate(list(self._batches(kind, size)))

    def _batches(self, kind: int, size: int) -> Iterator[Ints]:
        """The trees of a type and size, a row of codes for each."""
        for symbol in np.flatnonzero(self.fits[kind]).tolist():
            root = self.codes[None, [symbol]].astype(self.symbols.dtype)
            for sizes in self._splits(symbol, 0, size - 1):
                parts = [root, *map(self._subtrees, self.takes[symbol].tolist(), sizes)]
                shape = list(map(len, parts))
                for start in range(0, total := int(np.prod(shape)), BATCH):
                    rows = np.unravel_index(np.arange(start, min(start + BATCH, total)), shape)
                    yield np.hstack([part[own] for part, own in zip(parts, rows, strict=True)])

    def _splits(self, symbol: int, place: int, nodes: int) -> Iterator[tuple[int, ...]]:
        """The ways to share out some nodes among a symbol's arguments from `place` on."""
        if place == self.arity[symbol]:
            yield from [()] * (nodes == 0)
            return
        for first in np.flatnonzero(self.log_trees[self.takes[symbol, place], : nodes + 1] >= 0).tolist():
            yield from ((first, *rest) for rest in self._splits(symbol, place + 1, nodes - first))


@kernel
def _draw(
    arity: Ints,
    takes: Ints,
    fits: Bools,
    log_trees: Floats,
    log_rests: Floats,
    size: int,
    count: int,
    rng: np.random.Generator,
) -> Ints:
    """A row of symbols for each of `count` uniform programs.

    Each choice, of a symbol or of an argument's size, is weighted by the number of trees that it leaves possible. An
    argument's type and size wait at the place where it will begin.
    """
    rows = np.empty((count, size), np.int64)
    kinds, sizes = np.zeros(size, np.int64), np.full(size, size)
    for row in range(count):
        for node in range(size):
            kind, left, chance, symbol = kinds[node], sizes[node] - 1, rng.random(), -1
            for candidate in range(len(arity)):
                if chance >= 0 and fits[kind, candidate] and log_rests[candidate, 0, left] > -np.inf:
                    symbol = candidate
                    chance -= np.exp(log_rests[symbol, 0, left] - log_trees[kind, left + 1])
            rows[row, node], start = symbol, node + 1
            for place in range(arity[symbol]):
                chance, first = rng.random(), left
                # Very uneven splits are the likeliest, so the sizes are tried from both ends inwards.
                for step in range(left if place + 1 < arity[symbol] else 0):
                    tried = step // 2 + 1 if step % 2 else left - step // 2
                    ways = log_trees[takes[symbol, place], tried] + log_rests[symbol, place + 1, left - tried]
                    if ways > -np.inf:
                        first = tried
                        chance -= np.exp(ways - log_rests[symbol, place, left])
                        if chance < 0:
                            break
                kinds[start], sizes[start] = takes[symbol, place], first
                start, left = start + first, left - first
    return rows
