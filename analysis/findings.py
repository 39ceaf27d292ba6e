"""What the tests behind the verdicts have in common."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy

from gpexp.errors import shorten

ROUNDING = 1e-9


class Finding(NamedTuple):
    theorem: str
    applies: bool
    verdict: str | None
    """None while it waits on the p-value."""
    p_value: float
    detail: str


def not_applying(theorem: str, reasons: set[str]) -> Finding:
    detail = f"Not tested where {shorten('; '.join(sorted(reasons - {''})), 400)}."
    return Finding(theorem, False, "inconclusive", np.nan, detail)


def z_test(surprise: float, variance: float, reach: float) -> tuple[float, float]:
    """z and its p-value for a sum of observed less expected, which one draw can move by `reach` at most.

    Rare large jumps make a heavy tail. Bernstein's term allows for it, and vanishes as the evidence grows.
    """
    tail = abs(surprise) / np.sqrt(variance + reach * abs(surprise) / 3)
    return surprise / np.sqrt(variance), float(2 * scipy.special.ndtr(-tail))


def joined(p_values: list[float]) -> float:
    """By Bonferroni's rule."""
    return min(1.0, len(p_values) * min(p_values))


def listed(words: Sequence[str]) -> str:
    return " and ".join([", ".join(words[:-1]), words[-1]] if words[1:] else words)
