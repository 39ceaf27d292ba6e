"""Does the theory agree with the runs? docs/theory.md gives the reasons for each test."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy

from gpexp.analysis.derived import LEDGER, SIZES, predictions_of
from gpexp.analysis.findings import ROUNDING, Finding, joined, listed, not_applying, z_test
from gpexp.analysis.stage_verdicts import from_ledger
from gpexp.analysis.stages import DEPENDENT, is_judged_by_stages
from gpexp.analysis.statistics import holm
from gpexp.analysis.steps import first_unsampled
from gpexp.errors import shorten
from gpexp.store.reader import StoredRun
from gpexp.streams import Purpose
from gpexp.theory.bounds import BOUNDS
from gpexp.theory.predictions import Predictions

LEVEL = 0.01
LEAST_VARIANCE = 100
"""Below this ΣMα(1−α), or its like for instances and nodes, a test is inconclusive."""
LEAST_CHILDREN = 400
"""A test of sizes or instances needs this many children that matter; at α = ½ they would give that variance."""
IN_PAIRS = " A recorded run may breed in pairs, so the test allows twice the variance and leaves the spread aside."

ESTIMATED = " The chances of parents are estimated in {:,} generations, and the test allows for that."


class Evidence(NamedTuple):
    """What the theory said of one run, beside what followed."""

    predictions: Predictions
    sizes: pd.DataFrame
    ledger: pd.DataFrame | None = None


def evidence_of(run: StoredRun) -> Evidence:
    return Evidence(predictions_of(run), SIZES.of(run), LEDGER.of(run) if is_judged_by_stages(run) else None)


def verdicts(runs: Sequence[StoredRun], source: Callable[[StoredRun], Evidence] = evidence_of) -> pd.DataFrame:
    """A row for each variant, theorem and `applies`. The p-values are Holm-corrected over all the rows."""
    rows = []
    for name in dict.fromkeys(run.variant.name for run in runs):
        own = [run for run in runs if run.variant.name == name]
        rows += [(name, *finding) for finding in _findings(own, source)]
    table = pd.DataFrame(rows, columns=["variant", *Finding._fields]).astype({"p_value": float, "applies": bool})
    table["p_value"] = holm(table.p_value.to_numpy())
    tested = np.where(table.p_value < LEVEL, "disagrees", "agrees")
    return table.assign(verdict=np.where(table.verdict.isna(), tested, table.verdict))


def _findings(runs: Sequence[StoredRun], source: Callable[[StoredRun], Evidence]) -> Iterator[Finding]:
    """Whole generations are tested where they have a theory, and stages where they are seen or are all that has one."""
    # A script that makes the same run twice gives no more evidence than once.
    runs = list({tuple(run.log.watched.digests) if run.log.watched else run.number: run for run in runs}.values())
    ledgers = []

    def evidence(run: StoredRun) -> Evidence:
        found = source(run)
        if found.ledger is not None and len(found.ledger):
            ledgers.append(found.ledger.assign(run=run.number))
        return found

    whole = list(_of_whole_generations(runs, evidence))
    if not ledgers:
        yield from whole
        return
    ledger = pd.concat(ledgers)
    for theorem, rows in (("exact", ledger[ledger.kind != "size"]), ("size", ledger[ledger.kind == "size"])):
        own = [each for each in whole if each.theorem == theorem]
        by_stages = from_ledger(theorem, rows) if len(rows) else own[0]
        yield _together(by_stages, next((each for each in own if each.applies and each is not by_stages), None))
    yield from (bounds := [each for each in whole if each.theorem in BOUNDS])
    if not bounds and (reasons := {run.log.unmodelled for run in runs if run.has_calls and run.log.unmodelled}):
        yield from (not_applying(theorem, reasons) for theorem in ("holland", "poli-langdon", "rosca"))


def _together(by_stages: Finding, whole: Finding | None) -> Finding:
    if whole is None or by_stages.verdict == "disagrees" or (by_stages.applies and whole.verdict == "inconclusive"):
        return by_stages
    if whole.verdict == "disagrees" or by_stages.verdict == "inconclusive":
        return whole
    return by_stages._replace(
        p_value=joined([by_stages.p_value, whole.p_value]), detail=f"{by_stages.detail} {whole.detail}"
    )


def _of_whole_generations(runs: Sequence[StoredRun], source: Callable[[StoredRun], Evidence]) -> Iterator[Finding]:
    samples, comparisons, sizes, reasons, in_pairs = [], [], [], set(), runs[0].variant.recorded
    for run in runs:
        predictions, own_sizes, _ = source(run)
        if run.has_calls and run.log.unmodelled:
            continue
        predicted = predictions.schemata
        if len(predicted):
            comparisons.append(_compare_bounds(predictions))
            if not run.scheme.rule.independent:
                predicted = predicted.assign(reason=predicted.reason.replace("", DEPENDENT))
            samples.append(trials(run, predicted))
            reasons |= set(predicted.reason.unique())
        if len(own_sizes):
            sizes.append(
                own_sizes
                if run.scheme.rule.independent
                else own_sizes.assign(reason=own_sizes.reason.replace("", DEPENDENT))
            )
    if not sizes:
        reason = next((run.log.unmodelled for run in runs if run.log.unmodelled), None)
        for theorem in ("exact", "size"):
            yield (
                not_applying(theorem, {reason})
                if reason
                else Finding(theorem, True, "inconclusive", np.nan, "No generation was bred.")
            )
        return
    modelled = next((run for run in runs if not run.log.unmodelled), runs[0])
    if not samples:
        yield Finding("exact", True, "inconclusive", np.nan, "The generations are too large to sample.")
    if "" in reasons:
        left_out = sum(max(run.log.last - first_unsampled(run), 0) for run in runs)
        yield _covering(_exact(pd.concat(samples), left_out, in_pairs), modelled)
    if reasons - {""}:
        yield not_applying("exact", reasons)
    steps = pd.concat(sizes)
    if (steps.reason == "").any():
        yield _covering(_size(steps[steps.reason == ""], in_pairs), modelled)
    if (steps.reason != "").any():
        yield not_applying("size", set(steps.reason))
    groups = pd.concat(comparisons).groupby(["theorem", "applies"]) if comparisons else []
    found = [_bound(theorem, applies, rows) for (theorem, applies), rows in groups]
    yield from sorted(found, key=lambda finding: (list(BOUNDS).index(finding.theorem), not finding.applies))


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
    observed, certain = rows.next_count - rows.elites, rows["variance"] == 0
    impossible = (observed < 0) | (certain & ~np.isclose(rows.next_count, rows.exact, rtol=ROUNDING, atol=0))
    impossible &= rows.draws == 0
    sampled = rows.sampled != ""
    table = rows.assign(
        run=run.number,
        kind=rows.sampled,
        observed=observed,
        impossible=impossible,
        variance=_with_error_of_estimate(rows) * (sampled & ~certain),
    )[sampled | impossible]
    if table.empty:  # This spares loading scipy.stats.
        return table.assign(quantile=np.nan)
    below, at = (scipy.stats.binom.cdf(table.observed - step, table.bred, table.alpha) for step in (1, 0))
    quantiles = below + run.stream(0, Purpose.QUANTILES).random(len(table)) * (at - below)
    return table.assign(quantile=np.where(table.draws > 0, np.nan, quantiles))


def _effective_children(steps: pd.DataFrame) -> float:
    """Kish's effective number: a few generations of huge programs can outweigh all the others."""
    variance = steps["variance"]
    return variance.sum() ** 2 / (variance**2 / steps.bred).sum() if variance.any() else 0


