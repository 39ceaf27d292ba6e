"""The infinite population's mean size, and its growth per generation."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import StrMethodFormatter

from gpexp.analysis.figures.base import report_figure
from gpexp.analysis.figures.shared import style
from gpexp.analysis.figures.shared.gathering import iterated, stacked
from gpexp.analysis.stored_study import StoredStudy


def gather(study: StoredStudy) -> pd.DataFrame:
    """The infinite population's growth per generation, where `theory_generations` asks for it."""
    courses = [
        iterated(study)[variant.name][0]
        for variant in study.variants
        if variant.settings.theory_generations and variant.name in iterated(study)
    ]
    return stacked(course.assign(growth=course.mean_size.diff())[1:] for course in courses)


@report_figure(
    title="Does growth level off?",
    caption="The infinite population, iterated with no cap on length. Growth that levels off would fall to 0 on the "
    "right. This is numerical evidence up to the last generation shown, not a proof.",
    needs="an infinite-population model, and theory_generations",
    gather=gather,
)
def long_growth(data: pd.DataFrame) -> Figure:
    figure, (total, rate) = style.grid(1, 2, 3)
    looks = style.styles(name for name, _ in style.variants(data))
    for name, rows in style.variants(data):
        style.line(total, rows.generation, rows.mean_size, looks[name])
        style.line(rate, rows.generation, rows.growth, looks[name])
    style.over_generations(total, style.LABELS["mean_size"], from_zero=True)
    rate.set(xscale="log", xlabel="generation (log scale)", ylabel="growth (nodes per generation)")
    rate.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    style.legend(figure, style.keys(looks))
    return figure
