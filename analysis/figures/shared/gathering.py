"""Gathering data over a study's runs, for several figures: their logs, their digests and their sizes."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd

from gpexp.analysis.derived import DIGEST, digest_of, prepare
from gpexp.analysis.figures.shared import style
from gpexp.analysis.infinite import infinite_population, length_equations
from gpexp.analysis.predictions.digest import Digest
from gpexp.analysis.stored_study import StoredStudy
from gpexp.errors import InputError
from gpexp.evolution.scheme import scheme_of
from gpexp.futures.infinite import checked_limits
from gpexp.programs.distinct import distinct_shapes
from gpexp.programs.space import checked_count, space_of
from gpexp.store.manifest import Variant
from gpexp.store.reader import StoredRun


def stacked(frames: Iterable[pd.DataFrame]) -> pd.DataFrame:
    kept = [frame for frame in frames if len(frame)]
    return pd.concat(kept, ignore_index=True) if kept else pd.DataFrame()


def first_runs(runs: Iterable[StoredRun]) -> list[StoredRun]:
    """The first stored run of each variant."""
    firsts: dict[str, StoredRun] = {}
    for run in runs:
        firsts.setdefault(run.variant.name, run)
    return list(firsts.values())


def runs_of(study: StoredStudy, variant: Variant) -> list[StoredRun]:
    return [run for run in study.stored if run.variant is variant]


def logged(study: StoredStudy) -> pd.DataFrame:
    """The generations table without its census, which may be costly."""
    return stacked(run.frame("generations").assign(variant=run.variant.name, run=run.number) for run in study.stored)


def by_run(study: StoredStudy, reduce: Callable[[StoredRun, Digest], pd.DataFrame]) -> pd.DataFrame:
    """A table from each run's digest."""
    each = ((run, own) for run, own in _digests(study) if len(own.schemata))
    return stacked(reduce(run, own).assign(variant=run.variant.name) for run, own in each)


@lru_cache(1)
def _digests(study: StoredStudy) -> list[tuple[StoredRun, Digest]]:
    prepare(study.lossless, [DIGEST], study.jobs, study.title("predicting"))
    return [(run, digest_of(run)) for run in study.lossless]


def coarse(values: pd.Series, exact_up_to: int = 10) -> pd.Series:
    """Whole numbers as they are while small, then rounded to about three steps an octave."""
    rounded = (2 ** (np.round(3 * np.log2(values.clip(lower=1))) / 3)).round()
    return values.where(values <= exact_up_to, rounded)


QUICK_PROGRAMS, QUICK_HYPERSPACES = 7_000, 200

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
                ready = _ready_to_iterate(variant, study.folder)
                found[variant.name] = infinite_population.iterate(ready, shown_generations(variant), title, last)
            except InputError as error:
                found[variant.name] = str(error)
    return found


def _ready_to_iterate(variant: Variant, folder: Path) -> Variant:
    """The variant with its grammar and data, if a report can afford its model and need execute nothing for it."""
    settings = variant.settings
    if length_equations.objection(variant) is None:
        return variant
    if any(file.name.endswith(".py") for file in settings.files.values()):
        raise InputError("it needs the study's own Python, which gpexp theory executes and a report does not")
    scheme = scheme_of(settings)
    limits = checked_limits(settings, scheme, variant.symbols)
    if checked_count(variant.symbols, limits) > QUICK_PROGRAMS or (
        len(distinct_shapes(space_of(variant.symbols, limits).programs).first) > QUICK_HYPERSPACES
    ):
        raise InputError("it has too many programs or hyperspaces for a report; gpexp theory iterates it")
    texts = {key: file.read_from(folder) for key, file in settings.files.items()}
    return replace(variant, settings=settings.model_copy(update={"files": texts}))


def iterated(study: StoredStudy) -> dict[str, tuple[pd.DataFrame, pd.DataFrame]]:
    return {name: model for name, model in models(study).items() if not isinstance(model, str)}


def size_counts(run: StoredRun, only: Collection[int] | None = None) -> pd.DataFrame:
    """A run's number of programs of each size, in every generation or in `only` the given generations."""
    frames = run.frames("hyperspaces", None, ["generation", "length", "count"])
    wanted = (frame if only is None else frame[frame.generation.isin(only)] for frame in frames)
    return stacked(frame.groupby(["generation", "length"], as_index=False)["count"].sum() for frame in wanted)


def has_limit(variant: Variant) -> bool:
    """Whether sizes would settle on a known distribution, were the landscape flat."""
    mix = scheme_of(variant.settings).breeding.mix
    one_arity = len(set(variant.symbols.arity)) == 2 and not variant.symbols.typed
    return bool(mix.crossovers) and mix.is_plain_crossover and not mix.limits.in_force and one_arity
