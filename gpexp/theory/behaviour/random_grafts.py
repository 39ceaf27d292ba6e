"""The behaviours of the subtrees that subtree mutation and headless chicken crossover graft. No tree is listed."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from gpexp.behaviour.base import keys_of
from gpexp.behaviour.truth_tables import Goal, TruthTables
from gpexp.common.arrays import Floats, Ints
from gpexp.programs.distinct import Classes
from gpexp.schemata.automaton import TooLarge
from gpexp.theory.grafting.donors.random_trees import RandomDonors

MOST_COMBINATIONS = 2_000_000
"""Of a gate with the classes of its arguments, times the words of a table."""


class Grafts(NamedTuple):
    """Classes of subtree, each with one table, height and size."""

    tables: Ints
    heights: Ints
    sizes: Ints
    chances: Floats
    found: Floats
    """The chance times the expected number of subtrees that meet a goal."""


def classes_of(*columns: Ints) -> Classes:
    """The rows that agree in every column. A column may be a matrix."""
    label, distinct = pd.factorize(keys_of(np.column_stack([each.astype(np.uint64) for each in columns])))
    first = np.empty(len(distinct), np.int64)
    first[label] = np.arange(len(label))
    return Classes(label, first)


def donated(donors: RandomDonors, behaviour: TruthTables, goal: Goal | None) -> Grafts:
    """The classes come in the same order whatever the goal."""
    return _donated(donors, behaviour, goal and (goal.bits.tobytes(), goal.mask.tobytes()))


@lru_cache(16)
def _donated(donors: RandomDonors, behaviour: TruthTables, goal_bytes: tuple[bytes, bytes] | None) -> Grafts:
    goal = goal_bytes and Goal(*(np.frombuffer(each, np.uint64) for each in goal_bytes))
    by_levels: list[Grafts] = []
    for levels in range(donors.depth + 1):
        chances = donors.chances[0, min(levels, donors.chances.shape[1] - 1)]
        roots = (
            _with_root(behaviour, code, chances[code], by_levels[-1:], goal)
            for code in np.flatnonzero(chances).tolist()
        )
        by_levels.append(_merged(list(roots)))
    picked = []
    for (_, levels, _), by_size in donors.picked(0).items():
        tables, heights, sizes, chances, found = by_levels[levels]
        picked.append(Grafts(tables, heights, sizes, chances * by_size[sizes], found * by_size[sizes]))
    return _merged(picked)


def _with_root(behaviour: TruthTables, code: int, chance: float, below: list[Grafts], goal: Goal | None) -> Grafts:
    """Every tree with this root, whose arguments are drawn independently from those `below`."""
    arity = behaviour.symbols[code].arity
    shape = [len(each.sizes) for each in below] * arity
    if math.prod(shape) * behaviour.width > MOST_COMBINATIONS:
        raise TooLarge("the random trees have too many behaviours")
    arguments = [Grafts(*(column[rows.ravel()] for column in below[0])) for rows in np.indices(shape)]
    tables = np.atleast_2d(behaviour.gate(code, *(each.tables for each in arguments)))
    chances, found, heights, sizes = np.full(len(tables), chance), *np.zeros((3, len(tables)), np.int64)
    for each in arguments:
        chances, found = chances * each.chances, found * each.chances + chances * each.found
        heights, sizes = np.maximum(heights, each.heights + 1), sizes + each.sizes
    return Grafts(
        tables,
        heights,
        sizes + 1,
        chances,
        found + chances * bool(goal) * (goal is None or goal.distances(tables) == 0),
    )


def _merged(parts: Sequence[Grafts]) -> Grafts:
    tables, heights, sizes, chances, found = map(np.concatenate, zip(*parts, strict=True))
    same = classes_of(tables, heights, sizes)
    return Grafts(tables[same.first], heights[same.first], sizes[same.first], same.total(chances), same.total(found))
