"""The outcome of each finished run."""

import pandas as pd

from gpexp.analysis.tables.base import Pieces, Table, Wanted, if_several_objectives, if_tested
from gpexp.store.reader import StoredRun


def rows(run: StoredRun, wanted: Wanted) -> Pieces:
    if run.finished:
        summary = run.log.summary
        solved = None if run.settings.target is None else summary.solved_generation is not None
        row = pd.DataFrame([vars(summary) | {"solved": solved, "objective": run.variant.objective}])
        yield row.astype(
            {"solved": "boolean", "solved_generation": "Int64", "best_fitness": float, "test_fitness": float}
        )


TABLE = Table(
    columns="best_fitness best_program best_size solved solved_generation evaluations nodes_evaluated",
    rows=rows,
    options=("run",),
    in_summary=True,
    sometimes=(if_tested, if_several_objectives),
)
