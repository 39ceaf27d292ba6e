"""Where sampled counts fell within their predicted distributions."""

import numpy as np
import pandas as pd
import scipy
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from gpexp.analysis.figures.base import ReportFigure
from gpexp.analysis.figures.shared import style
from gpexp.analysis.figures.shared.bounds import SHADE
from gpexp.analysis.figures.shared.runs import by_run, stacked
from gpexp.analysis.figures.shared.style import themed
from gpexp.analysis.generation_verdicts import trials
from gpexp.analysis.stored_study import StoredStudy


def gather(study: StoredStudy) -> pd.DataFrame:
    """The share of sampled counts at or below each quantile of their predicted distribution."""
    table = by_run(
        study,
        lambda run, digest: trials(run, digest.schemata)[["kind", "variance", "quantile"]].dropna()[
            : 0 if run.variant.recorded else None
        ],
    )
    if table.empty:
        return table
    grid = np.linspace(0, 1, 201)
    return stacked(
        pd.DataFrame({"variant": variant, "kind": kind, "samples": len(rows), "quantile": grid}).assign(
            share=np.searchsorted(np.sort(rows["quantile"]), grid, side="right") / len(rows)
        )
        for (variant, kind), rows in table[table["variance"] > 0].groupby(["variant", "kind"], sort=False)
    )


@themed
def calibration(data: pd.DataFrame) -> Figure:
    """Where sampled counts fell within their predicted distributions."""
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


FIGURE = ReportFigure(
    title="Calibration",
    caption=(
        "One schema of each kind is drawn from every generation, and its next count is placed within the "
        "predicted binomial distribution. A right theory follows the diagonal. A bow to one side is a wrong mean; "
        "an S is a wrong spread. Each curve leaves the band by chance at most one time in 20."
    ),
    needs='log = "full", and runs of gpexp\'s own whose chances of parents are exact',
    gather=gather,
    draw=calibration,
)
