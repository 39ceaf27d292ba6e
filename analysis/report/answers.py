"""The first screen of a report: what a reader came to ask, in plain words."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gpexp.analysis import derived, inviable
from gpexp.analysis.advice import advice
from gpexp.analysis.descent.tracing import has_inferred_edits
from gpexp.analysis.diagnosis import CHANCE, LEAST_GENERATIONS, as_table, diagnose, has_no_error, progress_of
from gpexp.analysis.figures.shared.best import best_runs
from gpexp.analysis.figures.shared.layout import Layout, laid_out, names_and_depths
from gpexp.analysis.steps import is_affordable
from gpexp.analysis.stored_study import StoredStudy
from gpexp.analysis.tables import children
from gpexp.analysis.tables.base import Wanted
from gpexp.errors import shorten
from gpexp.store.reader import StoredRun

MOST_ADVISED, MOST_PROBLEMS = 6, 6
_CANNOT_TELL = f"Not known. That needs scores over {LEAST_GENERATIONS} generations or more."


class Best(NamedTuple):
    run: StoredRun
    problem: str
    fitness: str
    text: str
    layout: Layout | None


def number(value: float) -> str:
    return f"{value:,.0f}" if 100 <= abs(value) < 1e15 else f"{value:.3g}"


def _typical(generations: pd.Series) -> str:
    least, median, most = generations.quantile([0, 0.5, 1], "nearest").astype(int)
    return f"generation {median:,}" + (f" (median; {least:,} to {most:,})" if least < most else "")


def _in(some: pd.DataFrame, every: pd.DataFrame) -> str:
    return (
        ""
        if len(every) == 1
        else f" in {'all' if len(some) == len(every) else f'{len(some):,} of'} {len(every):,} runs"
    )


def _medians(runs: pd.DataFrame) -> str:
    return " (medians)" * (len(runs) > 1)


def _driven(bloating: pd.DataFrame) -> str:
    if (drivers := bloating.driver[bloating.driver != ""].value_counts()).empty:
        return ""
    led = bloating[bloating.driver == drivers.index[0]]
    where, added = f" in {len(led)} of them" * (len(led) < len(bloating)), led.driver_nodes.median()
    if drivers.index[0] == CHANCE:
        return f" That was mostly chance{where}."
    undone = ", and the other stages took some away" * bool(added > 1.1 * led.bloat_nodes.median())
    return f" {drivers.index[0].capitalize()} drove it{where}: it added {number(added)}{undone}."


def _inviable(runs: list[StoredRun]) -> str:
    if not (known := [run for run in runs if is_affordable(run) and not inviable.why_unknown(run)]):
        return ""
    share = np.median([derived.INVIABLE.of(run).inviable_share.iloc[-1] for run in known])
    about = "an estimated " * any(map(inviable.is_estimated, known))
    return f" By the end, {about}{share:.0%} of the nodes could not affect the result."


def _slight_gain(run: StoredRun) -> str:
    """What a run that has stalled still gained, if anything."""
    progress = progress_of(run)
    assert progress is not None
    before, after = (f"{score:.6g}" for score in progress.best[[progress.last_gain, -1]])
    return f", but for a gain too slight to matter, from {before} to {after}" * (before != after)


class Answers:
    def __init__(self, study: StoredStudy) -> None:
        self.study, self.diagnoses = study, list(map(diagnose, study.stored))
        self.runs = as_table(self.diagnoses).assign(
            variant=[run.variant.name for run in study.stored],
            problem=[study.problems[run.variant.name] for run in study.stored],
            target=np.array([run.settings.target for run in study.stored], float),
            has_no_error=list(map(has_no_error, study.stored)),
            solved_at=pd.array([run.log.summary.solved_generation for run in study.stored], "Int64"),
            best=[np.nan if (best := run.log.summary.best_fitness) is None else best for run in study.stored],
        )

    @property
    def _cannot_tell(self) -> str:
        is_doubted = any(run.log.watched and "generations" in run.log.watched.doubts for run in self.study.stored)
        return "Not known, since the generations are in doubt." if is_doubted else _CANNOT_TELL

    def questions(self) -> list[tuple[str, str]]:
        asked = {
            "Did it work?": self._worked(),
            "Did it stall?": self._stalled(),
            "Did it bloat?": self._bloated(),
            "Did it converge?": f"{self._by_descent()} {self._by_text()}",
        }
        return [(question, answer) for question, answer in asked.items() if answer]

    def _worked(self) -> str:
        """Each problem has its own answer."""
        answers = {name: self._worked_on(runs) for name, runs in self.runs.groupby("problem", sort=False)}
        if len(answers) == 1:
            return next(iter(answers.values()))
        if len(answers) > MOST_PROBLEMS:
            return f"The study has {len(answers)} problems. The table below gives the runs that each variant solved."
        return " ".join(f"On {shorten(name)}: {answer[0].lower()}{answer[1:]}" for name, answer in answers.items())

    def _worked_on(self, runs: pd.DataFrame) -> str:
        if (aimed := runs.dropna(subset="target")).empty:
            if len(done := runs[runs.has_no_error]):
                return f"No target is set, but the error fell to 0{_in(done, runs)}, at {_typical(done.last_improved)}."
            hint = " Declare one with --set target=…" if self.study.variants[0].recorded else ""
            return f"No target is set, so no run counts as solved.{hint}"
        if (solved := aimed.dropna(subset="solved_at")).empty:
            which = f"the target of {aimed.target.iloc[0]:,.10g}" if aimed.target.nunique() == 1 else "its target"
            return f"No. {'The run never' if len(aimed) == 1 else 'No run'} reached {which}."
        verdict = "Yes" if len(solved) == len(aimed) else "Partly"
        return f"{verdict}. It was solved{_in(solved, aimed)}, at {_typical(solved.solved_at)}."

    def _stalled(self) -> str:
        if (unsolved := self.runs[self.runs.solved_at.isna() & ~self.runs.has_no_error]).empty:
            return ""
        if (runs := unsolved.dropna(subset="stalled")).empty:
            return self._cannot_tell
        if (stalled := runs[runs.stalled]).empty:
            which = "Where it is unsolved, the" if len(unsolved) < len(self.runs) else "The"
            return f"No. {which} best still improved at {_typical(runs.last_gain)}."
        words = f"Yes{_in(stalled, self.runs)}: the best last improved at {_typical(stalled.last_gain)}"
        if len(stalled) == 1:
            words += f"{_slight_gain(self.study.stored[stalled.index[0]])}."
        else:
            words += (
                ", but for gains too slight to matter" * bool((stalled.last_gain < stalled.last_improved).any()) + "."
            )
        since = [
            rows[rows.generation >= first]
            for index, first in stalled.last_gain.items()
            if (run := self.study.stored[index]).settings.log == "full"
            for rows in children.rows(run, Wanted())
        ]
        if since and (total := pd.concat(since).sum()).children:
            equal, worse = total[["equal", "worse"]] / total.children
            words += f" After that, {equal:.0%} of the edited children were as fit as their parent"
            words += f", and {worse:.0%} worse."
        return words

    def _bloated(self) -> str:
        if (runs := self.runs.dropna(subset="bloats")).empty:
            return self._cannot_tell
        if (bloating := runs[runs.bloats]).empty:
            before, after = runs.first_size.median(), runs.last_size.median()
            but = ", but never grew much without a gain in fitness" * bool(after >= 1.5 * before)
            return f"No. Mean size went from {number(before)} to {number(after)} nodes{_medians(runs)}{but}."
        first, last = (int(bloating[name].median()) for name in ("bloat_from", "bloat_until"))
        words = (
            f"Yes{_in(bloating, runs)}. From generation {first:,} to {last:,}, mean size grew by "
            f"{number(bloating.bloat_nodes.median())} nodes{_medians(bloating)} with next to no gain in fitness."
        )
        return words + _driven(bloating) + _inviable([self.study.stored[index] for index in bloating.index])

    def _by_descent(self) -> str:
        known = self.runs.dropna(subset="one_ancestor")
        if known.empty:
            return "Descent was not followed."
        if (one := known[known.one_ancestor.astype(bool)]).empty:
            return "By descent, no: the roots still have several ancestors."
        is_inferred = any(has_inferred_edits(self.study.stored[index]) for index in one.index)
        return (
            f"By descent, yes{_in(one, known)}: all roots had one ancestor from {_typical(one.one_ancestor_from)}"
            f"{', where some cuts are inferred' * is_inferred}."
        )

    def _by_text(self) -> str:
        if (known := self.runs.dropna(subset="collapsed")).empty:
            return "One program is too few to judge by text."
        if (collapsed := known[known.collapsed]).empty:
            return "By text, no: over a tenth of the programs are still distinct."
        return (
            f"By text, yes{_in(collapsed, known)}: at most a tenth of the programs were distinct from "
            f"{_typical(collapsed.collapsed_from)}."
        )

    def by_variant(self) -> pd.DataFrame:
        """Counts of runs, and medians."""

        def share(known: pd.Series, generations: pd.Series) -> str:
            when = f", at {int(generations.median())}" if generations.notna().any() else ""
            return f"{generations.count()} of {known.sum()}{when}" if known.any() else ""

        rows = []
        for name, runs in self.runs.groupby("variant", sort=False):
            drivers = runs.driver[runs.driver != ""].mode()
            bloated = f"{runs.bloats.sum()} of {runs.bloats.count()}" if runs.bloats.count() else ""
            rows.append(
                {
                    "variant": name,
                    "solved": share(runs.target.notna(), runs.solved_at),
                    "best fitness": number(runs.best.median()),
                    "mean size": f"{number(runs.first_size.median())} → {number(runs.last_size.median())}",
                    "bloated": bloated + (f", by {drivers[0]}" if len(drivers) else ""),
                    "one ancestor": share(runs.one_ancestor.notna(), runs.one_ancestor_from),
                    "few programs": share(runs.collapsed.notna(), runs.collapsed_from),
                }
            )
        table = pd.DataFrame(rows)
        return table.loc[:, (table != "").any()]

    def bests(self) -> Iterator[Best]:
        for run in best_runs(self.study):
            summary = run.log.summary
            nodes = names_and_depths(summary.best_program)
            yield Best(
                run,
                self.study.problems[run.variant.name],
                f"{summary.best_fitness:,.6g}",
                shorten(summary.best_program, 20_000),
                nodes and laid_out(*nodes, 56, 6),
            )

    def advice(self) -> Iterator[dict[str, Any]]:
        """For the variants in which most runs bloat, and bloat most, on the run of each that is in the middle."""
        bloats = self.runs.bloats.fillna(False).astype(bool)
        bloating = self.runs[bloats & (bloats.groupby(self.runs.variant).transform("mean") >= 0.5)]
        bloating = bloating if len(bloating) else self.runs[bloats]
        ranked = bloating.groupby("variant", sort=False).bloat_nodes.median().nlargest(MOST_ADVISED)
        for _, runs in bloating[bloating.variant.isin(ranked.index)].groupby("variant", sort=False):
            index = runs.sort_values("bloat_nodes", kind="stable").index[len(runs) // 2]
            run, diagnosis = self.study.stored[index], self.diagnoses[index]
            yield {"run": run, "diagnosis": diagnosis, "rows": advice(run, diagnosis).to_dict("records")}
