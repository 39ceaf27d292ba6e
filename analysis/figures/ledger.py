"""What each stage of a generation did to mean size, beside what it should have done."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from gpexp.analysis import derived
from gpexp.analysis.figures.base import report_figure
from gpexp.analysis.figures.shared import style
from gpexp.analysis.figures.shared.gathering import stacked
from gpexp.analysis.stored_study import StoredStudy
from gpexp.function_specs import ROLES


def gather(study: StoredStudy) -> pd.DataFrame:
    """Each stage's change in mean size since generation 0, as a mean over the runs.

    Once one generation has no expectation, the later sums have none. A generation with no births ends them all.
    """
    frames = []
    derived.prepare(study.lossless, [derived.SIZE_LEDGER], study.jobs, study.title("accounting"))
    for run in filter(derived.SIZE_LEDGER.is_wanted, study.lossless):
        rows = derived.size_ledger_of(run)
        rows = rows[rows.generation == np.arange(len(rows)) // len(ROLES)]
        if rows.empty:
            continue
        sums = rows.groupby("stage")[["observed", "expected"]].cumsum(skipna=False)
        frames.append(sums.assign(variant=run.variant.name, stage=rows.stage, generation=rows.generation + 1))
        frames.append(frames[-1][: len(ROLES)].assign(observed=0.0, expected=0.0, generation=0))
    if (table := stacked(frames)).empty or not table.observed.any():
        return pd.DataFrame()
    groups = table.groupby(["variant", "stage", "generation"], sort=False)
    means = groups[["observed", "expected"]].mean().assign(runs=groups.size())
    return means.assign(expected=means.expected.where(groups["expected"].count() == means.runs)).reset_index()


@report_figure(
    title="Size, stage by stage",
    caption="The stages' thin lines add up to the change in mean size since generation 0, as a mean over the runs.",
    notes=(
        (
            "A broad line is what exact theory expects of its stage, given the programs that the stage was handed.",
            lambda data: data.expected[data.generation > data.generation.min()].notna().any(),
        ),
        ("A stage with no model has no broad line.", lambda data: data.expected.isna().any()),
        (
            "Replacement is all that happens between the children and the next generation.",
            lambda data: data.observed[data.stage == "replacement"].any(),
        ),
    ),
    needs='log = "full", and births that change the mean size',
    gather=gather,
    rests_on_chances=True,
)
def ledger(data: pd.DataFrame) -> Figure:
    figure, panels = style.by_variant(data)
    looks = style.styles(ROLES)
    expected: style.Style = {"linewidth": 6, "alpha": 0.25, "linestyle": "-"}
    for ax, rows in panels:
        for stage, own in rows.sort_values("generation").round(9).groupby("stage"):
            ax.plot(own.generation, own["expected"], **looks[stage] | expected)
            style.line(ax, own.generation, own["observed"], looks[stage])
        style.over_generations(ax, "nodes added")
    style.legend(figure, style.keys(looks | {"exact expectation": expected | {"color": style.INK}}))
    return figure
