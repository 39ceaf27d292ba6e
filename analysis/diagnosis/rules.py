"""Did a run work, did it bloat, stall, converge or overfit? docs/reports.md gives the rules in words."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gpexp.analysis import derived
from gpexp.analysis.diagnosis.held_out import has_held_out, validation_of
from gpexp.analysis.predictions.expectations import is_affordable
from gpexp.common.arrays import Floats, Ints
from gpexp.common.cache import weak_cache
from gpexp.common.scores import Goal, gain, merit
from gpexp.store.reader import StoredRun

SLIGHT_GAIN, SLIGHT_FALL, NEGLIGIBLE = 0.05, 0.1, 0.001
"""The thresholds for a gain that matters. See `Progress.of`."""
LEAST_FACTOR, LEAST_NODES, LEAST_SHARE = 1.5, 5, 0.25
"""Bloat multiplies mean size by this factor, and adds so many nodes and this share of the run's growth."""
LEAST_GENERATIONS = 5
"""Bloat lasts at least this many generations. A shorter run is not judged for bloat or for stalling."""
STALLED = 0.25
"""An unsolved run has stalled if it made no gain that matters in this final share of its generations."""
CHANCE = "chance"


class Progress(NamedTuple):
    """How a run's best score rose. The arrays have an entry for each stored generation."""

    numbers: Ints
    best: Floats
    """The best score so far."""
    idle_until: Ints
    """The place of the last generation up to which no further gain matters."""

    @classmethod
    def of(cls, numbers: Ints, best: Floats, goal: Goal | None, floor: float) -> "Progress | None":
        """The one rule for a gain that matters, by which both stalling and bloat are judged. None with no score.

        A gain matters if it is over SLIGHT_GAIN of the run's whole gain or, for an error, over SLIGHT_FALL of that
        error. It never does if it is within NEGLIGIBLE of the score. A maximised score that stays at or below 0 or 1,
        such as a negated error or R², counts as the error that parts it from that.
        """
        merits = np.fmax.accumulate(np.where(np.isfinite(best), merit(best, goal), np.nan))
        if np.isnan(merits[-1]):
            return None
        merits = np.where(np.isnan(merits), np.nanmin(merits), merits)
        slight = np.full(len(merits), SLIGHT_GAIN * merits[-1] - SLIGHT_GAIN * merits[0])
        scale = np.abs(merits)
        if merits[-1] <= (perfect := 1 if goal == "max" and merits[-1] > 0 else 0):
            slight, scale = np.minimum(slight, SLIGHT_FALL * (perfect - merits)), np.minimum(scale, perfect - merits)
        with np.errstate(over="ignore"):
            reach = merits + np.maximum(slight, NEGLIGIBLE * scale) + floor
        return cls(numbers, merit(merits, goal), np.searchsorted(merits, reach, side="right") - 1)

    @property
    def last_gain(self) -> int:
        """The place of the first generation after which no gain matters."""
        return int((self.idle_until == len(self.numbers) - 1).argmax())

    def bloat(self, sizes: Floats) -> tuple[int, int] | None:
        """The first and last places of the spell of bloat that adds most. Only growth that lasts counts."""
        ends = self.idle_until
        added = np.minimum.accumulate(sizes[::-1])[::-1][ends] - sizes
        least = np.maximum((LEAST_FACTOR - 1) * sizes, max(LEAST_NODES, LEAST_SHARE * (sizes[-1] - sizes[0])))
        is_bloat = (added >= least) & (self.numbers[ends] - self.numbers >= LEAST_GENERATIONS)
        start = int(np.where(is_bloat, added, 0).argmax())
        return (start, int(ends[start])) if is_bloat.any() else None


def progress_of(run: StoredRun) -> Progress | None:
    table = run.course
    return Progress.of(table.generation.to_numpy(), table.best_fitness.to_numpy(), run.settings.goal, run.floor)


def champions(run: StoredRun) -> pd.DataFrame:
    """A run's `course`, with the scores of the program that it would have given had it stopped at each generation."""
    course = run.course
    merits = np.nan_to_num(merit(course.best_fitness.to_numpy(float), run.settings.goal), nan=-np.inf, neginf=-np.inf)
    is_record = np.append(True, gain(merits[1:], np.maximum.accumulate(merits)[:-1], run.floor) > 0)
    holder = np.maximum.accumulate(np.arange(len(course)) * is_record)
    tests = course.test_fitness.to_numpy(float)[holder]
    tests[holder == holder[-1]] = run.log.summary.test_fitness  # A smaller program may have tied with the last.
    return course.assign(best_fitness=course.best_fitness.to_numpy(float)[holder], test_fitness=tests)


def held_out_course(run: StoredRun) -> pd.Series:
    """By generation: the test score of the best program so far, or else a script's validation statistic."""
    if validation := validation_of(run):
        return validation.values
    return champions(run).set_index("generation").test_fitness


def overfit_from(run: StoredRun) -> int | None:
    """The generation that did best on held-out data, if the last is worse by an amount that matters.

    That is more than SLIGHT_FALL of the best error. For a maximised score, it is more than SLIGHT_GAIN of the run's
    whole gain in training, or of a statistic's own range, and more than NEGLIGIBLE of the score.
    """
    course, validation = held_out_course(run), validation_of(run)
    goal = validation.goal if validation else run.settings.goal
    tests = np.nan_to_num(merit(course.to_numpy(), goal), nan=-np.inf, neginf=-np.inf)
    peak = len(tests) - 1 - int(tests[::-1].argmax())
    if not np.isfinite(tests[peak]) or (not validation and run.settings.is_solved_by(course.to_numpy()[-1:])[0]):
        return None
    scale = course if validation else champions(run).best_fitness
    slight = SLIGHT_FALL * -tests[peak] if tests[peak] <= 0 else SLIGHT_GAIN * np.ptp(scale[np.isfinite(scale)])
    is_worse = tests[peak] - tests[-1] > max(slight, NEGLIGIBLE * abs(tests[peak])) + run.floor
    return int(course.index[peak]) if is_worse else None


