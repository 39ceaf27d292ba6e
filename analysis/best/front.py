"""The front of size against score: the programs of a run that no other beats without being larger."""

import numpy as np
import pandas as pd

from gpexp.analysis.stored_problem import problem_of, why_unscored
from gpexp.common.scores import gain, merit
from gpexp.programs.notation.printing import texts
from gpexp.programs.trees import Trees
from gpexp.store.reader import StoredRun


def front(run: StoredRun, only: int | None = None) -> pd.DataFrame:
    """From the smallest to the best, each at its first appearance. Scores on samples are taken again on all cases."""
    goal, columns = run.settings.goal, ["generation", "size", "score"]
    problem = None if why_unscored(run) else problem_of(run)
    bests = []
    for frame in run.frames("individuals", None, columns):
        frame = frame.assign(individual=frame.groupby("generation").cumcount(), merit=merit(frame.score, goal))
        frame = frame[np.isfinite(frame.score)].sort_values("merit", ascending=False, kind="stable")
        bests.append(frame.drop_duplicates(["size", *["generation"] * (run.settings.case_share < 1)]))
    rows = pd.concat(bests).rename(columns={"score": "fitness"})
    rows = rows if run.settings.case_share < 1 else _undominated(rows, run)
    rows = rows.sort_values("generation", kind="stable", ignore_index=True)
    if rows.empty:
        return pd.DataFrame()
    places = rows.groupby("generation").individual
    programs = Trees.join(
        [
            each.population.take(places.get_group(each.number).to_numpy())
            for each in run.generations(set(rows.generation))
        ]
    )
    if problem and problem.sample and problem.score_flat:
        scores = problem.score_flat(programs)
        rows = _undominated(rows.assign(fitness=scores, merit=merit(scores, goal)), run)
        programs = programs.take(rows.index.to_numpy())
    rows["test_fitness"] = problem.scores(programs, problem.test_score) if problem and problem.test_score else np.nan
    rows[["intercept", "slope"]] = problem.lines_flat(programs) if problem and problem.lines_flat else np.nan
    rows = rows.assign(program=texts(programs).to_numpy()).rename(columns={"generation": "found_in"})
    return rows.drop(columns="merit").sort_values("size", ignore_index=True)


def _undominated(rows: pd.DataFrame, run: StoredRun) -> pd.DataFrame:
    rows = rows[np.isfinite(rows.merit)].sort_values(["size", "merit", "generation"], ascending=[True, False, True])
    merits = rows.merit.to_numpy()
    return rows[gain(merits, np.append(-np.inf, np.maximum.accumulate(merits))[:-1], run.floor) > 0]
