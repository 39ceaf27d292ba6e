"""A forecast: each variant's future, or a changed future beside the unchanged one."""

import pandas as pd
from matplotlib.figure import Figure

from gpexp.analysis.figures.shared import style

_SHARES = {"solved": "runs solved by then", "converged": "runs of one program"}


@style.themed
def forecast(data: pd.DataFrame) -> Figure:
    """A forecast, with a panel for each measure. An estimate has its interval as a band.

    Parameters
    ----------
    data
        What `gpexp.forecast` gives.

    Examples
    --------
    >>> figure = gpexp.figures.forecast(gpexp.forecast({"problem": "xor", "generations": 3}, samples=5))
    """
    data = data.assign(variant=data["future" if "future" in data else "variant"])
    once = data.drop_duplicates(["variant", "generation"])
    panels = [(name, "", once) for name in (*_SHARES, "mean_fitness", "mean_size") if data[name].notna().any()]
    for schema, rows in data.groupby("schema", sort=False) if "schema" in data else ():
        panels += [(name, style.literal(schema), rows) for name in ("expected", "extinction")]
    labels = style.LABELS | _SHARES | {"expected": "expected count", "extinction": "runs without it"}
    if set(data.goal) == {"min"}:
        labels["mean_fitness"] += " (lower is better)"
    figure, axes = style.grid(-(-len(panels) // 2), 2, 2.6)
    looks = style.styles(name for name, _ in style.variants(data))
    for ax, (measure, title, rows) in zip(axes, panels, strict=False):
        for name, own in style.variants(rows):
            course = {"mean": own[measure], "low": own[f"{measure}_low"], "high": own[f"{measure}_high"]}
            style.banded(ax, own.assign(**course), looks[name])
        style.over_generations(ax, labels[measure])
        ax.set_title(title)
        if measure in (*_SHARES, "extinction"):
            style.as_percent(ax)
    for ax in axes[len(panels) :]:
        ax.remove()
    keys = style.keys(looks)
    if not data.exact.all():
        keys[f"95% interval, estimated from {data.samples.max():,.0f} runs"] = style.band_patch()
    style.legend(figure, keys)
    figure.suptitle(
        f"Forecast from generation {data.generation.min()}"
        + (f" of run {data.run.iloc[0]}" if "run" in data else "")
        + (": exact" if data.exact.all() else "")
    )
    return figure
