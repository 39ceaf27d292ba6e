"""The outlook for a child, laid over what the children then did."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from gpexp.analysis import derived
from gpexp.analysis.figures.base import report_figure
from gpexp.analysis.figures.shared import style
from gpexp.analysis.figures.shared.gathering import first_runs, stacked
from gpexp.analysis.stored_study import StoredStudy

_PANELS = {
    "rank": "share of the parents'\ngeneration that a child beats",
    "neutral": "children as fit as their parent",
    "improves": "children that beat the best\n(log scale)",
}
_EXPECTED: style.Style = {"color": style.COLOURS[0], "marker": ".", "markersize": 4}
_OBSERVED: style.Style = {"color": style.INK, "marker": "o", "markersize": 2.8, "linestyle": "none"}
_BOUND: style.Style = {
    "color": style.COLOURS[0],
    "marker": "v",
    "markersize": 4,
    "linestyle": "none",
    "fillstyle": "none",
}
_NEVER: style.Style = {
    "color": style.COLOURS[1],
    "marker": "x",
    "markersize": 4,
    "linestyle": "none",
    "markeredgewidth": 1,
}


def gather(study: StoredStudy) -> pd.DataFrame:
    """In each variant's first run: shares of the bred children, as expected and as observed."""
    frames = []
    for run in first_runs(study.lossless):
        figures, trials = derived.OUTLOOK_IN_BUDGET.tables(run)
        rows = trials.assign(measure=trials.measure.astype(str).str.removesuffix(", untested"))
        rows = rows[rows.measure.isin(list(_PANELS)) & (rows.children > 0)].merge(figures, on="generation")
        is_bound = (rows.measure == "improves") & (rows.expected == 0) & (rows.improves > 0)
        shares = {name: rows[name] / rows.children for name in ("observed", "expected")}
        rows = rows.assign(
            **shares, upper_bound=rows.improves.where(is_bound), variant=run.variant.name, run=run.number
        )
        frames.append(rows[["variant", "run", "generation", "measure", *shares, "upper_bound", "estimated"]])
    return stacked(frames)


@report_figure(
    title="The outlook for a child",
    caption="In the first run: what each generation's children were expected to score, given only that generation, and "
    "what they did. Where the chance of beating the best is far below one in a population, the run has stalled. In a "
    "large run, only some generations are taken.",
    notes=(("Some expectations are estimates, from sampled children.", lambda data: data.estimated.any()),),
    needs='log = "full", a shipped problem, and operators that have a model',
    gather=gather,
    most_variants=style.MOST_ROWS,
)
def outlook(data: pd.DataFrame) -> Figure:
    groups, keys = list(style.variants(data)), {"expected": _EXPECTED, "observed": _OBSERVED}
    figure, axes = style.grid(len(groups), 3, 2.5)
    for index, (name, own) in enumerate(groups):
        for ax, (measure, label) in zip(axes[3 * index :], _PANELS.items(), strict=False):
            rows, is_log = own[own.measure == measure], measure == "improves"
            for column, look in (("expected", _EXPECTED), ("observed", _OBSERVED)):
                ax.plot(rows.generation, rows[column].where((rows[column] > 0) | (not is_log)), **look)
            style.over_generations(ax, label)
            ax.set_title(name if measure == "neutral" else "")
            if not is_log:
                style.as_percent(ax)
                continue
            shares = rows[["expected", "observed", "upper_bound"]].to_numpy(float)
            ax.set(
                yscale="log", ylim=(np.min(shares[shares > 0], initial=0.01) / 4, 1), xlim=axes[3 * index].get_xlim()
            )
            if len(bounds := rows.dropna(subset="upper_bound")):
                ax.plot(bounds.generation, bounds.upper_bound, **keys.setdefault("an estimate's upper bound", _BOUND))
            if len(never := rows[(rows.expected == 0) & rows.upper_bound.isna()]):
                look = keys.setdefault("no child can", _NEVER)
                ax.plot(never.generation, 0 * never.expected, transform=ax.get_xaxis_transform(), clip_on=False, **look)
    style.legend(figure, style.keys(keys))
    return figure
