"""Small statistical pieces that scipy does not have in this form."""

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


def bands(table: pd.DataFrame, measures: list[str], by: tuple[str, ...] = ("variant", "generation")) -> pd.DataFrame:
    """The mean of each measure over the runs, with Student's 95% interval for it as `low` and `high`."""
    long = table.melt(list(by), measures, "measure").astype({"value": float})
    long = long[long.value.abs() < 1e150]  # Past that a variance overflows, and no axis can show it.
    groups = long.groupby([by[0], "measure", *by[1:]], sort=False).value
    result = groups.agg(mean="mean", error="sem", runs="count").reset_index()
    half_width = result.pop("error") * scipy.special.stdtrit(result.runs - 1, 0.975)
    return result.assign(low=result["mean"] - half_width, high=result["mean"] + half_width)
