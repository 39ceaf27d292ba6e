"""Growth since generation 0, split by cause."""

import pandas as pd
from matplotlib.figure import Figure

from gpexp.analysis.figures.base import ReportFigure
from gpexp.analysis.figures.shared import style
from gpexp.analysis.figures.shared.style import themed
from gpexp.analysis.statistics import bands
from gpexp.analysis.stored_study import StoredStudy

CAUSES = ["selection_effect", "operator_bias", "rejection", "drift"]
TITLES = dict(
    zip(
        ["growth", *CAUSES], ["total growth", "selection", "operator bias", "rejection by limits", "drift"], strict=True
    )
)


def gather(study: StoredStudy) -> pd.DataFrame:
    """The change in mean size since generation 0, split by cause."""
    table = study.table("growth") if study.lossless else pd.DataFrame()
    if table.empty:
        return table
    measures = ["growth", *CAUSES]
    totals = table.groupby(["variant", "run"], sort=False)[measures].cumsum()
    return bands(totals.assign(variant=table.variant, generation=table.generation + 1), measures)


@themed
def growth(data: pd.DataFrame) -> Figure:
    """Growth since generation 0, split by cause."""
    figure, panels = style.by_variant(data)
    causes = [measure for measure in data.measure.unique() if measure != "growth"]
    looks = {"growth": {"color": style.GREY, "linewidth": 4}} | style.styles(causes)
    for ax, rows in panels:
        total = rows[rows.measure == "growth"]
        style.line(ax, total.generation, total["mean"], looks["growth"])
        for cause in causes:
            style.banded(ax, rows[rows.measure == cause].round(9), looks[cause])
        style.over_generations(ax, "nodes added")
    style.legend(figure, style.keys({TITLES[name]: look for name, look in looks.items()}) | style.band_key(data))
    return figure


FIGURE = ReportFigure(
    title="Why size changes",
    caption=(
        "The change in mean size since generation 0, split exactly into four causes: selection (parents are "
        "larger or smaller than average), bias in the operators, children that a limit rejects, and chance."
    ),
    needs='log = "full", and two generations',
    gather=gather,
    draw=growth,
    rests_on_chances=True,
)
