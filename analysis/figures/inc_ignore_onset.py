"""Figure 1(a) of the size paper: on INC-IGNORE, size takes off once a solution is found."""

import pandas as pd
from matplotlib.figure import Figure

from gpexp.analysis.figures.base import report_figure
from gpexp.analysis.figures.shared import style
from gpexp.analysis.figures.shared.gathering import logged
from gpexp.analysis.figures.shared.sources import SIZE_PAPER
from gpexp.analysis.stored_study import StoredStudy
from gpexp.common.words import number

SCALE = 50
"""The paper multiplies the error by this, so that it can share an axis with the size."""


def gather(study: StoredStudy) -> pd.DataFrame:
    """Each run of the first variant by generation, with the generation at which it was `solved`."""
    variant = study.variants[0]
    if variant.known_settings().get("problem") != "inc-ignore":
        return pd.DataFrame()
    table = logged(study)
    table = table.loc[table.variant == variant.name, ["variant", "run", "generation", "mean_size", "mean_fitness"]]
    solved = {run.number: run.log.summary.solved_generation for run in study.stored if run.variant is variant}
    return table.assign(solved=table.run.map(solved).astype(float))


def finding(data: pd.DataFrame) -> str:
    rates = []
    for _, run in data.groupby("run"):
        sizes, solved, last = run.set_index("generation").mean_size, run.solved.iloc[0], run.generation.max()
        if 0 < solved < last:
            rates.append((solved, (sizes[solved] - sizes[0]) / solved, (sizes[last] - sizes[solved]) / (last - solved)))
    if not rates:
        return "No run has generations both before and after its first solution."
    table = pd.DataFrame(rates, columns=["solved", "before", "after"])
    solved, before, after = table.solved.quantile(0.5, "nearest"), table.before.median(), table.after.median()
    medians = f" (medians of {len(rates)} solved runs)" * (len(rates) > 1)
    return (
        f"Mean size changes by {before:+.3g} nodes a generation until the first solution, at generation "
        f"{number(solved)}, and by {after:+.3g} a generation after it{medians}."
    )


@report_figure(
    title="Bloat on INC-IGNORE",
    source=f"{SIZE_PAPER}, figure 1(a)",
    caption=f"The left panel is the paper's, drawn from the first run: the error is multiplied by {SCALE} to share the "
    "axis. On the right, a dot marks each run's first solution.",
    needs="the problem inc-ignore",
    gather=gather,
    finding=finding,
)
def inc_ignore_onset(data: pd.DataFrame) -> Figure:
    figure, (one, every) = style.grid(1, 2, 2.9)
    first, looks = data[data.run == data.run.min()], style.styles(["mean size", f"mean error × {SCALE}"])
    for values, look in zip((first.mean_size, SCALE * first.mean_fitness), looks.values(), strict=True):
        style.line(one, first.generation, values, look)
    for _, run in data.groupby("run"):
        style.line(every, run.generation, run.mean_size, looks["mean size"] | {"linewidth": 0.7, "alpha": 0.6})
    dot: style.Style = {"color": style.INK, "marker": "o", "markersize": 3.5, "linestyle": "none"}
    for ax, rows, title, label in ((one, first, "one run", ""), (every, data, "every run", style.LABELS["mean_size"])):
        ax.plot("generation", "mean_size", data=rows[rows.generation == rows.solved], **dot)
        style.over_generations(ax, label or "mean size, and scaled error", from_zero=True)
        ax.set_title(title)
        ax.yaxis.set_major_formatter("{x:,.7g}")
    style.legend(figure, style.keys(looks | {"first solution": dot}))
    return figure
