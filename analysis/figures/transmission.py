"""Survival, creation and disruption by order: expected as lines, and counted from the births as marks."""

import pandas as pd
from matplotlib.figure import Figure

from gpexp.analysis.figures.base import report_figure
from gpexp.analysis.figures.shared import style
from gpexp.analysis.figures.shared.gathering import by_run, coarse, stacked
from gpexp.analysis.figures.shared.plots import whole_axis
from gpexp.analysis.predictions.digest import EVENTS
from gpexp.analysis.stored_study import StoredStudy


def gather(study: StoredStudy) -> pd.DataFrame:
    """By order: the children that really kept, gained and lost a schema, and the number expected, for each match."""
    table = by_run(study, lambda _, digest: digest.events.assign(order=coarse(digest.events.order)))
    if table.empty:
        return table
    table = table.groupby(["variant", "kind", "order"], as_index=False, sort=False).sum()
    table = table[table["count"] >= 30]
    return stacked(
        table[["variant", "kind", "order", "count"]].assign(
            event=event, expected=table[event] / table["count"], observed=table[seen] / table["count"]
        )
        for event, seen in EVENTS.items()
    )


@report_figure(
    title="Survival, creation and disruption",
    caption="For each program that matches a schema: the children that keep it, that gain it from a first parent "
    "without it, and that lose it. Lines are the exact theory and marks are counted from the births. The "
    "bounds leave out creation, and overstate disruption. Orders with under 30 matches are left out.",
    needs='log = "full", modelled operators, and 30 matches of some order',
    gather=gather,
    most_variants=style.MOST_ROWS,
    rests_on_chances=True,
)
def transmission(data: pd.DataFrame) -> Figure:
    groups, kinds = list(style.variants(data)), list(data.kind.unique())
    figure, axes = style.grid(len(groups), len(kinds), 2.3 if len(groups) > 1 else 3, sharey="row")
    looks = {
        event: look | {"marker": mark}
        for (event, look), mark in zip(style.styles(data.event).items(), "o^v", strict=False)
    }
    for index, (name, rows) in enumerate(groups):
        for ax, kind in zip(axes[index * len(kinds) :], kinds, strict=False):
            for event, own in rows[rows.kind == kind].sort_values("order").groupby("event"):
                style.line(ax, own.order, own.expected, looks[event] | {"marker": ""})
                ax.scatter(own.order, own.observed, 18, looks[event]["color"], marker=looks[event]["marker"])
            ax.set(title=f"{name}, {kind} schemata".lstrip(", "), xlabel="order", ylabel="children for each match")
            whole_axis(ax, rows[rows.kind == kind].order.max())
    style.legend(figure, style.keys(looks))
    return figure
