"""Everything the theory says about some schemata in the next generation."""

import numpy as np
import pandas as pd

from gpexp.programs.printing import texts
from gpexp.schemata.matching import totals
from gpexp.schemata.patterns import KINDS, Patterns
from gpexp.settings import Settings
from gpexp.theory.bounds import BOUNDS, Terms
from gpexp.theory.exact import NextGeneration
from gpexp.theory.pool import MatingPool

THEOREMS = ("exact", *BOUNDS)


def forecast(schemata: Patterns, pool: MatingPool, settings: Settings) -> dict[str, np.ndarray]:
    """Columns with an entry for each schema.

    Each theorem has a column of expected counts, NaN where it is not defined for that kind of schema. Each bound
    also has a column `<theorem> reason`, which is empty where it applies. The next count is `elites` plus a
    Binomial(`bred`, `alpha`).
    """
    count, elites = totals(schemata, pool.programs, [pool.counts, pool.elites]).astype(np.int64)
    alpha = NextGeneration(pool, settings).alpha(schemata)
    columns = {
        "schema": texts(schemata.trees).to_numpy(),
        "fixed": schemata.is_fixed,
        "rooted": schemata.is_rooted,
        "order": schemata.order,
        "defining_length": schemata.defining_length,
        "count": count,
        "elites": elites,
        "bred": np.full(len(schemata), pool.bred),
        "alpha": alpha,
        "exact": elites + pool.bred * alpha,
    }
    terms = {kind: Terms(schemata.take(np.flatnonzero(columns[kind])), pool, settings) for kind in KINDS}
    for name, bound in BOUNDS.items():
        rows = columns[bound.kind]
        columns[name] = np.full(len(schemata), np.nan)
        columns[name][rows] = elites[rows] + pool.bred * np.maximum(bound.share(terms[bound.kind]), 0)
        columns[f"{name} reason"] = np.full(len(schemata), "; ".join(bound.objections(pool, settings)), object)
    columns["p_diff"] = np.full(len(schemata), np.nan)
    columns["p_diff"][schemata.is_fixed] = terms["fixed"].p_diff
    return columns


def by_theorem(forecasts: pd.DataFrame, keep: list[str]) -> pd.DataFrame:
    """A row for each schema and theorem: the columns in `keep`, then `theorem, expected, applies, reason`."""
    expected = forecasts[list(THEOREMS)].to_numpy()
    row, theorem = np.nonzero(~np.isnan(expected))
    reasons = forecasts.reindex(columns=[f"{name} reason" for name in THEOREMS], fill_value="").to_numpy()[row, theorem]
    return (
        forecasts[keep]
        .iloc[row]
        .reset_index(drop=True)
        .assign(
            theorem=np.array(THEOREMS, object)[theorem],
            expected=expected[row, theorem],
            applies=reasons == "",
            reason=reasons,
        )
    )
