"""The growth that is left when a supposed cause of bloat is knocked out."""

import pandas as pd
from matplotlib.figure import Figure

from gpexp.analysis.comparison.paired_tests import shift
from gpexp.analysis.figures.base import report_figure
from gpexp.analysis.figures.shared import style
from gpexp.analysis.stored_study import StoredStudy
from gpexp.common.words import listed
from gpexp.store.manifest import variant_name

NAMES = {"protection": "without protection", "removal-bias": "without removal bias", "both": "without either"}


def gather(study: StoredStudy) -> pd.DataFrame:
    """Each knock-out's last mean size, as a `ratio` to that of the variant that differs only in having none."""
    sizes, labels = dict[tuple[str, str | None], dict[int, float]](), dict[str, str]()
    for run in (each for each in study.stored if each.finished and "knock_out" in each.variant.known_settings()):
        variant, setting = run.variant, run.settings.model_dump_json(exclude={"knock_out", "runs"})
        swept = {key: value for key, value in variant.swept.items() if key != "knock_out"}
        labels.setdefault(setting, variant_name(variant.block, swept) or "default")
        if any(each.settings.knock_out for each in study.variants):
            last = next(run.frames("generations", run.log.last, ["generation", "mean_size"])).mean_size[0]
            sizes.setdefault((setting, run.settings.knock_out), {})[run.number] = last
    rows = []
    for (setting, knock_out), own in sizes.items():
        if knock_out and len(pairs := pd.DataFrame({"own": own, "intact": sizes.get((setting, None), {})}).dropna()):
            ratio = dict(zip(("ratio", "low", "high"), shift(pairs.own, pairs.intact, as_ratio=True), strict=True))
            labelled = {"variant": labels[setting], "knock_out": knock_out, "runs": len(pairs)}
            rows.append(labelled | {"intact_size": pairs.intact.median(), "size": pairs.own.median()} | ratio)
    return pd.DataFrame(rows)


def finding(data: pd.DataFrame) -> str:
    counts = data.assign(is_less=data.high < 1).groupby("knock_out", sort=False).is_less.agg(["sum", "size"])
    places = [f"in {less} of {total} set-ups {NAMES[name]}" for name, (less, total) in counts.iterrows()]
    return f"Programs end clearly smaller {listed(places)}."


@report_figure(
    title="Bloat without its supposed causes",
    caption="The last mean size with a cause knocked out, as a share of that under plain standard crossover, whose "
    "median is in brackets. Runs are paired by seed. A bar is a 95% interval.",
    needs="variants that differ only in knock_out, and finished runs",
    gather=gather,
    finding=finding,
    most_variants=40,
)
def knock_outs(data: pd.DataFrame) -> Figure:
    groups = list(style.variants(data))
    figure, (ax,) = style.grid(1, 1, 0.9 + 0.42 * len(groups))
    looks: dict[str, style.Style] = {
        name: {"color": colour, "marker": marker, "linestyle": "none"}
        for name, colour, marker in zip(NAMES, style.COLOURS, "os^", strict=False)
    }
    for place, (_, rows) in enumerate(groups):
        for row in rows.itertuples():
            height = place + 0.25 * (list(NAMES).index(row.knock_out) - 1)
            ax.hlines(height, row.low, row.high, color=looks[row.knock_out]["color"], linewidth=1.5)
            ax.plot(row.ratio, height, **looks[row.knock_out])
    ax.axvline(1, color=style.INK, linewidth=1)
    names = [f"{name} ({rows.intact_size.iloc[0]:,.0f} nodes)".lstrip() for name, rows in groups]
    ax.set_yticks(range(len(groups)), names)
    ax.set(xscale="log", ylim=(len(groups) - 0.5, -0.5), xlabel="last mean size, as a share (log scale)")
    style.ratio_axis(ax, lambda value, _: f"{100 * value:g}%")
    style.legend(figure, style.keys({NAMES[name]: looks[name] for name in NAMES if name in set(data.knock_out)}))
    return figure
