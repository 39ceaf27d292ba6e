"""Judging a trial: each change against the runs as they are, paired by seed.

The first half of the seeds picks at most two changes: the one with the best score, and the one with the smallest
programs. The second half tests just those two, so a change cannot win by having been the luckiest of many.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from gpexp.analysis.comparison.paired_tests import shift, signed_ranks
from gpexp.analysis.diagnosis.held_out import has_held_out, last_held_out, validation_of
from gpexp.analysis.stored_study import StoredStudy
from gpexp.common.cache import weak_cache
from gpexp.common.scores import Goal, gain, median
from gpexp.store.reader import StoredRun
from gpexp.store.trial import AS_IT_IS, Change, Trial

LEVEL = 1 / 60
"""For each of the two one-sided tests. So a change that does nothing is recommended at most once in 30 trials."""
LEAST_RUNS = 11
"""Six of them confirm, and with fewer than six pairs no result reaches the LEVEL."""
SMALLER = 0.9
"""Programs count as smaller only below this ratio."""
HARM_LEVEL = 0.1
"""Smaller programs are not recommended if their score looks worse, even on evidence as weak as this."""
COLUMNS = ["variant", "cures", "line", "measure", "runs", "median", "as_ratio", "shift", "low", "high", "rank"]
COLUMNS += ["p_value", "recommended", "note"]

Name = Literal["test", "fitness", "size", "time"]


def seed_of(run: StoredRun) -> int:
    """What pairs a run with those of other variants. A script may make several runs in one repeat."""
    return run.record.script.repeat if run.record.script else run.number


class Measure(NamedTuple):
    name: Name
    goal: Goal | None
    values: pd.DataFrame
    """A row for each seed, and a column for each variant. A run that failed has the worst value."""
    floor: float = 0.0

    @property
    def as_ratio(self) -> bool:
        """Errors, sizes and times are compared by their ratios, unless one is 0."""
        return self.goal == "min" and bool(self.values.min(axis=None) > self.floor)

    def pairs(self, variant: str, seeds: range | None) -> tuple[pd.Series, pd.Series]:
        """The variant's values, and those as it is. They are equal where they differ only by rounding."""
        rows = self.values if seeds is None else self.values[self.values.index.isin(seeds)]
        own, base = rows[variant].dropna().align(rows[AS_IT_IS].dropna(), "inner")
        return own.where(gain(own.to_numpy(), base.to_numpy(), self.floor) != 0, base), base

    def shift(self, variant: str, seeds: range | None = None) -> tuple[float, float, float]:
        own, base = self.pairs(variant, seeds)
        return shift(own, base, as_ratio=self.as_ratio) if len(own) else (np.nan,) * 3

    def merit(self, variant: str, seeds: range | None = None) -> float:
        """Above 0 if the variant is typically better."""
        typical = self.shift(variant, seeds)[0]
        return 1 - typical if self.as_ratio else -typical if self.goal == "min" else typical

    def p_value(self, variant: str, seeds: range | None, *, of_harm: bool = False) -> float:
        """Wilcoxon's one-sided test of the variant being better, or else worse."""
        own, base = (np.log(each) if self.as_ratio else each for each in self.pairs(variant, seeds))
        effect, both_ways = signed_ranks((own / 2 - base / 2).where(own != base, 0).to_numpy())
        return both_ways / 2 if effect * (-1 if (self.goal == "min") != of_harm else 1) > 0 else 1.0


class Pick(NamedTuple):
    variant: str
    measure: Measure
    """What it was picked for."""
    p_value: float
    is_confirmed: bool


def picks(score: Measure, size: Measure, picking: range, confirming: range) -> Iterator[Pick]:
    """The change with the best score, and the one with the smallest programs at no evident cost; if there are such."""
    changes = [name for name in score.values if name != AS_IT_IS]

    def is_harmless(name: str, seeds: range | None) -> bool:
        return score.p_value(name, seeds, of_harm=True) > HARM_LEVEL

    if better := [name for name in changes if score.merit(name, picking) > 0]:
        name = max(better, key=lambda name: score.merit(name, picking))
        yield Pick(name, score, p_value := score.p_value(name, confirming), p_value <= LEVEL)
    if smaller := [name for name in changes if size.shift(name, picking)[0] <= SMALLER and is_harmless(name, picking)]:
        name = max(smaller, key=lambda name: size.merit(name, picking))
        p_value, is_worth_it = size.p_value(name, confirming), size.shift(name, confirming)[0] <= SMALLER
        is_free = is_harmless(name, confirming) and is_harmless(name, None)
        yield Pick(name, size, p_value, p_value <= LEVEL and is_worth_it and is_free)


