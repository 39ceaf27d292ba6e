"""How the best program's subtrees spread through the population."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from gpexp.analysis.best.rises import COMMON, has_subtree_behaviours, rises, shares_by_behaviour
from gpexp.analysis.figures.base import report_figure
from gpexp.analysis.figures.shared import style
from gpexp.analysis.figures.shared.best import Story, stories, title_of
from gpexp.analysis.figures.shared.gathering import stacked
from gpexp.analysis.stored_problem import behaviour_of
from gpexp.analysis.stored_study import StoredStudy
from gpexp.programs.notation.printing import text

MOST_BLOCKS, LEAST_RISE = 6, 0.05
MOST_WORK = 20_000_000
"""Behaviours are followed in a run of at most so many nodes, times the words of a behaviour."""


def gather(study: StoredStudy) -> pd.DataFrame:
    """The subtrees of two nodes or more whose shares rise most for their size. Of similar curves, one is kept."""
    frames = []
    for story in stories(study):
        shares = story.blocks().pivot(index="generation", columns="node", values="share").reindex(story.run.numbers)
        curves, sizes, chosen = shares.fillna(0).to_numpy().T, story.program.spans, list[int]()
        gains = np.where(sizes > 1, curves.max(axis=1) - curves[:, 0], 0)
        for node in np.argsort(-gains * np.sqrt(sizes), kind="stable"):
            if len(chosen) == MOST_BLOCKS:
                break
            if gains[node] >= LEAST_RISE and all(np.abs(curves[node] - curves[other]).max() > 0.1 for other in chosen):
                chosen.append(node)
        by_behaviour, overall = _by_behaviour(story) if chosen else (None, {})
        for node in sorted(chosen, key=lambda node: sizes[node]):
            subtree = text(story.program.subtrees(np.array([node]), sizes[[node]]), 0)
            labels = {"node": node, "size": sizes[node], "subtree": subtree, "best_at": story.generation}
            own = {"share": shares[node]} | ({} if by_behaviour is None else {"like_share": by_behaviour[node]})
            frames.append(pd.DataFrame(own).dropna(how="all").reset_index().assign(**story.labels, **labels, **overall))
    return stacked(frames)


def _by_behaviour(story: Story) -> tuple[pd.DataFrame | None, dict[str, float]]:
    """The shares; and of the subtrees that rose each way, how many did so `earlier` by behaviour, and by how much."""
    run = story.run
    if not has_subtree_behaviours(run) or run.nodes.sum() * behaviour_of(run).width > MOST_WORK:
        return None, {}
    table = rises(story, shares := shares_by_behaviour(story)).dropna()
    leads = (table.by_form - table.by_behaviour).astype(float)
    return shares, {"risen": len(leads), "earlier": (leads > 0).sum(), "median_lead": leads[leads > 0].median()}


def _lead(row: pd.Series) -> str:
    if not row.get("risen", 0) > 0:
        return ""
    by = f", by a median of {row.median_lead:g} generation{'s' * int(row.median_lead != 1)}" if row.earlier else ""
    return f"\n{row.earlier:.0f} of {row.risen:.0f} subtrees reached {COMMON:.0%} earlier by behaviour{by}"


@report_figure(
    title="Its building blocks",
    caption="The share of the population that holds each of the best program's subtrees, for the subtrees that rose "
    "most for their size. Each curve starts when its subtree was first put together. The upright line is the best "
    "program's generation. A subtree can spread just by being part of fit programs.",
    notes=(
        (
            "A pale line counts any subtree that computes the same, so it is never below its own.",
            lambda data: "like_share" in data,
        ),
    ),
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
            if "like_share" in own:
                style.line(
                    ax, own.generation, own.like_share, look | {"alpha": 0.3, "linewidth": 2.5, "linestyle": "-"}
                )
        ax.axvline(rows.best_at.iloc[0], color=style.GREY, linewidth=1)
        style.over_generations(ax, "programs that hold it")
        style.as_percent(ax)
        ax.set_title(title_of(name, rows) + _lead(rows.iloc[0]))
        ax.legend(loc="center left", bbox_to_anchor=(1, 0.5), fontsize=8)
    return figure
