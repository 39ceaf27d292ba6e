"""Kinds of plot that several figures share: medians by generation, stacked shares, and bounds."""

from collections.abc import Iterable, Mapping
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from gpexp.analysis.figures.shared import style
from gpexp.common.words import listed, number
from gpexp.theory.bounds import BOUNDS

MOST_NAMED = 4
MOST_BANDS = 6
"""More bands than this in one panel would hide each other, and the lines too."""
_ESTIMATE: style.Style = {"marker": "x", "markersize": 4, "markeredgewidth": 0.8, "linestyle": "none"}


def shows_bands(data: pd.DataFrame) -> bool:
    return style.has_bands(data) and all(rows.variant.nunique() <= MOST_BANDS for _, rows in style.problems(data))


MEDIANS = (
    ("Each line is the median of the runs.", style.has_bands),
    ("Its band holds the middle half of them.", shows_bands),
    ("A measure that takes only a few values has their mean instead, and no band.", lambda data: _is_coarse(data)),
)


def _is_coarse(data: pd.DataFrame) -> bool:
    return "few_values" in data and bool(data.few_values.any()) and style.has_bands(data)


def course(ax: Axes, rows: pd.DataFrame, look: style.Style, with_band: bool) -> None:
    """One variant's line by generation."""
    if with_band and not _is_coarse(rows):
        style.banded(ax, rows, look)
    else:
        style.line(ax, rows.generation, rows["mean" if _is_coarse(rows) else "median"], look)


def at_the_end(data: pd.DataFrame, measure: str) -> str:
    """Where a measure ends in each variant, as a sentence. Of many variants, it names the least and the greatest."""
    rows = data[data.measure == measure].sort_values("generation").groupby("variant").tail(1)
    if rows.empty or ("problem" in rows and measure.endswith("fitness")):
        return ""
    kind = "mean" if _is_coarse(rows) else "median"
    ends = rows.set_index("variant")[kind].sort_values(kind="stable")
    values = [f"{number(value)} for {name}".removesuffix(" for default") for name, value in ends.items()]
    words = f"ranges from {values[0]} to {values[-1]}" if len(values) > MOST_NAMED else f"is {listed(values)}"
    over = f" ({kind}{'s' * (len(values) > 1)} of the runs)" * style.has_bands(rows)
    label = style.LABELS[measure].replace("distinct", "number of distinct").removesuffix(" (nodes)")
    return f"In the last generation, the {label} {words}{over}."


def courses(data: pd.DataFrame, from_zero: bool) -> Figure:
    """A panel for each measure, in a row for each problem."""
    measures, problems = list(data.measure.unique()), style.problems(data)
    figure, axes = style.grid(len(problems), len(measures), 3.0)
    looks = style.styles(name for _, rows in problems for name, _ in style.variants(rows))
    with_bands = shows_bands(data)
    for ax, ((problem, of_problem), measure) in zip(axes, product(problems, measures), strict=True):
        for name, own in style.variants(of_problem[of_problem.measure == measure]):
            course(ax, own, looks[name], with_bands)
            if "estimated" in own:
                ax.plot("generation", "median", data=own[own.estimated], color=looks[name]["color"], **_ESTIMATE)
        style.over_generations(ax, style.LABELS[measure], from_zero and measure != "schemata_log2")
        ax.set_title(problem)
        shown = of_problem[of_problem.measure == measure]
        if len(shown) and _is_coarse(shown):
            ax.set_ylabel(f"{style.LABELS[measure]} (mean of the runs)")
        if measure.endswith("_share"):
            style.as_percent(ax)
        elif (
            measure.endswith("_fitness")
            and "goal" in shown
            and len(shown)
            and set(shown.goal) == {"min"}
            and style.error_axis(ax, pd.concat([shown.low, shown.high]))
        ):
            ax.set_ylabel(f"{style.LABELS[measure]} (log scale)")
    estimates = (
        {"an estimated count": _ESTIMATE | {"color": style.INK}} if "estimated" in data and data.estimated.any() else {}
    )
    style.legend(figure, style.keys(looks | estimates) | (style.band_key(data) if with_bands else {}))
    return figure


PALETTE = [*style.COLOURS, "#8C510A", "#B2DF8A", "#1B3A6B", "#F0E442"]
REST = "#E4E4E4"


def stack(ax: Axes, shares: pd.DataFrame, looks: Mapping[Any, tuple[str, str]], label: str) -> None:
    """Stack `shares`, which has a row for each generation. `looks` has each column's name and colour."""
    if len(shares) == 1:
        shares = shares.iloc[[0, 0]].set_axis(shares.index[0] + np.array([-0.5, 0.5]))
    ax.set_facecolor(REST)
    if shares.shape[1]:
        colours = [looks[column][1] for column in shares]
        ax.stackplot(shares.index, *shares.to_numpy().T, colors=colours, edgecolor="white", linewidth=0.4)
    for column, middle in (shares.cumsum(axis=1) - shares / 2).items():
        # A band is named where it stays thickest, so that it can be told from the others without colour.
        steady, margin = shares[column].rolling(max(len(shares) // 12, 1) | 1, center=True).min(), len(shares) // 20 + 1
        if len(inside := steady.iloc[margin:-margin].dropna()) and inside.max() > 0.07:
            name, colour = looks[column]
            ink, at = "white" if np.dot(to_rgb(colour), [0.3, 0.59, 0.11]) < 0.55 else style.INK, inside.idxmax()
            ax.text(at, middle[at], name, ha="center", va="center", color=ink, size=8.5)
    ax.set(xlim=(shares.index[0], shares.index[-1]), ylim=(0, 1))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.grid(False)
    style.over_generations(ax, label)


_MARKERS = "osD^vP"
BOUND: dict[str, style.Style] = {
    name: look | {"marker": marker}
    for (name, look), marker in zip(style.styles(BOUNDS).items(), _MARKERS, strict=False)
}
EXACT: style.Style = {"color": style.INK, "linewidth": 1}
SHADE: style.Style = {"color": style.GREY, "alpha": 0.3, "linewidth": 0}


def bound_keys(names: Iterable[str], **changes: object) -> dict[str, style.Style]:
    return {BOUNDS[name].title: look | changes for name, look in BOUND.items() if name in set(names)}


def whole_axis(ax: Axes, largest: float) -> None:
    if largest > 50:
        ax.set_xscale("symlog", linthresh=1)
        ax.set_xlim(left=-0.2)
    else:
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
