"""Where sampled counts fell within their predicted distributions."""

import numpy as np
import pandas as pd
import scipy
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from gpexp.analysis.figures.base import report_figure
from gpexp.analysis.figures.shared import style
from gpexp.analysis.figures.shared.gathering import by_run, stacked
from gpexp.analysis.figures.shared.plots import SHADE
from gpexp.analysis.predictions.digest import Digest
from gpexp.analysis.stored_study import StoredStudy
from gpexp.analysis.verdicts.by_generation import trials
from gpexp.store.reader import StoredRun


def _quantiles(run: StoredRun, digest: Digest) -> pd.DataFrame:
    rows = trials(run, digest.schemata)[["kind", "variance", "quantile"]].dropna()
    return rows[:0] if run.may_breed_in_pairs else rows


def gather(study: StoredStudy) -> pd.DataFrame:
    """The share of sampled counts at or below each quantile of their predicted distribution."""
    table = by_run(study, _quantiles)
    if table.empty:
        return table
    grid = np.linspace(0, 1, 201)
    return stacked(
        pd.DataFrame({"variant": variant, "kind": kind, "samples": len(rows), "quantile": grid}).assign(
            share=np.searchsorted(np.sort(rows["quantile"]), grid, side="right") / len(rows)
        )
        for (variant, kind), rows in table[table["variance"] > 0].groupby(["variant", "kind"], sort=False)
    )


@report_figure(
    title="Calibration",
    caption="One schema of each kind is drawn from every generation, and its next count is placed within the "
    "predicted binomial distribution. A right theory follows the diagonal. A bow to one side is a wrong mean; "
    "an S is a wrong spread. Each curve leaves the band by chance at most one time in 20.",
    needs='log = "full", and children that are bred one by one, from exact chances of parents',
    gather=gather,
)
def calibration(data: pd.DataFrame) -> Figure:
    figure, panels = style.by_variant(data)
    looks = style.styles(sorted(data.kind.unique()))
    for ax, rows in panels:
        reach = scipy.stats.kstwo.ppf(0.95, rows.samples.min())
        ax.fill_between([0, 1], [-reach, 1 - reach], [reach, 1 + reach], **SHADE)
        ax.plot([0, 1], [0, 1], color=style.INK, linewidth=0.6)
        for kind, own in rows.groupby("kind"):
            style.line(ax, own["quantile"], own.share, looks[kind])
        ax.set(xlim=(0, 1), ylim=(0, 1), xlabel="predicted quantile", ylabel="share of counts below it")
    entries = style.keys({f"{kind} schemata": look for kind, look in looks.items()})
    style.legend(figure, entries | {"95% band if the theory is right": Patch(**SHADE)})
    return figure
