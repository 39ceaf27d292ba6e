"""How children compare with their first parent, by that parent's size."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from gpexp.analysis.figures.base import report_figure
from gpexp.analysis.figures.shared import style
from gpexp.analysis.figures.shared.gathering import stacked
from gpexp.analysis.stored_study import StoredStudy


def gather(study: StoredStudy) -> pd.DataFrame:
    """The shares of children that are better than, equal to and worse than their first parent, by its size."""
    outcomes, frames = ["better", "equal", "worse"], []
    for piece in filter(len, study.pieces("children") if study.lossless else []):
        # Three bins an octave.
        size_bin = np.floor(3 * np.log2(piece.parent_size.astype(float)))
        piece = piece.assign(size_bin=size_bin, nodes=piece.parent_size * piece.children)
        frames.append(piece.groupby(["variant", "size_bin"], as_index=False)[["children", "nodes", *outcomes]].sum())
    if (table := stacked(frames)).empty:
        return table
    table = table.groupby(["variant", "size_bin"], as_index=False, sort=False).sum()
    table = table[table.children >= min(30, table.children.max())]
    shares = table[outcomes].div(table.children, axis=0)
    return table[["variant", "children"]].assign(parent_size=table.nodes / table.children).join(shares)


@report_figure(
    title="Children against their first parent",
    caption="Children that an operator edited and no limit rejected, by the size of the parent that gave "
    "their root, for sizes with at least 30 children. If large parents have fewer worse children, their lines "
    "last longer, and so selection favours the large. Sizes also differ in when they occur, so this is an "
    "association.",
    needs='log = "full", and children that an operator changed',
    gather=gather,
)
def children(data: pd.DataFrame) -> Figure:
    figure, panels = style.by_variant(data)
    outcomes = style.styles(["equal", "worse", "better"])
    looks = {
        name: look | {"marker": mark, "markersize": 3.5}
        for (name, look), mark in zip(outcomes.items(), "ov^", strict=True)
    }
    for ax, rows in panels:
        for outcome, look in looks.items():
            style.line(ax, rows.parent_size, rows[outcome], look)
        style.size_axis(ax, rows.parent_size.max())
        style.as_percent(ax)
    titles = {"equal": "as fit as the parent", "worse": "worse", "better": "better"}
    style.legend(figure, style.keys({titles[name]: look for name, look in looks.items()}))
    return figure
