"""The ancestors of the best program."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from gpexp.analysis.figures.base import report_figure
from gpexp.analysis.figures.shared import style
from gpexp.analysis.figures.shared.best import stories, title_of
from gpexp.analysis.figures.shared.gathering import stacked
from gpexp.analysis.stored_study import StoredStudy


def gather(study: StoredStudy) -> pd.DataFrame:
    """The ancestors that held any of the best program's nodes or lie on its root's line, and the count of all."""
    frames = []
    for story in stories(study):
        table = story.ancestry()
        table["ancestors"] = table.groupby("generation").individual.transform("size")
        table = table[(table.nodes > 0) | table.root_line]
        if table.generation.nunique() > 1:
            columns = ["generation", "individual", "nodes", "root_line", "fitness", "ancestors"]
            frames.append(table[columns].assign(**story.labels, goal=story.run.settings.goal))
    return stacked(frames)


@report_figure(
    title="Its line of descent",
    caption="Left: the fitness of each ancestor that held some of the best program's nodes. Right: the number of such "
    "ancestors, beside the number of all its ancestors. The ancestry table lists them all.",
    needs='log = "full", births that are known, and a best program that was not there at the start',
    gather=gather,
    rests_on_edits=True,
)
def descent(data: pd.DataFrame) -> Figure:
    groups = list(style.variants(data))
    figure, axes = style.grid(len(groups), 2, 2.9, width_ratios=[3, 2])
    line: style.Style = {"color": style.INK, "linewidth": 1}
    dot: style.Style = {"color": style.COLOURS[5], "marker": "o", "linestyle": "none"}
    counts = dict(zip(("all ancestors", "those that held its nodes"), style.styles(range(3)).values(), strict=False))
    for index, (name, rows) in enumerate(groups):
        scores, numbers = axes[2 * index : 2 * index + 2]
        rows = rows.assign(fitness=rows.fitness.where(rows.fitness.abs() < 1e150))
        holders = rows[rows.nodes > 0]
        areas = 5 + 110 * holders.nodes / holders.nodes.max()
        scores.scatter(holders.generation, holders.fitness, areas, dot["color"], alpha=0.75, linewidth=0)
        style.line(scores, rows.generation[rows.root_line], rows.fitness[rows.root_line], line)
        is_log = rows.goal.iloc[0] == "min" and style.error_axis(scores, rows.fitness)
        style.over_generations(scores, "fitness" + " (log scale)" * is_log)
        by_generation = rows.groupby("generation").agg(every=("ancestors", "first"), held=("nodes", np.count_nonzero))
        for column, look in zip(by_generation, counts.values(), strict=True):
            style.line(numbers, by_generation.index.to_series(), by_generation[column], look)
        style.over_generations(numbers, "ancestors", from_zero=True)
        scores.set_title(title_of(name, rows))
    style.legend(figure, style.keys({"held its nodes (larger: more)": dot, "the line of its root": line} | counts))
    return figure
