"""Fitness-proportionate selection (Holland 1975)."""

import numpy as np

from gpexp.common.arrays import Floats
from gpexp.common.scores import Goal
from gpexp.errors import InputError
from gpexp.selection.base import ByStrength, Candidates


class NothingToSelect(InputError):
    """No program has any fitness. A run ends there."""


class Proportionate(ByStrength):
    """Each program's chance is its share of the total fitness."""

    by_ratios = True
    by_shares_alone = True

    def strengths(self, candidates: Candidates) -> Floats:
        return fitness(candidates.scores, candidates.goal)

    def weigh(self, strengths: Floats, candidates: Candidates) -> Floats:
        return proportionate(strengths, candidates.counts)


def fitness(scores: Floats, goal: Goal | None) -> Floats:
    """The papers' f: the score itself, or 1 / (1 + error) if it is minimised."""
    with np.errstate(divide="ignore"):
        f = 1 / (1 + scores) if goal == "min" else scores
    unusable = (f < 0) | np.isinf(f) | (scores == -np.inf)
    if unusable.any():
        raise InputError(
            f"proportionate selection cannot use the score {scores[unusable][0]:g}, which makes a negative or "
            'infinite fitness; use selection = "tournament"'
        )
    return f


def mean_fitness(scores: Floats, counts: np.ndarray, goal: Goal | None) -> float:
    """The papers' f̄, where NaN counts as 0; NaN if some f is negative or infinite."""
    try:
        return float(np.fmax(fitness(scores, goal), 0) @ (counts / counts.sum()))
    except InputError:
        return np.nan


def proportionate(f: Floats, counts: np.ndarray) -> Floats:
    """f / Σf, where NaN counts as 0."""
    if np.isnan(f).all():
        raise NothingToSelect("every score is NaN; check the scoring function, since a tournament would pick at random")
    f = np.where(f > 0, f, 0.0)
    if not (f * (counts > 0)).any():
        raise NothingToSelect(
            'every program has zero fitness, so proportionate selection has none to pick; use selection = "tournament"'
        )
    weights = f / f.max() * counts
    return weights / weights.sum()
