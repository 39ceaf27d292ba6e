"""How children compare with their first parent. A copy, and a child that a limit rejected, are left out. A child
that did not go on is not.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import pyarrow as pa

from gpexp.analysis.stored_problem import scores_as_parents
from gpexp.births import Stage
from gpexp.common.arrays import Ints, rows_of
from gpexp.common.cache import weak_cache
from gpexp.common.scores import gain, merit
from gpexp.store.reader import StoredRun

OUTCOMES = ["worse", "equal", "better"]
_OF_PARENTS, _OF_CHILDREN = ["generation", "size", "score"], ["generation", "score", "parent", "rejected"]
_OF_EDITS = ["generation", "child", "stage"]


def by_parents_size(run: StoredRun, only: int | None) -> Iterator[pd.DataFrame]:
    """The number of children with each outcome, by the first parent's generation and size."""
    for generation, size, outcome in _children(run, only):
        sizes = size.max(initial=0) + 1
        keys, counts = _tally(generation * sizes + size, outcome)
        columns = {"generation": keys // sizes, "parent_size": keys % sizes, "children": counts.sum(axis=0)}
        yield pd.DataFrame(columns | dict(zip(OUTCOMES, counts, strict=True)))


@weak_cache
def by_parents_generation(run: StoredRun) -> pd.DataFrame:
    """The number of children with each outcome, indexed by their parents' generation."""
    tallies = [_tally(generation, outcome) for generation, _, outcome in _children(run, None)]
    generations, counts = (np.hstack(each) for each in zip(*tallies, strict=True))
    return pd.DataFrame(counts.T, pd.Index(generations, name="generation"), OUTCOMES)


def shares(run: StoredRun) -> pd.DataFrame:
    counts = by_parents_generation(run)
    return counts.div(counts.sum(axis=1), axis=0)


def _children(run: StoredRun, only: int | None) -> Iterator[tuple[Ints, Ints, Ints]]:
    """Segment by segment, for each varied child: its parent's generation and size, and its place in OUTCOMES."""
    carried, goal = None, run.settings.goal
    for segment in run.log.segments:
        own = _columns(run.read(segment, "individuals", _OF_PARENTS))
        if run.settings.case_share < 1:
            generations = run.generations(range(segment.first, segment.last + 1))
            own["score"] = np.concatenate([scores_as_parents(run, each) for each in generations])
        parents = own if carried is None else {name: np.concatenate([carried[name], own[name]]) for name in own}
        numbers = parents["generation"]
        carried = {name: column[np.searchsorted(numbers, numbers[-1]) :] for name, column in parents.items()}
        prefix = run.children_prefix(segment)
        children = _columns(run.read(segment, f"{prefix}individuals", _OF_CHILDREN))
        generation, child, stage = _columns(run.read(segment, f"{prefix}edits", _OF_EDITS), _OF_EDITS).values()
        born, is_varied = children["generation"], np.zeros(len(children["score"]), bool)
        is_varied[rows_of(born, generation, child)[stage != Stage.SCORE.value]] = True
        # A script's child may be crossed, and then have its mutation rejected.
        is_varied &= ~children["rejected"] | (not run.has_plan)
        bred = np.flatnonzero(is_varied & (only is None or born == only + 1) & (born > numbers[0]))
        rows = rows_of(numbers, born[bred] - 1, children["parent"][bred])
        change = gain(merit(children["score"][bred], goal), merit(parents["score"][rows], goal), run.floor)
        yield numbers[rows].astype(np.int64), parents["size"][rows].astype(np.int64), change + 1


def _columns(table: pa.Table, names: list[str] | None = None) -> dict[str, np.ndarray]:
    return {name: table[name].to_numpy() for name in names or table.column_names}


def _tally(keys: Ints, outcomes: Ints) -> tuple[Ints, Ints]:
    """The distinct keys in order, and for each outcome its count under each."""
    places, distinct = pd.factorize(keys, sort=True)
    return distinct, np.bincount(outcomes * len(distinct) + places, minlength=3 * len(distinct)).reshape(3, -1)
