"""Inviable code, and children that are as fit as their parents."""

import pandas as pd
from matplotlib.figure import Figure

from gpexp.analysis import derived
from gpexp.analysis.diagnosis import children
from gpexp.analysis.figures.base import report_figure
from gpexp.analysis.figures.shared import style
from gpexp.analysis.figures.shared.gathering import stacked
from gpexp.analysis.figures.shared.plots import MEDIANS, courses
from gpexp.analysis.ledger import inviable as code
from gpexp.analysis.predictions.expectations import is_affordable
from gpexp.analysis.statistics import quartiles
from gpexp.analysis.stored_study import StoredStudy

MEASURES = ["inviable_share", "protected_share", "neutral_share"]


def gather(study: StoredStudy) -> pd.DataFrame:
    frames = []
    for run in study.lossless:
        table = children.shares(run).equal.rename("neutral_share").to_frame()
        if is_affordable(run) and not code.why_unknown(run):
            table = table.join(derived.INVIABLE.of(run).set_index("generation"), how="outer")
        frames.append(table.reindex(columns=MEASURES).reset_index().assign(variant=run.variant.name))
    if (table := stacked(frames)).empty or (data := quartiles(table, MEASURES).dropna(subset="median")).empty:
        return pd.DataFrame()
    guessed = {run.variant.name for run in study.lossless if code.is_estimated(run)}
    return data.assign(is_estimate=data.variant.isin(guessed) & (data.measure != "neutral_share"))


@report_figure(
    title="Code that does not matter",
    caption="Children count only if an operator edited them, and are compared with their first parent.",
    notes=(
        (
            "A node is inviable if nothing in its place could change the program's result on any case.",
            lambda data: "inviable_share" in set(data.measure),
        ),
        (
            "Which nodes are inviable cannot be known here, so only the neutral children are shown.",
            lambda data: "inviable_share" not in set(data.measure),
        ),
        *MEDIANS,
    ),
    needs='log = "full", and children that an operator changed',
    gather=gather,
    rests_on_edits=True,
    by_problem=True,
)
def inviable(data: pd.DataFrame) -> Figure:
    figure = courses(data, from_zero=False)
    panels = ((rows, measure) for _, rows in style.problems(data) for measure in data.measure.unique())
    for ax, (rows, measure) in zip(figure.axes, panels, strict=True):
        if rows.is_estimate[rows.measure == measure].any():
            ax.set_title(f"{ax.get_title()} (estimated)".strip())
        elif not (rows.measure == measure).any():
            ax.set_visible(False)
    return figure
