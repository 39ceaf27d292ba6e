"""Schema theory against the runs."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, PercentFormatter
from scipy import stats

from gpexp.analysis.figures import style
from gpexp.analysis.figures.style import themed
from gpexp.theory.bounds import BOUNDS

MOST_WATCHED = 6

_MARKERS = "osD^vP"
_BOUND: dict[str, style.Style] = {
    name: look | {"marker": marker}
    for (name, look), marker in zip(style.styles(BOUNDS).items(), _MARKERS, strict=False)
}
_EXACT: style.Style = {"color": style.INK, "linewidth": 1}
_SHADE: style.Style = {"color": style.GREY, "alpha": 0.3, "linewidth": 0}


def _bound_keys(names: Iterable[str], **changes: object) -> dict[str, style.Style]:
    return {BOUNDS[name].title: look | changes for name, look in _BOUND.items() if name in set(names)}


@themed
def expected_counts(data: pd.DataFrame) -> Figure:
    """Observed counts against exact expectations."""
    edges: style.Style = {"color": style.INK, "linewidth": 0.8, "linestyle": (0, (2, 1.5))}
    figure, panels = style.by_variant(data)
    for ax, rows in panels:
        bred, top = max(rows.bred.max(), 1), max(rows.expected.max(), rows.observed.max(), 1)
        expected = np.linspace(0, min(top, bred), 200)
        areas = (2 + 3 * np.log10(rows.forecasts)) * (2 if len(panels) == 1 else 1)
        sns.scatterplot(x=rows.expected, y=rows.observed, s=areas, color=style.COLOURS[5], linewidth=0, ax=ax)
        ax.plot(expected, np.transpose(stats.binom.interval(0.95, bred, expected / bred)), **edges)
        ax.plot([0, top], [0, top], **_EXACT)
        ax.set(xlabel="exact expected count", ylabel="observed count")
    dot = {"color": style.COLOURS[5], "marker": "o", "markersize": 4, "linestyle": "none"}
    entries = {"schemata (larger: more of them)": dot, "observed = expected": _EXACT, "95% binomial range": edges}
    style.legend(figure, style.keys(entries))
    return figure


@themed
def calibration(data: pd.DataFrame) -> Figure:
    """Where sampled counts fell within their predicted distributions."""
    figure, panels = style.by_variant(data)
    looks = style.styles(sorted(data.kind.unique()))
    for ax, rows in panels:
        reach = stats.kstwo.ppf(0.95, rows.samples.min())
        ax.fill_between([0, 1], [-reach, 1 - reach], [reach, 1 + reach], **_SHADE)
        ax.plot([0, 1], [0, 1], color=style.INK, linewidth=0.6)
        for kind, own in rows.groupby("kind"):
            style.line(ax, own["quantile"], own.share, looks[kind])
        ax.set(xlim=(0, 1), ylim=(0, 1), xlabel="predicted quantile", ylabel="share of counts below it")
    entries = style.keys({f"{kind} schemata": look for kind, look in looks.items()})
    style.legend(figure, entries | {"95% band if the theory is right": Patch(**_SHADE)})
    return figure


@themed
def bound_looseness(data: pd.DataFrame) -> Figure:
    """Each bound as a share of the exact expectation, by order and by defining length."""
    groups = list(style.variants(data))
    figure, axes = style.grid(len(groups), 2, 2.3 if len(groups) > 1 else 3, sharey="row")
    for index, (name, rows) in enumerate(groups):
        for ax, by in zip(axes[2 * index :], ("order", "defining_length"), strict=False):
            own = rows[rows.by == by]
            ax.axhline(1, **_EXACT)
            for (theorem, applies), series in own.groupby(["theorem", "applies"]):
                look = _BOUND[theorem] | {"markersize": 4.5, "markeredgewidth": 0.9, "linewidth": 1.1}
                style.line(ax, series.value, series.ratio, look | ({} if applies else {"markerfacecolor": "white"}))
            ax.set(title=name, xlabel=by.replace("_", " "), ylabel="bound ÷ exact")
            _whole_axis(ax, own.value.max())
        ax.set_ylim(0, 1.08 * max(1, rows.ratio.max()))
    hollow = {"color": style.INK, "marker": "o", "markerfacecolor": "white", "linestyle": "none"}
    outside = {} if data.applies.all() else {"hollow: does not apply": hollow}
    style.legend(figure, style.keys(_bound_keys(data.theorem) | outside))
    return figure


@themed
def bound_failures(data: pd.DataFrame) -> Figure:
    """How often a bound that does not apply is above the exact expectation."""
    figure, panels = style.by_variant(data)
    for ax, rows in panels:
        for theorem, own in rows.groupby("theorem"):
            style.line(ax, own.generation, own.share, {key: _BOUND[theorem][key] for key in ("color", "linestyle")})
        ax.set_ylim(top=max(1.05 * rows.share.max(), 0.05))
        style.over_generations(ax, "schemata where it fails", from_zero=True)
        ax.yaxis.set_major_formatter(PercentFormatter(1, 0))
    style.legend(figure, style.keys(_bound_keys(data.theorem, marker="")))
    return figure


@themed
def watched(data: pd.DataFrame) -> Figure:
    """Single schemata over time, with each count's expectation, binomial band and bounds."""
    groups = [(name, list(rows.groupby("schema", sort=False))[:MOST_WATCHED]) for name, rows in style.variants(data)]
    most = max(len(schemata) for _, schemata in groups)
    columns = min(most, 3)
    rows_each = -(-most // columns)
    figure, axes = style.grid(len(groups) * rows_each, columns, 2.6)
    dots: style.Style = {"color": style.INK, "marker": "o", "markersize": 2.2, "linestyle": "none"}
    bounds = [name for name in BOUNDS if name in data and data[name].notna().any()]
    for index, (name, schemata) in enumerate(groups):
        own_axes = axes[index * rows_each * columns : (index + 1) * rows_each * columns]
        for ax in own_axes[len(schemata) :]:
            ax.remove()
        for ax, (schema, rows) in zip(own_axes, schemata, strict=False):
            ax.fill_between(rows.generation, rows.low, rows.high, **_SHADE)
            for bound in bounds:
                ax.plot(rows.generation, rows[bound], **_BOUND[bound], markersize=0, linewidth=1)
            ax.plot(rows.generation, rows.exact, **_EXACT)
            ax.plot(rows.generation, rows["count"], **dots)
            ax.set_title(f"{name}\n{style.literal(schema)}".strip(), size=9)
            style.over_generations(ax, "instances" if rows.instances.any() else "matching programs", from_zero=True)
    predicted = style.keys({"exact expectation": _EXACT} | _bound_keys(bounds, marker="")) | {
        "95% range": Patch(**_SHADE)
    }
    style.legend(figure, style.keys({"observed": dots}) | (predicted if data.exact.notna().any() else {}))
    return figure


@themed
def transmission(data: pd.DataFrame) -> Figure:
    """Survival, creation and disruption by order: expected as lines, and counted from the births as marks."""
    groups, kinds = list(style.variants(data)), list(data.kind.unique())
    figure, axes = style.grid(len(groups), len(kinds), 2.3 if len(groups) > 1 else 3, sharey="row")
    looks = {
        event: look | {"marker": mark}
        for (event, look), mark in zip(style.styles(data.event).items(), "o^v", strict=False)
    }
    for index, (name, rows) in enumerate(groups):
        for ax, kind in zip(axes[index * len(kinds) :], kinds, strict=False):
            for event, own in rows[rows.kind == kind].sort_values("order").groupby("event"):
                style.line(ax, own.order, own.expected, looks[event] | {"marker": ""})
                ax.scatter(own.order, own.observed, 18, looks[event]["color"], marker=looks[event]["marker"])
            ax.set(title=f"{name}, {kind} schemata".lstrip(", "), xlabel="order", ylabel="children for each match")
            _whole_axis(ax, rows[rows.kind == kind].order.max())
    style.legend(figure, style.keys(looks))
    return figure


def _whole_axis(ax: Axes, largest: float) -> None:
    if largest > 50:
        ax.set_xscale("symlog", linthresh=1)
        ax.set_xlim(left=-0.2)
    else:
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
