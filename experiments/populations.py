"""Questions about one population file."""

import logging
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gpexp.analysis.schema_tables import census_frame, checked_kind, order_frame, schema_frame
from gpexp.errors import InputError, located
from gpexp.evolution.initialisers import check_limits
from gpexp.evolution.selection import elite_counts
from gpexp.evolution.size_control import select
from gpexp.experiments.resolve import resolve
from gpexp.experiments.study import as_toml_values
from gpexp.problem import Problem
from gpexp.programs.distinct import distinct_shapes, distinct_trees
from gpexp.programs.files import PopulationFile, read_population
from gpexp.programs.parsing import is_digit_string, read
from gpexp.programs.symbols import ANY_NODE, WILDCARDS, Symbol, Symbols
from gpexp.programs.trees import Trees
from gpexp.schemata.census import count_by_order, count_schemata
from gpexp.schemata.listing import check_listable
from gpexp.schemata.patterns import Patterns
from gpexp.settings import Settings
from gpexp.streams import Purpose, stream
from gpexp.theory.forecast import by_theorem, forecast
from gpexp.theory.pool import MatingPool

logger = logging.getLogger("gpexp")

File = str | os.PathLike[str]


def census(
    file: File,
    *,
    kind: str = "fixed",
    listing: bool = False,
    by_order: bool = False,
    settings: Mapping[str, Any] | None = None,
) -> pd.DataFrame:
    """Count the distinct programs, hyperspaces and schemata of a population file.

    `kind` is "fixed" or "rooted". With `listing` there is a row for each schema, and with `by_order` a row for
    each order. `settings` may name a `problem`, to check the symbols and to score a file that has no fitness.
    """
    if listing and by_order:
        raise InputError("ask for either the list of schemata or the counts by order")
    resolved, problem = resolve(as_toml_values(settings or {}))
    population, chosen = read_population(Path(file), problem.symbols if problem else None), checked_kind(kind)
    programs, rng = population.programs, stream(resolved.seed, 0, 0, Purpose.CENSUS)
    with located(os.fspath(file)):
        if by_order:
            return order_frame(count_by_order(programs, chosen, rng))
        count = count_schemata(programs, chosen, rng)
        if listing:
            check_listable(count, int(programs.sizes.max()))
            scores = _scores(population, problem)
            scores = np.full(len(programs), np.nan) if scores is None else scores
            return schema_frame(programs, population.counts, scores, chosen)
    sizes = {"programs": len(distinct_trees(programs).first), "hyperspaces": len(distinct_shapes(programs).first)}
    return pd.DataFrame([sizes]).join(census_frame([count]))


def predict(file: File, schemata: str | Sequence[str], *, settings: Mapping[str, Any] | None = None) -> pd.DataFrame:
    """The expected count of each schema among as many offspring as the file has programs.

    There is a row for the exact expectation, and one for each bound that is defined for that kind of schema.
    """
    schemata, values = ([schemata] if isinstance(schemata, str) else list(schemata), as_toml_values(settings or {}))
    if not schemata:
        raise InputError("give at least one schema")
    if "population" in values:
        raise InputError("population cannot be set here: the offspring are as many as the file's programs")
    resolved, problem = resolve({"population": 10**9} | values)
    population = read_population(Path(file), problem.symbols if problem else None)
    programs = population.programs
    with located("schema"):
        if problem is None:
            programs = _with_symbols_of(schemata, programs)
        patterns = Patterns.parse(schemata, programs.symbols)
    with located(os.fspath(file)):
        scores = _scores(population, problem)
        if scores is None:
            raise InputError("there is no fitness column; add one, or name a problem to score with: --set problem=xor")
        _check_predictable(resolved, problem, int(population.counts.sum()))
        check_limits(programs, resolved)
        p, _ = select(programs, scores, population.counts, resolved, stream(resolved.seed, 0, 0, Purpose.SIZE_CONTROL))
    pool = MatingPool(programs, population.counts, p, elite_counts(scores, population.counts, resolved)).merged()
    rows = by_theorem(pd.DataFrame(forecast(patterns, pool, resolved)), ["schema", "count"])
    return rows[["schema", "theorem", "count", "expected", "applies", "reason"]]


def _scores(population: PopulationFile, problem: Problem | None) -> np.ndarray | None:
    return problem.scores(population.programs) if population.fitness is None and problem else population.fitness


def _check_predictable(settings: Settings, problem: Problem | None, size: int) -> None:
    if settings.goal is None:
        raise InputError("no goal says whether high or low fitness is good; add --set goal=max or --set goal=min")
    if problem is None and (settings.point_mutation_rate or settings.p_random_tree):
        raise InputError("mutation draws from the problem's symbols, so name the problem, as in --set problem=xor")
    if settings.tarpeian_rate:
        raise InputError("tarpeian_rate strikes programs at random, so it has predictions only within a run")
    if settings.elitism > size:
        raise InputError(f"elitism = {settings.elitism} is more than the file's {size} programs")


def _with_symbols_of(schemata: Sequence[str], programs: Trees) -> Trees:
    """Without a problem, a symbol that only a schema has may be real: it is just absent from this population."""
    symbols = list(programs.symbols)
    for text in schemata:
        with located(f'"{text}"'):
            used = [] if is_digit_string(text) else [symbol for symbol, _ in read(text)]
        for symbol in dict.fromkeys(used):
            if symbol.name == ANY_NODE and all(known.arity != symbol.arity for known in symbols):
                symbols.append(Symbol(f"(any of arity {symbol.arity})", symbol.arity))
            elif symbol.name not in WILDCARDS and all(known.name != symbol.name for known in symbols):
                logger.warning('no program in the file has the symbol "%s"', symbol.name)
                symbols.append(symbol)
    extended = Symbols(symbols)
    return Trees(extended, programs.codes.astype(extended.dtype), programs.offsets)
