"""Verdicts from the ledger. Each stage that has a model is tested on its own."""

import numpy as np
import pandas as pd

from gpexp.analysis.findings import Finding, joined, listed, not_applying, z_test
from gpexp.analysis.ledger import NOT_GENERATIONAL
from gpexp.errors import shorten
from gpexp.usage import ROLES

LEAST_VARIANCE = 25
LEAST_CALLS = 100
"""A stage is tested only with this much variance, from this many draws."""
UNCOVERED = "Does not cover"


def from_ledger(theorem: str, rows: pd.DataFrame) -> Finding:
    """`rows` are those of the sampled schemata, or those of size, with their `run`."""
    if len(wrong := rows[rows.impossible]):
        first = wrong.iloc[0]
        what = f"the matches of {shorten(first.schema)}" if first.schema else "size"
        detail = (
            f"In run {first.run}, {first.stage} from generation {first.generation} changes {what} in a way that the "
            "theory calls impossible."
        )
        return Finding(theorem, True, "disagrees", 0.0, detail)
    p_values, tested, weak, reasons = [], {}, [], {}
    for stage in ROLES:
        own = rows[(rows.stage == stage) & ((rows.calls > 0) | (rows.reason != ""))]
        known = own[own.reason == ""]
        tests = [test for kind, part in known.groupby("kind", sort=False) for test in _tests(part)]
        if tests:
            p_values += [p_value for p_value, _ in tests]
            tested[stage] = _evidence(known, max(abs(z) for _, z in tests))
        elif len(known) and theorem == "size" and not known["variance"].any() and not known.estimated.any():
            tested[stage] = "no change, as it must be" if not known.expected.any() else "as it must be"
        elif len(known):
            weak.append(stage)
        elif len(own) and not (stage == "replacement" and (own.reason == NOT_GENERATIONAL).all()):
            reasons[stage] = own.reason.iloc[0]
    if not tested and not weak:
        return not_applying(theorem, set(reasons.values()) or {"no selection or operator was seen"})
    sentences = [f"Covers {listed([f'{stage} ({words})' for stage, words in tested.items()])}."] if tested else []
    sentences += [f"Too little evidence for {listed(weak)}."] if weak else []
    sentences += [f"{UNCOVERED} {stage}: {reason}." for stage, reason in reasons.items()]
    if estimated := (rows.estimated & (rows.kind == rows.kind.iloc[0])).sum():
        sentences.append(
            f"The chances of parents are estimated in {estimated:,} generations, and the test allows for that."
        )
    if not p_values:
        return Finding(theorem, True, "inconclusive", np.nan, " ".join(sentences))
    return Finding(theorem, True, None, joined(p_values), " ".join(sentences))


def _tests(rows: pd.DataFrame) -> list[tuple[float, float]]:
    """A p-value and z for the plain sum, and for that in which no error of one direction cancels one of the other."""
    plain = (rows.observed - rows.expected).sum(), (rows["variance"] + rows.of_estimate).sum()
    sums = dict.fromkeys([plain, (rows.signed.sum(), rows.signed_variance.sum())])
    enough = (pair for pair in sums if pair[1] >= LEAST_VARIANCE and rows.calls.sum() >= LEAST_CALLS)
    return [z_test(*pair, rows.reach.max())[::-1] for pair in enough]


def _evidence(rows: pd.DataFrame, z: float) -> str:
    if rows.kind.iloc[0] == "size":
        observed, expected = ((rows[name] / rows.among).mean() for name in ("observed", "expected"))
        return f"{observed:+z.3g} nodes a generation against {round(expected, 9):+z.3g} expected, |z| ≤ {z:.2f}"
    return f"{rows.observed.sum():+z,.0f} matches against {rows.expected.sum():+z,.0f} expected, |z| ≤ {z:.2f}"
