"""How often a bound that does not apply is above the exact expectation."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from gpexp.analysis.figures.base import report_figure
from gpexp.analysis.figures.shared import style
from gpexp.analysis.figures.shared.gathering import by_run
from gpexp.analysis.figures.shared.plots import BOUND, bound_keys
from gpexp.analysis.stored_study import StoredStudy


def gather(study: StoredStudy) -> pd.DataFrame:
    """For bounds outside their conditions: the share of schemata for which they are above the exact value."""
    rows = by_run(study, lambda _, digest: digest.bound_sums[~digest.bound_sums.applies])
    if rows.empty:
        return rows
    table = rows.groupby(["variant", "theorem", "generation"], as_index=False, sort=False)[["cases", "fails"]].sum()
    return table.assign(share=table.fails / table.cases)[: None if table.fails.any() else 0]


@report_figure(
    title="Bounds outside their conditions",
    caption="The share of schemata for which a bound promises more than the exact expectation, where the bound's "
    "conditions are not met. The verdicts name the unmet condition.",
    needs='log = "full", and a bound that fails outside its conditions',
    gather=gather,
    rests_on_chances=True,
)
def bound_failures(data: pd.DataFrame) -> Figure:
    figure, panels = style.by_variant(data)
    for ax, rows in panels:
        for theorem, own in rows.groupby("theorem"):
            style.line(ax, own.generation, own.share, {key: BOUND[theorem][key] for key in ("color", "linestyle")})
        ax.set_ylim(top=max(1.05 * rows.share.max(), 0.05))
        style.over_generations(ax, "schemata where it fails", from_zero=True)
        ax.yaxis.set_major_formatter(PercentFormatter(1))
    style.legend(figure, style.keys(bound_keys(data.theorem, marker="")))
    return figure
