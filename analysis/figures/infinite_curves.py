"""The runs over the infinite population's curves."""

import pandas as pd
from matplotlib.figure import Figure

from gpexp.analysis.figures.base import ReportFigure
from gpexp.analysis.figures.shared import style
from gpexp.analysis.figures.shared.runs import logged, stacked
from gpexp.analysis.figures.shared.sizes import INFINITE, RUNS, iterated
from gpexp.analysis.figures.shared.style import themed_in_rows
from gpexp.analysis.statistics import bands
from gpexp.analysis.stored_study import StoredStudy


def gather(study: StoredStudy) -> pd.DataFrame:
    """The runs' means and bands, with the infinite population's value in `infinite`."""
    courses = [course for course, _ in iterated(study).values()]
    if not courses:
        return pd.DataFrame()
    exact = stacked(courses).melt(["variant", "generation"], ["mean_size", "mean_fitness"], "measure", "infinite")
    return bands(logged(study), ["mean_size", "mean_fitness"]).merge(exact, on=["variant", "measure", "generation"])


@themed_in_rows
def infinite_curves(data: pd.DataFrame) -> Figure:
    """The runs over the infinite population's curves."""
    groups = list(style.variants(data))
    figure, axes = style.grid(len(groups), 2, 2.3 if len(groups) > 1 else 3)
    for index, (name, rows) in enumerate(groups):
        for ax, measure in zip(axes[2 * index :], ("mean_size", "mean_fitness"), strict=False):
            own = rows[rows.measure == measure]
            style.banded(ax, own, RUNS)
            style.line(ax, own.generation, own.infinite.round(10), INFINITE)
            ax.set_title(name)
            style.over_generations(ax, style.LABELS[measure])
    style.legend(figure, style.keys({"runs": RUNS, "infinite population": INFINITE}) | style.band_key(data))
    return figure


FIGURE = ReportFigure(
    title="Runs and the infinite population",
    caption=(
        "The dashed curves are exact for an infinite population. Finite runs drift away from them, and less so "
        "the larger they are. That is no failure of the theory, which the verdicts judge one step at a time."
    ),
    needs="an infinite-population model",
    gather=gather,
    draw=infinite_curves,
)
