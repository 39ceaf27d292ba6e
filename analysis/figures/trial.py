"""What each change of a trial did."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from gpexp.analysis.comparison.trial import judged
from gpexp.analysis.figures.base import report_figure
from gpexp.analysis.figures.shared import style
from gpexp.analysis.stored_study import StoredStudy
from gpexp.store.trial import AS_IT_IS

TITLES = {"test": "score on held-out data", "fitness": "best fitness", "size": "last mean size", "time": "time"}


def gather(study: StoredStudy) -> pd.DataFrame:
    if (found := judged(study)) is None:
        return pd.DataFrame()
    rows = found.table[found.table.variant != AS_IT_IS].dropna(subset="shift")
    rows = rows.assign(goal=rows.measure.map({each.name: each.goal for each in found.measures}))
    return rows[["variant", "measure", "goal", "as_ratio", "shift", "low", "high", "recommended"]]


@report_figure(
    title="What each change did",
    caption="Each change against the runs as they are, which lie on the vertical line. Runs are paired by seed. A mark "
    "is the typical ratio or difference over all the seeds, and a bar is its 95% interval.",
    notes=(("The star is the change that is recommended.", lambda data: data.recommended.any()),),
    needs="a folder that gpexp try has made",
    gather=gather,
    most_variants=40,
)
def trial(data: pd.DataFrame) -> Figure:
    groups, measures = list(style.variants(data)), [name for name in TITLES if name in set(data.measure)]
    figure, axes = style.grid(1, len(measures), 0.6 + 0.33 * len(groups), sharey=True)
    for ax, measure in zip(axes, measures, strict=True):
        first = data[data.measure == measure].iloc[0]
        for place, (_, rows) in enumerate(groups):
            for row in rows[rows.measure == measure].itertuples():
                colour = style.COLOURS[int(row.recommended)]
                ax.plot(
                    row.shift, place, "*" if row.recommended else "o", color=colour, ms=13 if row.recommended else 6
                )
                ends = np.array([row.low, row.high])
                ax.plot(np.where(np.isfinite(ends), ends, row.shift), [place] * 2, color=colour, linewidth=1.5)
        ax.axvline(int(first.as_ratio), color=style.INK, linewidth=1)
        way = "← better" if first.goal == "min" else "better →"
        ax.set(title=TITLES[measure], xlabel=f"{'ratio' if first.as_ratio else 'difference'} ({way})")
        if first.as_ratio:
            ax.set_xscale("log")
            style.ratio_axis(ax, "{x:g}")
    axes[0].set_yticks(range(len(groups)), [name for name, _ in groups])
    axes[0].set_ylim(len(groups) - 0.5, -0.5)
    return figure
