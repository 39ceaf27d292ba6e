"""Verdicts from the ledger. Each stage that has a model is tested on its own."""

import numpy as np
import pandas as pd

from gpexp.analysis.ledger.accounting import NOT_GENERATIONAL
from gpexp.analysis.verdicts.findings import LEAST_VARIANCE, Finding, Gauge, Sum, not_applying
from gpexp.common.words import listed
from gpexp.errors import shorten
from gpexp.function_specs import ROLES

LEAST_CALLS = 100
"""A stage is tested only if it made at least this many draws."""
UNCOVERED = "Does not cover"


def from_ledger(theorem: str, rows: pd.DataFrame, mean_size: float) -> Finding:
    """The finding on one theorem. `rows` are the ledger's, for size or for sampled schemata, with their `run`."""
    if len(wrong := rows[rows.impossible]):
        first = wrong.iloc[0]
        what = f"the matches of {shorten(first.schema)}" if first.schema else "size"
        detail = (
            f"In run {first.run}, {first.stage} from generation {first.generation} changes {what} in a way that the "
            "theory calls impossible."
        )
        return Finding(theorem, True, "disagrees", 0.0, detail)
    sums, tested, weak, reasons = [], {}, [], {}
    for stage in ROLES:
        own = rows[(rows.stage == stage) & ((rows.calls > 0) | (rows.reason != ""))]
        known = own[own.reason == ""]
        tests = [test for kind, part in known.groupby("kind", sort=False) for test in _sums(part, stage, mean_size)]
        if tests:
            sums += tests
            tested[stage] = _evidence(known, max(abs(each.z) for each in tests))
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
    if not sums:
        return Finding(theorem, True, "inconclusive", np.nan, " ".join(sentences))
    return Finding.tested(theorem, " ".join(sentences), sums)


def _sums(rows: pd.DataFrame, stage: str, mean_size: float) -> list[Sum]:
    """The plain sum, and a signed sum in which errors in opposite directions do not cancel."""
    is_size = rows.kind.iloc[0] == "size"
    variance = (rows["variance"] + rows.of_estimate).sum()
    reach = rows.reach.max()
    plain = Sum((rows.observed - rows.expected).sum(), variance, reach)
    signed = Sum(rows.signed.sum(), rows.signed_variance.sum(), reach)
    if is_size:
        sums = [plain._replace(gauge=Gauge.of_size(f" in {stage}", rows.among.sum(), mean_size)), signed]
    else:
        effects = rows.expected.sum(), rows.signed_effect.sum()
        sums = [
            each._replace(gauge=Gauge.relative(f"the effect of {stage}", effect))
            for each, effect in zip((plain, signed), effects, strict=True)
        ]
    sums = sums[: 1 if signed == plain else 2]
    return [each for each in sums if each.is_testable(LEAST_VARIANCE if rows.calls.sum() >= LEAST_CALLS else np.inf)]


def _evidence(rows: pd.DataFrame, z: float) -> str:
    if rows.kind.iloc[0] == "size":
        observed, expected = ((rows[name] / rows.among).mean() for name in ("observed", "expected"))
        return f"{observed:+z.3g} nodes a generation against {round(expected, 9):+z.3g} expected, |z| ≤ {z:.2f}"
    return f"{rows.observed.sum():+z,.0f} matches against {rows.expected.sum():+z,.0f} expected, |z| ≤ {z:.2f}"
