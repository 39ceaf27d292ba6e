"""Single runs leaving the infinite curve, beside how often they still sample a glitch."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from gpexp.analysis.figures.base import report_figure
from gpexp.analysis.figures.shared import style
from gpexp.analysis.figures.shared.gathering import INFINITE, RUNS, iterated, runs_of, stacked
from gpexp.analysis.infinite import length_equations
from gpexp.analysis.stored_study import StoredStudy
from gpexp.store.reader import StoredRun


def gather(study: StoredStudy) -> pd.DataFrame:
    """Each run's mean size beside the infinite population's, and how many of its programs lie in a glitch."""
    frames = []
    for variant in study.variants:
        glitches, model = length_equations.glitches_of(variant), iterated(study).get(variant.name)
        for run in runs_of(study, variant) if any(glitches) else []:
            table = run.frame("generations", ["generation", "mean_size"]).set_index("generation")
            stored = run.frame("hyperspaces", ["generation", "length", "count", "mean_fitness"])
            table["in_glitch"] = _in_glitch(run, stored, bool(glitches.programs), glitches.lengths)
            table["infinite"] = model[0].set_index("generation").mean_size if model else np.nan
            frames.append(table.fillna({"in_glitch": 0}).reset_index().assign(variant=variant.name, run=run.number))
    return stacked(frames)


def _in_glitch(run: StoredRun, hyperspaces: pd.DataFrame, by_program: bool, by_length: dict[int, float]) -> pd.Series:
    if by_program and run.settings.log == "full":
        individuals = run.frame("individuals", ["generation", "score"])
        return (individuals.score != 1).groupby(individuals.generation).sum()
    # A summary cannot tell one program from others of its length, but any glitch moves their mean fitness.
    touched = hyperspaces[hyperspaces.mean_fitness != 1]
    return touched["count"].where(touched.length.isin(by_length), 1).groupby(touched.generation).sum()


@report_figure(
    title="Where runs stop sampling a glitch",
    caption="A glitch is a length or a program whose fitness differs on a flat landscape. It drives the mean size only "
    "while some program falls in it, as always happens in an infinite population. A finite population that has moved "
    "far from a hole (an unfit glitch) rarely samples it, and its mean size just drifts.",
    needs="the flat problem with glitches",
    gather=gather,
    most_variants=style.MOST_ROWS,
)
def glitch_sampling(data: pd.DataFrame) -> Figure:
    groups = list(style.variants(data))
    figure, axes = style.grid(len(groups), 2, 2.4 if len(groups) > 1 else 3)
    faint: style.Style = {"color": style.COLOURS[0], "linewidth": 0.6, "alpha": 0.6}
    mark: style.Style = {"color": style.COLOURS[1], "linestyle": ":"}
    marked = {}
    for index, (name, rows) in enumerate(groups):
        sizes, sampling = axes[2 * index : 2 * index + 2]
        for _, run in rows.groupby("run"):
            sizes.plot(run.generation, run.mean_size, **faint)
        sizes.plot("generation", "infinite", data=rows.drop_duplicates("generation"), **INFINITE)
        share = (rows.in_glitch > 0).groupby(rows.generation).mean()
        style.line(sampling, share.index.to_series(), share, RUNS | {"linewidth": 1})
        steady = share.rolling(11, center=True, min_periods=1).mean()
        if (steady >= 0.5).any() and (last := steady[steady >= 0.5].index[-1]) < steady.index[-1]:
            marked = {"from here on, most runs miss the glitch": mark}
            for ax in (sizes, sampling):
                ax.axvline(last, **mark)
        sampling.set(ylim=(-0.03, 1.03), title=name)
        sampling.yaxis.set_major_formatter(PercentFormatter(1))
        sizes.set_title(name)
        style.over_generations(sizes, style.LABELS["mean_size"], from_zero=True)
        style.over_generations(sampling, "runs that sample a glitch")
    exact = {"infinite population": INFINITE} if data.infinite.notna().any() else {}
    style.legend(figure, style.keys({"single runs": faint} | exact | marked))
    return figure
