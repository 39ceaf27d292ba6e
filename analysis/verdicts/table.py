"""Does the theory agree with the runs? docs/theory.md gives the reasons for each test."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from gpexp.analysis.derived import DIGEST, LEDGER, OUTLOOK_IN_BUDGET, SIZES
from gpexp.analysis.ledger.stages import DEPENDENT, is_judged_by_stages
from gpexp.analysis.predictions.digest import Digest
from gpexp.analysis.predictions.expectations import by_ledger, first_unsampled, why_unmodelled
from gpexp.analysis.statistics import holm
from gpexp.analysis.verdicts.by_generation import counts_finding, size_finding, trials
from gpexp.analysis.verdicts.by_stage import from_ledger
from gpexp.analysis.verdicts.findings import Finding, bound_finding, compare_bounds, not_applying
from gpexp.analysis.verdicts.outlook import outlook_finding
from gpexp.common.words import listed
from gpexp.store.reader import StoredRun
from gpexp.theory.bounds import BOUNDS

LEVEL = 0.01


class Evidence(NamedTuple):
    """What the theory said of one run, beside what followed."""

    digest: Digest
    sizes: pd.DataFrame
    parts: pd.DataFrame
    outlook: pd.DataFrame
    ledger: pd.DataFrame | None = None


def evidence_of(run: StoredRun) -> Evidence:
    *tables, parts = DIGEST.tables(run)
    return Evidence(
        Digest(*tables),
        SIZES.of(run),
        parts,
        OUTLOOK_IN_BUDGET.tables(run)[1],
        LEDGER.of(run) if is_judged_by_stages(run) else None,
    )


def verdicts(runs: Sequence[StoredRun], source: Callable[[StoredRun], Evidence] = evidence_of) -> pd.DataFrame:
    """A row for each variant, theorem and `applies`. The p-values are Holm-corrected over all the rows."""
    names = dict.fromkeys(run.variant.name for run in runs)
    found = [
        (name, finding) for name in names for finding in _findings([r for r in runs if r.variant.name == name], source)
    ]
    corrected = holm(np.array([finding.p_value for _, finding in found], float))
    tested = int(np.isfinite(corrected).sum())
    columns = ["theorem", "applies", "verdict", "p_value", "detail"]
    rows = [
        (name, *finding.decided(p_value, LEVEL, tested)[: len(columns)])
        for (name, finding), p_value in zip(found, corrected, strict=True)
    ]
    return pd.DataFrame(rows, columns=["variant", *columns]).astype({"p_value": float, "applies": bool})


def as_shown(table: pd.DataFrame) -> pd.DataFrame:
    """The verdicts for a reader. A theorem whose conditions are not met "does not apply", and comes last."""
    shown = table.assign(verdict=table.verdict.where(table.applies, "does not apply"))
    return shown.iloc[np.lexsort((~table.applies, pd.factorize(table.variant)[0]))]


def _findings(runs: Sequence[StoredRun], source: Callable[[StoredRun], Evidence]) -> Iterator[Finding]:
    """The findings on some runs: by stage where they have a ledger, and by generation where that has a theory."""
    # A script that makes the same run twice gives no more evidence than once.
    evidence = {run: source(run) for run in {tuple(run.script.digests) or run.number: run for run in runs}.values()}
    findings, bounds = list(_of_whole_generations(evidence)), list(_of_bounds(evidence))
    if staged := {run: found for run, found in evidence.items() if found.ledger is not None and len(found.ledger)}:
        ledger = pd.concat(pd.DataFrame(found.ledger).assign(run=run.number) for run, found in staged.items())
        mean_size = pd.concat(found.sizes.mean_size for found in staged.values()).mean()
        by_theorem = ledger.groupby(np.where(ledger.kind == "size", "size", "exact"))
        findings[:0] = [from_ledger(theorem, rows, mean_size) for theorem, rows in by_theorem]
        findings = [Finding.pooled([each for each in findings if each.theorem == name]) for name in ("exact", "size")]
        if not bounds and (reasons := {why_unmodelled(run) or "" for run in runs if by_ledger(run)}):
            bounds = [not_applying(theorem, reasons) for theorem in ("holland", "poli-langdon", "rosca")]
    if trials := [found.outlook.assign(run=run.number) for run, found in evidence.items() if len(found.outlook)]:
        findings.append(outlook_finding(pd.concat(trials)))
    yield from (*findings, *bounds)


def _of_bounds(evidence: Mapping[StoredRun, Evidence]) -> list[Finding]:
    sums = [own.digest.bound_sums for run, own in evidence.items() if len(own.digest.schemata) and not by_ledger(run)]
    groups = compare_bounds(pd.concat(sums)).groupby(["theorem", "applies"]) if sums else []
    found = [bound_finding(theorem, applies, rows) for (theorem, applies), rows in groups]
    return sorted(found, key=lambda finding: (list(BOUNDS).index(finding.theorem), not finding.applies))


def _of_whole_generations(evidence: Mapping[StoredRun, Evidence]) -> Iterator[Finding]:
    runs = list(evidence)
    samples = []
    parts = []
    sizes = []
    reasons = set()
    in_pairs = any(run.may_breed_in_pairs for run in runs)
    for run, (digest, own_sizes, own_parts, *_) in evidence.items():
        if by_ledger(run):
            continue
        unless_independent = "" if run.scheme.rule.independent else DEPENDENT
        if len(predicted := digest.schemata):
            predicted = predicted.assign(reason=predicted.reason.replace("", unless_independent))
            samples.append(trials(run, predicted))
            parts.append(own_parts.assign(run=run.number))
            reasons |= set(predicted.reason.unique())
        if len(own_sizes):
            sizes.append(own_sizes.assign(reason=own_sizes.reason.replace("", unless_independent)))
    if not sizes:
        reason = next((why_unmodelled(run) for run in runs if run.log.unmodelled or by_ledger(run)), None)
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
        yield _with_coverage(counts_finding(pd.concat(samples), pd.concat(parts), left_out, in_pairs), modelled)
    if reasons - {""}:
        yield not_applying("exact", reasons)
    steps = pd.concat(sizes)
    if (steps.reason == "").any():
        yield _with_coverage(size_finding(steps[steps.reason == ""], in_pairs), modelled)
    if (steps.reason != "").any():
        yield not_applying("size", set(steps.reason))


def _with_coverage(finding: Finding, run: StoredRun) -> Finding:
    """The finding, with its detail led by the stages that a test of whole generations covers."""
    mix = run.scheme.breeding.mix
    stages = [
        "selection",
        *["crossover"] * bool(mix.crossovers),
        *["mutation"] * bool(mix.mutations or mix.point_mutation_rate),
    ]
    covers = f"Covers {listed(stages)}{' together' * bool(stages[1:])}. "
    return finding._replace(detail=covers + finding.detail) if finding.verdict is None else finding
