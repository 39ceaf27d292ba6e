"""Summaries over runs, and the correction for many tests."""

from typing import Any

import numpy as np
import pandas as pd
import scipy

from gpexp.common.arrays import Floats

FEW_VALUES = 12


def holm(p_values: Floats) -> Floats:
    """Holm's step-down adjustment of p-values. NaN marks a test that was not made, and stays NaN."""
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


def of_scores(table: pd.DataFrame, measures: list[str]) -> pd.DataFrame:
    """`quartiles`, with a mark on each variant's measures that take `few_values`. Their quartiles move in jumps."""
    values = table.groupby("variant")[measures].nunique().stack().rename("few_values")
    data = quartiles(table, measures).join(values.rename_axis(["variant", "measure"]), on=["variant", "measure"])
    return data.assign(few_values=data.groupby("measure").few_values.transform("max") <= FEW_VALUES)


def binomial_range(trials: Any, chances: Any) -> Floats:
    """The 2.5% and 97.5% quantiles, as two rows."""
    return np.array(scipy.stats.binom.interval(0.95, trials, chances))
