"""What is compared: one number for each run, and which way it is better."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import scipy

from gpexp.analysis.stored_study import StoredStudy
from gpexp.analysis.tables import table_named
from gpexp.common.scores import Goal
from gpexp.errors import InputError, unknown
from gpexp.store.manifest import Variant
from gpexp.store.reader import StoredRun

_OF_RUNS = [column for column in table_named("runs").columns.split() if column != "best_program"] + ["test_fitness"]
METRICS = [*_OF_RUNS, *(column for column in table_named("generations").columns.split() if column not in _OF_RUNS)]
METRICS += ["full_fitness"]
_SCORES = ("best_fitness", "test_fitness", "mean_fitness", "median_fitness", "full_fitness")
OF_THE_PROBLEM = (*_SCORES, "solved", "solved_generation")
"""These metrics mean something else on each problem."""
_COSTS = ("solved_generation", "evaluations", "nodes_evaluated", "best_size", "mean_size", "largest_size", "mean_depth")


def lead_metric(variants: Sequence[Variant]) -> str:
    return "test_fitness" if all(each.tested for each in variants) else "best_fitness"


def unfinished(study: StoredStudy, variant: Variant) -> int:
    """How many of its runs have no outcome, since they failed, were stopped or are damaged."""
    return sum(run.variant is variant for run in (*study.unfinished, *study.unsound))


def why_incomparable(metric: str, variants: Sequence[Variant]) -> str:
    if metric in ("mean_fitness", "median_fitness") and len({each.settings.case_share for each in variants}) > 1:
        return f"{metric} is on a sample of the cases, whose share differs here; compare best_fitness or test_fitness"
    return ""


def better_way(metric: str, goal: Goal | None) -> Goal | None:
    """Whether more or less is better, if either is. `goal` is the problem's."""
    return goal if metric in _SCORES else "max" if metric == "solved" else "min" if metric in _COSTS else None


def per_run(results: StoredStudy, metric: str) -> pd.DataFrame:
    """A row for each finished run that is not a copy of another, with its `value`, and the `copies` left out for it."""
    known = [name for name in METRICS if name != "test_fitness" or any(variant.tested for variant in results.variants)]
    if metric not in known:
        raise unknown("metric", metric, known)
    finished = [run for run in results.stored if run.finished]
    lasts, floors = [run.log.last for run in finished], [run.floor for run in finished]
    runs = results.table("runs").assign(last=lasts, floor=floors, copies=_copies(finished), is_estimate=False)
    if metric not in _OF_RUNS:
        final = [
            results.table("generations", variant=run.variant.name, run=run.number, generation=run.log.last)
            if metric.startswith(("schemata", "behaviours"))
            else run.course[-1:].rename(columns={"best_fitness": metric})
            if metric == "full_fitness"
            else next(run.frames("generations", run.log.last))
            for run in finished
        ]
        runs[metric] = pd.array([table[metric].iloc[0] for table in final], "Float64")
        if metric == "effective_parents":
            runs["is_estimate"] = [run.log.last in run.draws for run in finished]
        elif metric == "schemata_log2":
            runs["is_estimate"] = [table.schemata_log2_error.iloc[0] > 0 for table in final]
    if metric == "schemata" and runs.schemata.isna().any():
        raise InputError("some runs have no exact count of schemata; compare schemata_log2 instead")
    solved, value = (runs[name].to_numpy(float, na_value=np.nan) for name in ("solved", metric))
    if metric == "solved_generation":
        value = np.where(solved == 0, np.inf, value)
    elif metric == "test_fitness":  # A program that gives no number on the test data has failed, and is not left out.
        worst = [
            (np.inf if run.settings.goal == "min" else -np.inf) if run.variant.tested else np.nan for run in finished
        ]
        value = np.where(np.isnan(value), worst, value)
    return runs.assign(solved=solved, value=value)[runs.copies >= 0]


def _copies(runs: list[StoredRun]) -> list[int]:
    """For each run of a script, how many later ones of its variant repeat it; −1 if it is such a repeat itself.

    A seeded script that is recorded twice gives no more evidence than once. Runs that a study or an imported file
    tells apart are separate runs, however alike they are.
    """
    firsts, copies = dict[tuple[str, ...], int](), [0] * len(runs)
    for index, run in enumerate(runs):
        digests = run.script.digests
        if digests and (first := firsts.setdefault((run.variant.name, *digests), index)) != index:
            copies[first] += 1
            copies[index] = -1
    return copies


def _quantile(ranked: np.ndarray, share: float) -> float:
    """A quantile of sorted values, interpolated between two neighbours, either of which may be infinite."""
    if not len(ranked):
        return np.nan
    below, weight = divmod(share * (len(ranked) - 1), 1)
    low, high = float(ranked[int(below)]), float(ranked[int(below) + (weight > 0)])
    return low if low == high else low * (1 - weight) + high * weight


def described(runs: pd.DataFrame) -> dict[str, float]:
    values, solved = np.sort(runs.value.dropna()), runs.solved.dropna()
    low = high = np.nan
    if len(solved):
        low, high = scipy.stats.binomtest(int(solved.sum()), len(solved)).proportion_ci(method="wilson")
    quartiles = {name: _quantile(values, share) for name, share in (("median", 0.5), ("q1", 0.25), ("q3", 0.75))}
    return {"runs": len(values)} | quartiles | {"solved_share": solved.mean(), "solved_low": low, "solved_high": high}


def notes_on(runs: pd.DataFrame, metric: str) -> list[str]:
    sentences = []
    if copies := runs.copies.sum():
        sentences.append(f"A run that was recorded again counts once, which leaves out {copies}.")
    if estimates := int(runs.is_estimate.sum()):
        sentences.append(f"The {metric} of {estimates} run{'s' * (estimates > 1)} is an estimate.")
    if runs.empty:
        sentences.append("No run has finished.")
    elif runs.value.isna().all():
        sentences.append(f"No run has a value of {metric}.")
    elif metric == "solved_generation" and not runs.solved.any():
        sentences.append("No run was solved.")
    return sentences
