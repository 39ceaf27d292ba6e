"""Where each variant ends, in size and in fitness, and what made it grow."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gpexp.analysis.figures.base import report_figure
from gpexp.analysis.figures.growth import TITLES, causes_in
from gpexp.analysis.figures.shared import style
from gpexp.analysis.statistics import bands, quartiles
from gpexp.analysis.stored_study import StoredStudy

MARKERS = "o^sxD"
BETTER = {"max": "\n(higher is better)", "min": "\n(lower is better)"}


def gather(study: StoredStudy) -> pd.DataFrame:
    """Over each variant's finished runs: medians of where they end, and the mean of each cause's sum."""
    if len({run.variant.name for run in study.lossless if run.finished and run.log.last}) < 2:
        return pd.DataFrame()
    steps = study.table("growth")
    by_run = steps.assign(mean_size=steps.mean_size + steps.growth).groupby(["variant", "run"], sort=False)
    ends = by_run[causes := causes_in(steps)].sum(min_count=1).join(by_run.mean_size.last())
    runs = study.table("runs")[["variant", "run", "best_fitness"]].join(ends, on=["variant", "run"], how="inner")
    runs = runs.assign(generation=0)
    data = pd.concat([quartiles(runs, ["mean_size", "best_fitness"]), bands(runs, causes)]).drop(columns="generation")
    return data.assign(goal=data.variant.map({variant.name: variant.settings.goal for variant in study.variants}))


def _dots(ax: Axes, rows: pd.DataFrame, names: list[str], look: style.Style) -> None:
    places = rows.variant.map(names.index)
    ax.hlines(places, rows.low, rows.high, color=look["color"], alpha=0.45, linewidth=2.5)
    ax.plot(rows["median"].fillna(rows["mean"]), places, **look)


@report_figure(
    title="Which variant bloats least, and why",
    caption='The variants with log = "full" are in order '
    "of their final size, smallest first. The middle panel splits each variant's "
    "growth into its causes: selection of larger parents, bias in the operators, children that a limit rejects, and "
    "chance. The right panel shows what staying small cost in fitness.",
    notes=(
        (
            "Replacement is the choice of which children and parents go on.",
            lambda data: "replacement" in set(data.measure),
        ),
        ("The outer panels show medians and quartiles, and the middle one means with 95% intervals.", style.has_bands),
    ),
    needs='two variants with log = "full" and a finished run of at least one bred generation',
    gather=gather,
    most_variants=60,
    rests_on_chances=True,
    by_problem=True,
    shows_scores=True,
)
def bloat(data: pd.DataFrame) -> Figure:
    problems = style.problems(data)
    counts = [rows.variant.nunique() + 4 for _, rows in problems]
    figure, axes = style.grid(
        len(problems), 3, 0.23 * np.mean(counts), sharey="row", height_ratios=counts, width_ratios=[2, 3, 2]
    )
    dot = {"linestyle": "none", "markersize": 4.5, "marker": "o", "color": style.INK}
    looks = {
        cause: dot | {"color": colour, "marker": marker, "markeredgewidth": 1.2, "markeredgecolor": colour}
        for cause, colour, marker in zip(list(TITLES)[1:], style.COLOURS, MARKERS, strict=False)
        if cause in set(data.measure)
    }
    for row, (problem, rows) in enumerate(problems):
        (size, causes, fitness), ends = axes[3 * row : 3 * row + 3], rows[rows.measure == "mean_size"]
        ends = ends.sort_values("median", kind="stable")
        names = list(ends.variant)
        _dots(size, ends, names, dot)
        _dots(fitness, rows[rows.measure == "best_fitness"], names, dot)
        for cause, look in reversed(looks.items()):
            _dots(causes, rows[rows.measure == cause].round(9), names, look)
        estimated = ends.get("chances_estimated", [False] * len(names))
        labels = [
            style.literal(style.with_its_end(name, 48), 50, 1) + " *" * bool(mark)
            for name, mark in zip(names, estimated, strict=True)
        ]
        size.set_yticks(range(len(names)), labels)
        size.set(xlabel="last mean size (nodes)", ylim=(len(names) - 0.4, -0.6), xlim=(0, 1.06 * size.get_xlim()[1]))
        causes.set(xlabel="nodes added over a run", title=problem)
        fitness.set(xlabel="best fitness" + BETTER.get(" ".join(rows.goal.dropna().unique()), ""))
        if set(rows.goal) == {"min"}:
            style.error_axis(fitness, rows[rows.measure == "best_fitness"][["low", "high"]].stack(), "x")
            fitness.xaxis.get_major_locator().set_params(
                **{"numticks" if fitness.get_xscale() != "linear" else "nbins": 4}
            )
    keys = style.keys({TITLES[cause]: look for cause, look in looks.items()})
    if "chances_estimated" in data:
        keys |= style.keys({"* causes from estimated chances": {"linestyle": "none"}})
    style.legend(figure, keys)
    return figure
