"""How far the sizes are from the limiting distribution."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from gpexp.analysis.figures.base import report_figure
from gpexp.analysis.figures.shared import style
from gpexp.analysis.figures.shared.gathering import has_limit, runs_of, size_counts, stacked
from gpexp.analysis.stored_study import StoredStudy
from gpexp.theory.size.limiting import limiting_shares


def gather(study: StoredStudy) -> pd.DataFrame:
    """The total variation distance from the runs' pooled lengths to the limiting distribution of the same mean."""
    if not any(v.settings.problem == "flat" or v.settings.initial_mean_size for v in study.variants):
        return pd.DataFrame()
    rows = []
    for variant in filter(has_limit, study.variants):
        pooled = stacked(map(size_counts, runs_of(study, variant)))
        for generation, counts in pooled.groupby("generation") if len(pooled) else []:
            shares = np.bincount(counts.length, counts["count"]) / counts["count"].sum()
            sizes = np.arange(len(shares))
            limit = limiting_shares(sizes, variant.symbols.widest, max(sizes @ shares, 1))
            rows.append((variant.name, generation, np.maximum(shares - limit, 0).sum()))
    return pd.DataFrame(rows, columns=["variant", "generation", "distance"])


@report_figure(
    title="The early redistribution",
    caption="The share of programs that would have to change size for the pooled runs to match the limiting "
    "distribution of the same mean. A steep early fall is crossover redistributing sizes. Sampling and drift "
    "keep it a little above 0.",
    needs="standard crossover on nodes, and the flat problem or the limiting initialiser",
    gather=gather,
)
def redistribution(data: pd.DataFrame) -> Figure:
    figure, (ax,) = style.grid(1, 1, 3)
    looks = style.styles(name for name, _ in style.variants(data))
    for name, rows in style.variants(data):
        style.line(ax, rows.generation, rows.distance, looks[name])
    style.over_generations(ax, "distance from the limit", from_zero=True)
    style.legend(figure, style.keys(looks))
    return figure
