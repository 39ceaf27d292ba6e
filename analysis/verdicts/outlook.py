"""The test of the outlook: did the children score as it said they would?"""

import numpy as np
import pandas as pd
import scipy

from gpexp.analysis.verdicts.findings import Finding, Gauge, Sum, joined
from gpexp.common.words import listed

_MEASURES = {
    "neutral": ("were as fit as their parent", "the children whose fitness changes"),
    "improves": ("beat their parents' generation's best", "the children that improve"),
    "behaviour": ("had a sampled behaviour", "the net change in those matches"),
    "rank": ("", "the change in rank"),
}
"""For each: what the children that it counts did, and what an error in it is a share of."""
LEAST_VARIANCE = 20
"""A generation's total with this much variance is near enough to normal for the test of spread."""


def outlook_finding(trials: pd.DataFrame) -> Finding:
    """`trials` has the `outlook.Trial`s of some runs, each with its `run` and `generation`."""
    if len(wrong := trials[trials.impossible]):
        where = f"In run {wrong.run.iloc[0]}, generation {wrong.generation.iloc[0] + 1}"
        return Finding("outlook", True, "disagrees", 0.0, f"{where} has a score that the theory calls impossible.")
    sums, words, spreads = [], [], []
    for measure, (counted, effect) in _MEASURES.items():
        rows = trials[trials.measure == measure]
        observed, expected, change = rows.observed.sum(), rows.expected.sum(), (rows.expected - rows.before).abs().sum()
        total = Sum(observed - expected, rows["variance"].sum(), 1, Gauge.relative(effect, change))
        if not total.is_testable():
            continue
        sums.append(total)
        # Errors of opposite sign, early and late in a run, cancel in the sum.
        if len(ample := rows[rows["variance"] >= LEAST_VARIANCE]):
            squares = ((ample.observed - ample.expected) ** 2 / ample["variance"]).sum()
            spreads.append(float(scipy.special.chdtrc(len(ample), squares)))
        if counted:
            words.append(f"{observed:,.0f} {counted} (against {expected:,.0f}, z = {total.z:+.2f})")
        else:
            shares = (f"{each / rows.children.sum():.1%}" for each in (observed, expected))
            words.append(
                "on average they beat {} of that generation (against {}, z = {:+.2f})".format(*shares, total.z)
            )
    ranks = trials[trials.measure == "rank"]
    if not sums:
        return Finding("outlook", True, "inconclusive", np.nan, "Too little evidence: too few children differ.")
    detail = f"Of {ranks.children.sum():,} children of {len(ranks):,} generations, {listed(words)}."
    if spreads:
        detail += f" Generation by generation, the spread of those totals has p = {joined(spreads):.2g}."
    if estimated := (trials.measure == "improves, untested").sum():
        detail += f" The outlook is estimated in {estimated:,} of them, and the test allows for that."
    return Finding.tested("outlook", detail, sums, spreads)
