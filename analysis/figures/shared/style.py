"""What the figures share. Series differ in dashes as well as colour, so they survive print and colour blindness."""

import functools
import textwrap
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import FixedLocator, LogLocator, MaxNLocator, NullLocator, PercentFormatter

from gpexp.analysis.figures.shared.theme import drawable, rendered, theme_for

WIDTH = 9.5
MOST_VARIANTS, MOST_ROWS = 15, 4
"""The most variants that a figure draws: in general, and where each takes a row. Its data holds them all."""
MOST_PROBLEMS = 8

COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#7A5195", "#555555"]
DASHES: list[Any] = ["-", (0, (5, 2)), (0, (1, 1.2)), (0, (6, 1.5, 1, 1.5)), (0, (3, 1, 1, 1, 1, 1))]
INK, GREY = "#222222", "#9A9A9A"
LABELS = {
    "mean_fitness": "mean fitness",
    "median_fitness": "median fitness",
    "test_fitness": "test fitness",
    "best_fitness": "best fitness",
    "mean_size": "mean size (nodes)",
    "mean_depth": "mean depth",
    "inviable_share": "nodes that are inviable",
    "protected_share": "children edited only there",
    "neutral_share": "children as fit as their parent",
    "programs": "distinct programs",
    "behaviours": "distinct behaviours",
    "hyperspaces": "distinct hyperspaces",
    "schemata_log2": "distinct schemata (log₂)",
}

Style = dict[str, Any]
Draw = Callable[[pd.DataFrame], Figure]


class InlineFigure(Figure):
    """A figure that Jupyter shows even when pyplot has never been imported."""

    def _repr_png_(self) -> bytes:
        return rendered(self, "png")


def themed_in_rows(draw: Draw) -> Draw:
    """`themed`, for a figure that gives each variant a whole row."""
    return themed(draw, MOST_ROWS)


def themed(draw: Draw, most: int = MOST_VARIANTS) -> Draw:
    """Draw in the shared style without changing the caller's, and with the first `most` variants of each problem."""

    @functools.wraps(draw)
    def in_theme(data: pd.DataFrame) -> Figure:
        every = data.drop_duplicates("variant") if "variant" in data else data[:0]
        if "problem" in data:
            shown = every[every.problem.isin(every.problem.unique()[:MOST_PROBLEMS])].groupby("problem").head(most)
        else:
            shown = every.head(most)
        with mpl.rc_context(theme_for(data)):
            if len(shown) == len(every):
                return draw(data)
            figure = draw(data[data.variant.isin(shown.variant)])
            figure.suptitle(f"The first {len(shown)} of {len(every)} variants")
            return figure

    return in_theme


def problems(data: pd.DataFrame) -> list[tuple[str, pd.DataFrame]]:
    """Each problem's label and rows, with the problem taken out of the variants' names. Scores differ in meaning."""
    if "problem" not in data:
        return [("", data)]

    def shorter(name: object, problem: str) -> str:
        kind, *details = problem.split(", ")
        return (
            ", ".join(each for each in str(name).split(", ") if each not in (f"problem={kind}", *details)) or "default"
        )

    return [
        (
            literal(with_its_end(str(problem), 70)),
            rows.assign(variant=[shorter(name, str(problem)) for name in rows.variant]),
        )
        for problem, rows in data.groupby("problem", sort=False)
    ]


def literal(text: object, width: int = 36, lines: int = 2) -> str:
    """A user's text, wrapped, with nothing in it read as mathematics."""
    return textwrap.fill(drawable(str(text)), width, max_lines=lines, placeholder="…").replace("$", r"\$")


def grid(rows: int, columns: int, height: float = 2.7, **options: Any) -> tuple[Figure, list[Axes]]:
    figure = InlineFigure(figsize=(WIDTH, rows * height + 0.6), layout="constrained")
    return figure, list(figure.subplots(rows, columns, squeeze=False, **options).flat)


