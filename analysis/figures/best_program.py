"""The best program, coloured by when each node was born and each subtree put together."""

import pandas as pd
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from gpexp.analysis.drawing.layout import MOST_NODES, Layout, laid_out
from gpexp.analysis.figures.base import report_figure
from gpexp.analysis.figures.shared import style
from gpexp.analysis.figures.shared.best import stories, title_of
from gpexp.analysis.figures.shared.gathering import stacked
from gpexp.analysis.figures.shared.trees import draw_tree
from gpexp.analysis.ledger import inviable
from gpexp.analysis.stored_problem import problem_of
from gpexp.analysis.stored_study import StoredStudy

LETTERS, LEVELS = 128, 14
_GREYED = "#DDDDDD"


def gather(study: StoredStudy) -> pd.DataFrame:
    """A row for each node. `inviable` is empty where that is not known."""
    frames = []
    for story in (each for each in stories(study) if len(each.program.codes) <= MOST_NODES):
        table, marks, estimated = story.origins(), None, False
        if not inviable.why_unknown(story.run):
            problem = problem_of(story.run)
            marks = problem.inviable_flat and problem.inviable_flat(story.program)
            estimated = problem.inviable_is_estimate
        if table.born.notna().all() and story.run.log.last:
            table = table[["node", "symbol", "depth", "born", "operator", "assembled"]]
            frames.append(
                table.assign(**story.labels, generation=story.generation, inviable=marks, estimated=estimated)
            )
    return stacked(frames)


def _greyed(rows: pd.DataFrame) -> list[bool]:
    return rows.inviable.eq(True).tolist()


def _layout(rows: pd.DataFrame) -> Layout:
    return laid_out(rows.symbol.astype(str).tolist(), rows.depth.tolist(), LETTERS, LEVELS, _greyed(rows))


@report_figure(
    title="The best program",
    caption="A node's colour is the generation in which it was born. The colour of the links below a node is the "
    "generation in which its subtree was first put together, anywhere in the population.",
    notes=(
        ("Here every node comes from the first generation.", lambda data: not data.born.any()),
        ("Grey code is inviable: nothing in its place could change the result.", lambda data: any(_greyed(data))),
        ("The grey marking is an estimate.", lambda data: any(_greyed(data[data.estimated]))),
        (
            "+n stands for n more nodes, which the origins table lists.",
            lambda data: any(box.folded for _, rows in data.groupby("variant") for box in _layout(rows).boxes),
        ),
        (
            "×n is a chain of n equal symbols, in the colours of its first node.",
            lambda data: any(" ×" in box.label for _, rows in data.groupby("variant") for box in _layout(rows).boxes),
        ),
    ),
    needs='log = "full", births that are known, and a run that is small enough to follow',
    gather=gather,
    rests_on_edits=True,
)
def best_program(data: pd.DataFrame) -> Figure:
    groups = [(name, rows, _layout(rows)) for name, rows in style.variants(data)]
    heights = [0.4 + 0.33 * max(layout.levels, 4) for *_, layout in groups]
    figure, axes = style.grid(len(groups), 1, sum(heights) / len(heights), height_ratios=heights)
    for ax, (name, rows, layout) in zip(axes, groups, strict=True):
        scale = ScalarMappable(Normalize(0, max(rows.generation.iloc[0], 1)), colormaps["viridis"])
        greyed, nodes = _greyed(rows), [box.node for box in layout.boxes]
        fills, links = (
            [_GREYED if greyed[node] else scale.to_rgba(rows[column].iloc[node]) for node in nodes]
            for column in ("born", "assembled")
        )
        draw_tree(ax, layout, (LETTERS, 4), fills, links, 7.5)
        ax.set_title(f"{title_of(name, rows)}, generation {rows.generation.iloc[0]}: {len(rows):,} nodes")
        figure.colorbar(scale, ax=ax, label="generation", fraction=0.02, pad=0.01, ticks=MaxNLocator(5, integer=True))
    return figure
