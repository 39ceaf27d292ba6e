"""Drawing a tree with its symbols, or a shape without any."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgb

from gpexp.analysis.drawing.layout import Layout
from gpexp.analysis.figures.shared import style
from gpexp.programs.notation.reading import read_printed

MOST_NODES_DRAWN = 300
_LONGEST_CHAIN = 7


def draw_tree(
    ax: Axes, layout: Layout, room: tuple[float, int], fills: Sequence[Any], links: Sequence[Any], size: float = 8
) -> None:
    """Draw a tree in `room` (letters, levels). `fills` colours each box, and `links` the links down from each box."""
    ax.set_axis_off()
    boxes = layout.boxes
    lines: list[Any] = [[(box.x, box.level), (boxes[box.parent].x, box.level - 1)] for box in boxes[1:]]
    lines += [[(box.x, box.level), (box.x, box.level + 0.6)] for box in boxes if box.folded]
    colours = [links[box.parent] for box in boxes[1:]] + [style.GREY for box in boxes if box.folded]
    ax.add_collection(LineCollection(lines, colors=colours, linewidths=1.6, zorder=1))
    for box, fill in zip(boxes, fills, strict=True):
        ink = "white" if np.dot(to_rgb(fill), [0.3, 0.59, 0.11]) < 0.55 else style.INK
        frame = {"facecolor": fill, "edgecolor": "none", "boxstyle": "round,pad=0.2"}
        label = style.literal(box.label, 200, 1)
        ax.text(box.x, box.level, label, ha="center", va="center", color=ink, bbox=frame, size=size, in_layout=False)
        if box.folded:
            ax.text(box.x, box.level + 0.65, f"+{box.folded:,}", ha="center", va="top", size=size - 1, in_layout=False)
    half = max(min(room[0], 1.8 * layout.width), layout.width) / 2
    ax.set(xlim=(layout.width / 2 - half, layout.width / 2 + half), ylim=(max(room[1], layout.levels) - 0.5, -0.5))


def is_long_chain(text: str) -> bool:
    runs = read_printed(text)
    return sum(repeats for _, repeats in runs) > _LONGEST_CHAIN and all(symbol.arity < 2 for symbol, _ in runs)


def draw_shape(ax: Axes, text: str, colour: str) -> None:
    """A hyperspace, with leaves evenly spaced and each function above the middle of its arguments."""
    ax.set_axis_off()
    runs = read_printed(text)
    elided = is_long_chain(text)
    if sum(repeats for _, repeats in runs) > MOST_NODES_DRAWN and not elided:
        ax.text(0.5, 0.5, "too large\nto draw", ha="center", va="center", color=colour, transform=ax.transAxes)
        return
    symbols = [symbol for symbol, repeats in runs for _ in range(min(repeats, MOST_NODES_DRAWN))]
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
    ax.scatter(x, y, s=min(22, 330 / len(symbols)), color=colour, linewidths=0)
    width, height = max(np.ptp(x), 3), max(-y.min(), 2)
    middle = (x.min() + x.max()) / 2
    ax.set(xlim=(middle - 0.62 * width, middle + 0.62 * width), ylim=(-1.15 * height, 0.15 * height))
