"""Distinct programs, hyperspaces and schemata."""

import pandas as pd
from matplotlib.figure import Figure

from gpexp.analysis.figures.base import report_figure
from gpexp.analysis.figures.shared.plots import MEDIANS, at_the_end, courses
from gpexp.analysis.statistics import quartiles
from gpexp.analysis.stored_study import StoredStudy


def gather(study: StoredStudy) -> pd.DataFrame:
    """The measures of diversity by generation. `estimated` marks a point that rests on an estimated census."""
    table = study.table("generations")
    data = quartiles(table, ["programs", "behaviours", "hyperspaces", "schemata_log2"])
    estimated = table.groupby(["variant", "generation"]).schemata_log2_error.max().gt(0).rename("estimated")
    data = data.join(estimated, on=["variant", "generation"])
    return data.assign(estimated=data.estimated & (data.measure == "schemata_log2"))


@report_figure(
    title="Diversity",
    caption="How many different programs, behaviours (what they compute), shapes (hyperspaces) and fixed schemata the "
    "population holds. One program means that a run has converged. Schemata are given as log₂, so each step of 1 "
    "doubles them; a program of N nodes has N on its own.",
    notes=MEDIANS,
    needs="a stored generation",
    gather=gather,
    finding=lambda data: at_the_end(data, "programs"),
    by_problem=True,
)
def diversity(data: pd.DataFrame) -> Figure:
    return courses(data, from_zero=True)
