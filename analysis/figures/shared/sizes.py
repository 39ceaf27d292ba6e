"""Sizes in the runs and in the infinite population."""

from functools import lru_cache

import pandas as pd

from gpexp.analysis import infinite_population
from gpexp.analysis.figures.shared import style
from gpexp.analysis.figures.shared.runs import stacked
from gpexp.analysis.stored_study import StoredStudy
from gpexp.errors import InputError
from gpexp.evolution.scheme import scheme_of
from gpexp.store.manifest import Variant
from gpexp.store.reader import StoredRun

INFINITE: style.Style = {"color": style.INK, "linestyle": (0, (4, 2)), "linewidth": 1.3}
RUNS: style.Style = {"color": style.COLOURS[0]}


def shown_generations(variant: Variant) -> list[int]:
    last = variant.settings.generations
    return sorted({0, min(last, max(last // 10, 1)), last // 2, last})


@lru_cache(1)
def models(study: StoredStudy) -> dict[str, tuple[pd.DataFrame, pd.DataFrame] | str]:
    """For each variant that has an infinite-population model: its course and lengths, or why it was not iterated."""
    found: dict[str, tuple[pd.DataFrame, pd.DataFrame] | str] = {}
    for variant in study.variants:
        if infinite_population.objection(variant) is None:
            last = max(infinite_population.horizon(variant), variant.settings.generations)
            title = study.title("iterating") if last > 500 else None
            try:
                found[variant.name] = infinite_population.iterate(variant, shown_generations(variant), title, last)
            except InputError as error:
                found[variant.name] = str(error)
    return found


def iterated(study: StoredStudy) -> dict[str, tuple[pd.DataFrame, pd.DataFrame]]:
    return {name: model for name, model in models(study).items() if not isinstance(model, str)}


def size_counts(run: StoredRun, only: int | None = None) -> pd.DataFrame:
    frames = run.frames("hyperspaces", only, ["generation", "length", "count"])
    return stacked(frame.groupby(["generation", "length"], as_index=False)["count"].sum() for frame in frames)


def has_limit(variant: Variant) -> bool:
    """Whether sizes would settle on a known distribution, were the landscape flat."""
    mix = scheme_of(variant.settings).breeding.mix
    one_arity = len(set(variant.symbols.arity)) == 2 and not variant.symbols.typed
    return bool(mix.crossovers) and mix.is_plain_crossover and not mix.limits.in_force and one_arity
