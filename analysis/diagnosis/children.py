"""How children compare with their first parent. A copy, and a child that a limit rejected, are left out."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from gpexp.births import Stage
from gpexp.common.arrays import Ints, rows_of
from gpexp.common.cache import weak_cache
from gpexp.common.scores import gain, merit
from gpexp.store.reader import StoredRun

OUTCOMES = ["worse", "equal", "better"]
_OF_CHILDREN, _OF_EDITS = ["generation", "size", "score", "parent", "rejected"], ["generation", "child", "stage"]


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
        table, edits = run.read(segment, "individuals", _OF_CHILDREN), run.read(segment, "edits", _OF_EDITS)
        own, is_varied = {name: table[name].to_numpy() for name in _OF_CHILDREN}, np.zeros(len(table), bool)
        generation, child, stage = (edits[name].to_numpy() for name in _OF_EDITS)
        is_varied[rows_of(own["generation"], generation, child)[stage != Stage.SCORE.value]] = True
        # A script's child may be crossed, and then have its mutation rejected.
        own["varied"] = is_varied & (~own["rejected"] | (not run.has_plan))
        both = own if carried is None else {name: np.concatenate([carried[name], own[name]]) for name in own}
        numbers, merits = both["generation"], merit(both["score"], goal)
        carried = {name: column[np.searchsorted(numbers, numbers[-1]) :] for name, column in both.items()}
        is_wanted = only is None or numbers == only + 1
        bred = np.flatnonzero(both["varied"] & is_wanted & (numbers > numbers[0]))
        parents = rows_of(numbers, numbers[bred] - 1, both["parent"][bred])
        change = gain(merits[bred], merits[parents], run.floor)
        yield numbers[parents].astype(np.int64), both["size"][parents].astype(np.int64), change + 1


def _tally(keys: Ints, outcomes: Ints) -> tuple[Ints, Ints]:
    """The distinct keys in order, and for each outcome its count under each."""
    places, distinct = pd.factorize(keys, sort=True)
    return distinct, np.bincount(outcomes * len(distinct) + places, minlength=3 * len(distinct)).reshape(3, -1)
