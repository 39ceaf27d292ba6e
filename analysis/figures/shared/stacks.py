"""Shares that add up to the whole, stacked over the generations."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.ticker import PercentFormatter

from gpexp.analysis.figures.shared import style

PALETTE = [*style.COLOURS, "#8C510A", "#B2DF8A", "#1B3A6B", "#F0E442"]
REST = "#E4E4E4"


def stack(ax: Axes, shares: pd.DataFrame, looks: Mapping[Any, tuple[str, str]], label: str) -> None:
    """`shares` has a row for each generation. `looks` has each column's name and colour, and the rest is grey."""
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
