"""Growth since generation 0, split by cause."""

from collections.abc import Callable

import pandas as pd
from matplotlib.figure import Figure

from gpexp.analysis.figures.base import report_figure
from gpexp.analysis.figures.shared import style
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
    """The causes of growth that a growth table holds. Only a recorded script can have replacement."""
    has_replacement = "replacement" in table and table.replacement.any()
    return [name for name in list(TITLES)[1:] if name != "replacement" or has_replacement]


def gather(study: StoredStudy) -> pd.DataFrame:
    """The change in mean size since generation 0, split by cause."""
    table = study.table("growth") if study.lossless else pd.DataFrame()
    if table.empty or not table.growth.any():
        return pd.DataFrame()
    measures = ["growth", *(cause for cause in causes_in(table) if table[cause].round(9).any())]
    totals = table.groupby(["variant", "run"], sort=False)[measures].cumsum()
    return bands(totals.assign(variant=table.variant, generation=table.generation + 1), measures)


def _has(cause: str) -> Callable[[pd.DataFrame], bool]:
    return lambda data: cause in set(data.measure)


@report_figure(
    title="Growth by cause",
    caption="The change in mean size since generation 0, as a mean over the runs, split exactly by cause.",
    notes=(
        ("Selection adds nodes where parents are larger than average.", _has("selection_effect")),
        ("Operator bias is what the operators would add with no limit.", _has("operator_bias")),
        ("Rejection is what the limits change.", _has("rejection")),
        ("Drift is chance.", _has("drift")),
        ("Replacement is a script's elites, or its choice of survivors.", _has("replacement")),
    ),
    needs='log = "full", and a mean size that changes',
    gather=gather,
    rests_on_chances=True,
)
def growth(data: pd.DataFrame) -> Figure:
    figure, panels = style.by_variant(data)
    causes = [measure for measure in data.measure.unique() if measure != "growth"]
    looks = {"growth": {"color": style.GREY, "linewidth": 4}} | {
        cause: look for cause, look in style.styles(list(TITLES)[1:]).items() if cause in causes
    }
    for ax, rows in panels:
        total = rows[rows.measure == "growth"]
        style.line(ax, total.generation, total["mean"], looks["growth"])
        for cause in causes:
            style.banded(ax, rows[rows.measure == cause].round(9), looks[cause])
        style.over_generations(ax, "nodes added")
    style.legend(figure, style.keys({TITLES[name]: look for name, look in looks.items()}) | style.band_key(data))
    return figure
