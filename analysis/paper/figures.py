"""The figures of the two papers, drawn again."""

import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import StrMethodFormatter

from gpexp.analysis.figures.shared import style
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


DIVERSITY = {"programs": "programs", "hyperspaces": "hyperspaces", "per_hyperspace": "programs per hyperspace"}


@themed
def fitness_and_diversity(data: pd.DataFrame) -> Figure:
    """Review, figures 1a to 1c. The limits of the axes are those of XOR with 50 programs of depth 2."""
    figure, (fitness, diversity, schemata) = style.grid(1, 3, 3.4)
    of = dict(list(data.groupby("measure", sort=False)))
    style.banded(fitness, of["mean_fitness"], {"color": style.INK})
    style.over_generations(fitness, "mean fitness, with its 95% interval")
    fitness.set_ylim(1.8, 4.05)
    for measure, look in style.styles(DIVERSITY).items():
        style.line(diversity, of[measure].generation, of[measure]["mean"], look | {"label": DIVERSITY[measure]})
    orders = [name for name in of if name.startswith("order")]
    for name, colour in zip(
        ["schemata", *orders], [style.INK, *sns.color_palette("viridis", len(orders))], strict=True
    ):
        label = "all" if name == "schemata" else name.removeprefix("order ")
        style.line(schemata, of[name].generation, of[name]["mean"], {"color": colour, "label": label})
    for ax, label, top in ((diversity, "distinct in the population", 150), (schemata, "distinct schemata", 30_000)):
        style.over_generations(ax, label)
        ax.set(yscale="log", ylim=(0.8, top))
        ax.yaxis.set_major_formatter(StrMethodFormatter("{x:,g}"))
    diversity.legend(loc="upper right", fontsize=8)
    schemata.legend(
        loc="upper right", title="order", ncols=4, fontsize=8, title_fontsize=8, handlelength=1, columnspacing=1
    )
    return figure


@themed
def grid(data: pd.DataFrame) -> Figure:
    """The chance of each claim under each set of settings."""
    chances = data.pivot(index="assumption", columns="name", values="chance")
    chances = 100 * chances.loc[data.assumption.unique(), data.name.unique()]
    figure, (ax,) = style.grid(1, 1, 1.2 + 0.2 * len(chances))
    ax.grid(False)
    sns.heatmap(
        chances, vmin=0, vmax=100, cmap="Blues", annot=True, fmt=".0f", annot_kws={"size": 8}, cbar=False, ax=ax
    )
    ax.set(xlabel="", ylabel="")
    ax.tick_params(length=0, labelsize=8, labeltop=True, labelbottom=False)
    for label in ax.get_xticklabels():
        label.set(rotation=50, ha="left", rotation_mode="anchor")
    for label in ax.get_yticklabels():
        label.set_fontweight("bold" if label.get_text() in set(data.assumption[data.best]) else "normal")
    return figure


def stamped(draw: style.Draw, stamp: str, data: pd.DataFrame) -> Figure:
    """A figure with a line of text above it."""
    figure = draw(data)
    figure.suptitle(stamp, color=style.COLOURS[1], size=10, weight="bold")
    return figure
