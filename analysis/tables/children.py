"""How children compare with their first parent. A copy, and a child that a limit rejected, are left out."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from gpexp.analysis.tables.base import Pieces, Table, Wanted
from gpexp.analysis.tables.edits import edits_of
from gpexp.arrays import Ints
from gpexp.births import Stage
from gpexp.scores import gain, merit
from gpexp.store.reader import StoredRun

OUTCOMES = ["worse", "equal", "better"]


def rows(run: StoredRun, wanted: Wanted) -> Pieces:
    """By the first parent's generation and size: how the children that were varied compare with that parent."""
    for generation, size, outcome in _children(run, wanted):
        sizes = size.max(initial=0) + 1
        keys, counts = _tally(generation * sizes + size, outcome)
        columns = {"generation": keys // sizes, "parent_size": keys % sizes, "children": counts.sum(axis=0)}
        yield pd.DataFrame(columns | dict(zip(OUTCOMES, counts, strict=True)))


def shares(run: StoredRun, wanted: Wanted) -> pd.DataFrame:
    """Of the better, equal and worse children, indexed by their parents' generation."""
    tallies = [_tally(generation, outcome) for generation, _, outcome in _children(run, wanted)]
    generations, counts = (np.hstack(each) for each in zip(*tallies, strict=True))
    return pd.DataFrame((counts / counts.sum(axis=0)).T, pd.Index(generations, name="generation"), OUTCOMES)


def _children(run: StoredRun, wanted: Wanted) -> Iterator[tuple[Ints, Ints, Ints]]:
    """Segment by segment, for each varied child: its parent's generation and size, and its place in OUTCOMES."""
    carried, goal = None, run.settings.goal
    for segment in run.log.segments:
        frame = run.read(segment, "individuals", ["generation", "size", "score", "parent", "rejected"]).to_pandas()
        edits, is_varied = edits_of(run, segment), np.zeros(len(frame), bool)
        is_varied[edits.row[edits.stage != Stage.SCORE.value]] = True
        # A script's child may be crossed, and then have its mutation rejected.
        frame["varied"] = is_varied & (~frame.rejected | run.variant.recorded)
        both = frame if carried is None else pd.concat([carried, frame], ignore_index=True)
        carried = frame[frame.generation == frame.generation.iloc[-1]]
        numbers, merits = both.generation.to_numpy(), merit(both.score.to_numpy(), goal)
        is_wanted = wanted.generation is None or numbers == wanted.generation + 1
        bred = np.flatnonzero(both.varied.to_numpy() & is_wanted & (numbers > numbers[0]))
        parents = np.searchsorted(numbers, numbers[bred] - 1) + both.parent.to_numpy()[bred]
        change = gain(merits[bred], merits[parents], run.floor)
        yield numbers[parents].astype(np.int64), both["size"].to_numpy(np.int64)[parents], change + 1


def _tally(keys: Ints, outcomes: Ints) -> tuple[Ints, Ints]:
    """The distinct keys in order, and for each outcome its count under each."""
    places, distinct = pd.factorize(keys, sort=True)
    return distinct, np.bincount(outcomes * len(distinct) + places, minlength=3 * len(distinct)).reshape(3, -1)


TABLE = Table(columns="parent_size children better equal worse", rows=rows)
