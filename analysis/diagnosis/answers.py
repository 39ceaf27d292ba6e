"""What a reader comes to ask of a study, answered as data. `report.wording` puts an answer into words."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
import scipy

from gpexp.analysis import derived
from gpexp.analysis.descent.tracing import has_inferred_edits
from gpexp.analysis.diagnosis.children import by_parents_generation
from gpexp.analysis.diagnosis.held_out import last_held_out, validation_of
from gpexp.analysis.diagnosis.rules import (
    LEAST_GENERATIONS,
    as_table,
    diagnose,
    has_no_error,
    held_out_course,
    progress_of,
)
from gpexp.analysis.diagnosis.stalling import ALTERNATIVES, AS_RUN
from gpexp.analysis.ledger import inviable
from gpexp.analysis.ledger.stages import is_judged_by_stages
from gpexp.analysis.predictions.expectations import is_affordable
from gpexp.store.probes import probe_of
from gpexp.store.reader import StoredRun

WORKED, STALLED, BLOATED, CONVERGED = "Did it work?", "Did it stall?", "Did it bloat?", "Did it converge?"
OVERFITTED = "Did it overfit?"
SINGLE_NODES = 1.5
"""A population whose mean size is below this is mostly single nodes."""
MOST_NAMED, LEAST_PROBED = 2, 30
MOST_IN_FULL = 4
"""Of more variants than this, only the one with most such runs has its stall or its bloat looked into."""
_SHARES = ("solved", "overfitted", "stalled", "bloated", "collapsed")


class Share(NamedTuple):
    """A count of runs, out of the runs that could be judged."""

    runs: int
    of: int


class When(NamedTuple):
    """The generation at which something happened, summarised over several runs."""

    least: int
    median: int
    most: int


class Rarity(NamedTuple):
    """The chance that a child beats its parents' generation's best."""

    chance: float
    is_estimate: bool
    is_bound: bool
    """Whether it is an estimate that drew no success, and so is only an upper bound."""

    @classmethod
    def of(cls, row: pd.Series) -> "Rarity":
        return cls(row.improves, bool(row.estimated), bool(row.estimated and row.improves == row.improves_high < 1))


class Answer(NamedTuple):
    question: str
    verdict: Literal["yes", "partly", "no", "unknown"]
    numbers: dict[str, Any]
    """The numbers behind the answer, each a median over the runs concerned. An unknown number is absent."""
    views: tuple[str, ...]
    """The report's figures that show the answer, the best first."""
    about: str = ""
    """The problem or the variant, where each has an answer of its own."""

    @property
    def share(self) -> Share | None:
        """The runs of which the answer is yes."""
        return next((self.numbers[name] for name in _SHARES if name in self.numbers), None)


Judge = Callable[[pd.DataFrame, bool], tuple[Any, dict[str, Any]]]
"""Gives the verdict and the numbers for some runs. The flag says whether to work out the costly reasons too."""


def _unsolved(runs: pd.DataFrame) -> pd.DataFrame:
    return runs[runs.solved_at.isna() & ~runs.has_no_error]


def _when(generations: pd.Series) -> When:
    return When(*generations.quantile([0, 0.5, 1], "nearest").astype(int))


def _counts_of(run: StoredRun) -> pd.DataFrame:
    return next(run.frames("generations", run.log.last, ["generation", "programs", "population"]))


def _differ(runs: pd.DataFrame, truth: str, *measures: str) -> bool:
    """Whether the variants need answers of their own: if their shares of runs that answer yes are over a half apart,
    or if Kruskal and Wallis's test tells them apart.
    """
    known = runs[[truth, *measures]].astype(float)
    if (shares := known[truth].groupby(runs.variant).mean()).max() - shares.min() > 0.5:
        return True
    for _, values in known.items():
        groups = [own for _, own in values.dropna().groupby(runs.variant)]
        if len(groups) > 1 and values.nunique() > 1 and scipy.stats.kruskal(*groups).pvalue < 0.05:
            return True
    return False


