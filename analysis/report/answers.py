"""The first screen of a report: what a reader came to ask, in plain words."""

from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gpexp.analysis import derived, inviable
from gpexp.analysis.advice import advice
from gpexp.analysis.diagnosis import CHANCE, as_table, diagnose
from gpexp.analysis.figures.shared.best import best_runs
from gpexp.analysis.figures.shared.layout import Layout, laid_out, names_and_depths
from gpexp.analysis.findings import listed
from gpexp.analysis.steps import is_affordable
from gpexp.analysis.stored_study import StoredStudy
from gpexp.analysis.tables import children
from gpexp.analysis.tables.base import Wanted
from gpexp.errors import shorten
from gpexp.store.reader import StoredRun

STALLED = 0.25
"""An unsolved run has stalled if its best did not improve in this last share of it."""
MOST_ADVISED = 6


class Best(NamedTuple):
    run: StoredRun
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


def _has_no_error(run: StoredRun) -> bool:
    """Whether a score that is minimised has come down to 0, but for rounding."""
    best = run.log.summary.best_fitness
    return run.settings.goal == "min" and run.settings.target is None and best is not None and 0 <= best <= run.floor


class Answers:
    def __init__(self, study: StoredStudy) -> None:
        self.study, self.diagnoses = study, list(map(diagnose, study.stored))
        self.runs = as_table(self.diagnoses).assign(
            variant=[run.variant.name for run in study.stored],
            has_target=[run.settings.target is not None for run in study.stored],
            has_no_error=list(map(_has_no_error, study.stored)),
            solved_at=pd.array([run.log.summary.solved_generation for run in study.stored], "Int64"),
            best=[np.nan if (best := run.log.summary.best_fitness) is None else best for run in study.stored],
            last=[run.log.last for run in study.stored],
        )

    def questions(self) -> list[tuple[str, str]]:
        asked = {
            "Did it work?": self._worked(),
            "Did it stall?": self._stalled(),
            "Did it bloat?": self._bloated(),
            "Did it converge?": f"{self._by_descent()} {self._by_text()}",
        }
        return [(question, answer) for question, answer in asked.items() if answer]

    def _worked(self) -> str:
        aimed = self.runs[self.runs.has_target]
        if aimed.empty:
            if len(done := self.runs[self.runs.has_no_error]):
                when = _typical(done.last_improved)
                return f"No target is set, but the error fell to 0{_in(done, self.runs)}, at {when}."
            hint = " Declare one with --set target=…" if self.study.variants[0].recorded else ""
            return f"No target is set, so no run counts as solved.{hint}"
        if (solved := aimed.dropna(subset="solved_at")).empty:
            targets = {run.settings.target for run in self.study.stored} - {None}
            which = f"the target of {number(targets.pop() or 0)}" if len(targets) == 1 else "its target"
            return f"No. {'The run never' if len(aimed) == 1 else 'No run'} reached {which}."
        verdict = "Yes" if len(solved) == len(aimed) else "Partly"
        return f"{verdict}. It was solved{_in(solved, aimed)}, at {_typical(solved.solved_at)}."

    def _stalled(self) -> str:
        runs = self.runs[self.runs.solved_at.isna() & ~self.runs.has_no_error & (self.runs["last"] > 0)]
        if runs.empty:
            return ""
        if (stalled := runs[runs.last_improved <= (1 - STALLED) * runs["last"]]).empty:
            which = "Where it is unsolved, the" if len(runs) < len(self.runs) else "The"
            return f"No. {which} best still improved at {_typical(runs.last_improved)}, so more generations may help."
        words = f"Yes{_in(stalled, self.runs)}: the best last improved at {_typical(stalled.last_improved)}."
        since = [
            rows[rows.generation >= first]
            for index, first in stalled.last_improved.items()
            if (run := self.study.stored[index]).settings.log == "full"
            for rows in children.rows(run, Wanted())
        ]
        if since and (total := pd.concat(since).sum()).children:
            equal, worse = total[["equal", "worse"]] / total.children
            words += f" After that, {equal:.0%} of the edited children were as fit as their parent"
            words += f", and {worse:.0%} worse."
        return words

    def _bloated(self) -> str:
        runs, bloating = self.runs, self.runs[self.runs.bloats]
        if bloating.empty:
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
        return f"By descent, yes{_in(one, known)}: all roots had one ancestor from {_typical(one.one_ancestor_from)}."

    def _by_text(self) -> str:
        if (collapsed := self.runs.dropna(subset="collapsed_from")).empty:
            return "By text, no: over a tenth of the programs are still distinct."
        return (
            f"By text, yes{_in(collapsed, self.runs)}: at most a tenth of the programs were distinct from "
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
            rows.append(
                {
                    "variant": name,
                    "solved": share(runs.has_target, runs.solved_at),
                    "best fitness": number(runs.best.median()),
                    "mean size": f"{number(runs.first_size.median())} → {number(runs.last_size.median())}",
                    "bloated": f"{runs.bloats.sum()} of {len(runs)}" + (f", by {drivers[0]}" if len(drivers) else ""),
                    "one ancestor": share(runs.one_ancestor.notna(), runs.one_ancestor_from),
                    "few programs": share(runs.bloats.notna(), runs.collapsed_from),
                }
            )
        table = pd.DataFrame(rows)
        return table.loc[:, (table != "").any()]

    def bests(self) -> Iterator[Best]:
        for run in best_runs(self.study):
            summary = run.log.summary
            nodes = names_and_depths(summary.best_program)
            fitness = number(summary.best_fitness or 0.0)
            yield Best(run, fitness, shorten(summary.best_program, 20_000), nodes and laid_out(*nodes, 56, 6))

    def advice(self) -> Iterator[dict[str, Any]]:
        """For the variants in which most runs bloat, and bloat most, on the run of each that is in the middle."""
        bloating = self.runs[self.runs.bloats & (self.runs.groupby("variant").bloats.transform("mean") >= 0.5)]
        bloating = bloating if len(bloating) else self.runs[self.runs.bloats]
        ranked = bloating.groupby("variant", sort=False).bloat_nodes.median().nlargest(MOST_ADVISED)
        for _, runs in bloating[bloating.variant.isin(ranked.index)].groupby("variant", sort=False):
            index = runs.sort_values("bloat_nodes", kind="stable").index[len(runs) // 2]
            run, diagnosis = self.study.stored[index], self.diagnoses[index]
            yield {"run": run, "diagnosis": diagnosis, "rows": advice(run, diagnosis).to_dict("records")}


def differences(comparisons: list[pd.DataFrame], by: str, level: float, goals: Collection[str | None]) -> str:
    """The variants that differ from their baseline, by the comparisons of best fitness and of size."""
    sentences = []
    for table, measure in zip(comparisons, ("Best fitness", "The last mean size"), strict=False):
        is_comparable = ~table.differs.str.contains(r"(?:^|; )(?:problem|goal|data) =") | (measure != "Best fitness")
        clear = table[(table.p_holm < level) & is_comparable]
        for way, rows in (("higher", clear[clear.effect > 0]), ("lower", clear[clear.effect < 0])):
            if len(rows):
                labels = rows.iloc[:, : list(rows.columns).index("metric")].astype(str).to_numpy()
                names = [own + f" ({', '.join(others)})" * bool(others) for *others, own in labels]
                sentences.append(f"{measure} is {way} for {shorten(listed(names), 200)}.")
        if measure == "Best fitness" and len(clear) and "min" in goals:
            sentences.append("Lower is better" + (" where fitness is an error." if "max" in goals else "."))
    baseline = f"{by} = {comparisons[0].baseline.iloc[0]}".removeprefix("variant = ")
    if not sentences:
        return f"None differs from {baseline} in best fitness or size by more than chance explains."
    return f"Yes, from {baseline}, at the {level:.0%} level. {' '.join(sentences)}"
