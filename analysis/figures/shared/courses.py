"""Medians over runs by generation, with the variants on shared axes."""

from itertools import product

import pandas as pd
from matplotlib.figure import Figure

from gpexp.analysis.figures.shared import style

MOST_BANDS = 6
"""More than this many in one panel would hide each other, and the lines too."""
_ESTIMATE: style.Style = {"marker": "x", "markersize": 4, "markeredgewidth": 0.8, "linestyle": "none"}


def shows_bands(data: pd.DataFrame) -> bool:
    return style.has_bands(data) and all(rows.variant.nunique() <= MOST_BANDS for _, rows in style.problems(data))


MEDIANS = (
    ("Each line is the median of the runs.", style.has_bands),
    ("Its band holds the middle half of them.", shows_bands),
)


def courses(data: pd.DataFrame, from_zero: bool) -> Figure:
    """A panel for each measure, in a row for each problem."""
    measures, problems = list(data.measure.unique()), style.problems(data)
    figure, axes = style.grid(len(problems), len(measures), 3.0)
    looks = style.styles(name for _, rows in problems for name, _ in style.variants(rows))
    with_bands = shows_bands(data)
    for ax, ((problem, of_problem), measure) in zip(axes, product(problems, measures), strict=True):
        for name, own in style.variants(of_problem[of_problem.measure == measure]):
            if with_bands:
                style.banded(ax, own, looks[name])
            else:
                style.line(ax, own.generation, own["median"], looks[name])
            if "estimated" in own:
                ax.plot("generation", "median", data=own[own.estimated], color=looks[name]["color"], **_ESTIMATE)
        style.over_generations(ax, style.LABELS[measure], from_zero and measure != "schemata_log2")
        ax.set_title(problem)
        shown = of_problem[of_problem.measure == measure]
        if measure.endswith("_share"):
            style.as_percent(ax)
        elif (
            "goal" in shown and set(shown.goal) == {"min"} and style.error_axis(ax, pd.concat([shown.low, shown.high]))
        ):
            ax.set_ylabel(f"{style.LABELS[measure]} (log scale)")
    estimates = (
        {"an estimated count": _ESTIMATE | {"color": style.INK}} if "estimated" in data and data.estimated.any() else {}
    )
    style.legend(figure, style.keys(looks | estimates) | (style.band_key(data) if with_bands else {}))
    return figure
