"""The shares of the leading hyperspaces in one run of each variant, each drawn as a tree."""

from string import ascii_uppercase

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter

from gpexp.analysis.figures.base import ReportFigure
from gpexp.analysis.figures.shared import style
from gpexp.analysis.figures.shared.runs import first_runs, stacked
from gpexp.analysis.figures.shared.style import themed
from gpexp.analysis.figures.shared.trees import draw_tree
from gpexp.analysis.stored_study import StoredStudy
from gpexp.analysis.tables.hyperspaces import shape_texts

SHAPES_SHOWN = 6
_REST = "#E4E4E4"


def gather(study: StoredStudy) -> pd.DataFrame:
    """The share of each variant's first run in the hyperspaces that it fills most, ranked from 0."""
    frames = []
    for run in first_runs(study.stored):
        stored = run.frame("hyperspaces")
        key = "shape" if "shape" in stored else "length"
        top = stored.groupby(key, sort=False)["count"].sum().nlargest(SHAPES_SHOWN).index
        shares = stored.assign(share=stored["count"] / stored.groupby("generation")["count"].transform("sum"))
        for rank, shape in enumerate(top):
            own = shares[shares[key] == shape]
            share = own.set_index("generation").share.reindex(pd.Index(run.numbers, name="generation"), fill_value=0.0)
            labels = {"variant": run.variant.name, "run": run.number, "rank": rank}
            text = shape_texts(run, own[:1]).iloc[0]
            frames.append(share.reset_index().assign(**labels, hyperspace=text, length=own.length.iloc[0]))
    return stacked(frames)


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


FIGURE = ReportFigure(
    title="The competition between hyperspaces",
    caption=(
        "One run of each variant, with the six shapes that it fills most. A band's thickness is that shape's "
        "share. The competition is over when one band fills the height. A dotted link stands for more nodes."
    ),
    needs="a stored generation",
    gather=gather,
    draw=hyperspaces,
)
