"""Elitism: the best programs are copied unchanged."""

import numpy as np

from gpexp.arrays import Floats, Ints
from gpexp.scores import Goal, merit


def _best_first(scores: Floats, goal: Goal | None) -> Ints:
    """The rows from best to worst, ties by position, NaN last."""
    return np.argsort(-merit(scores, goal), kind="stable")


def elites_of(scores: Floats, goal: Goal | None, elitism: int) -> Ints:
    return _best_first(scores, goal)[:elitism] if elitism else np.arange(0)


def elite_counts(scores: Floats, counts: Ints, goal: Goal | None, elitism: int) -> Ints:
    """How many of each row's programs are elites."""
    elites = np.zeros_like(counts)
    if elitism:
        order = _best_first(scores, goal)
        elites[order] = np.diff(np.minimum(np.cumsum(counts[order]), elitism), prepend=0)
    return elites