class Answers:
    def __init__(self, stored: list[StoredRun], problems: dict[str, str]) -> None:
        """`problems` maps each variant's name to the name of its problem."""
        self.stored, self.diagnoses = stored, list(map(diagnose, stored))
        self.runs = as_table(self.diagnoses).assign(
            variant=[run.variant.name for run in stored],
            problem=[problems[run.variant.name] for run in stored],
            target=np.array([run.settings.target for run in stored], float),
            has_no_error=list(map(has_no_error, stored)),
            solved_at=pd.array([run.log.summary.solved_generation for run in stored], "Int64"),
            best=np.array([run.log.summary.best_fitness for run in stored], float),
            test=np.array([last_held_out(run) if run.variant.tested else np.nan for run in stored]),
            held_out=np.array(list(map(last_held_out, stored))),
            distinct_share=[(last.programs / last.population).iloc[-1] for last in map(_counts_of, stored)],
        )
        self.runs["solved"] = self.runs.solved_at.notna().where(self.runs.target.notna()).astype("boolean")

    def __iter__(self) -> Iterator[Answer]:
        return iter(self._all)

    @cached_property
    def _all(self) -> list[Answer]:
        """The answers in turn. Whether the runs stalled is not asked if every run is solved."""
        runs, found = self.runs, []
        for problem, own in runs.groupby("problem", sort=False):
            views = ("fitness",) if own.test.count() else ("solved", "fitness")
            if runs.problem.nunique() > 1:
                found.append(Answer(WORKED, *self._worked(own, True), views, problem))
            else:
                found += self._asked(WORKED, self._worked, views, "solved", "solved_at", "test")
        if runs.held_out.count():
            views = ("evaluations", "fitness") if runs.test.count() else ("statistics",)
            found += self._asked(OVERFITTED, self._overfitted, views, "overfits")
        if len(_unsolved(runs)):
            found += self._asked(STALLED, self._stalled, ("outlook", "fitness"), "stalled")
        causes = "ledger" if any(map(is_judged_by_stages, self.stored)) else "growth"
        found += self._asked(BLOATED, self._bloated, ("size", causes), "bloats", "last_size")
        return found + self._asked(CONVERGED, self._converged, ("diversity",), "collapsed", "distinct_share")

    def _asked(self, question: str, judge: Judge, views: tuple[str, ...], truth: str, *measures: str) -> list[Answer]:
        """One answer, or one for each variant if they differ in `truth` or in those columns of `runs`."""
        if not _differ(self.runs, truth, *measures):
            return [Answer(question, *judge(self.runs, True), views)]
        variants = self.runs.groupby("variant", sort=False)
        most = variants[truth].sum().idxmax()
        return [
            Answer(question, *judge(runs, len(variants) <= MOST_IN_FULL or name == most), views, name)
            for name, runs in variants
        ]

    def _own(self, runs: pd.DataFrame) -> list[StoredRun]:
        return [self.stored[index] for index in runs.index]

    def _unknown(self) -> tuple[Any, dict[str, Any]]:
        is_doubted = any("generations" in run.script.doubts for run in self.stored)
        return "unknown", {"in_doubt": is_doubted, "least_generations": LEAST_GENERATIONS}

    def _worked(self, runs: pd.DataFrame, in_full: bool) -> tuple[Any, dict[str, Any]]:
        verdict, numbers = self._solved(runs)
        if len(tested := runs.dropna(subset="test")):
            numbers |= {"tested": len(tested), "test": tested.test.median(), "training": tested.best.median()}
        return verdict, numbers

    def _solved(self, runs: pd.DataFrame) -> tuple[Any, dict[str, Any]]:
        if (aimed := runs.dropna(subset="target")).empty:
            done = runs[runs.has_no_error]
            numbers = {"no_error": Share(len(done), len(runs)), "at": _when(done.last_improved)} if len(done) else {}
            return "unknown", numbers
        solved = aimed.dropna(subset="solved_at")
        numbers = {"solved": Share(len(solved), len(aimed))}
        if solved.empty:
            return "no", numbers | ({"target": aimed.target.iloc[0]} if aimed.target.nunique() == 1 else {})
        return "yes" if len(solved) == len(aimed) else "partly", numbers | {"at": _when(solved.solved_at)}

    def _overfitted(self, every: pd.DataFrame, in_full: bool) -> tuple[Any, dict[str, Any]]:
        if (runs := every.dropna(subset="overfits")).empty:
            return self._unknown()
        found = runs[runs.overfits]
        numbers: dict[str, Any] = {"overfitted": Share(len(found), len(runs))}
        if validation := validation_of(self._own(runs)[0]):
            numbers |= {"statistic": validation.name, "goal": validation.goal, "is_guess": validation.is_guess}
        if found.empty:
            return "no", numbers
        if found.problem.nunique() == 1:
            courses = map(held_out_course, self._own(found))
            peaks = [course[since] for course, since in zip(courses, found.overfit_from, strict=True)]
            numbers |= {"test_then": np.median(peaks), "test_at_end": found.held_out.median()}
        return "yes", numbers | {"since": _when(found.overfit_from)}

    def _stalled(self, every: pd.DataFrame, in_full: bool) -> tuple[Any, dict[str, Any]]:
        if (unsolved := _unsolved(every)).empty:
            return "no", {"stalled": Share(0, len(every))}
        if (runs := unsolved.dropna(subset="stalled")).empty:
            return self._unknown()
        if (stalled := runs[runs.stalled]).empty:
            shares = {"stalled": Share(0, len(every)), "unsolved": Share(len(unsolved), len(every))}
            return "no", {"last_gain": _when(runs.last_gain)} | shares
        numbers: dict[str, Any] = {
            "stalled": Share(len(stalled), len(every)),
            "last_gain": _when(stalled.last_gain),
            "gained_slightly": bool((stalled.last_gain < stalled.last_improved).any()),
        }
        if len(stalled) == 1 and (progress := progress_of(self._own(stalled)[0])):
            numbers["slight_gain"] = tuple(progress.best[[progress.last_gain, -1]])
        since = [
            by_parents_generation(run).loc[first:]
            for run, first in zip(self._own(stalled), stalled.last_gain, strict=True)
            if run.settings.log == "full" and in_full
        ]
        if since and (children := pd.concat(since).sum()).any():
            numbers["children"] = (children / children.sum()).to_dict()
        if len(shrunk := stalled[(stalled.last_size < SINGLE_NODES) & (stalled.first_size >= SINGLE_NODES)]):
            numbers["single_nodes"] = Share(len(shrunk), len(stalled))
        return "yes", numbers | (self._outlook(stalled, every) if in_full else {})

    def _outlook(self, stalled: pd.DataFrame, every: pd.DataFrame) -> dict[str, Any]:
        """Of one run: the median one of the variant in which most stalled."""
        own = stalled[stalled.variant == stalled.variant.value_counts().index[0]].sort_values("best", kind="stable")
        run = self.stored[own.index[len(own) // 2]]
        if (table := ALTERNATIVES.of(run)).empty or (as_run := table.iloc[0]).operator != AS_RUN:
            return {}
        better = table[table.improves_low > as_run.improves_high * (1 + 1e-9)][:MOST_NAMED]
        variant = f" of {run.variant.name}" * (every.variant.nunique() > 1)
        return {
            "example": f"run {run.number}{variant}" * (len(every) > 1),
            "improves": Rarity.of(as_run),
            "bred": run.settings.population - run.settings.elitism,
            "better_under": {row.operator: Rarity.of(row) for _, row in better.iterrows()},
        }

    def _bloated(self, every: pd.DataFrame, in_full: bool) -> tuple[Any, dict[str, Any]]:
        if (runs := every.dropna(subset="bloats")).empty:
            return self._unknown()
        bloating = runs[runs.bloats]
        numbers: dict[str, Any] = {"bloated": Share(len(bloating), len(runs))}
        if bloating.empty:
            return "no", numbers | runs[["first_size", "last_size"]].median().to_dict()
        numbers |= bloating[["bloat_from", "bloat_until", "bloat_nodes"]].median().to_dict()
        if len(drivers := bloating.driver[bloating.driver != ""].value_counts()):
            led = bloating[bloating.driver == drivers.index[0]]
            numbers |= {"driver": drivers.index[0], "driven": Share(len(led), len(bloating))}
            numbers |= {"driver_nodes": led.driver_nodes.median(), "driven_nodes": led.bloat_nodes.median()}
        if not in_full:
            return "yes", numbers
        if known := [run for run in self._own(bloating) if is_affordable(run) and not inviable.why_unknown(run)]:
            lasts = [derived.INVIABLE.of(run, run.log.last).inviable_share.iloc[-1] for run in known]
            numbers["inviable_share"] = np.median(lasts)
            numbers["inviable_is_estimated"] = any(map(inviable.is_estimated, known))
        elif probed := [each for each in map(probe_of, self._own(bloating)) if each and each.sampled >= LEAST_PROBED]:
            numbers["inviable_share"] = np.median([each.inviable / each.sampled for each in probed])
            numbers["inviable_is_estimated"] = True
        return "yes", numbers

    def _converged(self, every: pd.DataFrame, in_full: bool) -> tuple[Any, dict[str, Any]]:
        """Programs may come to share one ancestor, or to be the same; either can happen without the other."""
        numbers: dict[str, Any] = {}
        for name in ("one_ancestor", "collapsed"):
            if len(known := every.dropna(subset=name)):
                numbers[name] = Share(len(found := known[known[name]]), len(known))
                numbers |= {f"{name}_from": _when(found[f"{name}_from"])} if len(found) else {}
        if "one_ancestor_from" in numbers:
            converged = self._own(every.dropna(subset="one_ancestor_from"))
            numbers["cuts_inferred"] = any(map(has_inferred_edits, converged))
        numbers["distinct_share"] = every.distinct_share.median()
        shares = [each for each in numbers.values() if isinstance(each, Share)]
        runs, of = np.sum([(0, 0), *shares], axis=0)
        return "unknown" if not of else "yes" if runs == of else "partly" if runs else "no", numbers
