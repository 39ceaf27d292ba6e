"""Size control. Each method changes only the selection probabilities, so every prediction stays exact."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy

from gpexp.arrays import Floats, Ints
from gpexp.evolution import selection
from gpexp.programs.trees import Trees
from gpexp.settings import Settings
from gpexp.theory.pool import MatingPool
from gpexp.theory.size import next_size

PENALTY = 1e150


class Selection(NamedTuple):
    """The probabilities to breed with, and whether a size control could not do what it was set to."""

    p: Floats
    control_failed: bool


def select(programs: Trees, scores: Floats, counts: Ints, settings: Settings, rng: np.random.Generator) -> Selection:
    """Selection under whichever size controls are set: parsimony, then holes and Tarpeian, then the ceiling."""
    strength, sizes = selection.strengths(scores, settings), programs.sizes
    p, failed = selection.by_strength(strength, counts, settings), False
    if settings.hole_sizes or settings.tarpeian_rate or settings.parsimony_size:
        mean_size = np.average(sizes, weights=counts)
        if settings.parsimony_size and mean_size > settings.parsimony_size:
            strength, failed = covariant_parsimony(strength, sizes, counts, settings.selection == "proportionate")
        if settings.hole_sizes:
            least, most = settings.hole_sizes
            strength = np.where((least <= sizes) & (sizes <= most), np.nan, strength)
        if settings.tarpeian_rate:
            struck = (sizes > mean_size) & (rng.random(len(sizes)) < settings.tarpeian_rate)
            strength = np.where(struck, np.nan, strength)
        # A control that leaves nothing to select stands aside for this generation.
        if (strength > 0 if settings.selection == "proportionate" else ~np.isnan(strength)).any():
            p = selection.by_strength(strength, counts, settings)
        else:
            failed = True
    if settings.max_mean_size is None:
        return Selection(p, failed)
    pool = MatingPool(programs, counts, p, selection.elite_counts(scores, counts, settings))
    p, met = tilt(p, sizes, settings.max_mean_size, lambda q: next_size(replace(pool, p=q), settings).mean)
    return Selection(p, failed or not met)


def covariant_parsimony(strength: Floats, sizes: Ints, counts: Ints, proportionate: bool) -> tuple[Floats, bool]:
    """f − c · size with c = Cov(size, f) / Var(size), which leaves size and fitness uncorrelated.

    This is the no-growth case of Poli and McPhee's covariant parsimony pressure (2008). Proportionate selection counts
    a negative fitness as 0, so there c is solved for instead. The second value is True if no c stops the growth.
    """
    # A penalty stands for infinity. Within the covariance it would overflow, or drown every real difference.
    finite = np.abs(strength) < PENALTY
    if not finite.any() and np.isfinite(strength).any():
        return covariant_parsimony(strength / 2.0**600, sizes, counts, proportionate)
    # Equal strengths must stay tied: a coefficient made of rounding error would rank them by size.
    if len(np.unique(sizes[finite])) < 2 or not np.ptp(strength[finite]):
        return strength, False
    covariance = np.cov(sizes[finite], strength[finite], fweights=counts[finite], bias=True)
    c = covariance[0, 1] / covariance[0, 0]
    if not (proportionate and (strength - c * sizes < 0).any()):
        return strength - c * sizes, False

    def growth(c: float) -> float:
        return float(selection.proportionate(strength - c * sizes, counts) @ sizes - np.average(sizes, weights=counts))

    most = np.max((strength / sizes)[finite]) * (1 - 1e-9)
    if growth(0) <= 0:
        return strength, False
    c = most if growth(most) >= 0 else scipy.optimize.brentq(growth, 0, most)
    return strength - c * sizes, growth(most) > 1e-9


def tilt(p: Floats, sizes: Ints, ceiling: float, expected_size: Callable[[Floats], float]) -> tuple[Floats, bool]:
    """p · exp(−λ · size), with the least λ that keeps the expected mean size within the ceiling.

    If no λ does, all the weight goes to the smallest selectable programs, and the second value is False.
    """
    selectable = p > 0
    extra = np.where(selectable, sizes - sizes[selectable].min(), 0)

    def tilted(strength: float) -> Floats:
        weights = p * np.exp(-strength * extra)
        return weights / weights.sum()

    def excess(strength: float) -> float:
        return expected_size(tilted(strength)) - ceiling * (1 + 1e-12)

    if excess(0) <= 0:
        return p, True
    low, high = 0.0, 0.25 / max(extra.max(), 1)
    while excess(high) > 0:
        if high > 1500:  # exp(-1500) is 0, so only the smallest programs are left
            return tilted(high), False
        low, high = high, 2 * high
    return tilted(scipy.optimize.brentq(excess, low, high, xtol=1e-15 * high)), True
