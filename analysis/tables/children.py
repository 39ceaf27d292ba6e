"""How children compare with their first parent. A copy, and a child that a limit rejected, are left out."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from gpexp.analysis.tables.base import Pieces, Table, Wanted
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
    carried, goal = list[np.ndarray](), run.settings.goal
    for segment in run.log.segments:
        table = run.read(segment, "individuals", ["generation", "size", "score", "parent", "rejected"])
        edits = run.read(segment, "edits", ["generation", "child", "stage"])
        own = [table[name].to_numpy() for name in ("generation", "size", "score")]
        edited = np.searchsorted(own[0], edits["generation"].to_numpy()) + edits["child"].to_numpy()
        is_varied = np.zeros(len(table), bool)
        is_varied[edited[edits["stage"].to_numpy() != Stage.SCORE.value]] = True
        # A script's child may be crossed, and then have its mutation rejected.
        is_varied &= ~table["rejected"].to_numpy() | run.variant.recorded
        numbers, sizes, scores = map(np.concatenate, zip(carried, own, strict=True)) if carried else own
        carried = [column[own[0] == own[0][-1]] for column in own]
        is_wanted = wanted.generation is None or own[0] == wanted.generation + 1
        bred = np.flatnonzero(is_varied & is_wanted & (own[0] > numbers[0]))
        parents = np.searchsorted(numbers, own[0][bred] - 1) + table["parent"].to_numpy()[bred]
        change = gain(merit(own[2][bred], goal), merit(scores[parents], goal), run.floor)
        yield numbers[parents].astype(np.int64), sizes[parents].astype(np.int64), change + 1


def _tally(keys: Ints, outcomes: Ints) -> tuple[Ints, Ints]:
    """The distinct keys in order, and for each outcome its count under each."""
    places, distinct = pd.factorize(keys, sort=True)
    return distinct, np.bincount(outcomes * len(distinct) + places, minlength=3 * len(distinct)).reshape(3, -1)


TABLE = Table(columns="parent_size children better equal worse", rows=rows)
