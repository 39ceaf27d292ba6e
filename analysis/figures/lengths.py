"""Program size."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter, StrMethodFormatter

from gpexp.analysis.figures import style
from gpexp.analysis.figures.style import themed

_INFINITE: style.Style = {"color": style.INK, "linestyle": (0, (4, 2)), "linewidth": 1.3}
_RUNS: style.Style = {"color": style.COLOURS[0]}
_BARS: style.Style = {"color": style.COLOURS[5], "linewidth": 0}


@themed
def lengths(data: pd.DataFrame) -> Figure:
    """The distribution of sizes in a few generations."""
    groups = list(style.variants(data))
    columns = data.groupby("variant").generation.nunique().max()
    figure, axes = style.grid(len(groups), columns, 2.3)
    curves: dict[str, style.Style] = {
        "infinite population": _INFINITE,
        "limit": {"color": style.COLOURS[1], "linewidth": 1.3},
    }
    for index, (name, rows) in enumerate(groups):
        own_axes = axes[index * columns : (index + 1) * columns]
        for ax in own_axes[rows.generation.nunique() :]:
            ax.remove()
        for ax, (generation, own) in zip(own_axes, rows.groupby("generation"), strict=False):
            runs = own[own.source == "runs"]
            ax.bar(runs["size"], runs.share, 0.9 * runs["size"].diff().min(), **_BARS)
            for source, look in reversed(curves.items()):
                ax.plot("size", "share", data=own[own.source == source], **look)
            ax.set(xlabel="size (nodes)")
            ax.set_title(f"{name}\ngeneration {generation}".strip(), size=9)
        own_axes[0].set_ylabel("share at each size")
    titles = {"infinite population": "infinite population", "limit": "flat-landscape limit at the same mean"}
    drawn = {titles[source]: look for source, look in curves.items() if source in set(data.source)}
    style.legend(figure, {"all runs pooled": Patch(**_BARS)} | style.keys(drawn))
    return figure


@themed
def infinite_curves(data: pd.DataFrame) -> Figure:
    """The runs over the infinite population's curves."""
    groups = list(style.variants(data))
    figure, axes = style.grid(len(groups), 2, 2.3 if len(groups) > 1 else 3)
    for index, (name, rows) in enumerate(groups):
        for ax, measure in zip(axes[2 * index :], ("mean_size", "mean_fitness"), strict=False):
            own = rows[rows.measure == measure]
            style.banded(ax, own, _RUNS)
            style.line(ax, own.generation, own.infinite.round(10), _INFINITE)
            ax.set_title(name)
            style.over_generations(ax, style.LABELS[measure])
    style.legend(figure, style.keys({"runs": _RUNS, "infinite population": _INFINITE}) | style.band_key(data))
    return figure


@themed
def long_growth(data: pd.DataFrame) -> Figure:
    """The infinite population's mean size, and its growth per generation."""
    figure, (total, rate) = style.grid(1, 2, 3)
    looks = style.styles(name for name, _ in style.variants(data))
    for name, rows in style.variants(data):
        style.line(total, rows.generation, rows.mean_size, looks[name])
        style.line(rate, rows.generation, rows.growth, looks[name])
    style.over_generations(total, style.LABELS["mean_size"], from_zero=True)
    rate.set(xscale="log", xlabel="generation (log scale)", ylabel="growth (nodes per generation)")
    rate.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    style.legend(figure, style.keys(looks))
    return figure


@themed
def glitch_sampling(data: pd.DataFrame) -> Figure:
    """Single runs leaving the infinite curve, beside how often they still sample a glitch."""
    groups = list(style.variants(data))
    figure, axes = style.grid(len(groups), 2, 2.4 if len(groups) > 1 else 3)
    faint: style.Style = {"color": style.COLOURS[0], "linewidth": 0.6, "alpha": 0.6}
    mark: style.Style = {"color": style.COLOURS[1], "linestyle": ":"}
    marked = {}
    for index, (name, rows) in enumerate(groups):
        sizes, sampling = axes[2 * index : 2 * index + 2]
        for _, run in rows.groupby("run"):
            sizes.plot(run.generation, run.mean_size, **faint)
        sizes.plot("generation", "infinite", data=rows.drop_duplicates("generation"), **_INFINITE)
        share = (rows.in_glitch > 0).groupby(rows.generation).mean()
        style.line(sampling, share.index.to_series(), share, _RUNS | {"linewidth": 1})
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
    exact = {"infinite population": _INFINITE} if data.infinite.notna().any() else {}
    style.legend(figure, style.keys({"single runs": faint} | exact | marked))
    return figure


@themed
def redistribution(data: pd.DataFrame) -> Figure:
    """How far the sizes are from the limiting distribution."""
    figure, (ax,) = style.grid(1, 1, 3)
    looks = style.styles(name for name, _ in style.variants(data))
    for name, rows in style.variants(data):
        style.line(ax, rows.generation, rows.distance, looks[name])
    style.over_generations(ax, "distance from the limit", from_zero=True)
    style.legend(figure, style.keys(looks))
    return figure


@themed
def growth(data: pd.DataFrame) -> Figure:
    """Growth since generation 0, split by cause."""
    figure, panels = style.by_variant(data)
    causes = [measure for measure in data.measure.unique() if measure != "growth"]
    looks = {"growth": {"color": style.GREY, "linewidth": 4}} | style.styles(causes)
    for ax, rows in panels:
        total = rows[rows.measure == "growth"]
        style.line(ax, total.generation, total["mean"], looks["growth"])
        for cause in causes:
            style.banded(ax, rows[rows.measure == cause].round(9), looks[cause])
        style.over_generations(ax, "nodes added")
    titles = {
        "growth": "total growth",
        "selection_effect": "selection",
        "operator_bias": "operator bias",
        "rejection": "rejection by limits",
    }
    style.legend(
        figure, style.keys({titles.get(name, name): look for name, look in looks.items()}) | style.band_key(data)
    )
    return figure


@themed
def children(data: pd.DataFrame) -> Figure:
    """How children compare with their first parent, by that parent's size."""
    figure, panels = style.by_variant(data)
    outcomes = style.styles(["equal", "worse", "better"])
    looks = {
        name: look | {"marker": mark, "markersize": 3.5}
        for (name, look), mark in zip(outcomes.items(), "ov^", strict=True)
    }
    for ax, rows in panels:
        for outcome, look in looks.items():
            style.line(ax, rows.parent_size, rows[outcome], look)
        ax.set_xscale("log", base=2 if rows.parent_size.max() < 200 else 10)
        ax.set(xlabel="first parent's size (log scale)", ylabel="share of its children", ylim=(-0.03, 1.03))
        ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,g}"))
        ax.xaxis.set_minor_formatter("")
        ax.yaxis.set_major_formatter(PercentFormatter(1))
    titles = {"equal": "as fit as the parent", "worse": "worse", "better": "better"}
    style.legend(figure, style.keys({titles[name]: look for name, look in looks.items()}))
    return figure
