"""How the operators differ, going by their births."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter

from gpexp.analysis import derived
from gpexp.analysis.figures.base import report_figure
from gpexp.analysis.figures.shared import style
from gpexp.analysis.figures.shared.gathering import stacked
from gpexp.analysis.ledger.operators import as_means
from gpexp.analysis.predictions.expectations import is_affordable
from gpexp.analysis.stored_study import StoredStudy

MOST_ROWS = 48
_OUTCOMES = {"better": style.COLOURS[2], "equal": "#D0D0D0", "worse": style.COLOURS[1]}
_DOT: style.Style = {"linestyle": "none", "markersize": 5, "color": style.INK, "marker": "o", "clip_on": False}
_NODES: dict[str, style.Style] = {
    "removed": _DOT | {"marker": "x", "markeredgewidth": 1.3},
    "added": _DOT | {"color": style.COLOURS[0], "fillstyle": "none", "markersize": 7, "markeredgewidth": 1.3},
}


def gather(study: StoredStudy) -> pd.DataFrame:
    """The `operators` table, pooled over each variant's runs."""
    runs = filter(is_affordable, study.lossless)
    if (totals := stacked(derived.OPERATORS.of(run).assign(variant=run.variant.name) for run in runs)).empty:
        return totals
    pooled = as_means(totals.groupby(["variant", "operator", "inferred"], as_index=False, sort=False).sum())
    return pooled[pooled.children > 0].drop(columns=["drawn", "edited", "refused", "went_on"])


@report_figure(
    title="How the operators differ",
    caption="Means over the children of each operator that no limit rejected. The cut's depth is in the first parent, "
    "whose root has depth 0, and a child's fitness is set against that parent's. All three depend on the populations "
    "that the operator met, as well as on the operator.",
    notes=(("An asterisk marks cuts that are inferred.", lambda data: data.inferred.any()),),
    needs='log = "full", and children that came of an operator',
    gather=gather,
    most_variants=MOST_ROWS,
    by_problem=True,
    shows_scores=True,
    rests_on_edits=True,
)
def operators(data: pd.DataFrame) -> Figure:
    problems = style.problems(data)
    problems = [(problem, rows.head(MOST_ROWS // len(problems) + 4)) for problem, rows in problems]
    counts = [len(rows) + 4 for _, rows in problems]
    figure, axes = style.grid(len(counts), 3, 0.22 * sum(counts) / len(counts), sharey="row", height_ratios=counts)
    for index, (problem, rows) in enumerate(problems):
        (depths, nodes, outcomes), places = axes[3 * index : 3 * index + 3], range(len(rows))
        depths.plot(rows.cut_depth, places, **_DOT)
        for name, look in _NODES.items():
            nodes.plot(rows[name], places, **look)
        for name, left in rows[list(_OUTCOMES)].cumsum(axis=1).sub(rows[list(_OUTCOMES)]).items():
            outcomes.barh(places, rows[name], 0.7, left, color=_OUTCOMES[name])
        for place, share in enumerate(rows.better):
            outcomes.text(1.02, place, f"{share:.1%} better", va="center", size=8.5, color="#00694D")
        names = (
            f"{style.with_its_end(str(v), 34)}: {o}".removeprefix("default: ")
            for v, o in rows[["variant", "operator"]].values
        )
        labels = [
            style.literal(name, 64, 1) + " *" * bool(mark) for name, mark in zip(names, rows.inferred, strict=True)
        ]
        depths.set_yticks(places, labels)
        depths.set(xlabel="depth of the cut", ylim=(len(rows) - 0.4, -0.6), xlim=(0, 1.1 * depths.get_xlim()[1]))
        nodes.set(xlabel="nodes", title=problem, xlim=(0, 1.1 * nodes.get_xlim()[1]))
        outcomes.set(xlabel="children", xlim=(0, 1))
        outcomes.xaxis.set_major_formatter(PercentFormatter(1))
        outcomes.grid(False)
    bars = {name: Patch(color=colour) for name, colour in _OUTCOMES.items()}
    style.legend(figure, style.keys({f"nodes {name}": look for name, look in _NODES.items()}) | bars)
    return figure
