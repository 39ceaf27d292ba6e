"""Covariant parsimony pressure (Poli and McPhee 2008)."""

import numpy as np
import scipy

from gpexp.common.arrays import Floats, Ints
from gpexp.common.scores import RELATIVE_ROUNDING
from gpexp.selection.base import Candidates
from gpexp.selection.proportionate import proportionate
from gpexp.selection.size_control.handicaps import Handicap, mean_size

PENALTY = 1e150


class Parsimony(Handicap):
    """Above a mean size, strength is made independent of size."""

    parsimony_size: float

    def applied(
        self, strengths: Floats, candidates: Candidates, by_ratios: bool, rng: np.random.Generator
    ) -> tuple[Floats, bool]:
        if mean_size(candidates) <= self.parsimony_size:
            return strengths, False
        return _uncorrelated(strengths, candidates.sizes, candidates.counts, by_ratios)


def _uncorrelated(strength: Floats, sizes: Ints, counts: Ints, by_ratios: bool) -> tuple[Floats, bool]:
    """f − c · size with c = Cov(size, f) / Var(size), which leaves size and fitness uncorrelated.

    This is the method's no-growth case. Proportionate selection counts
    a negative fitness as 0, so there c is solved for instead. The second value is True if no c stops the growth.
    """
    # A penalty stands for infinity. Within the covariance it would overflow, or drown every real difference.
    finite = np.abs(strength) < PENALTY
    if not finite.any() and np.isfinite(strength).any():
        return _uncorrelated(strength / 2.0**600, sizes, counts, by_ratios)
    # Equal strengths must stay tied: a coefficient made of rounding error would rank them by size.
    if len(np.unique(sizes[finite])) < 2 or not np.ptp(strength[finite]):
        return strength, False
    c = _slope(sizes[finite], strength[finite], counts[finite])
    if not by_ratios:
        return _with_ties_kept(strength - c * sizes, np.abs(strength) + np.abs(c * sizes), sizes), False
    if not (strength - c * sizes < 0).any():
        return strength - c * sizes, False

    def growth(c: float) -> float:
        return float((proportionate(strength - c * sizes, counts) * sizes).sum() - np.average(sizes, weights=counts))

    most = np.max((strength / sizes)[finite]) * (1 - 1e-9)
    if growth(0) <= 0:
        return strength, False
    c = most if growth(most) >= 0 else scipy.optimize.brentq(growth, 0, most)
    return strength - c * sizes, growth(most) > 1e-9


def _slope(sizes: Ints, strength: Floats, counts: Ints) -> float:
    """Cov(size, f) / Var(size). `np.cov` and `@` go through BLAS, whose rounding depends on the processor."""
    x, y = (each - np.average(each, weights=counts) for each in (sizes, strength))
    return float((counts * x * y).sum() / (counts * x * x).sum())


def _with_ties_kept(adjusted: Floats, magnitudes: Floats, sizes: Ints) -> Floats:
    """Programs of different sizes can come out exactly equal. The rounding of c must not then rank them."""
    values, first, which = np.unique(adjusted, return_index=True, return_inverse=True)
    with np.errstate(invalid="ignore"):
        gaps = np.diff(values)
    is_tied = np.isfinite(gaps) & (gaps <= RELATIVE_ROUNDING * magnitudes[first[1:]]) & (np.diff(sizes[first]) != 0)
    leads = np.maximum.accumulate(np.where(np.append(False, is_tied), 0, np.arange(len(values))))
    return values[leads[which]]
