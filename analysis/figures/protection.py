"""Does inviable code protect large parents, and how much of the growth does that account for?"""

import pandas as pd
from matplotlib.figure import Figure

from gpexp.analysis import derived
from gpexp.analysis.figures.base import report_figure
from gpexp.analysis.figures.shared import style
from gpexp.analysis.figures.shared.gathering import runs_of, stacked
from gpexp.analysis.ledger import inviable
from gpexp.analysis.predictions.expectations import is_affordable
from gpexp.analysis.stored_study import StoredStudy

LEAST_CHILDREN = 100
BY_SIZE = {
    "protected": "edited only in inviable code",
    "worse": "worse than the parent",
    "exposed_worse": "worse, if edited elsewhere",
}
BY_GENERATION = {
    "by_selection": "all that selection adds",
    "by_protection": "by protecting large parents",
    "by_removal_bias": "by removal bias",
}


def gather(study: StoredStudy) -> pd.DataFrame:
    """Each `measure` at `x`: shares of the children by their parent's size, and the runs' mean growth by generation."""
    frames = []
    for variant in study.variants:
        runs = [run for run in runs_of(study, variant) if is_affordable(run) and not inviable.why_unknown(run)]
        tables = [derived.INVIABLE.tables(run) for run in runs if run.log.last > 1]
        if (
            not tables
            or not (sums := pd.concat(sizes for _, sizes in tables).groupby("size_bin").sum()).protected.any()
        ):
            continue
        sums = sums[sums.children >= min(LEAST_CHILDREN, sums.children.max())]
        exposed = sums.children - sums.protected
        by_size = (
            sums[["protected", "worse"]]
            .div(sums.children, axis=0)
            .assign(exposed_worse=(sums.exposed_worse / exposed).where(exposed >= 30), x=sums.nodes / sums.children)
        )
        totals = pd.concat(
            course[:-2].set_index("generation")[list(BY_GENERATION)].cumsum(skipna=False) for course, _ in tables
        )
        by_generation = totals.groupby("generation").mean().pipe(lambda means: means.assign(x=means.index + 2))
        for table in (by_size, by_generation):
            frames.append(
                table.melt("x", var_name="measure")
                .dropna()
                .assign(variant=variant.name, is_estimate=inviable.is_estimated(runs[0]))
            )
    return stacked(frames)


@report_figure(
    title="Does inviable code protect large parents?",
    caption="A child is protected if all its edits fall in inviable code. Left: if such code protects large parents, "
    "more of their children are protected, and their other children fare no better. Right: the growth that selection "
    "would add if it saw only whether a child was protected. Protected children are larger because their parents are, "
    "and because they gained more nodes than they lost (removal bias).",
    needs='log = "full", a shipped problem whose inviable code is known, and a child edited only in such code',
    gather=gather,
    most_variants=style.MOST_ROWS,
    rests_on_edits=True,
    rests_on_chances=True,
)
def protection(data: pd.DataFrame) -> Figure:
    groups = list(style.variants(data))
    figure, axes = style.grid(len(groups), 2, 2.4 if len(groups) > 1 else 3)
    looks = style.styles([*BY_SIZE, *BY_GENERATION])
    for index, (name, rows) in enumerate(groups):
        sizes, growth = axes[2 * index : 2 * index + 2]
        for measure, own in rows.groupby("measure"):
            style.line(sizes if measure in BY_SIZE else growth, own.x, own.value.round(9), looks[measure])
        style.size_axis(sizes, rows.x[rows.measure == "protected"].max())
        style.as_percent(sizes)
        style.over_generations(growth, "nodes added")
        for ax in (sizes, growth):
            ax.set_title((name + " (estimated)" * bool(rows.is_estimate.any())).strip())
    style.legend(figure, style.keys({(BY_SIZE | BY_GENERATION)[measure]: look for measure, look in looks.items()}))
    return figure
