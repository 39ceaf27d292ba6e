"""Growth since generation 0, split by cause."""

import pandas as pd
from matplotlib.figure import Figure

from gpexp.analysis.figures.base import ReportFigure
from gpexp.analysis.figures.shared import style
from gpexp.analysis.figures.shared.style import themed
from gpexp.analysis.statistics import bands
from gpexp.analysis.stored_study import StoredStudy

TITLES = {
    "growth": "total growth",
    "selection_effect": "selection",
    "operator_bias": "operator bias",
    "rejection": "rejection by limits",
    "drift": "drift",
    "replacement": "replacement",
}


def causes_in(table: pd.DataFrame) -> list[str]:
    """Of the growth table. Only a recorded script can have replacement."""
    has_replacement = "replacement" in table and table.replacement.any()
    return [name for name in list(TITLES)[1:] if name != "replacement" or has_replacement]


def gather(study: StoredStudy) -> pd.DataFrame:
    """The change in mean size since generation 0, split by cause."""
    table = study.table("growth") if study.lossless else pd.DataFrame()
    if table.empty:
        return table
    measures = ["growth", *causes_in(table)]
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
        "The change in mean size since generation 0, split exactly by cause: selection (parents are "
        "larger or smaller than average), bias in the operators, children that a limit rejects, and chance. "
        "A script may add replacement: its elites, or its choice of survivors. A cause with no model is left out."
    ),
    needs='log = "full", and two generations',
    gather=gather,
    draw=growth,
    rests_on_chances=True,
)
