"""A run's score on data that it did not train on: a study's test data, or a script's own validation statistic."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from gpexp.common.cache import weak_cache
from gpexp.common.scores import Goal
from gpexp.store.reader import StoredRun

_VALIDATION, _TEST = {"val", "valid", "validation", "holdout", "heldout"}, {"test", "testing"}
_ERRORS = {"mse", "rmse", "nmse", "nrmse", "mae", "mape", "sse", "err", "error", "loss"}
_GAINS = {"acc", "accuracy", "r2", "auc", "f1", "hits"}
_NEUTRAL = {"fit", "fitness", "score", "best", "hof", "set", "data", "0"}
_OF_POPULATION = {"avg", "mean", "median"}


class Validation(NamedTuple):
    name: str
    goal: Goal | None
    is_guess: bool
    """Whether it was picked by its name, and not by the user."""
    values: pd.Series
    """By generation."""


def _words(name: str) -> list[str]:
    return re.findall(r"[a-z0-9]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def _goal_of(name: str, of_fitness: Goal | None) -> Goal | None:
    words = set(_words(name))
    return "min" if words & _ERRORS else "max" if words & _GAINS else of_fitness


def _likeliest(run: StoredRun) -> str:
    """A statistic that is called validation, or else test, and nothing but a score besides; empty unless one leads."""
    ranks = {}
    for name in run.statistics.name.unique():
        words = _words(name)
        own = set(words) - _VALIDATION - _TEST - _ERRORS - _GAINS - _NEUTRAL - {_goal_of(name, run.settings.goal)}
        # In max_val it is short for value, and a count of valid programs is no score.
        is_other_word = words == ["valid"] or ("val" in words[1:] and not set(words) & (_ERRORS | _GAINS))
        if set(words) & (_VALIDATION | _TEST) and own <= _OF_POPULATION and not is_other_word:
            ranks[name] = (not set(words) & _VALIDATION, bool(own))
    leaders = [name for name, rank in ranks.items() if rank == min(ranks.values())]
    return leaders[0] if len(leaders) == 1 else ""


def named(validation: str) -> tuple[str, Goal | None]:
    """The statistic and any goal in a user's `NAME`, `NAME:min` or `NAME:max`."""
    name, _, goal = validation.rpartition(":")
    return (name, goal) if goal in ("min", "max") else (validation, None)  # type: ignore[return-value]


@weak_cache
def validation_of(run: StoredRun) -> Validation | None:
    name, goal = named(run.variant.validation or _likeliest(run))
    if (rows := run.statistics[run.statistics.name == name]).empty:
        return None
    values = rows.groupby("generation").value.last(skipna=False)
    return Validation(name, goal or _goal_of(name, run.settings.goal), not run.variant.validation, values)


def has_held_out(run: StoredRun) -> bool:
    return run.variant.tested or validation_of(run) is not None


def last_held_out(run: StoredRun) -> float:
    """The best program's test score, or the statistic's last value; NaN with neither. No number counts as the worst."""
    validation = validation_of(run)
    if (score := validation.values.iloc[-1] if validation else run.log.summary.test_fitness) is None:
        return np.nan
    goal = validation.goal if validation else run.settings.goal
    return (np.inf if goal == "min" else -np.inf) if np.isnan(score) else score


def why_not_found(run: StoredRun) -> str:
    """Empty unless the user has named a statistic that the run lacks."""
    if not run.variant.validation or validation_of(run):
        return ""
    known = ", ".join(run.statistics.name.unique()) or "none"
    return f'the script has no statistic "{named(run.variant.validation)[0]}" for validation; it has {known}'
