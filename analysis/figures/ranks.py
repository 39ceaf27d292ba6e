"""The critical-difference diagram (Demšar 2006)."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gpexp.analysis.comparison.printing import readable_names
from gpexp.analysis.comparison.rankings import rankings
from gpexp.analysis.figures.base import report_figure
from gpexp.analysis.figures.shared import style
from gpexp.analysis.figures.shared.gathering import stacked
from gpexp.analysis.stored_study import StoredStudy

MOST_PANELS = 6
_MEASURES = {"mean_size": "last mean size"}


def gather(study: StoredStudy) -> pd.DataFrame:
    """Each method's mean rank, in a panel for each metric and each combination of the other swept keys."""
    frames = []
    for by, table in rankings(study):
        others = table.columns[: table.columns.get_loc(by)]
        given = ["".join(f", {key} = {row[key]}" for key in others) for _, row in table.iterrows()]
        panel = table.metric.replace(_MEASURES).str.replace("_", " ") + given
        kept = table[["problems", "mean_rank", "friedman_p", "critical_difference"]]
        frames.append(pd.DataFrame({"by": by, "panel": panel, "method": readable_names(by, table[by])}).join(kept))
    return stacked(frames)


def _diagram(ax: Axes, rows: pd.DataFrame) -> None:
    rows = rows.sort_values("mean_rank", kind="stable")
    ranks, distance, count = rows.mean_rank.to_numpy(), rows.critical_difference.iloc[0], len(rows)
    last_alike = np.searchsorted(ranks, ranks + distance, "right") - 1
    groups = [(first, last) for first, last in enumerate(last_alike) if last > max([first, *last_alike[:first]])]
    top, half = 0.45 * len(groups) + 0.9, (count + 1) // 2
    for place, (name, rank) in enumerate(zip(rows.method, ranks, strict=True)):
        is_left = place < half
        level, edge = top + (place if is_left else count - 1 - place), 1 if is_left else count
        ax.plot([rank, rank, edge], [0, level, level], color=style.INK, linewidth=0.9, clip_on=False)
        label = style.literal(style.with_its_end(str(name), 30), 32, 1)
        ax.annotate(
            f"{label}  {rank:.2f}" if is_left else f"{rank:.2f}  {label}",
            (edge, level),
            (-5 if is_left else 5, 0),
            textcoords="offset points",
            ha="right" if is_left else "left",
            va="center",
            annotation_clip=False,
        )
    for level, (first, last) in enumerate(groups, 1):
        ax.plot(ranks[[first, last]], [0.45 * level] * 2, color=style.COLOURS[0], linewidth=4, clip_on=False)
    ax.set(xlim=(1, count), ylim=(top + half - 0.5, 0), yticks=[], xticks=range(1, count + 1, -(-count // 15)))
    ax.xaxis.tick_top()
    ax.spines[["left", "bottom"]].set_visible(False)
    ax.spines["top"].set_visible(True)
    ax.grid(False)
    first_row = rows.iloc[0]
    ax.set_title(
        f"Mean rank in {style.literal(first_row.panel, 70, 1)}, over {first_row.problems} problems\n"
        f"Friedman's p = {first_row.friedman_p:.2g}; critical difference {distance:.2f}"
    )


@report_figure(
    title="Methods ranked over the problems",
    caption="On each problem the methods are ranked by their medians, and 1 is best. A thick bar joins methods whose "
    "mean ranks are within the critical difference, so that Nemenyi's test at the 5% level does not tell them apart. "
    "That test has little power with few problems.",
    needs="two methods that each have finished runs on the same two or more problems",
    gather=gather,
)
def ranks(data: pd.DataFrame) -> Figure:
    panels = [rows for _, rows in data.groupby(["by", "panel"], sort=False)][:MOST_PANELS]
    heights = [1.1 + 0.15 * len(rows) for rows in panels]
    figure, axes = style.grid(len(panels), 1, float(np.mean(heights)), height_ratios=heights)
    for ax, rows in zip(axes, panels, strict=True):
        _diagram(ax, rows)
    return figure
