"""Each bound as a share of the exact expectation, by order and by defining length."""

import pandas as pd
from matplotlib.figure import Figure

from gpexp.analysis.figures.base import report_figure
from gpexp.analysis.figures.shared import style
from gpexp.analysis.figures.shared.gathering import by_run, coarse, stacked
from gpexp.analysis.figures.shared.plots import BOUND, EXACT, bound_keys, whole_axis
from gpexp.analysis.stored_study import StoredStudy


def gather(study: StoredStudy) -> pd.DataFrame:
    """Each bound as a share of the exact expectation, both summed over schemata of one order or defining length."""
    rows = by_run(study, lambda _, digest: digest.bound_sums)
    if rows.empty:
        return rows
    keys = ["variant", "theorem", "applies", "by", "value"]
    table = stacked(
        rows.assign(by=by, value=coarse(rows[by].dropna()))
        .sort_values(keys[1:], kind="stable")
        .groupby(keys, as_index=False, sort=False)[["cases", "expected", "exact"]]
        .sum()
        for by in ("order", "defining_length")
    ).sort_values("variant", key=lambda names: names.map(list(rows.variant.unique()).index), kind="stable")
    return table[table.exact > 0].rename(columns={"expected": "bound"}).assign(ratio=table.expected / table.exact)


@report_figure(
    title="How loose the bounds are",
    caption="At 1 a bound equals the exact expectation. The gap below 1 is what the bound leaves out, chiefly the "
    "matches that crossover creates.",
    notes=(
        (
            "A point above 1 is a failure, which only a bound that does not apply can have.",
            lambda data: (data.ratio > 1 + 1e-9).any(),
        ),
    ),
    needs='log = "full", and operators that the theory models',
    gather=gather,
    most_variants=style.MOST_ROWS,
    rests_on_chances=True,
)
def bound_looseness(data: pd.DataFrame) -> Figure:
    groups = list(style.variants(data))
    figure, axes = style.grid(len(groups), 2, 2.3 if len(groups) > 1 else 3, sharey="row")
    for index, (name, rows) in enumerate(groups):
        for ax, by in zip(axes[2 * index :], ("order", "defining_length"), strict=False):
            own = rows[rows.by == by]
            ax.axhline(1, **EXACT)
            for (theorem, applies), series in own.groupby(["theorem", "applies"]):
                look = BOUND[theorem] | {"markersize": 4.5, "markeredgewidth": 0.9, "linewidth": 1.1}
                style.line(ax, series.value, series.ratio, look | ({} if applies else {"markerfacecolor": "white"}))
            ax.set(title=name, xlabel=by.replace("_", " "), ylabel="bound ÷ exact")
            whole_axis(ax, own.value.max())
        ax.set_ylim(0, 1.08 * max(1, rows.ratio.max()))
    hollow = {"color": style.INK, "marker": "o", "markerfacecolor": "white", "linestyle": "none"}
    outside = {} if data.applies.all() else {"hollow: does not apply": hollow}
    style.legend(figure, style.keys(bound_keys(data.theorem) | outside))
    return figure
