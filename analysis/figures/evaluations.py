"""Fitness and size against the work done, which sets methods with unequal generations on one scale."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from gpexp.analysis.diagnosis.rules import champions
from gpexp.analysis.figures.base import report_figure
from gpexp.analysis.figures.shared.gathering import runs_of, stacked
from gpexp.analysis.figures.shared.plots import MEDIANS, courses
from gpexp.analysis.statistics import of_scores
from gpexp.analysis.stored_study import StoredStudy
from gpexp.store.summary import is_counted_apart

POINTS = 100
_MEASURES = ["test_fitness", "best_fitness", "mean_size"]


def gather(study: StoredStudy) -> pd.DataFrame:
    """Quartiles over each variant's runs, at numbers of evaluations that all of them reached."""
    frames, first = [], study.variants[0]
    for variant in study.variants if study.variants[1:] or first.tested or is_counted_apart(first.settings) else ():
        runs = [run for run in runs_of(study, variant) if len(run.numbers) == run.log.last + 1 > 1]
        own = [champions(run).assign(mean_size=run.frame("generations", ["mean_size"]).mean_size) for run in runs]
        if not own:
            continue
        marks = min((each.evaluations.to_numpy() for each in own), key=max)
        marks = marks[marks >= max(each.evaluations.iloc[0] for each in own)]
        marks = marks[np.unique(np.linspace(0, len(marks) - 1, min(len(marks), POINTS)).astype(int))]
        for each in own:
            reached = each.iloc[each.evaluations.searchsorted(marks, "right") - 1]
            frames.append(reached.assign(variant=variant.name, generation=marks * variant.settings.case_share))
    if (table := stacked(frames)).empty:
        return table
    data = of_scores(table, _MEASURES).rename(columns={"generation": "evaluations"})
    return data.assign(goal=data.variant.map({variant.name: variant.settings.goal for variant in study.variants}))


@report_figure(
    title="By evaluations",
    caption="The best program so far, and mean size, against the number of programs scored. That counts copies, "
    "children that did not go on, and steps of tuning. Scoring on a share of the cases counts as that share.",
    notes=MEDIANS,
    needs="a bred generation, and two variants, test data, or scoring beyond each generation's own",
    gather=gather,
    by_problem=True,
    shows_scores=True,
)
def evaluations(data: pd.DataFrame) -> Figure:
    figure = courses(data.rename(columns={"evaluations": "generation"}), from_zero=False)
    for ax in figure.axes:
        ax.set_xlabel("evaluations")
        ax.xaxis.set(major_locator=MaxNLocator(4), major_formatter=EngFormatter(sep=""))
    return figure
