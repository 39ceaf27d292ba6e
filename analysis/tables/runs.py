"""A row or a few for each run or variant: how it went, and how it was bred."""

import numpy as np
import pandas as pd

from gpexp.analysis import derived
from gpexp.analysis.diagnosis.advice import advice
from gpexp.analysis.diagnosis.held_out import has_held_out
from gpexp.analysis.diagnosis.rules import as_table, diagnose
from gpexp.analysis.stored_problem import best_line, is_scaled, problem_of
from gpexp.analysis.tables.base import Pieces, Table, Wanted, if_estimated, if_several_objectives, if_tested, table
from gpexp.analysis.verdicts.table import verdicts
from gpexp.births import Stage
from gpexp.function_specs import ROLES
from gpexp.store.reader import StoredRun


@table(
    "best_fitness best_program best_size solved solved_generation evaluations nodes_evaluated",
    options=("run",),
    in_summary=True,
    sometimes=(if_tested, ("intercept", is_scaled), ("slope", is_scaled), if_several_objectives),
)
def runs_table(run: StoredRun, wanted: Wanted) -> Pieces:
    """The outcome of each finished run."""
    if run.finished:
        summary = run.log.summary
        solved = None if run.settings.target is None else summary.solved_generation is not None
        row = pd.DataFrame([vars(summary) | {"solved": solved, "objective": run.variant.objective}])
        row[["intercept", "slope"]] = [best_line(run)]
        yield row.astype(
            {"solved": "boolean", "solved_generation": "Int64", "best_fitness": float, "test_fitness": float}
        )


@table(
    "last_improved first_size last_size bloats bloat_from bloat_until bloat_nodes driver driver_nodes "
    "one_ancestor one_ancestor_from collapsed_from last_gain stalled collapsed",
    options=("run",),
    needs=lambda kind: [derived.FOUNDERS],
    in_summary=True,
    sometimes=(("overfits", has_held_out), ("overfit_from", has_held_out)),
)
def diagnosis_table(run: StoredRun, wanted: Wanted) -> Pieces:
    """For each run: whether it bloated and why, when it last improved, converged and began to overfit."""
    yield as_table([diagnose(run)])


@table(
    "change setting growth parents_rank",
    options=("run",),
    when_empty="it has rows only for a run that bloats, under a scheme with exact theory",
    sometimes=(if_estimated,),
)
def advice_table(run: StoredRun, wanted: Wanted) -> Pieces:
    """For each run that bloats: what one generation's growth would have been with one thing changed."""
    yield advice(run, diagnose(run))


verdicts_table = Table(
    columns="theorem applies verdict p_value detail",
    of_study=verdicts,
    options=(),
    needs=lambda kind: [derived.DIGEST, derived.SIZES, derived.OUTLOOK_IN_BUDGET, derived.JUDGED_LEDGER],
)
"""Whether each theorem agrees with the runs of each variant."""


WITHOUT_A_FUNCTION = (
    "programs kept as they are",
    "programs with no parent in the generation before",
    "programs changed outside the toolbox's operators",
)


@table("stage function uses reason", options=("run",))
def scheme_table(run: StoredRun, wanted: Wanted) -> Pieces:
    """The functions that a recorded script was seen to breed with."""
    if not ((specs := run.script.specs) or run.script.idle):
        return
    uses = np.zeros(len(specs))
    for segment in (each for each in run.log.segments if "calls" in each.checksums):
        calls, selections = run.read(segment, "calls", ["usage"]), run.read(segment, "selections", ["usage", "drawn"])
        uses += np.bincount(calls["usage"].to_numpy(), minlength=len(specs))
        uses += np.bincount(selections["usage"].to_numpy() + 1, selections["drawn"].to_numpy(), len(specs) + 1)[1:]
    found: list[tuple[str, str, float, str]] = [
        (each.role, str(each), count, each.unmodelled) for each, count in zip(specs, uses, strict=True)
    ]
    found += [(each.role, str(each), 0, each.unmodelled) for each in run.script.idle]
    born = run.frame("individuals", ["operator"]).operator
    changed = sum(
        len(edits[edits.stage == Stage.UNSEEN].groupby(["generation", "child"])) for edits in run.frames("edits")
    )
    others = zip(
        WITHOUT_A_FUNCTION, ((born == Stage.ELITE).sum(), (born == Stage.NEWCOMER).sum(), changed), strict=True
    )
    found += [("replacement", what, count, "") for what, count in others if count]
    rows = pd.DataFrame(found, columns=["stage", "function", "uses", "reason"])
    rows["stage"] = pd.Categorical(rows.stage, ["loop", *ROLES])
    rows = rows.groupby(["stage", "function", "reason"], observed=True, as_index=False).uses.sum()
    yield rows.assign(stage=rows.stage.astype(str), uses=rows.uses.astype("Int64").where(rows.uses > 0))


@table("name value", when_empty="only a recorded script has statistics of its own")
def statistics_table(run: StoredRun, wanted: Wanted) -> Pieces:
    """What a recorded script computed with a Statistics, or wrote in a Logbook."""
    rows = run.statistics
    yield rows if wanted.generation is None else rows[rows.generation == wanted.generation]


@table("row", options=("run",), in_summary=True, when_empty="only test_share sets rows aside")
def test_rows_table(run: StoredRun, wanted: Wanted) -> Pieces:
    """The rows of the data that each run tested on. The first below the header is 0."""
    if run.settings.options.get("test_share"):
        yield pd.DataFrame({"row": problem_of(run).test_rows})
