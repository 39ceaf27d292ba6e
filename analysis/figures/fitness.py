"""Mean and best fitness."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from gpexp.analysis.figures.base import report_figure
from gpexp.analysis.figures.shared.gathering import logged
from gpexp.analysis.figures.shared.plots import MEDIANS, at_the_end, courses
from gpexp.analysis.statistics import of_scores
from gpexp.analysis.stored_study import StoredStudy


def gather(study: StoredStudy) -> pd.DataFrame:
    """Quartiles of fitness over the runs. Where a few huge errors swamp the mean, the median takes its place."""
    table = logged(study).assign(best_fitness=np.concatenate([run.course.best_fitness for run in study.stored]))
    swamped = table.mean_fitness.abs().max() / 100 > max(table.median_fitness.abs().max(), 1)
    data = of_scores(table, ["test_fitness", "median_fitness" if swamped else "mean_fitness", "best_fitness"])
    if sampled := {variant.name for variant in study.variants if variant.settings.case_share < 1}:
        data = data.assign(sampled=data.variant.isin(sampled))
    return data.assign(goal=data.variant.map({variant.name: variant.settings.goal for variant in study.variants}))


@report_figure(
    title="Fitness",
    caption="The problem's own score: of the population, and of each generation's best program.",
    notes=(
        ("Test fitness is that program's score on the test data.", lambda data: "test_fitness" in set(data.measure)),
        (
            "Under case_share, the population is scored on a sample of the cases, and its best program on them all.",
            lambda data: "sampled" in data,
        ),
        *MEDIANS,
    ),
    needs="a stored generation",
    gather=gather,
    finding=lambda data: at_the_end(data, "test_fitness") or at_the_end(data, "best_fitness"),
    by_problem=True,
    shows_scores=True,
)
def fitness(data: pd.DataFrame) -> Figure:
    return courses(data, from_zero=False)
