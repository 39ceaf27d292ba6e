"""Does the theory agree with the runs? docs/theory.md gives the reasons for each test."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from gpexp.analysis.derived import derived, sampled_generations
from gpexp.analysis.statistics import holm
from gpexp.errors import shorten
from gpexp.store.reader import StoredRun
from gpexp.streams import Purpose
from gpexp.theory.bounds import BOUNDS
from gpexp.theory.forecast import by_theorem

LEVEL = 0.01
LEAST_VARIANCE = 100
"""Below this ΣMα(1−α) a test of counts is inconclusive."""
LEAST_CHILDREN = 400
"""A test of sizes needs this many children that matter; at α = ½ they would give the same variance."""
ROUNDING = 1e-9

Source = Callable[[StoredRun, str], pd.DataFrame]
"""Gives a run's "forecasts" or "sizes"."""


class Finding(NamedTuple):
    theorem: str
    applies: bool
    verdict: str | None
    """None while it waits on the p-value."""
    p_value: float
    detail: str


def verdicts(runs: Sequence[StoredRun], source: Source = derived) -> pd.DataFrame:
    """A row for each variant, theorem and `applies`. The p-values are Holm-corrected over all the rows."""
    rows = []
    for name in dict.fromkeys(run.variant.name for run in runs):
        own = [run for run in runs if run.variant.name == name]
        rows += [(name, *finding) for finding in _findings(own, source)]
    table = pd.DataFrame(rows, columns=["variant", *Finding._fields]).astype({"p_value": float, "applies": bool})
    table["p_value"] = holm(table.p_value.to_numpy())
    tested = np.where(table.p_value < LEVEL, "disagrees", "agrees")
    return table.assign(verdict=np.where(table.verdict.isna(), tested, table.verdict))


def _findings(runs: Sequence[StoredRun], source: Source) -> Iterator[Finding]:
    samples, comparisons = [], []
    for run in runs:
        if len(forecasts := source(run, "forecasts")):
            samples.append(trials(run, forecasts))
            comparisons.append(_compare_bounds(forecasts))
    if not samples:
        for theorem in ("exact", "size"):
            yield Finding(theorem, True, "inconclusive", np.nan, "No generation was bred.")
        return
    left_out = sum(max(run.log.last - sampled_generations(run), 0) for run in runs)
    yield _exact(pd.concat(samples), left_out)
    yield _size(pd.concat([source(run, "sizes") for run in runs]))
    totals = pd.concat(comparisons).groupby(["theorem", "applies"], sort=False)
    found = [_bound(theorem, applies, rows) for (theorem, applies), rows in totals]
    yield from sorted(found, key=lambda finding: (list(BOUNDS).index(finding.theorem), not finding.applies))


def trials(run: StoredRun, forecasts: pd.DataFrame) -> pd.DataFrame:
    """The sampled schemata, and any others whose count the theory calls impossible.

    `quantile` is the count's randomised place in its binomial distribution: uniform if the theory is right.
    """
    observed, alpha = forecasts.next_count - forecasts.elites, forecasts.alpha
    certain = alpha > 1 - 1e-14
    impossible = ((alpha == 0) & (observed != 0)) | (certain & (observed != forecasts.bred))
    impossible |= ~observed.between(0, forecasts.bred)
    sampled = forecasts.source.str.startswith("sampled")
    table = forecasts.assign(
        run=run.number,
        kind=forecasts.source.str.removeprefix("sampled "),
        observed=observed,
        impossible=impossible,
        variance=forecasts.bred * alpha * (1 - alpha) * (sampled & ~certain),
    )[sampled | impossible]
    below, at = (stats.binom.cdf(table.observed - step, table.bred, table.alpha) for step in (1, 0))
    return table.assign(quantile=below + run.stream(0, Purpose.QUANTILES).random(len(table)) * (at - below))


