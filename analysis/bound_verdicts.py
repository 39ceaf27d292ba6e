"""A bound limits an expectation, so it is compared with the exact one."""

import numpy as np
import pandas as pd

from gpexp.analysis.findings import ROUNDING, Finding
from gpexp.theory.predictions import Predictions


def against_exact(predictions: Predictions) -> pd.DataFrame:
    """A row for each schema and each bound that is defined for it, with `fails` where it is above the exact value."""
    known = predictions.only(predictions.schemata[predictions.schemata.reason == ""])
    rows = known.distinct().by_theorem(["generation", "order", "defining_length", "exact", "draws"])
    rows = rows[rows.theorem != "exact"]
    return rows.assign(fails=rows.expected > rows.exact * (1 + ROUNDING) + 1e-12)


def compare_bounds(predictions: Predictions) -> pd.DataFrame:
    rows = against_exact(predictions).assign(cases=1, excess=lambda rows: rows.expected - rows.exact)
    how = dict.fromkeys(["cases", "fails", "expected", "exact", "draws"], "sum") | {"excess": "max"}
    return rows.groupby(["theorem", "applies", "reason"], as_index=False).agg(how)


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
