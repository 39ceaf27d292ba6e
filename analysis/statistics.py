"""Small statistical pieces that scipy does not have in this form."""

from typing import Any

import numpy as np
import pandas as pd
import scipy

from gpexp.arrays import Floats


def holm(p_values: Floats) -> Floats:
    """Holm's step-down adjustment. NaN marks a test that was not made, and stays."""
    made = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    adjusted = np.full(len(p_values), np.nan)
    adjusted[made] = np.minimum(np.maximum.accumulate(p_values[made] * np.arange(len(made), 0, -1)), 1)
    return adjusted


def _by_measure(table: pd.DataFrame, measures: list[str]) -> Any:
    long = table.melt(["variant", "generation"], measures, "measure").astype({"value": float})
    long = long[long.value.abs() < 1e150]  # Past that a variance overflows, and no axis can show it.
    return long.groupby(["variant", "measure", "generation"], sort=False).value


def bands(table: pd.DataFrame, measures: list[str]) -> pd.DataFrame:
    """The mean of each measure over the runs. `low` and `high` are Student's 95% interval for it, cut off at the most
    extreme runs, so that it never reaches a value that is impossible."""
    result = (
        _by_measure(table, measures).agg(mean="mean", error="sem", runs="count", low="min", high="max").reset_index()
    )
    half_width = result.pop("error") * scipy.special.stdtrit(result.runs - 1, 0.975)
    return result.assign(
        low=(result["mean"] - half_width).clip(result.low), high=(result["mean"] + half_width).clip(None, result.high)
    )


def quartiles(table: pd.DataFrame, measures: list[str]) -> pd.DataFrame:
    """The mean and the median of each measure over the runs, with its quartiles as `low` and `high`."""
    groups = _by_measure(table, measures)
    result = groups.agg(mean="mean", median="median", runs="count")
    return result.assign(low=groups.quantile(0.25), high=groups.quantile(0.75)).reset_index()


def binomial_at_most(count: Any, trials: Any, chances: Any) -> Floats:
    """The chance of so many successes or fewer. `scipy.stats` has it too, but takes a third of a second to load."""
    within = scipy.special.betaincc(count + 1.0, trials - count, chances)
    return np.select([np.isnan(chances), count < 0, count >= trials], [np.nan, 0, 1], within)


def binomial_range(trials: Any, chances: Any) -> Floats:
    """The 2.5% and 97.5% quantiles, as two rows."""
    trials, chances = np.broadcast_arrays(np.asarray(trials, np.int64), np.asarray(chances, float))
    tails = np.array([[0.025], [0.975]])
    low, high = np.zeros((2, len(trials)), np.int64), np.array([trials, trials])
    while (low < high).any():
        middle = (low + high) // 2
        is_enough = (middle == high) | (binomial_at_most(middle, trials, chances) >= tails)
        low, high = np.where(is_enough, low, middle + 1), np.where(is_enough, middle, high)
    return np.where(np.isnan(chances), np.nan, low)


def wilson(successes: Any, trials: Any) -> tuple[Any, Any]:
    """Wilson's 95% interval for a share."""
    square = scipy.special.ndtri(0.975) ** 2
    half_width = np.sqrt(square * (successes * (trials - successes) / trials + square / 4))
    return tuple(np.clip((successes + square / 2 + sign * half_width) / (trials + square), 0, 1) for sign in (-1, 1))
