"""Forecasts by breeding many runs, where the Markov chain is out of reach."""

import contextlib
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import pandas as pd
import scipy

from gpexp import problems
from gpexp.common.arrays import Floats
from gpexp.common.parallel import in_parallel, workers
from gpexp.errors import InputError
from gpexp.evolution.loop import Generation, evolve
from gpexp.experiments.run import memory
from gpexp.experiments.study.files import MAX_RUNS
from gpexp.futures.scoring import occurrence_table
from gpexp.problem import Problem
from gpexp.programs.symbols import Symbols
from gpexp.schemata.notation import Schema, parse_schemata, with_symbols_of
from gpexp.selection.proportionate import NothingToSelect
from gpexp.settings import Settings
from gpexp.store.summary import finite_mean
from gpexp.usercode import loading
from gpexp.usercode.seeding import other_threads_may_draw

FIRST_RUN = 10 * MAX_RUNS
"""Streams are keyed by the run's number, and no study has a run of this one or above."""
LEVEL = 0.95
_BATCH = 10


def bred(
    settings: Settings,
    start: Generation | None,
    schemata: Sequence[str],
    runs: int,
    jobs: int | None,
    title: str | None,
) -> Floats:
    """By run, generation and measure, the values of `_measured`. They are NaN once a run has failed."""
    problem, allowed = problems.build(settings), memory.allowance(workers(jobs))
    draws_globally = loading.draws_globally(settings, problem.symbols)
    if problem.score_flat is not None and not loading.names_code(settings):
        settings = settings.model_copy(update={"engine": "compiled"})
    tasks = [
        (settings, start, schemata, range(runs)[first : first + _BATCH], allowed) for first in range(0, runs, _BATCH)
    ]
    done = dict(in_parallel(_batch, tasks, jobs, title, apart=draws_globally and other_threads_may_draw()))
    return np.concatenate([done[first] for first in sorted(done)])


def _batch(
    settings: Settings, start: Generation | None, schemata: Sequence[str], runs: range, allowed_bytes: int
) -> tuple[int, Floats]:
    first = 0 if start is None else start.number
    values = np.full((len(runs), settings.generations + 1 - first, 4 + len(schemata)), np.nan)
    for rows, run in zip(values, runs, strict=True):
        own = loading.afresh(settings)
        problem = problems.build(own)
        per_node = memory.bytes_per_node(own, problem.symbols)
        generations = evolve(own, problem, FIRST_RUN + run, start, anyway=True)
        with contextlib.suppress(NothingToSelect):
            for row, generation in zip(rows, generations, strict=True):
                row[:] = _measured(generation, own, schemata, problem)
                try:
                    memory.check(own, per_node, len(generation.population.codes), allowed_bytes)
                except MemoryError as error:
                    raise InputError(f"generation {generation.number}: {error}; {memory.REMEDY}") from None
    return runs.start, values


def _measured(generation: Generation, settings: Settings, schemata: Sequence[str], problem: Problem) -> list[float]:
    """Whether it has a solution, whether it is all one program, its means, and the count of each schema."""
    population, scores = generation.population, generation.scores
    is_one = not np.ptp(population.sizes) and not np.ptp(population.codes.reshape(len(population), -1), axis=0).any()
    means = finite_mean(scores, np.ones(len(scores))), population.sizes.mean()
    counts: list[float] = []
    if schemata:
        symbols, parsed = _parsed(tuple(schemata), population.symbols, problem)
        counts = occurrence_table(parsed, population.over(symbols)).sum(axis=1).tolist()
    scores = scores if generation.full_score is None else np.array([generation.full_score])
    return [bool(settings.is_solved_by(scores).any()), is_one, *means, *counts]


@lru_cache(1)
def _parsed(schemata: tuple[str, ...], symbols: Symbols, problem: Problem) -> tuple[Symbols, list[Schema]]:
    """A run's symbols grow by each constant that it draws."""
    symbols = with_symbols_of(schemata, symbols, closed=True)
    return symbols, parse_schemata(schemata, symbols, problem.known_behaviour)


def share_of(happened: np.ndarray, counted: np.ndarray) -> Floats:
    """Over the first axis, among the runs that are `counted`: the share, and Clopper and Pearson's interval."""
    hits, runs, tail = (happened & counted).sum(axis=0), counted.sum(axis=0), (1 - LEVEL) / 2
    low = np.where(hits > 0, scipy.special.betaincinv(hits, runs - hits + 1, tail), 0)
    high = np.where(hits < runs, scipy.special.betaincinv(hits + 1, runs - hits, 1 - tail), 1)
    return np.where(runs > 0, [hits / np.maximum(runs, 1), low, high], np.nan)


def mean_of(values: Floats) -> Floats:
    """Over the first axis, leaving out NaN: the mean, and Student's interval."""
    table = pd.DataFrame(values)
    with np.errstate(over="ignore", invalid="ignore"):
        mean, half_width = table.mean(), table.sem() * scipy.special.stdtrit(table.count() - 1, (1 + LEVEL) / 2)
    return np.array([mean, mean - half_width, mean + half_width])
