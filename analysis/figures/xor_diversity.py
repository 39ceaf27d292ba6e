"""Figure 1 of the review: fitness and diversity on XOR, for each crossover."""

import pandas as pd
from matplotlib.figure import Figure

from gpexp.analysis.figures.base import report_figure
from gpexp.analysis.figures.shared import style
from gpexp.analysis.figures.shared.sources import REVIEW
from gpexp.analysis.statistics import bands
from gpexp.analysis.stored_study import StoredStudy
from gpexp.common.words import number

_COUNTS = ["schemata", "programs", "hyperspaces"]


def gather(study: StoredStudy) -> pd.DataFrame:
    """Means over the runs, with their intervals. A variant's `label` is its crossover, if that tells it apart."""
    if {each.known_settings().get("problem") for each in study.variants} != {"xor"}:
        return pd.DataFrame()
    table = study.table("generations")
    data = bands(table.assign(schemata=2**table.schemata_log2), ["mean_fitness", *_COUNTS])
    labels = {
        each.name: f"{each.settings.crossover} crossover".replace("none crossover", "selection alone")
        for each in study.variants
    }
    is_estimated = table.groupby("variant").schemata_log2_error.max() > 0
    return data.assign(
        label=data.variant.map(labels) if len(set(labels.values())) == len(labels) else data.variant,
        estimated=data.variant.map(is_estimated) & (data.measure == "schemata"),
    )


def finding(data: pd.DataFrame) -> str:
    last = data[data.generation == data.generation.max()]
    ends = last.pivot(index="label", columns="measure", values="mean").sort_values("programs", ascending=False)
    about = "an estimated " * bool(last.estimated.any())
    each = [
        f"{number(row.programs)} programs and {about}{number(row.schemata)} schemata under {name}"
        for name, row in ends[: style.MOST_ROWS].iterrows()
    ]
    means = f" (means of {last.runs.max()} runs)" * style.has_bands(last)
    return f"After {last.generation.max():,} generations, what is left is {'; '.join(each)}{means}."


@report_figure(
    title="Fitness and diversity on XOR",
    source=f"{REVIEW}, figure 1",
    caption="Mean fitness, out of 4, and the numbers of distinct fixed schemata, programs and shapes (hyperspaces).",
    notes=(
        ("Lines are means of the runs, with 95% intervals.", style.has_bands),
        ("The counts of schemata are estimates.", lambda data: data.estimated.any()),
    ),
    needs="the problem xor",
    gather=gather,
    finding=finding,
    most_variants=style.MOST_ROWS,
)
def xor_diversity(data: pd.DataFrame) -> Figure:
    groups, looks = list(data.groupby("variant", sort=False)), style.styles(_COUNTS)
    figure, axes = style.grid(2, len(groups), 1.6, sharex=True, sharey="row", height_ratios=[2, 5])
    for index, (_, rows) in enumerate(groups):
        above, below = axes[index :: len(groups)]
        style.banded(above, rows[rows.measure == "mean_fitness"], {"color": style.INK})
        above.set_title(f"({'abcd'[index]}) {style.literal(rows.label.iloc[0])}")
        for measure, look in looks.items():
            style.banded(below, rows[rows.measure == measure], look)
        style.over_generations(below, "" if index else "number (log scale)")
    axes[0].set(ylabel="mean\nfitness", ylim=(None, 4))
    axes[-1].set_yscale("log")
    axes[-1].yaxis.set_major_formatter("{x:,g}")
    axes[-1].minorticks_off()
    style.legend(figure, style.keys(looks))
    return figure
