"""The multinomial step of a Markov chain on populations, without its matrix."""

from itertools import combinations

import numpy as np
from scipy.sparse import csr_array
from scipy.special import gammaln

from gpexp.common.arrays import Floats, Ints
from gpexp.common.kernels import kernel

_BLOCK = 256
_LOG_OF_0 = -1e4
"""Stands in for log 0. Its exponential is 0, and unlike −inf it gives 0 when multiplied by 0."""


def _log_orders(counts: Ints) -> Floats:
    """The logarithm of each row's multinomial coefficient."""
    return gammaln(counts.sum(axis=1) + 1) - gammaln(counts + 1).sum(axis=1)


class Multisets:
    """Every way to draw `draws` times from `kinds` programs. Row i of `counts` holds the copies of each.

    The chance of a multiset is a constant times the chances of its two halves. There are far fewer halves than
    multisets, and only their chances are ever held, for a few sources at a time.
    """

    def __init__(self, kinds: int, draws: int) -> None:
        bars = np.array(list(combinations(range(draws + kinds - 1), kinds - 1)), np.int64)
        self.counts = np.diff(bars, axis=1, prepend=-1, append=draws + kinds - 1) - 1
        is_odd = self.counts % 2
        first = self.counts // 2 + is_odd * (np.cumsum(is_odd, axis=1) % 2)
        halves, places = np.unique(np.concatenate([first, self.counts - first]), axis=0, return_inverse=True)
        self._halves, self._log_orders = csr_array(halves.astype(float)), _log_orders(halves)
        self._places = places.reshape(2, -1)
        self._constants = np.exp(_log_orders(self.counts) - self._log_orders[self._places].sum(axis=0))

    def mixed(self, chances: Floats, weights: Floats) -> Floats:
        """For each row of `weights`, and each multiset: Σ over sources s of weights[s] × Multinomial(chances[s])."""
        result = np.zeros((len(weights), len(self.counts)))
        for start in range(0, len(chances), _BLOCK):
            block = chances[start : start + _BLOCK].T
            logs = np.log(block, out=np.full(block.shape, _LOG_OF_0), where=block > 0)
            of_halves = np.exp(self._halves @ logs + self._log_orders[:, None])
            for row, own in zip(result, weights[:, start : start + _BLOCK], strict=True):
                _add_products(of_halves * own, of_halves, self._places, row)
        return result * self._constants


@kernel
def _add_products(left: Floats, right: Floats, places: Ints, into: Floats) -> None:
    """Add to entry i the dot product of row `places[0, i]` of `left` and row `places[1, i]` of `right`."""
    for index in range(len(into)):
        into[index] += np.dot(left[places[0, index]], right[places[1, index]])
