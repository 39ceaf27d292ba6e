"""Figures that draw trees."""

from string import ascii_uppercase

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter

from gpexp.analysis.figures import style
from gpexp.analysis.figures.style import themed
from gpexp.programs.reading import read_printed

MOST_NODES_DRAWN = 300
MOST_TOP_VARIANTS = 4
_RANKINGS = {"frequent": "most frequent", "fittest": "fittest", "growing": "fastest-growing"}
_LONGEST_CHAIN = 7
_REST = "#E4E4E4"


def draw_tree(ax: Axes, text: str, colour: str, *, labels: bool = False) -> None:
    """A small tree, with leaves evenly spaced and each function above the middle of its arguments."""
    ax.set_axis_off()
    runs = read_printed(text)
    size, is_chain = sum(repeats for _, repeats in runs), all(symbol.arity < 2 for symbol, _ in runs)
    if size > MOST_NODES_DRAWN and not is_chain:
        ax.text(0.5, 0.5, "too large\nto draw", ha="center", va="center", color=colour, transform=ax.transAxes)
        return
    symbols = [symbol for symbol, repeats in runs for _ in range(min(repeats, MOST_NODES_DRAWN))]
    elided = is_chain and size > _LONGEST_CHAIN
    if elided:
        symbols = symbols[: _LONGEST_CHAIN - 2] + symbols[-1:]
    parents, depths, waiting = list[int](), list[int](), [-1]
    for node, symbol in enumerate(symbols):
        parents.append(waiting.pop())
        depths.append(depths[parents[-1]] + 1 if node else 0)
        waiting += [node] * symbol.arity
    parent, y = np.array(parents), -np.array(depths, float)
    y[-1] -= elided
    x = np.cumsum([symbol.arity == 0 for symbol in symbols], dtype=float)
    for node in reversed(range(len(symbols))):
        x[node] = x[parent == node].mean() if symbols[node].arity else x[node]
    links = [[(x[node], y[node]), (x[parent[node]], y[parent[node]])] for node in range(1, len(symbols))]
    dashes = ["-"] * (len(links) - 1) + [":" if elided else "-"]
    ax.add_collection(
        LineCollection(links, colors=colour, linewidths=1.2 if len(links) < 40 else 0.6, linestyles=dashes)
    )
    if labels and x.max() <= 12 and y.min() >= -7:
        box = {"facecolor": "white", "edgecolor": "none", "pad": 1}
        for node, symbol in enumerate(symbols):
            name = style.literal(symbol.name, 12, 1)
            ax.text(x[node], y[node], name, ha="center", va="center", bbox=box, size=8 if x.max() < 7 else 6)
    else:
        ax.scatter(x, y, s=min(22, 330 / len(symbols)), color=colour, linewidths=0)
    width, height = max(np.ptp(x), 3), max(-y.min(), 2)
    middle = (x.min() + x.max()) / 2
    ax.set(xlim=(middle - 0.62 * width, middle + 0.62 * width), ylim=(-1.15 * height, 0.15 * height))


@themed
def hyperspaces(data: pd.DataFrame) -> Figure:
    """The shares of the leading hyperspaces in one run of each variant, each drawn as a tree."""
    groups = list(style.variants(data))
    figure = style.InlineFigure(figsize=(style.WIDTH, 2.5 * len(groups) + 0.4), layout="constrained")
    cells = figure.add_gridspec(2 * len(groups), 4, width_ratios=[5.5, 1, 1, 1])
    for row, (name, rows) in enumerate(groups):
        ax = figure.add_subplot(cells[2 * row : 2 * row + 2, 0])
        shares = rows.pivot_table("share", "generation", "rank")
        if len(shares) == 1:
            shares = shares.iloc[[0, 0]].set_axis([-0.5, 0.5])
        colours = style.COLOURS[: shares.shape[1]]
        ax.stackplot(shares.index, *shares.to_numpy().T, colors=colours, edgecolor="white", linewidth=0.4)
        rest = 1 - shares.sum(axis=1)
        ax.fill_between(shares.index, 1 - rest, 1, color=_REST, linewidth=0)
        for rank, shape in enumerate(rows.drop_duplicates("rank").itertuples()):
            _letter(ax, shares, rank)
            small = figure.add_subplot(cells[2 * row + rank // 3, 1 + rank % 3])
            draw_tree(small, shape.hyperspace, colours[rank])
            small.set_title(f"{ascii_uppercase[rank]}: {shape.length:,} node{'s' * (shape.length > 1)}", size=8.5)
        ax.set(
            xlim=(shares.index[0], shares.index[-1]), ylim=(0, 1), title=f"{name}, run {rows.run.iloc[0]}".lstrip(", ")
        )
        ax.yaxis.set_major_formatter(PercentFormatter(1))
        ax.grid(False)
        style.over_generations(ax, "share of the population")
    style.legend(figure, {"all other hyperspaces": Patch(color=_REST)})
    return figure


def _letter(ax: Axes, shares: pd.DataFrame, rank: int) -> None:
    """Name a band where it stays thickest, so that it can be told from the others without colour."""
    steady = shares[rank].rolling(max(len(shares) // 25, 1) | 1, center=True).min()
    inside = steady.iloc[len(steady) // 40 + 1 : -(len(steady) // 40 + 1)].dropna()
    if len(inside) and inside.max() > 0.05:
        at = inside.idxmax()
        middle = shares.loc[at].iloc[:rank].sum() + shares.loc[at, rank] / 2
        dark = np.dot(to_rgb(style.COLOURS[rank]), [0.3, 0.59, 0.11]) < 0.55
        colour = "white" if dark else style.INK
        ax.text(at, middle, ascii_uppercase[rank], ha="center", va="center", color=colour, weight="bold", size=8)


@themed
def top(data: pd.DataFrame) -> Figure:
    """The leading rooted schema and subtree by each ranking, as trees."""
    groups = [
        (name, kind, own)
        for name, rows in list(style.variants(data))[:MOST_TOP_VARIANTS]
        for kind, own in rows.groupby("kind")
    ]
    figure, axes = style.grid(len(groups), len(_RANKINGS), 2.1)
    for ax in axes:
        ax.set_axis_off()
    for index, (name, kind, rows) in enumerate(groups):
        for row in rows.drop_duplicates("by").to_dict("records"):
            ax = axes[index * len(_RANKINGS) + list(_RANKINGS).index(row["by"])]
            draw_tree(
                ax,
                row["schema"][1:-1] if kind == "subtree" else row["schema"],
                style.COLOURS[kind == "subtree"],
                labels=True,
            )
            measures = f"count {row['count']:,}, fitness {row['mean_fitness']:.3g}, growth {row['growth']:+z.2f}"
            what = f"{_RANKINGS[row['by']]} {'subtree' if kind == 'subtree' else 'schema'}"
            what += "" if row["exhaustive"] else " found"
            ax.set_title(f"{name}\n{what}\n{measures}".strip(), size=8.5)
    return figure
