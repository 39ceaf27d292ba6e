"""Where sizes settle on a flat landscape, under standard crossover on nodes."""

import numpy as np
from scipy.special import gammaln, xlogy

from gpexp.common.arrays import Floats, Ints


def lagrange_parameter(arity: int, mean_size: float) -> float:
    """The q that gives the distribution this mean size: the smaller root of μ (1 − aq)² = 1 − aq + a²q (1 − q)."""
    b = 2 * mean_size + arity - 1
    return float(2 * (mean_size - 1) / (arity * (b + np.sqrt(b**2 - 4 * (mean_size**2 - 1)))))


def limiting_shares(sizes: Ints, arity: int, mean_size: float) -> Floats:
    """The share of programs at each size, where every function has the same arity a.

    With n function nodes it is (1 − aq) C(an + 1, n) (1 − q)^((a−1)n + 1) q^n, a Lagrange distribution (Poli, Langdon
    and Dignum 2007). For a = 1 that is the discrete gamma N r^(N−1) (1 − r)².
    """
    q = lagrange_parameter(arity, mean_size)
    n = np.maximum(sizes - 1, 0) // arity
    leaves = (arity - 1) * n + 1
    log_ways = gammaln(arity * n + 2) - gammaln(n + 1) - gammaln(leaves + 1)
    shares = (1 - arity * q) * np.exp(log_ways + xlogy(leaves, 1 - q) + xlogy(n, q))
    return np.where(sizes == arity * n + 1, shares, 0.0)
