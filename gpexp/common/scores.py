"""Comparing scores. Two ways to compute one value may differ in their last digits, and that is no gain."""

from typing import Literal

import numpy as np

from gpexp.common.arrays import Floats, Ints

Goal = Literal["max", "min"]

RELATIVE_ROUNDING = 1e-12
ABSOLUTE_ROUNDING = 1e-14


def merit(scores: Floats, goal: Goal | None) -> Floats:
    """The scores, turned so that higher is better."""
    return -scores if goal == "min" else scores


def median(scores: Floats) -> float:
    """The median of the scores other than NaN. Halving first keeps the largest floats from overflowing."""
    ranked = np.sort(scores[~np.isnan(scores)], kind="stable")
    return float(ranked[(len(ranked) - 1) // 2]) / 2 + float(ranked[len(ranked) // 2]) / 2 if len(ranked) else np.nan


def rounding_floor(first_median: float) -> float:
    """The difference that is rounding even between scores near 0, such as the errors 1e-32 and 3e-33.

    It shrinks for a problem whose scores are tiny to begin with, as the median of its first generation shows.
    """
    return ABSOLUTE_ROUNDING * float(np.fmin(abs(first_median), 1))


def gain(after: Floats | float, before: Floats | float, floor: Floats | float) -> Ints:
    """The sign of `after` − `before`: +1, −1, or 0 if the merits differ only by rounding. NaN is below everything."""
    with np.errstate(over="ignore", invalid="ignore"):
        tolerance = floor + RELATIVE_ROUNDING * np.minimum(np.abs(after), np.abs(before))
        same = np.equal(after, before) | ((np.abs(np.subtract(after, before)) <= tolerance) & np.isfinite(tolerance))
    known_after, known_before = ~np.isnan(after), ~np.isnan(before)
    signs = np.where(same, 0, np.where(np.greater(after, before), 1, -1))
    return np.where(known_after & known_before, signs, known_after.astype(int) - known_before)


def top_score(scores: Floats, goal: Goal | None) -> float:
    """The highest or lowest score; NaN if there is none."""
    return float((np.fmin if goal == "min" else np.fmax).reduce(scores))


def best_of(scores: Floats, sizes: Ints, goal: Goal | None, floor: float) -> int:
    """The index of the best program. Ties within rounding go to the smallest program, and then to the first."""
    merits = merit(scores, goal)
    top = float(np.fmax.reduce(merits))
    margin = floor + RELATIVE_ROUNDING * abs(top) if np.isfinite(top) else 0.0
    equals = np.flatnonzero(merits >= top - margin)
    return int(equals[np.argmin(sizes[equals])]) if len(equals) else 0


def is_above(merit: float, other: float, floor: float) -> bool:
    """Whether the `gain` from `other` to `merit` is +1. Neither may be NaN."""
    return merit > other and bool(gain(merit, other, floor) > 0)
