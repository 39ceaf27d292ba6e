"""Counts of schemata, the exact theory and every bound, on one pair of axes."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from gpexp.analysis.figures.base import report_figure
from gpexp.analysis.figures.shared import style
from gpexp.analysis.figures.shared.gathering import by_run, stacked
from gpexp.analysis.figures.shared.plots import BOUND, EXACT, bound_keys
from gpexp.analysis.predictions.digest import Digest
from gpexp.analysis.stored_study import StoredStudy

BINS, OBSERVED = 10, "observed"


def _pairs(digest: Digest) -> pd.DataFrame:
    """Each exact expectation with the count that followed, and with each bound on it."""
    rows = digest.schemata
    known = rows[(rows.source != "all") & (rows.reason == "") & ~rows.instances].set_index("row")
    bounds = digest.bounds[digest.bounds.row.isin(known.index)]
    counts = {"series": OBSERVED, "applies": True, "exact": known.exact, "value": known.next_count}
    bounded = {"series": bounds.theorem.astype(str), "applies": bounds.reason == "", "value": bounds.expected}
    return stacked([pd.DataFrame(counts), pd.DataFrame(bounded | {"exact": bounds.row.map(known.exact)})])


def gather(study: StoredStudy) -> pd.DataFrame:
    """The sampled and watched schemata, binned by exact expectation: the mean `value` of each count and bound."""
    if (table := by_run(study, lambda _, digest: _pairs(digest))).empty:
        return table
    table = table.dropna()
    top = table.groupby("variant").exact.transform("max").clip(lower=1e-9)
    groups = table.assign(bin=np.minimum(BINS * table.exact // top, BINS - 1)).groupby(
        ["variant", "series", "applies", "bin"], as_index=False, sort=False
    )
    return groups.agg(schemata=("exact", "size"), exact=("exact", "mean"), value=("value", "mean")).drop(columns="bin")


@report_figure(
    title="Counts against the exact theory and the bounds",
    caption="Schemata are sampled from every generation, and grouped by their exact expected count in the next. The "
    "counts that followed should lie on the diagonal, and a bound that applies must lie on or below it.",
    notes=(
        ("A hollow mark is a bound outside its conditions, which promises nothing.", lambda data: ~data.applies.all()),
    ),
    needs='log = "full", and operators that the theory models',
    gather=gather,
    rests_on_chances=True,
)
def against_theory(data: pd.DataFrame) -> Figure:
    figure, panels = style.by_variant(data)
    dots = {"color": style.INK, "marker": "o", "markersize": 5, "linestyle": "none", "zorder": 3}
    hollow = {"markerfacecolor": "white", "linewidth": 0.6}
    for ax, rows in panels:
        ax.plot(*[[0, rows.exact.max()]] * 2, **EXACT)
        for (series, applies), own in rows.groupby(["series", "applies"]):
            look = BOUND[series] | {"markersize": 4.5} if series in BOUND else dots
            style.line(ax, own.exact, own.value, look | ({} if applies else hollow))
        ax.set(xlabel="exact expected count", ylabel="mean count, or bound")
    outside = {} if data.applies.all() else {"does not apply": dots | hollow}
    style.legend(figure, style.keys({OBSERVED: dots, "exact theory": EXACT} | bound_keys(data.series) | outside))
    return figure