def _z_test(surprise: float, variance: float, reach: float, in_pairs: bool) -> tuple[float, float]:
    return z_test(surprise, variance * (1 + in_pairs), reach * (1 + in_pairs))


def _covering(finding: Finding, run: StoredRun) -> Finding:
    """With the stages that a test of whole generations covers."""
    mix = run.scheme.breeding.mix
    stages = [
        "selection",
        *["crossover"] * bool(mix.crossovers),
        *["mutation"] * bool(mix.mutations or mix.point_mutation_rate),
    ]
    covers = f"Covers {listed(stages)}{' together' * bool(stages[1:])}. "
    return finding._replace(detail=covers + finding.detail) if finding.verdict is None else finding


def _tests(rows: pd.DataFrame, by_programs: bool, in_pairs: bool) -> list[tuple[float, str]]:
    """The tests for which one kind of sample has enough evidence: each one's p-value, and its result in words."""
    if not by_programs and _effective_children(rows) < LEAST_CHILDREN:
        return []
    # Errors in selection cancel in the plain sum, so a second one turns each term as selection pushes it.
    # An estimate would set that sign by its own error, and so stays out.
    push = np.sign((rows.selected - rows["count"]).round(9)) * by_programs * (rows.draws == 0)
    tests = []
    for name, signs in (("z =", np.ones(len(rows))), ("along selection", push)):
        if (variance := rows["variance"] @ signs**2) >= LEAST_VARIANCE:
            z, p_value = _z_test((rows.next_count - rows.exact) @ signs, variance, rows.reach.max(), in_pairs)
            tests.append((p_value, f"{name} {z:+.2f}"))
    if tests and not in_pairs and len(quantiles := rows["quantile"].dropna()):
        p_value = scipy.stats.kstest(quantiles, "uniform").pvalue
        tests.append((p_value, f"spread p = {p_value:.2g}"))
    return tests


