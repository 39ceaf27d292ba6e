"""How children compare with their first parent. A copy, and a child that a limit rejected, are left out."""

import numpy as np
import pandas as pd

from gpexp.analysis.tables.base import Pieces, Table, Wanted
from gpexp.analysis.tables.edits import edits_of
from gpexp.births import Stage
from gpexp.scores import gain, merit
from gpexp.store.reader import StoredRun


def rows(run: StoredRun, wanted: Wanted) -> Pieces:
    """By the first parent's generation and size: how the children that were varied compare with that parent."""
    carried = None
    for segment in run.log.segments:
        frame = run.read(segment, "individuals", ["generation", "size", "score", "parent", "rejected"]).to_pandas()
        edits = edits_of(run, segment)
        frame["varied"] = np.isin(np.arange(len(frame)), edits.row[edits.stage != Stage.SCORE])
        # A script's child may be crossed, and then have its mutation rejected.
        frame["varied"] &= ~frame.rejected | run.variant.recorded
        both = frame if carried is None else pd.concat([carried, frame], ignore_index=True)
        carried = frame[frame.generation == frame.generation.iloc[-1]]
        numbers = both.generation.to_numpy()
        bred = np.flatnonzero(both.varied & (numbers > numbers[0]))
        parents = np.searchsorted(numbers, numbers[bred] - 1) + both.parent.to_numpy()[bred]
        merits = merit(both.score.to_numpy(), run.settings.goal)
        change = gain(merits[bred], merits[parents], run.floor)
        columns = {"generation": numbers[parents], "parent_size": both["size"].to_numpy()[parents], "children": 1}
        outcomes = pd.DataFrame(columns | {"better": change > 0, "equal": change == 0, "worse": change < 0})
        outcomes = outcomes if wanted.generation is None else outcomes[outcomes.generation == wanted.generation]
        yield outcomes.groupby(["generation", "parent_size"], as_index=False).sum()


def shares(run: StoredRun, wanted: Wanted) -> pd.DataFrame:
    """Of the better, equal and worse children, indexed by their parents' generation."""
    outcomes = pd.concat(piece.groupby("generation").sum() for piece in rows(run, wanted))
    return outcomes[["better", "equal", "worse"]].div(outcomes.children, axis=0)


TABLE = Table(columns="parent_size children better equal worse", rows=rows)
