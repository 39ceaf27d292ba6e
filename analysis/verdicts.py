"""Does the theory agree with the runs? docs/theory.md gives the reasons for each test."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from gpexp.analysis.bound_verdicts import bound_finding, compare_bounds
from gpexp.analysis.derived import DIGEST, LEDGER, SIZES
from gpexp.analysis.digest import Digest
from gpexp.analysis.findings import Finding, joined, listed, not_applying
from gpexp.analysis.generation_verdicts import counts_finding, size_finding, trials
from gpexp.analysis.stage_verdicts import from_ledger
from gpexp.analysis.stages import DEPENDENT, is_judged_by_stages
from gpexp.analysis.statistics import holm
from gpexp.analysis.steps import first_unsampled
from gpexp.store.reader import StoredRun
from gpexp.theory.bounds import BOUNDS

LEVEL = 0.01


class Evidence(NamedTuple):
    """What the theory said of one run, beside what followed."""

    digest: Digest
    sizes: pd.DataFrame
    parts: pd.DataFrame
    ledger: pd.DataFrame | None = None


def evidence_of(run: StoredRun) -> Evidence:
    *tables, parts = DIGEST.tables(run)
    return Evidence(Digest(*tables), SIZES.of(run), parts, LEDGER.of(run) if is_judged_by_stages(run) else None)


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
    """For a reader. A theorem whose conditions are not met has no verdict, and comes after those that have one."""
    shown = table.assign(verdict=table.verdict.where(table.applies, "does not apply"))
    return shown.iloc[np.lexsort((~table.applies, pd.factorize(table.variant)[0]))]


def _findings(runs: Sequence[StoredRun], source: Callable[[StoredRun], Evidence]) -> Iterator[Finding]:
    """Whole generations are tested where they have a theory, and stages where they are seen or are all that has one."""
    # A script that makes the same run twice gives no more evidence than once.
    runs = list({tuple(run.log.watched.digests) if run.log.watched else run.number: run for run in runs}.values())
    evidence = {run: source(run) for run in runs}
    whole = list(_of_whole_generations(evidence))
    staged = {run: found for run, found in evidence.items() if found.ledger is not None and len(found.ledger)}
    if not staged:
        yield from whole
        return
    ledger = pd.concat(pd.DataFrame(found.ledger).assign(run=run.number) for run, found in staged.items())
    mean_size = pd.concat(found.sizes.mean_size for found in staged.values()).mean()
    for theorem, rows in (("exact", ledger[ledger.kind != "size"]), ("size", ledger[ledger.kind == "size"])):
        own = [each for each in whole if each.theorem == theorem]
        by_stages = from_ledger(theorem, rows, mean_size) if len(rows) else own[0]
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
        p_value=joined([by_stages.p_value, whole.p_value]),
        detail=f"{by_stages.detail} {whole.detail}",
        sums=by_stages.sums + whole.sums,
        tests=2 * max(by_stages.tests, whole.tests),
    )


def _of_whole_generations(evidence: Mapping[StoredRun, Evidence]) -> Iterator[Finding]:
    runs = list(evidence)
    samples, parts, comparisons, sizes, reasons, in_pairs = [], [], [], [], set(), runs[0].variant.recorded
    in_pairs = in_pairs and not all(run.is_gplearn_s for run in runs)
    for run, (digest, own_sizes, own_parts, _) in evidence.items():
        if run.has_calls and run.log.unmodelled:
            continue
        predicted = digest.schemata
        if len(predicted):
            comparisons.append(digest.bound_sums)
            if not run.scheme.rule.independent:
                predicted = predicted.assign(reason=predicted.reason.replace("", DEPENDENT))
            samples.append(trials(run, predicted))
            parts.append(own_parts.assign(run=run.number))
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
        yield _covering(counts_finding(pd.concat(samples), pd.concat(parts), left_out, in_pairs), modelled)
    if reasons - {""}:
        yield not_applying("exact", reasons)
    steps = pd.concat(sizes)
    if (steps.reason == "").any():
        yield _covering(size_finding(steps[steps.reason == ""], in_pairs), modelled)
    if (steps.reason != "").any():
        yield not_applying("size", set(steps.reason))
    groups = compare_bounds(pd.concat(comparisons)).groupby(["theorem", "applies"]) if comparisons else []
    found = [bound_finding(theorem, applies, rows) for (theorem, applies), rows in groups]
    yield from sorted(found, key=lambda finding: (list(BOUNDS).index(finding.theorem), not finding.applies))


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
