"""The leading rooted schema and subtree by each ranking, as trees."""

import pandas as pd
from matplotlib.figure import Figure

from gpexp.analysis.figures.base import ReportFigure
from gpexp.analysis.figures.shared import style
from gpexp.analysis.figures.shared.runs import first_runs, stacked
from gpexp.analysis.figures.shared.style import themed
from gpexp.analysis.figures.shared.trees import draw_tree
from gpexp.analysis.steps import first_unsampled
from gpexp.analysis.stored_study import StoredStudy

MOST_TOP_VARIANTS = 4
_RANKINGS = {"frequent": "most frequent", "fittest": "fittest", "growing": "fastest-growing"}


def gather(study: StoredStudy) -> pd.DataFrame:
    """The best rooted schema and subtree by each ranking, at the end of each variant's first run."""
    runs = [run for run in first_runs(study.lossless) if run.log.last < first_unsampled(run)]
    return stacked(
        study.top(variant=run.variant.name, run=run.number, kind=kind, limit=1)
        for run in runs
        for kind in ("rooted", "subtree")
    )


@themed
def top(data: pd.DataFrame) -> Figure:
    """The leading rooted schema and subtree by each ranking, as trees."""
    groups = [
        (name, kind, own)
        for name, rows in list(style.variants(data))[:MOST_TOP_VARIANTS]
        for kind, own in rows.groupby("kind")
    ]
    figure, axes = style.grid(len(groups), len(_RANKINGS), 2.1)
    for ax in axes:
        ax.set_axis_off()
    for index, (name, kind, rows) in enumerate(groups):
        for row in rows.drop_duplicates("by").to_dict("records"):
            ax = axes[index * len(_RANKINGS) + list(_RANKINGS).index(row["by"])]
            draw_tree(
                ax,
                row["schema"][1:-1] if kind == "subtree" else row["schema"],
                style.COLOURS[kind == "subtree"],
                labels=True,
            )
            measures = f"count {row['count']:,}, fitness {row['mean_fitness']:.3g}, growth {row['growth']:+z.2f}"
            what = f"{_RANKINGS[row['by']]} {'subtree' if kind == 'subtree' else 'schema'}"
            what += "" if row["exhaustive"] else " found"
            ax.set_title(f"{name}\n{what}\n{measures}".strip(), size=8.5)
    return figure


FIGURE = ReportFigure(
    title="Leading schemata and subtrees",
    caption=(
        "In the last generation of the first run, for up to four variants; # is any subtree. Only those that "
        "match 5% of the population compete. Growth is the change in count per program since the first "
        "generation. Large trees are drawn without their symbols; gpexp top lists them in full. All are picked "
        "with hindsight, and enter no verdict."
    ),
    needs='log = "full", and a last generation that is small enough to search',
    gather=gather,
    draw=top,
)
