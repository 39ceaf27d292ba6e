"""What each node of a program buys, and which inputs the best one needs."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gpexp.analysis import derived
from gpexp.analysis.figures.base import report_figure
from gpexp.analysis.figures.shared import style
from gpexp.analysis.figures.shared.best import best_programs, title_of
from gpexp.analysis.figures.shared.gathering import stacked
from gpexp.analysis.predictions.expectations import is_affordable
from gpexp.analysis.stored_study import StoredStudy

MOST_INPUTS = 12
_LOOKS: dict[str, style.Style] = {
    "fitness": {"color": style.COLOURS[0], "marker": "o", "markersize": 3.5, "drawstyle": "steps-post"},
    "test_fitness": {"color": style.COLOURS[1], "marker": "x", "markersize": 4.5, "linestyle": "none"},
}


def gather(study: StoredStudy) -> pd.DataFrame:
    """For the run with the best program: a row for each program on its front, and one for each input."""
    frames = []
    for best in (each for each in best_programs(study) if is_affordable(each.run)):
        if len(rows := derived.FRONT.of(best.run)) > 1:
            labels = {"variant": best.run.variant.name, "run": best.run.number, "goal": best.run.settings.goal}
            frames += [rows[["size", *_LOOKS]].assign(**labels), best.importance[["input", "loss"]].assign(**labels)]
    table = stacked(frames)
    return table.reindex(columns=["variant", "run", "goal", "size", *_LOOKS, "input", "loss"]) if len(table) else table


def _inputs(ax: Axes, rows: pd.DataFrame) -> None:
    losses = rows.loss.to_numpy(float)
    largest = np.abs(losses[np.isfinite(losses)]).max(initial=0) or 1
    ax.barh(range(len(rows)), np.nan_to_num(losses, posinf=1.1 * largest), 0.6, color=style.COLOURS[0])
    for place, loss in enumerate(losses):
        ax.annotate(f" {loss:.3g}", (np.clip(np.nan_to_num(loss), 0, 1.1 * largest), place), va="center", size=8.5)
    ax.set_yticks(range(len(rows)), [style.literal(each, 20, 1) for each in rows.input])
    ax.set(xlabel="fitness that the best program loses without it", ylim=(len(rows) - 0.4, -0.6))
    ax.set_xlim(right=1.3 * largest)
    ax.grid(False, axis="y")


@report_figure(
    title="Size against fitness, and the inputs that matter",
    caption="The front has each program of the run that no other beats without being larger. A program near its bend "
    "may be the one to use; gpexp table DIR front lists them.",
    notes=(
        (
            "An input is taken away by shuffling its values among the cases or, in a probe, by putting another "
            "terminal in its place.",
            lambda data: data.input.notna().any(),
        ),
    ),
    needs='log = "full", and a run in which a larger program beat a smaller one',
    gather=gather,
)
def front(data: pd.DataFrame) -> Figure:
    groups, columns = list(style.variants(data)), 1 + bool(data.input.notna().any())
    figure, axes = style.grid(len(groups), columns, 2.8)
    for index, (name, own) in enumerate(groups):
        ax, rows = axes[columns * index], own.dropna(subset="size")
        for column, look in _LOOKS.items():
            style.line(ax, rows["size"], rows[column], look)
        ax.set(xlabel="size (nodes)", ylabel="fitness", title=title_of(name, own))
        if rows.goal.iloc[0] == "min" and style.error_axis(ax, rows[list(_LOOKS)].stack().loc[np.isfinite]):
            ax.set_ylabel("fitness (log scale)")
        if len(inputs := own.dropna(subset="input")[:MOST_INPUTS]):
            _inputs(axes[2 * index + 1], inputs)
        elif columns == 2:
            axes[2 * index + 1].remove()
    if data.test_fitness.notna().any():
        style.legend(figure, style.keys(dict(zip(("in training", "on the test data"), _LOOKS.values(), strict=True))))
    return figure
