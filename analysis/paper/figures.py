"""The figures of the two papers, drawn again."""

import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter, StrMethodFormatter

from gpexp.analysis.figures.shared import style
from gpexp.analysis.figures.shared.courses import courses
from gpexp.analysis.figures.shared.style import themed


def _lines(data: pd.DataFrame, label: str) -> Figure:
    """Every column but `generation`, on one pair of axes."""
    figure, (ax,) = style.grid(1, 1, 3.2)
    looks = style.styles(data.columns.drop("generation"))
    for column, look in looks.items():
        style.line(ax, data.generation, data[column], look)
    style.over_generations(ax, label, from_zero=True)
    ax.yaxis.set_major_formatter(StrMethodFormatter("{x:,.7g}"))
    style.legend(figure, style.keys(looks) if len(looks) > 1 else {})
    return figure


@themed
def sizes(data: pd.DataFrame) -> Figure:
    """Size paper, figures 1a, 1b and 3a."""
    return _lines(data, style.LABELS["mean_size"])


@themed
def shares(data: pd.DataFrame) -> Figure:
    """Size paper, figure 4."""
    return _lines(data, "share of the population")


@themed
def size_and_spread(data: pd.DataFrame) -> Figure:
    """Size paper, figure 2."""
    figure, (ax,) = style.grid(1, 1, 3.2)
    look = {"color": style.COLOURS[0]}
    style.banded(ax, data.assign(low=(data["mean"] - data["std"]).clip(lower=0), high=data["mean"] + data["std"]), look)
    style.over_generations(ax, style.LABELS["mean_size"])
    ax.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    band = {"± one standard deviation between runs": Patch(color=style.COLOURS[0], alpha=0.18, linewidth=0)}
    style.legend(figure, style.keys({f"mean of {data['count'].max()} runs": look}) | band)
    return figure


@themed
def length_distributions(data: pd.DataFrame) -> Figure:
    """Size paper, figure 3b."""
    figure, (ax,) = style.grid(1, 1, 3.2)
    colours = sns.color_palette("viridis", data.generation.nunique() + 1)
    looks = {}
    for index, (generation, rows) in enumerate(data.groupby("generation")):
        looks[f"generation {generation}"] = look = {"color": colours[index], "linestyle": style.DASHES[index % 3]}
        style.line(ax, rows.length, rows.share, look)
    ax.set(xlabel="length", ylabel="share of the population", xlim=(0, data.length.max()))
    style.legend(figure, style.keys(looks))
    return figure


@themed
def fitness_and_diversity(data: pd.DataFrame) -> Figure:
    """Review, figures 1a to 1c. The limits in `bottom` and `top` let the three share their axes."""
    figure = courses(data, from_zero=False)
    for ax, (_, rows) in zip(figure.axes, data.groupby("measure", sort=False), strict=True):
        ax.set_ylim(rows.bottom.min(), rows.top.max())
    return figure


@themed
def convergence(data: pd.DataFrame) -> Figure:
    """The share of runs that are down to one hyperspace, and to one program."""
    figure, axes = style.grid(1, 2, 3.2, sharey=True)
    looks = style.styles(name for name, _ in style.variants(data))
    for ax, measure, paper in zip(axes, ("hyperspaces", "programs"), (19, 50), strict=True):
        for name, rows in style.variants(data):
            style.line(ax, rows.generation, rows[measure], looks[name])
        ax.axvline(paper, color=style.INK, linewidth=0.8)
        ax.set(title=f"one {measure[:-1]} left (the paper: all runs by {paper})", ylim=(-0.03, 1.03))
        ax.yaxis.set_major_formatter(PercentFormatter(1))
        style.over_generations(ax, "share of runs")
    style.legend(figure, style.keys(looks))
    return figure


def stamped(draw: style.Draw, stamp: str, data: pd.DataFrame) -> Figure:
    """A figure with a line of text above it."""
    figure = draw(data)
    figure.suptitle(stamp, color=style.COLOURS[1], size=10, weight="bold")
    return figure
