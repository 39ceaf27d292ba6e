"""Drawing a small tree."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from gpexp.analysis.figures.shared import style
from gpexp.programs.reading import read_printed

MOST_NODES_DRAWN = 300
_LONGEST_CHAIN = 7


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
