"""Selection, as a probability for each program.

Every function takes rows that may each stand for several programs: `counts` says how many.
"""

import numpy as np

from gpexp.arrays import Floats, Ints
from gpexp.errors import InputError
from gpexp.scores import merit
from gpexp.settings import Goal, Settings


def probabilities(scores: Floats, counts: np.ndarray, settings: Settings) -> Floats:
    """The chance that a parent comes from each row, before any size control."""
    return by_strength(strengths(scores, settings), counts, settings)


def strengths(scores: Floats, settings: Settings) -> Floats:
    """What selection compares: fitness f if it is proportionate, merit if it is by tournament."""
    return merit(scores, settings.goal) if settings.selection == "tournament" else fitness(scores, settings.goal)


def by_strength(strength: Floats, counts: np.ndarray, settings: Settings) -> Floats:
    if settings.selection == "tournament":
        return tournament(strength, counts, settings.tournament_size)
    return proportionate(strength, counts)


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
        return float(np.nan_to_num(fitness(scores, goal)) @ (counts / counts.sum()))
    except InputError:
        return np.nan


def proportionate(f: Floats, counts: np.ndarray) -> Floats:
    """f / Σf, where NaN counts as 0."""
    if np.isnan(f).all():
        raise InputError("every score is NaN; check the scoring function, since a tournament would pick at random")
    f = np.where(f > 0, f, 0.0)
    if not (f * (counts > 0)).any():
        raise InputError(
            'every program has zero fitness, so proportionate selection has none to pick; use selection = "tournament"'
        )
    weights = f / f.max() * counts
    return weights / weights.sum()


def tournament(merits: Floats, counts: np.ndarray, size: int) -> Floats:
    """The chance of winning a tournament drawn with replacement, ties shared."""
    rank = ranks(merits)
    tied = np.bincount(rank, counts)
    no_better = np.cumsum(tied)
    wins = np.diff((no_better / no_better[-1]) ** size, prepend=0.0)
    return np.divide(wins, tied, out=np.zeros(len(tied)), where=tied > 0)[rank] * counts


def ranks(merits: Floats) -> Ints:
    """Whole numbers in the order of the merits, with NaN below everything."""
    levels = np.unique(merits)
    return np.where(np.isnan(merits), 0, np.searchsorted(levels, merits) + 1)


def best_first(scores: Floats, goal: Goal | None) -> Ints:
    """The rows from best to worst, ties by position, NaN last."""
    return np.argsort(-merit(scores, goal), kind="stable")


def elite_counts(scores: Floats, counts: Ints, settings: Settings) -> Ints:
    """How many of each row's programs are copied unchanged."""
    elites = np.zeros_like(counts)
    if settings.elitism:
        order = best_first(scores, settings.goal)
        elites[order] = np.diff(np.minimum(np.cumsum(counts[order]), settings.elitism), prepend=0)
    return elites


def draw(p: Floats, count: int, rng: np.random.Generator) -> Ints:
    """`count` independent draws from p, in time linear in the population."""
    selectable = np.flatnonzero(p)
    return rng.permutation(np.repeat(selectable, rng.multinomial(count, p[selectable])))
