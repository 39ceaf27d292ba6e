"""What a checkable claim is, and the few rules by which claims are decided."""

from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import pandas as pd
from scipy import stats

from gpexp.analysis.comparison import signed_ranks

HOLDS, FAILS, UNDECIDED = "holds", "fails", "cannot be decided"
LEVEL = 0.01
SIZE_PAPER, REVIEW = "McPhee and Poli 2001", "Poli and Langdon 1998"

Evidence = TypeVar("Evidence")
Outcome = tuple[str, str]
"""A status, and what was measured."""


class Claim(NamedTuple, Generic[Evidence]):
    section: str
    text: str
    criterion: str
    check: Callable[[Evidence], Outcome]


def claim(
    register: list[Claim[Any]], section: str, text: str
) -> Callable[[Callable[[Evidence], Outcome]], Callable[[Evidence], Outcome]]:
    """Add a check to a list of claims. Its docstring is the criterion that the report shows."""

    def added(check: Callable[[Evidence], Outcome]) -> Callable[[Evidence], Outcome]:
        register.append(Claim(section, text, " ".join((check.__doc__ or "").split()), check))
        return check

    return added


def if_true(condition: object) -> str:
    return HOLDS if condition else FAILS


def if_larger(larger: pd.Series, smaller: pd.Series) -> tuple[str, str]:
    """Decide by Wilcoxon's test, paired by run; and give the p-value in words."""
    effect, p_value = signed_ranks((larger - smaller).dropna().to_numpy(float))
    status = if_true(effect > 0) if p_value < LEVEL else UNDECIDED
    return status, "no pairs" if np.isnan(p_value) else f"p = {p_value:.2g}"


def mean_interval(values: pd.Series) -> tuple[float, float, float]:
    """The mean, and Student's 95% interval for it."""
    half = values.sem() * stats.t.ppf(0.975, values.count() - 1)
    return values.mean(), values.mean() - half, values.mean() + half


def if_within(low: float, high: float, least: float, most: float) -> str:
    """Decide whether a quantity with this interval lies between `least` and `most`."""
    return HOLDS if least <= low and high <= most else FAILS if high < least or low > most else UNDECIDED


def by_run(table: pd.DataFrame, column: str) -> pd.DataFrame:
    """A column of the generations table, with a row for each generation and a column for each run."""
    return table.pivot_table(column, "generation", "run").astype(float)
