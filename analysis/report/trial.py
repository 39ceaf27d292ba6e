"""A trial in words, and as a table to read."""

import numpy as np
import pandas as pd

from gpexp.analysis.comparison.trial import LEAST_RUNS, Judged, Measure
from gpexp.analysis.diagnosis.held_out import validation_of
from gpexp.common.words import listed, number
from gpexp.errors import shorten
from gpexp.store.trial import AS_IT_IS

QUESTION = "What should change?"


def _name_of(measure: str, trial: Judged) -> str:
    if measure == "test" and (validation := validation_of(trial.example)):
        return f"“{shorten(validation.name, 30)}”"
    return {"test": "test score", "fitness": "best fitness", "size": "mean size", "time": "seconds"}[measure]


def _change(as_ratio: bool, typical: float, low: float, high: float) -> str:
    """A ratio or a difference, with its interval."""
    first, *ends = map(_ratio if as_ratio else _difference, (typical, low, high))
    ends = [end.removeprefix("±") for end in ends]
    return f"{'×' if as_ratio else ''}{first}{'' if np.isnan(low) else f' ({ends[0]} to {ends[1]})'}"


def _ratio(value: float) -> str:
    return f"{value:.2f}" if 0.1 <= value < 10 else f"{value:.2g}" if value < 1 else number(value)


def _difference(value: float) -> str:
    return f"{'+' if value > 0 else '−' if value < 0 else '±'}{number(abs(value))}"


def _effect(trial: Judged, measure: Measure, variant: str) -> str:
    words = _change(measure.as_ratio, *measure.shift(variant, trial.confirming))
    return f"{'time' if measure.name == 'time' else _name_of(measure.name, trial)} {words}"


def recommendation(trial: Judged) -> tuple[str, str]:
    """The verdict, and any line to write."""
    plan, score = trial.trial, trial.measures[0]
    if not trial.is_finished:
        return "Not known yet: the trial is unfinished. The same gpexp try command goes on with it.", ""
    if not plan.changes:
        return "Nothing. The diagnosis found no trouble to cure. With --set, gpexp try takes a change of your own.", ""
    if not plan.tried:
        reasons = listed(list(dict.fromkeys(each.left_out for each in plan.changes))[:2])
        return f"Not known. No change could be put in: {reasons}.", ""
    if plan.runs < LEAST_RUNS:
        return f"Not known. To confirm a change takes {LEAST_RUNS} runs or more, and this trial has {plan.runs}.", ""
    seeds = f"{len(score.pairs(AS_IT_IS, trial.confirming)[0])} seeds"
    if pick := trial.recommended:
        change = trial.change(pick.variant)
        gain = (
            "makes programs smaller, with no sign of a worse score" if pick.measure is trial.size else "scores better"
        )
        effects = listed([_effect(trial, each, change.name) for each in trial.measures if each.name != "time"])
        words = f"{change.name[0].upper() + change.name[1:] if change.cures else change.name} {gain}."
        return f"{words} On {seeds} that had no part in picking it: {effects}. Write this {change.place}:", change.line
    words = "Nothing helped, as far as these runs can show."
    for pick in trial.picks[:1]:
        aim = "smaller programs" if pick.measure is trial.size else "a better score"
        effects = listed([_effect(trial, each, pick.variant) for each in (score, trial.size)])
        words += f" The most promising for {aim} was {pick.variant}, but {seeds} more did not confirm it: {effects}."
    return words, ""


def for_print(trial: Judged) -> pd.DataFrame:
    """A row for each variant. The one as it is has its medians, and the others have their change from it."""
    rows = []
    for name, own in trial.table.dropna(subset="measure").groupby("variant", sort=False):
        cells = {"change": name, "for": own.cures.iloc[0]}
        for row in own.itertuples():
            words = number(row.median) if name == AS_IT_IS else _change(row.as_ratio, row.shift, row.low, row.high)
            cells[_name_of(row.measure, trial)] = "" if pd.isna(row.rank) else f"#{row.rank} {words}"
        rows.append(cells | {"note": own.note.iloc[0]})
    table = pd.DataFrame(rows)
    return table.loc[:, (table != "").any()]