def has_no_error(run: StoredRun) -> bool:
    """Whether a run with no target has brought a score that is minimised down to 0, but for rounding."""
    best = run.log.summary.best_fitness
    return run.settings.goal == "min" and run.settings.target is None and best is not None and 0 <= best <= run.floor


class Diagnosis(NamedTuple):
    """A field is None where it is not known. A generation is also None where the thing never happened."""

    first_size: float
    last_size: float
    last_improved: int | None = None
    last_gain: int | None = None
    """The generation of the last gain that matters. `last_improved` counts any that is more than rounding."""
    stalled: bool | None = None
    bloats: bool | None = None
    bloat_from: int | None = None
    bloat_until: int | None = None
    bloat_nodes: float = np.nan
    driver: str = ""
    """The stage that added most in that spell, or CHANCE; empty if that is not known."""
    driver_nodes: float = np.nan
    one_ancestor: bool | None = None
    one_ancestor_from: int | None = None
    collapsed: bool | None = None
    collapsed_from: int | None = None
    overfits: bool | None = None
    overfit_from: int | None = None


@weak_cache
def diagnose(run: StoredRun) -> Diagnosis:
    table = run.frame("generations")
    numbers, sizes = table.generation.to_numpy(), table.mean_size.to_numpy()
    found: dict[str, Any] = {}
    if "generations" in (doubts := run.script.doubts):
        return Diagnosis(sizes[0], sizes[-1])
    if progress := progress_of(run):
        merits = merit(progress.best, run.settings.goal)
        found["last_improved"] = int(max(numbers[1:][gain(merits[1:], merits[:-1], run.floor) > 0], default=numbers[0]))
        found["last_gain"] = last_gain = int(numbers[progress.last_gain])
        if (length := numbers[-1] - numbers[0]) >= LEAST_GENERATIONS:
            is_solved = run.log.summary.solved_generation is not None or has_no_error(run)
            found["stalled"] = not is_solved and bool(numbers[-1] - last_gain >= STALLED * length)
            found |= _bloat(run, numbers, sizes, progress.bloat(sizes))
            if has_held_out(run) and len(held_out_course(run)) > 1:
                found |= {"overfits": (since := overfit_from(run)) is not None, "overfit_from": since}
    if table.population.iloc[-1] > 1:  # A lone program, such as a run's champion, is no population.
        since = _from(numbers, table.programs <= (table.population / 10).clip(lower=1))
        found |= {"collapsed": since is not None, "collapsed_from": since}
    is_traced = len(numbers) > 1 and not doubts and is_affordable(run)
    if is_traced and pd.notna((lineage := derived.FOUNDERS.of(run)).founders.iloc[-1]):
        since = _from(numbers, lineage.common_ancestor.notna())
        found |= {"one_ancestor": since is not None, "one_ancestor_from": since}
    return Diagnosis(sizes[0], sizes[-1], **found)


def _bloat(run: StoredRun, numbers: Ints, sizes: Floats, spell: tuple[int, int] | None) -> dict[str, Any]:
    if spell is None:
        return {"bloats": False}
    first, last = numbers[list(spell)].tolist()
    found = {"bloats": True, "bloat_from": first, "bloat_until": last, "bloat_nodes": sizes[spell[1]] - sizes[spell[0]]}
    return found | (_driver(run, first, last) if run.settings.log == "full" and not run.script.doubts else {})


def _from(numbers: np.ndarray, holds: pd.Series) -> int | None:
    """The generation from which a condition holds to the end of the run."""
    lasting = np.logical_and.accumulate(holds.to_numpy(bool)[::-1])[::-1]
    return int(numbers[lasting.argmax()]) if lasting[-1] else None


def _driver(run: StoredRun, first: int, last: int) -> dict[str, Any]:
    """The stage that added most nodes in a spell, or CHANCE if theory expected under a third of the growth."""
    if len(by_stage := derived.OBSERVED_GROWTH.of(run).set_index("generation").loc[first : last - 1]) < last - first:
        return {}
    totals, steps = by_stage.sum(), derived.SIZES.of(run).set_index("generation").loc[first : last - 1]
    expected = steps[["selection_effect", "operator_bias", "rejection", "replacement"]].to_numpy().sum()
    if 3 * expected < totals.sum():
        return {"driver": CHANCE, "driver_nodes": totals.sum() - expected}
    return {"driver": totals.idxmax(), "driver_nodes": totals.max()}


def as_table(diagnoses: list[Diagnosis]) -> pd.DataFrame:
    generations = ("last_improved", "last_gain", "bloat_from", "bloat_until", "one_ancestor_from", "collapsed_from")
    truths = ("stalled", "bloats", "one_ancestor", "collapsed", "overfits")
    types = dict.fromkeys((*generations, "overfit_from"), "Int64") | dict.fromkeys(truths, "boolean")
    return pd.DataFrame(diagnoses, columns=Diagnosis._fields).astype(types)
