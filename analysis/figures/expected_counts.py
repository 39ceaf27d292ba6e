"""Observed counts against exact expectations."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from gpexp.analysis.figures.base import report_figure
from gpexp.analysis.figures.shared import style
from gpexp.analysis.figures.shared.gathering import by_run
from gpexp.analysis.figures.shared.plots import EXACT
from gpexp.analysis.statistics import binomial_range
from gpexp.analysis.stored_study import StoredStudy


def gather(study: StoredStudy) -> pd.DataFrame:
    """How many predictions had each pair of expected and observed counts, in cells of 1% of the population."""
    table = by_run(study, lambda _, digest: digest.cells)
    keys = ["variant", "bred", "expected", "observed"]
    return table.groupby(keys, as_index=False, sort=False).forecasts.sum() if len(table) else table


@report_figure(
    title="Observed against expected counts",
    caption="Each dot gathers schemata with the same exact expectation and the same count one generation later. If "
    "the theory is right, dots lie evenly about the diagonal, and about 19 schemata in 20 fall between the "
    "dashed lines. Schemata of one generation move together, so the verdict does not rest on this figure.",
    needs='log = "full", and operators that the theory models',
    gather=gather,
    rests_on_chances=True,
)
def expected_counts(data: pd.DataFrame) -> Figure:
    edges: style.Style = {"color": style.INK, "linewidth": 0.8, "linestyle": (0, (2, 1.5))}
    figure, panels = style.by_variant(data)
    for ax, rows in panels:
        bred, top = max(rows.bred.max(), 1), max(rows.expected.max(), rows.observed.max(), 1)
        expected = np.linspace(0, min(top, bred), 200)
        areas = (2 + 3 * np.log10(rows.forecasts)) * (2 if len(panels) == 1 else 1)
        ax.scatter(rows.expected, rows.observed, s=areas, color=style.COLOURS[5], linewidth=0)
        ax.plot(expected, binomial_range(bred, expected / bred).T, **edges)
        ax.plot([0, top], [0, top], **EXACT)
        ax.set(xlabel="exact expected count", ylabel="observed count")
    dot = {"color": style.COLOURS[5], "marker": "o", "markersize": 4, "linestyle": "none"}
    entries = {"schemata (larger: more of them)": dot, "observed = expected": EXACT, "95% binomial range": edges}
    style.legend(figure, style.keys(entries))
    return figure