def _evidence(kind: str, rows: pd.DataFrame, results: list[str]) -> str:
    sampled, counted = ("fragments", "instances") if kind == "fragment" else (f"{kind} schemata", "matches")
    return (
        f"{len(rows):,} sampled {sampled} had {rows.next_count.sum():,.0f} {counted} "
        f"against {rows.exact.sum():,.0f} expected ({', '.join(results)})"
    )


def _exact(samples: pd.DataFrame, left_out: int, in_pairs: bool) -> Finding:
    if samples.impossible.any():
        first = samples[samples.impossible].iloc[0]
        detail = (
            f"In run {first.run}, generation {first.generation + 1} has a count of {first.next_count:,.0f} for "
            f"{shorten(first.schema)}, which the theory calls impossible."
        )
        return Finding("exact", True, "disagrees", 0.0, detail)
    kinds = samples[(samples["variance"] > 0) | ((samples.draws > 0) & samples["variance"].notna())].groupby(
        "kind", sort=False
    )
    tested = {kind: tests for kind, rows in kinds if (tests := _tests(rows, kind != "fragment", in_pairs))}
    p_values = [p_value for tests in tested.values() for p_value, _ in tests]
    parts = [_evidence(kind, kinds.get_group(kind), [words for _, words in tests]) for kind, tests in tested.items()]
    note = IN_PAIRS * in_pairs + (f" The last {left_out:,} generations were too large to sample." if left_out else "")
    note += _note_on_estimates(samples[samples.kind == "rooted"])
    if not tested.keys() - {"fragment"}:
        most = samples[samples.kind != "fragment"].groupby("kind")["variance"].sum().max()
        detail = f"Too little evidence: a variance of {np.nan_to_num(most):.3g}, where a test needs {LEAST_VARIANCE}."
        return Finding("exact", True, "inconclusive", np.nan, detail + note)
    return Finding("exact", True, None, joined(p_values), "; ".join(parts) + "." + note)


def _size(sizes: pd.DataFrame, in_pairs: bool) -> Finding:
    surprise, variance = sizes.next_mean_size - sizes.expected, _with_error_of_estimate(sizes)
    if (impossible := (variance == 0) & (sizes.draws == 0) & (surprise.abs() > ROUNDING * sizes.expected)).any():
        first = sizes[impossible].iloc[0]
        detail = (
            f"Generation {first.generation + 1:.0f} has mean size {first.next_mean_size:g}, "
            f"where the theory allows only {first.expected:g}."
        )
        return Finding("size", True, "disagrees", 0.0, detail)
    if (children := _effective_children(sizes)) < LEAST_CHILDREN or (variance * sizes.bred**2).sum() < LEAST_VARIANCE:
        detail = f"Too little evidence: sizes vary among about {children:,.0f} children, or by too few nodes."
        return Finding("size", True, "inconclusive", np.nan, detail if variance.any() else "Sizes never vary.")
    z, p_value = _z_test(surprise.sum(), variance.sum(), sizes.reach.max(), in_pairs)
    detail = (
        f"Over {len(sizes):,} generations, mean size changed by {(sizes.next_mean_size - sizes.mean_size).mean():+.3g} "
        f"nodes each, against {round((sizes.expected - sizes.mean_size).mean(), 9):+z.3g} expected (z = {z:+.2f})."
    )
    return Finding("size", True, None, p_value, detail + _note_on_estimates(sizes))


def against_exact(predictions: Predictions) -> pd.DataFrame:
    """A row for each schema and each bound that is defined for it, with `fails` where it is above the exact value."""
    known = predictions.only(predictions.schemata[predictions.schemata.reason == ""])
    rows = known.distinct().by_theorem(["generation", "order", "defining_length", "exact", "draws"])
    rows = rows[rows.theorem != "exact"]
    return rows.assign(fails=rows.expected > rows.exact * (1 + ROUNDING) + 1e-12)


def _compare_bounds(predictions: Predictions) -> pd.DataFrame:
    rows = against_exact(predictions).assign(cases=1, excess=lambda rows: rows.expected - rows.exact)
    how = dict.fromkeys(["cases", "fails", "expected", "exact", "draws"], "sum") | {"excess": "max"}
    return rows.groupby(["theorem", "applies", "reason"], as_index=False).agg(how)


def _bound(theorem: str, applies: bool, rows: pd.DataFrame) -> Finding:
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
