"""The infinite population of a study."""

import logging
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import pandas as pd

from gpexp import problems
from gpexp.analysis.infinite.infinite_population import horizon, iterate, objection
from gpexp.errors import InputError, located
from gpexp.experiments.study.files import Experiment, load_study, shipped_studies
from gpexp.schemata.notation import parse_schemata
from gpexp.store.manifest import swept_cells

logger = logging.getLogger("gpexp")


def infinite_population(
    experiment: Experiment,
    *,
    variant: str | None = None,
    schemata: str | Sequence[str] = (),
    lengths: bool = False,
    generation: int | None = None,
    settings: Mapping[str, Any] | None = None,
    progress: bool = False,
) -> pd.DataFrame:
    """Iterate a study's exact infinite-population model. A variant that has none is left out, with a warning.

    Parameters
    ----------
    experiment, settings, progress
        As for `run`.
    variant, generation
        Keep only the rows of these.
    schemata, lengths
        Give a row for each of those schemata, or for each length, in each generation.

    Examples
    --------
    >>> sizes = gpexp.infinite_population("one-then-zeros", generation=5)
    """
    texts = [schemata] if isinstance(schemata, str) else list(schemata)
    if texts and lengths:
        raise InputError("ask for the lengths or for schemata, and not both at once")
    study = load_study(experiment, settings)
    variants = study.chosen(variant)
    objections = {each.name: reason for each in variants if (reason := objection(each))}
    if len(objections) == len(variants):
        modelled = [name for name in shipped_studies() if not all(map(objection, load_study(name).variants))]
        raise InputError(
            f"{study.name} has no exact infinite-population model: {next(iter(objections.values()))}. "
            f"For a finite population, use gpexp forecast. These studies have one: {', '.join(modelled)}"
        )
    tables = []
    for each in variants:
        if each.name in objections:
            logger.warning('variant "%s" has no exact model: %s', each.name, objections[each.name])
            continue
        if generation is not None and not 0 <= generation <= horizon(each):
            raise InputError(f"{study.name} has no generation {generation}; they run from 0 to {horizon(each)}")
        wanted = range(horizon(each) + 1) if generation is None else [generation]
        with located(f'variant "{each.name}"' if len(study.variants) > 1 else study.name):
            with located("schema"):
                chosen = parse_schemata(texts, each.symbols, partial(problems.behaviour_in, each.settings))
            title = f"{study.name}: iterating" if progress else None
            course, by_length = iterate(each, wanted if lengths else (), title, wanted[-1], chosen)
        table = by_length if lengths else course[course.generation >= wanted[0]].copy()
        for place, (key, value) in enumerate(swept_cells(each, study.variants).items()):
            table.insert(2 + place, key, value)
        tables.append(table)
    return pd.concat(tables, ignore_index=True)
