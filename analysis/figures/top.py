"""The leading rooted schema and subtree by each ranking, as trees."""

import textwrap

import pandas as pd
from matplotlib.figure import Figure

from gpexp.analysis.drawing.layout import laid_out, names_and_depths
from gpexp.analysis.figures.base import report_figure
from gpexp.analysis.figures.shared import style
from gpexp.analysis.figures.shared.gathering import first_runs, stacked
from gpexp.analysis.figures.shared.trees import draw_tree
from gpexp.analysis.predictions.expectations import is_affordable
from gpexp.analysis.stored_study import StoredStudy

LETTERS, LEVELS = 44, 7
"""The room for one tree."""
_FILLS = {"rooted": "#D6E8F5", "subtree": "#FBE3D0"}
_RANKINGS = {"frequent": "most frequent", "fittest": "fittest", "growing": "fastest-growing"}


def gather(study: StoredStudy) -> pd.DataFrame:
    """The best rooted schema and subtree by each ranking, at the end of the first few variants' first runs."""
    runs = list(filter(is_affordable, first_runs(study.lossless)))[: style.MOST_ROWS]
    return stacked(
        study.top(variant=run.variant.name, run=run.number, kind=kind, limit=1)
        for run in runs
        for kind in ("rooted", "subtree")
    )


def _is_folded(schema: str) -> bool:
    nodes = names_and_depths(schema.strip("{}"))
    return nodes is not None and any(box.folded for box in laid_out(*nodes, LETTERS, LEVELS).boxes)


@report_figure(
    title="Leading schemata and subtrees",
    caption="The leaders in the last generation of the first run, among the schemata and subtrees that match 5% of the "
    "population. Growth is the change in count per program since the first generation. All are picked with hindsight, "
    "and enter no verdict.",
    notes=(
        ("# is any subtree.", lambda data: data.schema.str.contains("#").any()),
        ("+n stands for n more nodes; gpexp top lists them.", lambda data: any(map(_is_folded, data.schema))),
    ),
    needs='log = "full", and a last generation that is small enough to search',
    gather=gather,
    most_variants=style.MOST_ROWS,
)
def top(data: pd.DataFrame) -> Figure:
    keys = ["variant", "kind", "schema"]
    leaders = data.drop_duplicates(["variant", "kind", "by"]).assign(schema=lambda rows: rows.schema.astype(str))
    trees = []
    for (variant, kind, schema), rows in leaders.groupby(keys, sort=False):
        if nodes := names_and_depths(schema[1:-1] if kind == "subtree" else schema):
            trees.append((variant, kind, rows, laid_out(*nodes, LETTERS, LEVELS)))
    levels = max((layout.levels for *_, layout in trees), default=1)
    figure, axes = style.grid(max(-(-len(trees) // 3), 1), 3, 0.75 + 0.25 * levels)
    for ax in axes:
        ax.set_axis_off()
    for ax, (variant, kind, rows, layout) in zip(axes, trees, strict=False):
        row, colours = rows.iloc[0], [_FILLS[kind]] * len(layout.boxes)
        draw_tree(ax, layout, (LETTERS, levels), colours, [style.GREY] * len(colours), 7.5)
        what = f"{' and '.join(rows.by.map(_RANKINGS))} {'subtree' if kind == 'subtree' else 'schema'}"
        what = textwrap.fill(
            what.replace(" and ", ", ", len(rows) - 2 if len(rows) > 1 else 0) + " found" * (not rows.exhaustive.all()),
            46,
        )
        measures = f"count {row['count']:,}, fitness {row['mean_fitness']:.4g}, growth {row['growth']:+z.2f}"
        ax.set_title(
            f"{'' if variant == 'default' else style.literal(variant, 44, 1)}\n{what}\n{measures}".strip(), size=8.5
        )
    return figure