class Judged:
    def __init__(self, study: StoredStudy, trial: Trial) -> None:
        self.trial, self.confirming = trial, range(len(trial.picking), trial.runs)
        self.names = [AS_IT_IS, *(each.name for each in trial.tried)]
        runs = [run for run in study.stored if run.variant.name in self.names and seed_of(run) < trial.runs]
        self.is_finished = not study.unsound and all(len(trial.seconds.get(n, {})) >= trial.runs for n in self.names)
        self.example = first = next(run for run in runs if run.variant.name == AS_IT_IS)
        self._runs = runs
        scores = self._measure("fitness", first.settings.goal, [run.log.summary.best_fitness for run in runs])
        sizes = [
            next(run.frames("generations", run.log.last, ["generation", "mean_size"])).mean_size[0] for run in runs
        ]
        times = pd.DataFrame({name: trial.seconds.get(name, {}) for name in self.names}, dtype=float).rename(index=int)
        self.size = self._measure("size", "min", sizes)
        self.measures = [scores, self.size, Measure("time", "min", times.where(np.isfinite(self.size.values)))]
        if has_held_out(first):
            goal = validation.goal if (validation := validation_of(first)) else first.settings.goal
            self.measures.insert(0, self._measure("test", goal, list(map(last_held_out, runs))))

    def _measure(self, name: Name, goal: Goal | None, values: list) -> Measure:
        """A repeat with several runs counts once, by their median."""
        worst, runs = np.inf if goal == "min" else -np.inf, self._runs
        rows = pd.DataFrame({"variant": [run.variant.name for run in runs], "seed": list(map(seed_of, runs))})
        rows["value"] = pd.Series(values, dtype=float).where([run.finished for run in runs]).fillna(worst)
        table = rows.groupby(["seed", "variant"]).value.agg(lambda own: median(own.to_numpy())).unstack()
        table = table.reindex(index=range(self.trial.runs), columns=self.names)
        for variant in self.names:
            has_ended = table.index.isin(map(int, self.trial.seconds.get(variant, {})))
            table[variant] = table[variant].where(has_ended)
        return Measure(name, goal, table, max(run.floor for run in runs) if name in ("test", "fitness") else 0.0)

    @cached_property
    def picks(self) -> list[Pick]:
        is_ready = self.is_finished and self.trial.runs >= LEAST_RUNS
        return list(picks(self.measures[0], self.size, self.trial.picking, self.confirming)) if is_ready else []

    @property
    def recommended(self) -> Pick | None:
        return next((each for each in self.picks if each.is_confirmed), None)

    def change(self, name: str) -> Change:
        return next((each for each in self.trial.changes if each.name == name), Change(AS_IT_IS, {}))

    def _note(self, name: str) -> str:
        sizes, notes = self.size.values, []
        if failed := int(np.isinf(sizes[name]).sum()):
            notes.append(f"{failed} of its runs failed, and count as the worst.")
        if missing := len(self.trial.seconds.get(name, {})) - sizes[name].count():
            notes.append(f"{missing} of its seeds gave no run of their own.")
        if name != AS_IT_IS and all(each.values[name].equals(each.values[AS_IT_IS]) for each in self.measures[:-1]):
            notes.append("It made no difference to any run.")
        return " ".join(notes)

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each variant and measure, the best score first; and then a row for each change that is left out."""
        rows, tests = [], {(each.variant, each.measure.name): each.p_value for each in self.picks}
        for measure in self.measures:
            ranks = pd.Series({name: measure.merit(name) for name in self.names}).rank(method="min", ascending=False)
            for name in self.names:
                values = measure.values[name].dropna().to_numpy()
                shifted = (np.nan,) * 3 if name == AS_IT_IS else measure.shift(name)
                is_recommended = self.recommended is not None and self.recommended.variant == name
                rows.append(
                    (
                        *self._labels(self.change(name)),
                        *(measure.name, len(values), median(values), measure.as_ratio, *shifted, ranks[name]),
                        *(tests.get((name, measure.name), np.nan), is_recommended, self._note(name)),
                    )
                )
        table = pd.DataFrame(rows, columns=COLUMNS)
        place = table.groupby("variant")["rank"].transform("first")
        table = table.iloc[np.lexsort((table.variant.map(self.names.index), place))]
        others = [
            (*self._labels(each), False, f"Left out: {each.left_out}.") for each in self.trial.changes if each.left_out
        ]
        left_out = pd.DataFrame(others, columns=["variant", "cures", "line", "recommended", "note"])
        whole = pd.concat([table, left_out], ignore_index=True)
        return whole.astype({"runs": "Int64", "rank": "Int64", "as_ratio": "boolean", "recommended": bool})

    @staticmethod
    def _labels(change: Change) -> tuple[str, str, str]:
        return change.name, ", ".join(change.cures), change.line


@weak_cache
def judged(study: StoredStudy) -> Judged | None:
    """None unless the folder holds a trial that has a run."""
    trial = Trial.read(study.folder)
    return Judged(study, trial) if trial and any(run.variant.name == AS_IT_IS for run in study.stored) else None
