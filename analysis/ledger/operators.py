"""What each operator did, going by the births alone. So it needs no model of the operator."""

from itertools import pairwise

import numpy as np
import pandas as pd

from gpexp.analysis.descent.ancestors import stage_names
from gpexp.analysis.descent.tracing import inferred_stages, traced_generations
from gpexp.analysis.stored_problem import scores_as_parents
from gpexp.births import Stage
from gpexp.common.scores import gain, merit
from gpexp.evolution.loop import Generation
from gpexp.store.reader import StoredRun

MEANS = {"cut_depth": "edited", "removed": "edited", "added": "edited", "rejected": "drawn"}
MEANS |= dict.fromkeys(("refused", "went_on", "better", "equal", "worse"), "children")
"""Each measure, and the count that it is a mean over."""
_COUNTS = ("drawn", "children", "edited")
_NO_OPERATORS = sum(1 << each for each in (Stage.COPY, Stage.ELITE, Stage.SURVIVOR, Stage.NEWCOMER, Stage.SCORE))


def operator_totals(run: StoredRun, only: int | None) -> pd.DataFrame:
    """For each operator, the counts and the totals of the MEANS over a whole run."""
    pairs = pairwise(traced_generations(run))
    pieces = [_of_generation(run, now, after) for now, after in pairs if after.births is not None]
    rows = np.concatenate([np.empty((0, 1 + len(_COUNTS) + len(MEANS))), *pieces])
    totals = pd.DataFrame(rows, columns=["stages", *_COUNTS, *MEANS]).groupby("stages", as_index=False).sum()
    names, inferred = [], []
    for bits in totals.pop("stages").astype(int):
        stages = [stage for stage in Stage if bits >> stage & 1]
        names.append(" + ".join(stage_names(pd.Series(list(map(int, stages))))))
        inferred.append(not set(stages).isdisjoint(inferred_stages(run)))
    return totals.assign(operator=pd.Series(names, dtype=str), inferred=pd.Series(inferred, dtype=bool))


def as_means(totals: pd.DataFrame) -> pd.DataFrame:
    means = {name: totals[name] / totals[count].where(totals[count] > 0) for name, count in MEANS.items()}
    return totals.assign(**means).astype(dict.fromkeys(_COUNTS, "int64"))


def _of_generation(run: StoredRun, now: Generation, after: Generation) -> np.ndarray:
    """A row of totals for each set of stages that made some child. The set comes first, as bits."""
    assert after.children is not None
    births, _, scores, went_on, refused = after.children
    count, goal = len(scores), run.settings.goal
    stages, depth, removed, added, edited = 1 << births.operator, *np.zeros((4, count))
    for edits in (each.take(each.stage != Stage.SCORE.value) for each in births.steps):
        np.bitwise_or.at(stages, edits.child, 1 << edits.stage)
        # Only a child's first step of edits has positions in its parent.
        first = edits.take(edited[edits.child] == 0)
        cuts = np.bincount(first.child, minlength=count)
        parents = births.parent[first.child]
        depths = now.population.depths_at(parents, np.minimum(first.cut, now.population.sizes[parents] - 1))
        depth += np.bincount(first.child, depths, count) / cuts.clip(1)
        edited += cuts > 0
        removed += np.bincount(edits.child, edits.removed, count)
        added += np.bincount(edits.child, edits.added, count)
    # A script's child may be crossed, and then have its mutation rejected.
    is_child = ~births.rejected | ((edited > 0) & (not run.has_plan))
    change = gain(merit(scores, goal), merit(scores_as_parents(run, now)[births.parent], goal), run.floor)
    of_children = (np.ones(count), edited, depth, removed, added)
    outcomes = (refused, went_on, change > 0, change == 0, change < 0)
    columns = [np.ones(count), *(each * is_child for each in of_children), births.rejected]
    columns += [each * is_child for each in outcomes]
    stages = np.where(births.operator == Stage.NEWCOMER.value, 0, stages & ~_NO_OPERATORS)
    sets, which = np.unique(stages, return_inverse=True)
    return np.column_stack([sets, *(np.bincount(which, each) for each in columns)])[sets > 0]
