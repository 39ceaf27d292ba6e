"""Mean size and depth."""

import pandas as pd
from matplotlib.figure import Figure

from gpexp.analysis.figures.base import ReportFigure
from gpexp.analysis.figures.shared.courses import MEDIANS, courses
from gpexp.analysis.figures.shared.runs import logged
from gpexp.analysis.figures.shared.style import themed
from gpexp.analysis.statistics import quartiles
from gpexp.analysis.stored_study import StoredStudy


def gather(study: StoredStudy) -> pd.DataFrame:
    return quartiles(logged(study), ["mean_size", "mean_depth"])


@themed
def size(data: pd.DataFrame) -> Figure:
    """Mean size and depth."""
    return courses(data, from_zero=True)


FIGURE = ReportFigure(
    title="Size",
    caption=(
        "Size is the number of nodes, and the root has depth 0. Size that keeps rising after fitness has levelled "
        "off is bloat."
    ),
    notes=MEDIANS,
    needs="a stored generation",
    gather=gather,
    draw=size,
    by_problem=True,
)
