"""How the best program's subtrees spread through the population."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from gpexp.analysis.figures.base import report_figure
from gpexp.analysis.figures.shared import style
from gpexp.analysis.figures.shared.best import stories, title_of
from gpexp.analysis.figures.shared.gathering import stacked
from gpexp.analysis.stored_study import StoredStudy
from gpexp.programs.notation.printing import text

MOST_BLOCKS, LEAST_RISE = 6, 0.05


def gather(study: StoredStudy) -> pd.DataFrame:
    """The subtrees of two nodes or more whose shares rise most for their size. Of similar curves, one is kept."""
    frames = []
    for story in stories(study):
        shares = story.blocks().pivot(index="generation", columns="node", values="share").reindex(story.run.numbers)
        curves, sizes, chosen = shares.fillna(0).to_numpy().T, story.program.spans, list[int]()
        rises = np.where(sizes > 1, curves.max(axis=1) - curves[:, 0], 0)
        for node in np.argsort(-rises * np.sqrt(sizes), kind="stable"):
            if len(chosen) == MOST_BLOCKS:
                break
            if rises[node] >= LEAST_RISE and all(np.abs(curves[node] - curves[other]).max() > 0.1 for other in chosen):
                chosen.append(node)
        for node in sorted(chosen, key=lambda node: sizes[node]):
            subtree = text(story.program.subtrees(np.array([node]), sizes[[node]]), 0)
            labels = {"node": node, "size": sizes[node], "subtree": subtree, "best_at": story.generation}
            frames.append(shares[node].dropna().rename("share").reset_index().assign(**story.labels, **labels))
    return stacked(frames)


@report_figure(
    title="Its building blocks",
    caption="The share of the population that holds each of the best program's subtrees, for the subtrees that rose "
    "most for their size. Each curve starts when its subtree was first put together. The upright line is the best "
    "program's generation. A subtree can spread just by being part of fit programs.",
    needs=f'log = "full", and a subtree of the best program that spreads to {LEAST_RISE:.0%} more of the population',
    gather=gather,
)
def blocks(data: pd.DataFrame) -> Figure:
    groups = list(style.variants(data))
    figure, axes = style.grid(len(groups), 1, 2.7)
    for ax, (name, rows) in zip(axes, groups, strict=True):
        for (_, own), look in zip(
            rows.groupby("node", sort=False), style.styles(range(MOST_BLOCKS)).values(), strict=False
        ):
            label = f" {own['size'].iloc[0]:,} nodes: {style.literal(own.subtree.iloc[0], 40, 2)}"
            style.line(ax, own.generation, own.share, look | {"label": label})
        ax.axvline(rows.best_at.iloc[0], color=style.GREY, linewidth=1)
        style.over_generations(ax, "programs that hold it")
        style.as_percent(ax)
        ax.set_title(title_of(name, rows))
        ax.legend(loc="center left", bbox_to_anchor=(1, 0.5), fontsize=8)
    return figure
