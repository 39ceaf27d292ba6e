"""The distribution of sizes in a few generations."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from gpexp.analysis.figures.base import report_figure
from gpexp.analysis.figures.shared import style
from gpexp.analysis.figures.shared.gathering import (
    INFINITE,
    has_limit,
    iterated,
    runs_of,
    shown_generations,
    size_counts,
    stacked,
)
from gpexp.analysis.stored_study import StoredStudy
from gpexp.theory.size.limiting import limiting_shares

BINS = 50
_BARS: style.Style = {"color": style.COLOURS[5], "linewidth": 0}


def gather(study: StoredStudy) -> pd.DataFrame:
    """The share of each size in a few generations: in the runs, the infinite population, and the flat limit.

    Wide ranges are binned, and `share` is then the mean over the possible sizes of a bin.
    """
    frames = []
    for variant in study.variants:
        runs = runs_of(study, variant)
        symbols = [variant.symbols] if variant.symbols else [run.symbols for run in runs]
        if not (all(each.linear for each in symbols) or variant.settings.problem == "flat"):
            continue
        model, step = iterated(study).get(variant.name), max(variant.symbols.widest, 1)
        pooled = stacked(size_counts(run, shown_generations(variant)) for run in runs)
        for generation, counts in pooled.groupby("generation") if len(pooled) else ():
            shares = {"runs": np.bincount(counts.length, counts["count"]) / counts["count"].sum()}
            top = max(int(np.searchsorted(np.cumsum(shares["runs"]), 0.99)) + 1, 10 * step)
            if model is not None:
                exact = model[1][model[1].generation == generation]
                shares["infinite population"] = np.bincount(exact.length, exact.share)
            if variant.settings.problem == "flat" and has_limit(variant):
                means = np.average(counts.length, weights=counts["count"])
                shares["limit"] = limiting_shares(np.arange(2 * top), step, means)
            width = -(-top // (BINS * step))
            sizes = 1 + step * np.arange(-(-top // (width * step)) * width).reshape(-1, width)
            for source, share in shares.items():
                binned = np.pad(share, (0, sizes.max() + 1))[sizes].mean(axis=1)
                labels = {"variant": variant.name, "generation": generation, "source": source}
                frames.append(pd.DataFrame(labels | {"size": sizes.mean(axis=1), "share": binned}))
    return stacked(frames)


@report_figure(
    title="The distribution of sizes",
    caption="Bars pool all the runs and leave out the largest 1%. Standard crossover pushes sizes towards a skewed "
    "distribution, rich in short programs: gamma for linear programs, Lagrange for trees. Mind that the axes "
    "differ.",
    needs="linear programs, or the flat problem",
    gather=gather,
    most_variants=style.MOST_ROWS,
)
def lengths(data: pd.DataFrame) -> Figure:
    groups = list(style.variants(data))
    columns = data.groupby("variant").generation.nunique().max()
    figure, axes = style.grid(len(groups), columns, 2.3)
    curves: dict[str, style.Style] = {
        "infinite population": INFINITE,
        "limit": {"color": style.COLOURS[1], "linewidth": 1.3},
    }
    for index, (name, rows) in enumerate(groups):
        own_axes = axes[index * columns : (index + 1) * columns]
        for ax in own_axes[rows.generation.nunique() :]:
            ax.remove()
        for ax, (generation, own) in zip(own_axes, rows.groupby("generation"), strict=False):
            runs = own[own.source == "runs"]
            ax.bar(runs["size"], runs.share, 0.9 * runs["size"].diff().min(), **_BARS)
            for source, look in reversed(curves.items()):
                ax.plot("size", "share", data=own[own.source == source], **look)
            ax.set(xlabel="size (nodes)")
            ax.set_title(f"{name}\ngeneration {generation}".strip(), size=9)
        own_axes[0].set_ylabel("share at each size")
    titles = {"infinite population": "infinite population", "limit": "flat-landscape limit at the same mean"}
    drawn = {titles[source]: look for source, look in curves.items() if source in set(data.source)}
    style.legend(figure, {"all runs pooled": Patch(**_BARS)} | style.keys(drawn))
    return figure
