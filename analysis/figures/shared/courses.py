"""Means over runs by generation, with the variants on shared axes."""

import pandas as pd
from matplotlib.figure import Figure

from gpexp.analysis.figures.shared import style

_ESTIMATE: style.Style = {"marker": "x", "markersize": 4, "markeredgewidth": 0.8, "linestyle": "none"}


def courses(data: pd.DataFrame, from_zero: bool) -> Figure:
    """A panel for each measure."""
    measures = list(data.measure.unique())
    figure, axes = style.grid(1, len(measures), 3.0)
    looks = style.styles(name for name, _ in style.variants(data))
    for name, rows in style.variants(data):
        for ax, measure in zip(axes, measures, strict=True):
            own = rows[rows.measure == measure]
            style.banded(ax, own, looks[name])
            if "estimated" in own:
                ax.plot("generation", "mean", data=own[own.estimated], color=looks[name]["color"], **_ESTIMATE)
    for ax, measure in zip(axes, measures, strict=True):
        style.over_generations(ax, style.LABELS[measure], from_zero and measure != "schemata_log2")
    estimates = (
        {"an estimated count": _ESTIMATE | {"color": style.INK}} if "estimated" in data and data.estimated.any() else {}
    )
    style.legend(figure, style.keys(looks | estimates) | style.band_key(data))
    return figure
