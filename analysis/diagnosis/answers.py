"""What a reader comes to ask of a study, answered as data. `report.wording` puts an answer into words."""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from gpexp.analysis import derived
from gpexp.analysis.descent.tracing import has_inferred_edits
from gpexp.analysis.diagnosis.children import by_parents_generation
from gpexp.analysis.diagnosis.rules import LEAST_GENERATIONS, as_table, champions, diagnose, has_no_error, progress_of
from gpexp.analysis.diagnosis.stalling import ALTERNATIVES, AS_RUN
from gpexp.analysis.ledger import inviable
from gpexp.analysis.predictions.expectations import is_affordable
from gpexp.store.probes import probe_of
from gpexp.store.reader import StoredRun

WORKED, STALLED, BLOATED, CONVERGED = "Did it work?", "Did it stall?", "Did it bloat?", "Did it converge?"
OVERFITTED = "Did it overfit?"
SINGLE_NODES = 1.5
"""A population whose mean size is below this is mostly single nodes."""
MOST_NAMED, LEAST_PROBED = 2, 30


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
    """The name of the problem, if each problem has an answer of its own."""


def _when(generations: pd.Series) -> When:
    return When(*generations.quantile([0, 0.5, 1], "nearest").astype(int))


def _test_score(run: StoredRun) -> float:
    """NaN with no test data. A best program that gives no number there has the worst score."""
    if (score := run.log.summary.test_fitness) is None:
        return np.nan
    return (np.inf if run.settings.goal == "min" else -np.inf) if np.isnan(score) else score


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
            test=np.array(list(map(_test_score, stored))),
        )

    def __iter__(self) -> Iterator[Answer]:
        """The answers in turn. Whether the runs stalled is not asked if every run is solved."""
        for problem, runs in self.runs.groupby("problem", sort=False):
            verdict, numbers = self._worked(runs)
            if len(tested := runs.dropna(subset="test")):
                numbers |= {"tested": len(tested), "test": tested.test.median(), "training": tested.best.median()}
            yield Answer(WORKED, verdict, numbers, ("fitness",) if len(tested) else ("solved", "fitness"), problem)
        if self.runs.test.count():
            yield Answer(OVERFITTED, *self._overfitted(), ("evaluations", "fitness"))
        if len(unsolved := self.runs[self.runs.solved_at.isna() & ~self.runs.has_no_error]):
            yield Answer(STALLED, *self._stalled(unsolved), ("outlook", "fitness"))
        yield Answer(BLOATED, *self._bloated(), ("bloat", "size"))
        yield Answer(CONVERGED, *self._converged(), ("diversity",))

    def _own(self, runs: pd.DataFrame) -> list[StoredRun]:
        return [self.stored[index] for index in runs.index]

    def _unknown(self) -> tuple[Any, dict[str, Any]]:
        is_doubted = any("generations" in run.script.doubts for run in self.stored)
        return "unknown", {"in_doubt": is_doubted, "least_generations": LEAST_GENERATIONS}

    def _worked(self, runs: pd.DataFrame) -> tuple[Any, dict[str, Any]]:
        if (aimed := runs.dropna(subset="target")).empty:
            done = runs[runs.has_no_error]
            numbers = {"no_error": Share(len(done), len(runs)), "at": _when(done.last_improved)} if len(done) else {}
            return "unknown", numbers
        solved = aimed.dropna(subset="solved_at")
        numbers = {"solved": Share(len(solved), len(aimed))}
        if solved.empty:
            return "no", numbers | ({"target": aimed.target.iloc[0]} if aimed.target.nunique() == 1 else {})
        return "yes" if len(solved) == len(aimed) else "partly", numbers | {"at": _when(solved.solved_at)}

    def _overfitted(self) -> tuple[Any, dict[str, Any]]:
        if (runs := self.runs.dropna(subset="overfits")).empty:
            return self._unknown()
        if (found := runs[runs.overfits]).empty:
            return "no", {}
        numbers: dict[str, Any] = {"overfitted": Share(len(found), len(runs)), "since": _when(found.overfit_from)}
        if found.problem.nunique() == 1:
            courses = (champions(run).set_index("generation").test_fitness for run in self._own(found))
            peaks = [course[since] for course, since in zip(courses, found.overfit_from, strict=True)]
            numbers |= {"test_then": np.median(peaks), "test_at_end": found.test.median()}
        return "yes", numbers

    def _stalled(self, unsolved: pd.DataFrame) -> tuple[Any, dict[str, Any]]:
        if (runs := unsolved.dropna(subset="stalled")).empty:
            return self._unknown()
        if (stalled := runs[runs.stalled]).empty:
            return "no", {"last_gain": _when(runs.last_gain), "unsolved": Share(len(unsolved), len(self.runs))}
        numbers: dict[str, Any] = {
            "stalled": Share(len(stalled), len(self.runs)),
            "last_gain": _when(stalled.last_gain),
            "gained_slightly": bool((stalled.last_gain < stalled.last_improved).any()),
        }
        if len(stalled) == 1 and (progress := progress_of(self._own(stalled)[0])):
            numbers["slight_gain"] = tuple(progress.best[[progress.last_gain, -1]])
        since = [
            by_parents_generation(run).loc[first:]
            for run, first in zip(self._own(stalled), stalled.last_gain, strict=True)
            if run.settings.log == "full"
        ]
        if since and (children := pd.concat(since).sum()).any():
            numbers["children"] = (children / children.sum()).to_dict()
        if len(shrunk := stalled[(stalled.last_size < SINGLE_NODES) & (stalled.first_size >= SINGLE_NODES)]):
            numbers["single_nodes"] = Share(len(shrunk), len(stalled))
        return "yes", numbers | self._outlook(stalled)

    def _outlook(self, stalled: pd.DataFrame) -> dict[str, Any]:
        """Of one run: the median one of the variant in which most stalled."""
        own = stalled[stalled.variant == stalled.variant.value_counts().index[0]].sort_values("best", kind="stable")
        run = self.stored[own.index[len(own) // 2]]
        if (table := ALTERNATIVES.of(run)).empty or (as_run := table.iloc[0]).operator != AS_RUN:
            return {}
        better = table[table.improves_low > as_run.improves_high * (1 + 1e-9)][:MOST_NAMED]
        variant = f" of {run.variant.name}" * (self.runs.variant.nunique() > 1)
        return {
            "example": f"run {run.number}{variant}" * (len(self.runs) > 1),
            "improves": Rarity.of(as_run),
            "bred": run.settings.population - run.settings.elitism,
            "better_under": {row.operator: Rarity.of(row) for _, row in better.iterrows()},
        }

    def _bloated(self) -> tuple[Any, dict[str, Any]]:
        if (runs := self.runs.dropna(subset="bloats")).empty:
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
        if known := [run for run in self._own(bloating) if is_affordable(run) and not inviable.why_unknown(run)]:
            numbers["inviable_share"] = np.median([derived.INVIABLE.of(run).inviable_share.iloc[-1] for run in known])
            numbers["inviable_is_estimated"] = any(map(inviable.is_estimated, known))
        elif probed := [each for each in map(probe_of, self._own(bloating)) if each and each.sampled >= LEAST_PROBED]:
            numbers["inviable_share"] = np.median([each.inviable / each.sampled for each in probed])
            numbers["inviable_is_estimated"] = True
        return "yes", numbers

    def _converged(self) -> tuple[Any, dict[str, Any]]:
        """Programs may come to share one ancestor, or to be the same; either can happen without the other."""
        numbers: dict[str, Any] = {}
        for name in ("one_ancestor", "collapsed"):
            if len(known := self.runs.dropna(subset=name)):
                numbers[name] = Share(len(found := known[known[name]]), len(known))
                numbers |= {f"{name}_from": _when(found[f"{name}_from"])} if len(found) else {}
        if "one_ancestor_from" in numbers:
            converged = self._own(self.runs.dropna(subset="one_ancestor_from"))
            numbers["cuts_inferred"] = any(map(has_inferred_edits, converged))
        last = pd.concat(run.frame("generations", ["programs", "population"])[-1:] for run in self.stored)
        numbers["distinct_share"] = (last.programs / last.population).median()
        shares = [each for each in numbers.values() if isinstance(each, Share)]
        runs, of = np.sum([(0, 0), *shares], axis=0)
        return "unknown" if not of else "yes" if runs == of else "partly" if runs else "no", numbers
