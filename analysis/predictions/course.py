"""A schema's count in each generation, beside what the generation before predicted."""

import numpy as np
import pandas as pd

from gpexp.analysis.statistics import binomial_range
from gpexp.store.reader import StoredRun
from gpexp.theory.bounds import BOUNDS
from gpexp.theory.predictions import Predictions


def predicted_counts(run: StoredRun, predictions: Predictions) -> pd.DataFrame:
    """By the `generation` that is predicted: its `count`, the `exact` expectation, a 95% range, and each bound that
    applies. The range is binomial for counts of programs that are bred one by one, and else two standard deviations.
    """
    rows, bounded = predictions
    spread = 1.96 * np.sqrt(rows["variance"] * (1 + (run.may_breed_in_pairs and not run.log.unmodelled)))
    binomial = ~rows.instances & (rows["variance"] + rows.alpha).notna() & (not run.may_breed_in_pairs)
    low, high = ((rows.exact + sign * spread).clip(lower=0) for sign in (-1, 1))
    if binomial.any():
        least, most = binomial_range(rows.bred, rows.alpha)
        low, high = low.mask(binomial, rows.elites + least), high.mask(binomial, rows.elites + most)
    predicted = {"generation": rows.generation + 1, "count": rows.next_count, "exact": rows.exact}
    applying = bounded[bounded.reason == ""]
    bounds = {name: rows.row.map(applying[applying.theorem == name].set_index("row").expected) for name in BOUNDS}
    return pd.DataFrame(predicted | {"low": low, "high": high} | bounds)
