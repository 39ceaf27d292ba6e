"""What the tests behind the verdicts have in common, and the finding on a bound, which needs no test."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy

from gpexp.common.words import listed
from gpexp.errors import shorten

POWER = 0.9
LEAST_VARIANCE = 25
"""Below this, a sum is too far from normal to be tested."""
OF_MEAN_SIZE = 0.1
"""A test of size that would miss an error of this share of the mean size, in every generation, shows nothing."""


class Gauge(NamedTuple):
    """How to put an error in a sum into words."""

    words: str
    """The words that follow the number."""
    unit: float
    most: float
    """The largest error, in units, that is worth saying a test would catch."""

    @classmethod
    def relative(cls, what: str, effect: float) -> "Gauge":
        """A gauge in per cent of an effect. A test that would miss the whole effect's absence shows nothing."""
        return cls(f"% in {what}", abs(effect) / 100, 100)

    @classmethod
    def of_size(cls, where: str, generations: float, mean_size: float) -> "Gauge":
        return cls(f" nodes a generation{where}", generations, OF_MEAN_SIZE * mean_size)


class Sum(NamedTuple):
    """Observed less expected over many draws, of which one can move it by `reach` at most.

    Rare large jumps make a heavy tail. Bernstein's term allows for it, and vanishes as the evidence grows.
    """

    surprise: float
    variance: float
    reach: float
    gauge: Gauge | None = None

    @property
    def z(self) -> float:
        return float(self.surprise / np.sqrt(self.variance))

    @property
    def p_value(self) -> float:
        tail = abs(self.surprise) / np.sqrt(self.variance + self.reach * abs(self.surprise) / 3)
        return float(2 * scipy.special.ndtr(-tail))

    @property
    def is_beyond_doubt(self) -> bool:
        """Whether Bernstein's inequality, which holds at any variance, puts the chance below one in a million."""
        return bool(self.surprise**2 > 2 * np.log(2e6) * (self.variance + self.reach * abs(self.surprise) / 3))

    def is_testable(self, least_variance: float = LEAST_VARIANCE) -> bool:
        return self.variance >= least_variance or (self.variance > 0 and self.is_beyond_doubt)

    def least_caught(self, level: float) -> float:
        """The error in its expectation at which the p-value would be below the level with the chance `POWER`."""
        square = scipy.special.ndtri(level / 2) ** 2
        half = square * self.reach / 6
        critical = half + np.sqrt(half**2 + square * self.variance)
        return float(critical + scipy.special.ndtri(POWER) * np.sqrt(self.variance))


class Finding(NamedTuple):
    theorem: str
    applies: bool
    verdict: str | None
    """None until the corrected p-value decides it."""
    p_value: float
    detail: str
    sums: tuple[Sum, ...] = ()
    tests: int = 1
    """What Bonferroni's rule has multiplied the least p-value by."""

    @classmethod
    def tested(cls, theorem: str, detail: str, sums: Sequence[Sum], others: Sequence[float] = ()) -> "Finding":
        """A finding that awaits its verdict. `others` are the p-values of tests that are not sums."""
        p_values = [*(each.p_value for each in sums), *others]
        return cls(theorem, True, None, joined(p_values), detail, tuple(sums), len(p_values))

    @classmethod
    def pooled(cls, findings: Sequence["Finding"]) -> "Finding":
        """All the findings on one theorem, joined by Bonferroni's rule. If none was tested, one that says why."""
        if not (tested := [each for each in findings if not np.isnan(each.p_value)]):
            return max(findings, key=lambda each: each.applies)
        return cls(
            tested[0].theorem,
            applies=True,
            verdict=next(filter(None, (each.verdict for each in tested)), None),
            p_value=joined([each.p_value for each in tested]),
            detail=" ".join(each.detail for each in tested),
            sums=tuple(total for each in tested for total in each.sums),
            tests=len(tested) * max(each.tests for each in tested),
        )

    def decided(self, p_value: float, level: float, findings: int) -> "Finding":
        """The finding with its verdict, given a corrected `p_value`. An agreement says what error it would catch."""
        if self.verdict is not None or p_value < level:
            return self._replace(verdict=self.verdict or "disagrees", p_value=p_value)
        caught: dict[str, float] = {}
        for each in self.sums:
            if each.gauge and each.gauge.unit:
                units = each.least_caught(level / (findings * self.tests)) / each.gauge.unit
                if units < caught.get(each.gauge.words, each.gauge.most):
                    caught[each.gauge.words] = units
        if not caught:
            detail = f"{self.detail} With so little evidence, even a gross error could have passed."
            return self._replace(verdict="inconclusive", p_value=p_value, detail=detail)
        errors = [np.format_float_positional(x, 2, fractional=False, trim="-") + words for words, x in caught.items()]
        detail = f"{self.detail} It would have caught an error of about {listed(errors, 'or')}."
        return self._replace(verdict="agrees", p_value=p_value, detail=detail)


def not_applying(theorem: str, reasons: set[str]) -> Finding:
    detail = f"Not tested where {shorten('; '.join(sorted(reasons - {''})), 400)}."
    return Finding(theorem, False, "inconclusive", np.nan, detail)


def joined(p_values: list[float]) -> float:
    """One p-value for several tests, by Bonferroni's rule."""
    return min(1.0, len(p_values) * min(p_values))


def compare_bounds(bound_sums: pd.DataFrame) -> pd.DataFrame:
    """The totals of a `Digest`'s sums, for each bound within its conditions and outside them."""
    how = dict.fromkeys(["cases", "fails", "expected", "exact", "draws"], "sum") | {"excess": "max"}
    return bound_sums.groupby(["theorem", "applies", "reason"], as_index=False).agg(how)


def bound_finding(theorem: str, applies: bool, rows: pd.DataFrame) -> Finding:
    """The finding on a bound. A bound limits an expectation, so it is compared with the exact expectation."""
    cases, fails, exact = rows.cases.sum(), rows.fails.sum(), rows.exact.sum()
    if fails:
        detail = f"Above the exact expectation in {fails:,} of {cases:,} cases, by up to {rows.excess.max():.3g}."
    else:
        reach = f", and {rows.expected.sum() / exact:.0%} of it overall" if exact else ""
        detail = f"Never above the exact expectation in {cases:,} cases{reach}."
    if not applies:
        reasons = dict.fromkeys(reason for several in rows.reason for reason in several.split("; "))
        detail += f" The bound {', and '.join(reasons)}."
    if rows.draws.any():
        detail += " Both sides rest on estimated chances of parents."
    return Finding(theorem, applies, "disagrees" if fails else "agrees", np.nan, detail)
