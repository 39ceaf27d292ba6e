"""A bound limits an expectation, so it is compared with the exact one."""

import numpy as np
import pandas as pd

from gpexp.analysis.findings import Finding


def compare_bounds(bound_sums: pd.DataFrame) -> pd.DataFrame:
    """The totals of a `Digest`'s sums, for each bound within its conditions and outside them."""
    how = dict.fromkeys(["cases", "fails", "expected", "exact", "draws"], "sum") | {"excess": "max"}
    return bound_sums.groupby(["theorem", "applies", "reason"], as_index=False).agg(how)


def bound_finding(theorem: str, applies: bool, rows: pd.DataFrame) -> Finding:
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
