"""A recorded script's own statistics."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from gpexp.analysis.figures.base import report_figure
from gpexp.analysis.figures.shared import style
from gpexp.analysis.figures.shared.plots import MEDIANS, course, shows_bands
from gpexp.analysis.statistics import of_scores
from gpexp.analysis.stored_study import StoredStudy

MOST_PANELS, _COLUMNS = 12, 3
_USUAL = r"(?:^|\.)(?:n?evals|std|min|max|avg)(?:\[\d+\])?$"
"""Where there is no room for all, the statistics that most scripts have give way to the script's own."""


def gather(study: StoredStudy) -> pd.DataFrame:
    if not any(len(run.statistics) for run in study.stored):
        return pd.DataFrame()
    table = study.table("statistics")
    if (table := table[np.isfinite(table.value)]).empty:
        return pd.DataFrame()
    names = pd.Series(table.name.unique())
    shown = names[names.str.contains(_USUAL).sort_values(kind="stable").index[:MOST_PANELS].sort_values()]
    parts = [
        of_scores(table[table.name == name].rename(columns={"value": "own"}), ["own"]).assign(measure=name)
        for name in shown
    ]
    return pd.concat(parts, ignore_index=True).assign(left_out=len(names) - len(shown))


@report_figure(
    title="The script's own statistics",
    caption="What the script computed with DEAP's Statistics or wrote in a Logbook, under its own names.",
    notes=(*MEDIANS, ("The statistics table has the others.", lambda data: data.left_out.any())),
    needs="a recorded script that has a Statistics or a Logbook",
    gather=gather,
)
def statistics(data: pd.DataFrame) -> Figure:
    names, with_bands = list(data.measure.unique()), shows_bands(data)
    columns = min(len(names), _COLUMNS)
    figure, axes = style.grid(-(-len(names) // columns), columns, 2.3)
    looks = style.styles(name for name, _ in style.variants(data))
    for ax, name in zip(axes, names, strict=False):
        shown = data[data.measure == name]
        for variant, own in style.variants(shown):
            course(ax, own, looks[variant], with_bands)
        style.over_generations(ax, "")
        if (shown.low >= 0).all() and style.error_axis(ax, pd.concat([shown.low, shown.high])):
            ax.set_ylabel("log scale")
        ax.set_title(style.literal(name))
    for ax in axes[len(names) :]:
        ax.remove()
    style.legend(figure, style.keys(looks) | (style.band_key(data) if with_bands else {}))
    return figure