def by_variant(data: pd.DataFrame, **options: Any) -> tuple[Figure, list[tuple[Axes, pd.DataFrame]]]:
    """A panel for each variant, with its rows."""
    groups = list(variants(data))
    columns = 2 if len(groups) == 4 else min(len(groups), 3)
    figure, axes = grid(-(-len(groups) // columns), columns, 3.2 if len(groups) == 1 else 2.7, **options)
    for ax in axes[len(groups) :]:
        ax.remove()
    for ax, (name, _) in zip(axes, groups, strict=False):
        ax.set_title(name)
    return figure, [(ax, rows) for ax, (_, rows) in zip(axes, groups, strict=False)]


def variants(data: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each variant's label and rows. A study with no variants needs no label."""
    for name, rows in data.groupby("variant", sort=False, dropna=False):
        label = "" if name == "default" else literal(with_its_end(str(name), 64), lines=3)
        estimated = "chances_estimated" in rows and rows.chances_estimated.any()
        yield f"{label}\n(theory from estimated chances)".strip() if estimated else label, rows


def with_its_end(name: str, most: int) -> str:
    """Shorten a long name in the middle, since the variants of a sweep differ at the end."""
    start = 3 * most // 8
    return name if len(name) <= most else f"{name[:start].rstrip()}… {name[start + 2 - most :].lstrip()}"


def styles(names: Iterable[Any]) -> dict[Any, Style]:
    return {
        name: {"color": COLOURS[index % len(COLOURS)], "linestyle": DASHES[index % len(DASHES)]}
        for index, name in enumerate(dict.fromkeys(names))
    }


def line(ax: Axes, x: pd.Series, y: pd.Series, style: Style) -> None:
    """Plot the finite points in order of x. A lone point gets a marker, or it would be invisible."""
    options: Style = {"markeredgecolor": style.get("color"), "markeredgewidth": 0.75}
    options |= ({"marker": "o"} if y.count() == 1 else {}) | style
    points = np.column_stack([x.to_numpy(float), y.to_numpy(float)])
    points = points[np.lexsort(points.T[::-1])]
    ax.plot(*points[np.isfinite(points).all(axis=1)].T, **options)


def banded(ax: Axes, rows: pd.DataFrame, style: Style) -> None:
    """A median by generation, or else a mean; and its band."""
    rows = rows.sort_values("generation")
    ax.fill_between(rows.generation, rows.low, rows.high, color=style["color"], alpha=0.18, linewidth=0)
    line(ax, rows.generation, rows["median" if "median" in rows else "mean"], style)


def over_generations(ax: Axes, label: str, from_zero: bool = False) -> None:
    ax.set(xlabel="generation", ylabel=label)
    ax.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 2.5, 5, 10]))
    if from_zero:
        ax.set_ylim(bottom=-0.02 * ax.get_ylim()[1])


def band_key(data: pd.DataFrame) -> dict[str, Artist]:
    """The legend's entry for the bands, if there are any."""
    least, most = data.runs.min(), data.runs.max()
    runs = f"{most}" if least == most else f"{least} to {most}"
    words = f"quartiles of {runs} runs" if "median" in data else f"95% interval for the mean of {runs} runs"
    return {words: band_patch()} if most > 1 else {}


def band_patch() -> Artist:
    return Patch(color=GREY, alpha=0.35, linewidth=0)


def has_bands(data: pd.DataFrame) -> bool:
    return bool(data.runs.max() > 1)


def as_percent(ax: Axes) -> None:
    ax.set_ylim(-0.03, 1.03)
    ax.yaxis.set_major_formatter(PercentFormatter(1))


def size_axis(ax: Axes, largest: float) -> None:
    """Set up axes that show shares of children against their first parent's size."""
    ax.set_xscale("log", base=2 if largest < 200 else 10)
    ax.set(xlabel="first parent's size (log scale)", ylabel="share of its children")
    if largest < 16:
        ax.xaxis.set_major_locator(FixedLocator([1, 2, 3, 5, 7, 10, 15]))
    ax.xaxis.set_major_formatter("{x:,g}")
    ax.xaxis.set_minor_formatter("")


def ratio_axis(ax: Axes, formatter: Any) -> None:
    """Ticks for ratios on a logarithmic x axis, which may span only a little."""
    low, high = ax.get_xlim()
    subs = (1, 2, 5) if high < 300 * ax.get_position().width * low else (1,)
    ticks = MaxNLocator(4, steps=[1, 2, 5, 10]) if high < 4 * low else LogLocator(subs=subs, numticks=8)
    ax.xaxis.set(major_locator=ticks, major_formatter=formatter, minor_locator=NullLocator())


def error_axis(ax: Axes, values: pd.Series, axis: str = "y") -> bool:
    """Make an axis logarithmic (perhaps linear near 0) if the errors span a wide range, and say whether they do."""
    positive = values[values > 0]
    if values.min() < 0 or positive.empty or positive.max() < 30 * positive.min():
        return False
    least = 10 ** np.floor(np.log10(max(positive.min(), 1e-5 * positive.median())))
    if values.min() < least:
        getattr(ax, f"set_{axis}scale")("symlog", linthresh=least, linscale=0.5)
        getattr(ax, f"set_{axis}lim")(-0.2 * least, 2 * positive.max())
    else:
        getattr(ax, f"set_{axis}scale")("log")
    return True


def keys(named: Mapping[str, Style]) -> dict[str, Artist]:
    return {name: Line2D([], [], **style) for name, style in named.items() if name}


def legend(figure: Figure, entries: Mapping[str, Artist]) -> None:
    if entries:
        widest = max(len(part) for label in entries for part in label.split("\n"))
        fits_one_row = sum(len(label) + 12 for label in entries) < 140
        columns = len(entries) if fits_one_row else max(1, 140 // (widest + 12))
        figure.set_figheight(figure.get_figheight() + 0.2 * ((len(entries) - 1) // columns))
        handles: Sequence[Artist] = list(entries.values())
        # Older matplotlib hides a label that starts with an underscore.
        figure.legend(handles, [f" {label}" for label in entries], loc="outside lower center", ncols=columns)