def _exact(samples: pd.DataFrame, left_out: int) -> Finding:
    if samples.impossible.any():
        first = samples[samples.impossible].iloc[0]
        detail = (
            f"In run {first.run}, generation {first.generation + 1} has {first.next_count} programs matching "
            f"{shorten(first.schema)}, which the theory calls impossible."
        )
        return Finding("exact", True, "disagrees", 0.0, detail)
    p_values, parts = [], []
    for kind, rows in samples[samples["variance"] > 0].groupby("kind"):
        if (variance := rows["variance"].sum()) >= LEAST_VARIANCE:
            z = (rows.next_count - rows.exact).sum() / np.sqrt(variance)
            p_values += [2 * stats.norm.sf(abs(z)), stats.kstest(rows["quantile"], "uniform").pvalue]
            parts.append(
                f"{len(rows):,} sampled {kind} schemata had {rows.next_count.sum():,} matches against "
                f"{rows.exact.sum():,.0f} expected (z = {z:+.2f}, spread p = {p_values[-1]:.2g})"
            )
    note = f" The last {left_out:,} generations were too large to sample." if left_out else ""
    if not p_values:
        most = samples.groupby("kind")["variance"].sum().max()
        detail = f"Too little evidence: the counts' variance adds up to {most:.3g}, and a test needs {LEAST_VARIANCE}."
        return Finding("exact", True, "inconclusive", np.nan, detail + note)
    return Finding("exact", True, None, min(1, len(p_values) * min(p_values)), "; ".join(parts) + "." + note)


def _size(sizes: pd.DataFrame) -> Finding:
    surprise, variance = sizes.next_mean_size - sizes.expected, sizes["variance"]
    if (impossible := (variance == 0) & (surprise.abs() > ROUNDING * sizes.expected)).any():
        first = sizes[impossible].iloc[0]
        detail = (
            f"Generation {first.generation + 1:.0f} has mean size {first.next_mean_size:g}, "
            f"where the theory allows only {first.expected:g}."
        )
        return Finding("size", True, "disagrees", 0.0, detail)
    # Kish's effective number: a few generations of huge programs can outweigh all the others.
    children = variance.sum() ** 2 / (variance**2 / sizes.bred).sum() if variance.any() else 0
    # A lone odd size among equal ones gives a count of rare events, which needs a variance of its own.
    if children < LEAST_CHILDREN or (variance * sizes.bred**2).sum() < LEAST_VARIANCE:
        detail = f"Too little evidence: sizes vary among about {children:,.0f} children, or by too few nodes."
        return Finding("size", True, "inconclusive", np.nan, detail if variance.any() else "Sizes never vary.")
    z = surprise.sum() / np.sqrt(variance.sum())
    detail = (
        f"Over {len(sizes):,} generations, mean size changed by {(sizes.next_mean_size - sizes.mean_size).mean():+.3g} "
        f"nodes each, against {(sizes.expected - sizes.mean_size).mean():+.3g} expected (z = {z:+.2f})."
    )
    return Finding("size", True, None, 2 * stats.norm.sf(abs(z)), detail)


def against_exact(forecasts: pd.DataFrame) -> pd.DataFrame:
    """A row for each forecast and each bound that is defined for it, with `fails` where it is above the exact value."""
    distinct = forecasts.drop_duplicates(["generation", "schema"])
    rows = by_theorem(distinct, ["generation", "order", "defining_length", "exact"])
    rows = rows[rows.theorem != "exact"]
    return rows.assign(fails=rows.expected > rows.exact * (1 + ROUNDING) + ROUNDING**2)


def _compare_bounds(forecasts: pd.DataFrame) -> pd.DataFrame:
    rows = against_exact(forecasts).assign(cases=1, excess=lambda rows: rows.expected - rows.exact)
    how = dict.fromkeys(["cases", "fails", "expected", "exact"], "sum") | {"excess": "max"}
    return rows.groupby(["theorem", "applies", "reason"], as_index=False).agg(how)


def _bound(theorem: str, applies: bool, rows: pd.DataFrame) -> Finding:
    cases, fails, exact = rows.cases.sum(), rows.fails.sum(), rows.exact.sum()
    if fails:
        detail = f"Above the exact expectation in {fails:,} of {cases:,} cases, by up to {rows.excess.max():.3g}."
    else:
        reach = f", and {rows.expected.sum() / exact:.0%} of it overall" if exact else ""
        detail = f"Never above the exact expectation in {cases:,} cases{reach}."
    if not applies:
        reasons = dict.fromkeys(reason for joined in rows.reason for reason in joined.split("; "))
        detail += f" The bound {', and '.join(reasons)}."
    return Finding(theorem, applies, "disagrees" if fails else "agrees", np.nan, detail)
