"""Mean size and depth."""

import pandas as pd
from matplotlib.figure import Figure

from gpexp.analysis.figures.base import report_figure
from gpexp.analysis.figures.shared.gathering import logged
from gpexp.analysis.figures.shared.plots import MEDIANS, at_the_end, courses
from gpexp.analysis.statistics import quartiles
from gpexp.analysis.stored_study import StoredStudy


def gather(study: StoredStudy) -> pd.DataFrame:
    return quartiles(logged(study), ["mean_size", "mean_depth"])


@report_figure(
    title="Size",
    caption="Size is the number of nodes, and the root has depth 0. Size that keeps rising after fitness has levelled "
    "off is bloat.",
    notes=MEDIANS,
    needs="a stored generation",
    gather=gather,
    finding=lambda data: at_the_end(data, "mean_size"),
    by_problem=True,
)
def size(data: pd.DataFrame) -> Figure:
    return courses(data, from_zero=True)
