"""Tests of the exact theory on whole generations. docs/theory.md gives the reasons for each."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import scipy

from gpexp.analysis.predictions.digest import ROUNDING, is_impossible
from gpexp.analysis.predictions.inheritance import Part, binomials
from gpexp.analysis.verdicts.findings import Finding, Gauge, Sum
from gpexp.common.streams import Purpose
from gpexp.common.words import listed
from gpexp.errors import shorten
from gpexp.store.reader import StoredRun

LEAST_WHOLE = 100
"""The variance that a test of whole counts or sizes needs. Their terms can be more skewed than a part's."""
LEAST_CHILDREN = 400
"""A test of sizes or instances needs this many children that matter; at α = ½ they would give that variance."""
IN_PAIRS = " A recorded run may breed in pairs, so the test allows twice the variance and leaves the spread aside."

ESTIMATED = " The chances of parents are estimated in {:,} generations, and the test allows for that."
_PARTS = {
    "selection": ("the effect of selection", "had a first parent that selection favours"),
    "disruption": ("disruption", "differed from their first parent"),
    "creation": ("creation", "became another of the old programs"),
    "disruption of samples": ("disruption", "left a sampled schema"),
}
"""What each part measures, and which children it counts."""


def _with_error_of_estimate(rows: pd.DataFrame) -> pd.Series:
    """The variance of observed less expected. An estimate from N draws of parents adds at most 2 · bred / N of it."""
    return rows["variance"] * (1 + (2 * rows.bred / rows.draws.where(rows.draws > 0)).fillna(0))


def _note_on_estimates(rows: pd.DataFrame) -> str:
    return ESTIMATED.format(estimated) if (estimated := (rows.draws > 0).sum()) else ""


def trials(run: StoredRun, predicted: pd.DataFrame) -> pd.DataFrame:
    """The sampled schemata, and any others whose count the theory calls impossible.

    `quantile` is a count of programs' randomised place in its binomial distribution: uniform if the theory is right.
    An estimate calls nothing impossible, and gives no quantile.
    """
    rows = predicted[predicted.reason == ""]
    observed, certain, impossible = rows.next_count - rows.elites, rows["variance"] == 0, is_impossible(rows)
    sampled = rows.sampled != ""
    table = rows.assign(
        run=run.number,
        kind=rows.sampled,
        observed=observed,
        impossible=impossible,
        variance=_with_error_of_estimate(rows) * (sampled & ~certain),
    )[sampled | impossible]
    count, bred, alpha = (table[name].to_numpy(float) for name in ("observed", "bred", "alpha"))
    below, at = (scipy.stats.binom.cdf(count - step, bred, alpha) for step in (1, 0))
    quantiles = below + run.stream(0, Purpose.QUANTILES).random(len(table)) * (at - below)
    return table.assign(quantile=np.where(table.draws > 0, np.nan, quantiles))


def _effective_children(steps: pd.DataFrame) -> float:
    """Kish's effective number: a few generations of huge programs can outweigh all the others."""
    variance = steps["variance"]
    return variance.sum() ** 2 / (variance**2 / steps.bred).sum() if variance.any() else 0


def _sum(surprise: float, variance: float, reach: float, gauge: Gauge, in_pairs: bool) -> Sum:
    return Sum(surprise, variance * (1 + in_pairs), reach * (1 + in_pairs), gauge)


def _whole_counts(kind: str, rows: pd.DataFrame, in_pairs: bool) -> tuple[list[Sum], list[float], str]:
    """For one kind of sample: the sums that have enough evidence, the p-value of the spread, and both in words."""
    by_programs = kind != "fragment"
    if not by_programs and _effective_children(rows) < LEAST_CHILDREN:
        return [], [], ""
    # Errors in selection cancel in the plain sum, so a second one turns each term as selection pushes it.
    # An estimate would set that sign by its own error, and so stays out.
    pushed = (rows.selected - rows["count"]).round(9) * by_programs * (rows.draws == 0)
    sums, results = [], []
    for name, signs, gauge in (
        ("z =", np.ones(len(rows)), Gauge.relative("the net change in matches", (rows.exact - rows["count"]).sum())),
        ("along selection", np.sign(pushed), Gauge.relative(_PARTS["selection"][0], pushed.abs().sum())),
    ):
        surprise, variance = (rows.next_count - rows.exact) @ signs, rows["variance"] @ signs**2
        if variance >= LEAST_WHOLE:
            sums.append(_sum(surprise, variance, rows.reach.max(), gauge, in_pairs))
            results.append(f"{name} {sums[-1].z:+.2f}")
    spread = []
    if sums and not in_pairs and len(quantiles := rows["quantile"].dropna()):
        spread.append(scipy.stats.kstest(quantiles, "uniform").pvalue)
        results.append(f"spread p = {spread[0]:.2g}")
    sampled, counted = (f"{kind} schemata", "matches") if by_programs else ("fragments", "instances")
    words = (
        f"{len(rows):,} sampled {sampled} had {rows.next_count.sum():,.0f} {counted} "
        f"against {rows.exact.sum():,.0f} expected ({', '.join(results)})"
    )
    return sums, spread, words


