"""The runs over the infinite population's curves."""

from itertools import cycle, product

import pandas as pd
from matplotlib.figure import Figure

from gpexp.analysis.figures.base import report_figure
from gpexp.analysis.figures.shared import style
from gpexp.analysis.figures.shared.gathering import INFINITE, iterated, logged, stacked
from gpexp.analysis.statistics import bands
from gpexp.analysis.stored_study import StoredStudy
from gpexp.store.manifest import variant_name

MEASURES = ["mean_size", "mean_fitness", "programs"]
_SAME_MODEL = {"population", "runs", "seed", "generations", "theory_generations", "log", "engine", "watch"}
"""The settings that leave the infinite population as it is."""


def gather(study: StoredStudy) -> pd.DataFrame:
    """The runs' means and bands, with the infinite population's value in `infinite`.

    Variants that differ only in such things as their population have one `model`, which is named after the first.
    """
    courses = [course for course, _ in iterated(study).values()]
    if not courses:
        return pd.DataFrame()
    exact = stacked(courses).melt(["variant", "generation"], MEASURES, "measure", "infinite").dropna()
    names, model_of = dict[str, str](), {}
    for variant in study.variants:
        swept = {key: value for key, value in variant.swept.items() if key not in _SAME_MODEL}
        key = variant.settings.model_dump_json(exclude=_SAME_MODEL)
        model_of[variant.name] = names.setdefault(key, variant_name(variant.block, swept) or "default")
    table = bands(logged(study), MEASURES).merge(exact, on=["variant", "measure", "generation"])
    populations = {variant.name: variant.settings.population for variant in study.variants}
    return table.assign(model=table.variant.map(model_of), population=table.variant.map(populations))


@report_figure(
    title="Runs and the infinite population",
    caption="The dashed curves are exact for an infinite population. Finite runs drift away from them, unless they "
    "are very large. That is no failure of the theory, which the verdicts judge one step at a time.",
    notes=(
        (
            "For distinct programs, a dashed curve is what a run would hold if it were drawn afresh from the infinite "
            "population. A run that holds fewer has lost the difference to drift.",
            lambda data: (data.measure == "programs").any(),
        ),
    ),
    needs="an infinite-population model",
    gather=gather,
)
def infinite_curves(data: pd.DataFrame) -> Figure:
    models, measures = list(data.groupby("model", sort=False)), [each for each in MEASURES if each in set(data.measure)]
    shown = models[: style.MOST_ROWS]
    figure, axes = style.grid(len(shown), len(measures), 2.3 if len(shown) > 1 else 3)
    looks = {size: {"color": colour} for size, colour in zip(sorted(set(data.population)), cycle(style.COLOURS))}
    for ax, ((name, rows), measure) in zip(axes, product(shown, measures), strict=True):
        for _, own in rows[rows.measure == measure].groupby("variant", sort=False):
            style.banded(ax, own, look := looks[own.population.iloc[0]])
            has_own_curve = measure == "programs" and rows.population.nunique() > 1
            style.line(
                ax, own.generation, own.infinite.round(10), INFINITE | (look if has_own_curve else {"zorder": 3})
            )
        ax.set_title("" if name == "default" else style.literal(name))
        style.over_generations(ax, style.LABELS[measure], measure == "programs" and rows.population.nunique() == 1)
        if measure == "programs" and rows.population.nunique() > 1:
            ax.set_yscale("log")
            ax.yaxis.set_major_formatter("{x:,g}")
            ax.yaxis.set_minor_formatter("")
    if len(shown) < len(models):
        figure.suptitle(f"The first {len(shown)} of {len(models)} set-ups")
    runs = {f"runs of {size:,}": look for size, look in looks.items()}
    style.legend(figure, style.keys(runs | {"infinite population": INFINITE}) | style.band_key(data))
    return figure