def _disruption_of_samples(rows: pd.DataFrame) -> Part:
    """The disruption of sampled rooted schemata. It tests the operators where whole programs are too costly."""
    rows = rows[(rows.kind == "rooted") & (rows.draws == 0) & (rows.selected > rows.elites) & rows.disrupted.notna()]
    parents = rows.survived + rows.disrupted - rows.elites
    chances = (rows.selected - rows.survival) / (rows.selected - rows.elites)
    return binomials("disruption of samples", *(each.to_numpy(float) for each in (rows.disrupted, parents, chances)))


def _parts(parts: pd.DataFrame, samples: pd.DataFrame) -> Iterator[tuple[Sum, str]]:
    totals = [Part(name, *rows[list(Part._fields[1:])].sum()) for name, rows in parts.groupby("name", sort=False)]
    for part in [*totals, _disruption_of_samples(samples)] if totals else []:
        what, counted = _PARTS[part.name]
        total = Sum(part.observed - part.expected, part.variance, 1, Gauge.relative(what, part.effect))
        if total.is_testable():
            yield total, f"{part.observed:,.0f} {counted} (against {part.expected:,.0f}, z = {total.z:+.2f})"


def _impossible(samples: pd.DataFrame, parts: pd.DataFrame) -> str | None:
    if samples.impossible.any():
        first = samples[samples.impossible].iloc[0]
        what = f"a count of {first.next_count:,.0f} for {shorten(first.schema)}"
    elif parts.impossible.any():
        first = parts[parts.impossible.astype(bool)].iloc[0]
        what = f"{first.observed:,.0f} children that {_PARTS[first['name']][1]}"
    else:
        return None
    return f"In run {first.run}, generation {first.generation + 1} has {what}, which the theory calls impossible."


def counts_finding(samples: pd.DataFrame, parts: pd.DataFrame, left_out: int, in_pairs: bool) -> Finding:
    if detail := _impossible(samples, parts):
        return Finding("exact", True, "disagrees", 0.0, detail)
    varying = samples[(samples["variance"] > 0) | ((samples.draws > 0) & samples["variance"].notna())]
    whole = {kind: _whole_counts(str(kind), rows, in_pairs) for kind, rows in varying.groupby("kind", sort=False)}
    whole, apart = {kind: each for kind, each in whole.items() if each[0]}, list(_parts(parts, samples))
    note = IN_PAIRS * in_pairs + (f" The last {left_out:,} generations were too large to sample." if left_out else "")
    note += _note_on_estimates(samples[samples.kind == "rooted"])
    if not apart and not whole.keys() - {"fragment"}:
        most = samples[samples.kind != "fragment"].groupby("kind")["variance"].sum().max()
        detail = f"Too little evidence: a variance of {np.nan_to_num(most):.3g}, where a test needs {LEAST_WHOLE}."
        return Finding("exact", True, "inconclusive", np.nan, detail + note)
    sums = [*(total for total, _ in apart), *(total for own, _, _ in whole.values() for total in own)]
    sentences = [f"{'; '.join(words for *_, words in whole.values())}."] if whole else []
    sentences += [f"Of the children that were followed, {listed([words for _, words in apart])}."] if apart else []
    return Finding.tested("exact", " ".join(sentences) + note, sums, [p for _, own, _ in whole.values() for p in own])


def size_finding(sizes: pd.DataFrame, in_pairs: bool) -> Finding:
    surprise, variance = sizes.next_mean_size - sizes.expected, _with_error_of_estimate(sizes)
    if (impossible := (variance == 0) & (sizes.draws == 0) & (surprise.abs() > ROUNDING * sizes.expected)).any():
        first = sizes[impossible].iloc[0]
        detail = (
            f"Generation {first.generation + 1:.0f} has mean size {first.next_mean_size:g}, "
            f"where the theory allows only {first.expected:g}."
        )
        return Finding("size", True, "disagrees", 0.0, detail)
    if (children := _effective_children(sizes)) < LEAST_CHILDREN or (variance * sizes.bred**2).sum() < LEAST_WHOLE:
        detail = f"Too little evidence: sizes vary among about {children:,.0f} children, or by too few nodes."
        return Finding("size", True, "inconclusive", np.nan, detail if variance.any() else "Sizes never vary.")
    gauge = Gauge.of_size("", len(sizes), sizes.mean_size.mean())
    total = _sum(surprise.sum(), variance.sum(), sizes.reach.max(), gauge, in_pairs)
    change, expected = ((sizes[name] - sizes.mean_size).mean() for name in ("next_mean_size", "expected"))
    detail = (
        f"Over {len(sizes):,} generations, mean size changed by {change:+.3g} nodes each, "
        f"against {round(expected, 9):+z.3g} expected (z = {total.z:+.2f})."
    )
    return Finding.tested("size", detail + _note_on_estimates(sizes), [total])
