"""What a finite population will do: exactly while its Markov chain is small, and else from an ensemble of runs."""

import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gpexp import problems
from gpexp.common.arrays import Floats
from gpexp.common.parallel import tracked
from gpexp.errors import InputError, NoTheory, located
from gpexp.evolution.initialisers import first_population, first_symbols
from gpexp.evolution.loop import Generation
from gpexp.experiments.forecast import ensemble, what_if
from gpexp.experiments.study.files import MAX_RUNS, Experiment, load_study, shipped_studies
from gpexp.futures.chain import Chain
from gpexp.futures.scoring import occurrence_table
from gpexp.futures.start import random_start
from gpexp.programs.symbols import Symbols
from gpexp.schemata.notation import Schema, parse_schemata, text_of, with_symbols_of
from gpexp.selection.base import NO_DRAWS
from gpexp.settings import Settings
from gpexp.store.manifest import swept_cells
from gpexp.store.summary import headroom
from gpexp.usercode.seeding import undisturbed

logger = logging.getLogger("gpexp")

SAMPLES = 200
MEASURES = ("solved", "converged", "mean_fitness", "mean_size")
OF_SCHEMATA = ("expected", "extinction")

Course = dict[str, Floats]
"""For each measure, three rows by generation: its value and the ends of its interval. Schemata add a first axis."""


def forecast(
    experiment: Experiment,
    schemata: str | Sequence[str] = (),
    *,
    variant: str | None = None,
    run: int | None = None,
    generation: int | None = None,
    settings: Mapping[str, Any] | None = None,
    samples: int = SAMPLES,
    estimate: bool = False,
    jobs: int | None = None,
    progress: bool = False,
) -> pd.DataFrame:
    """By generation: the chances that a run is `solved` by then and has `converged`, and its expected means.

    Parameters
    ----------
    experiment
        A study as for `run`; or a results folder, whose own Python is then executed.
    schemata
        Add each one's `expected` count, and its chance of `extinction`.
    variant, run, generation
        The last two say where to start in a results folder, by default at the end of run 0.
    settings
        Overrides. For a results folder they give a second `future`, beside the unchanged one.
    samples, estimate
        The runs behind a value that is not `exact`; and whether to breed them even where it could be.
    jobs, progress
        The number of processes, by default one for each core; and whether to show progress bars.

    Examples
    --------
    >>> future = gpexp.forecast({"problem": "xor", "population": 10, "generations": 3}, samples=20)
    """
    if not 2 <= samples <= MAX_RUNS:
        raise InputError(f"samples = {samples}: should be from 2 to {MAX_RUNS:,}")
    texts = [schemata] if isinstance(schemata, str) else list(schemata)
    asked = _Forecaster(texts, samples, estimate, jobs, progress)
    with undisturbed():
        if is_folder(experiment):
            fork = what_if.fork(Path(os.fspath(experiment)), variant, run or 0, generation, settings or {})  # type: ignore[arg-type]
            tables = [
                _labelled(asked.table(name, own, fork.start, fork.is_solved(own)), fork.labels | {"future": name})
                for name, own in fork.futures.items()
            ]
        elif run is not None or generation is not None:
            raise InputError("a run and a generation say where to start in a results folder, and this is not one")
        else:
            study = load_study(experiment, settings)
            tables = [
                _labelled(
                    asked.table(each.name if len(study.variants) > 1 else study.name, each.settings),
                    {"variant": each.name} | swept_cells(each, study.variants),
                )
                for each in study.chosen(variant)
            ]
    table = pd.concat(tables, ignore_index=True)
    if not table.failed.any():
        return table.drop(columns=["failed", "failed_low", "failed_high"])
    logger.warning(
        "A run can fail here, when no program has any fitness. `failed` is that chance. Apart from `solved`, the other "
        "columns are of the runs that go on."
    )
    return table


def is_folder(experiment: Experiment) -> bool:
    return not isinstance(experiment, Mapping) and experiment not in shipped_studies() and Path(experiment).is_dir()


def _labelled(table: pd.DataFrame, labels: Mapping[str, Any]) -> pd.DataFrame:
    first = [key for key in ("variant", "run") if key in labels]
    order = dict.fromkeys([*first, "generation", *labels, *table.columns])
    return table.assign(**labels)[list(order)]


@dataclass(frozen=True)
class _Forecaster:
    schemata: list[str]
    samples: int
    estimate: bool
    jobs: int | None
    progress: bool

    def table(
        self, name: str, settings: Settings, start: Generation | None = None, solved: bool = False
    ) -> pd.DataFrame:
        """From `start`, or else from the first population. `solved` says that the run already has been."""
        with located(name):
            symbols = first_symbols(settings, problems.build(settings)) if start is None else start.population.symbols
            with located("schema"):
                symbols = with_symbols_of(self.schemata, symbols, closed=True)
                parsed = parse_schemata(self.schemata, symbols, lambda: problems.behaviour_in(settings))
            course = None
            try:
                course = None if self.estimate else self._by_chain(name, settings, start, symbols, parsed)
            except NoTheory as error:
                logger.info("%s: estimating from %d runs, because %s.", name, self.samples, error)
            exact, course = course is not None, course or self._by_ensemble(name, settings, start)
        if settings.target is None or solved:
            course["solved"][:] = 1 if solved else np.nan
        first = 0 if start is None else start.number
        table = _tabulated(course, range(first, settings.generations + 1), list(map(text_of, parsed)))
        table.insert(1 + len(MEASURES), "exact", exact)
        return table.assign(
            goal=settings.goal, samples=pd.array([None if exact else self.samples] * len(table), "Int64")
        )

    def _by_chain(
        self, name: str, settings: Settings, start: Generation | None, symbols: Symbols, schemata: list[Schema]
    ) -> Course:
        problem, chances = problems.build(settings), None
        if start is not None:
            first = start.population
        elif settings.initial_programs:
            first = first_population(settings, problem, NO_DRAWS)
        else:
            first, chances = random_start(settings, problem, symbols)
        steps = settings.generations - (0 if start is None else start.number)
        chain = Chain(settings, problem, first.over(symbols), chances, steps)
        scores, matches = chain.candidates.scores, occurrence_table(schemata, chain.programs)
        is_finite, scale, rows = np.isfinite(scores), headroom(scores), []
        title = f"{name}: solving" if self.progress else None
        for counts, weights, solved, failed in tracked(chain.distributions(), steps + 1, title):
            with np.errstate(invalid="ignore"):
                fitness = counts @ np.where(is_finite, scores / scale, 0) / (counts @ is_finite)
            found = matches @ counts.T
            rows.append(
                {
                    "solved": solved,
                    "converged": _expected(np.count_nonzero(counts, axis=1) == 1, weights),
                    "mean_fitness": _expected(fitness, weights) * scale,
                    "mean_size": _expected(counts @ chain.programs.sizes / counts.sum(axis=1), weights),
                    "failed": failed,
                    "expected": [_expected(each, weights) for each in found],
                    "extinction": [_expected(each == 0, weights) for each in found],
                }
            )
        return {key: np.stack([np.array([row[key] for row in rows], float).T] * 3, axis=-2) for key in rows[0]}

    def _by_ensemble(self, name: str, settings: Settings, start: Generation | None) -> Course:
        title = f"{name}: breeding" if self.progress else None
        values = ensemble.bred(settings, start, self.schemata, self.samples, self.jobs, title)
        solves, is_one, fitness, size, *counts = np.moveaxis(values, 2, 0)
        going, everyone = ~np.isnan(size), np.ones(size.shape, bool)
        course = {
            "solved": ensemble.share_of(np.logical_or.accumulate(solves == 1, axis=1), everyone),
            "converged": ensemble.share_of(is_one == 1, going),
            "mean_fitness": ensemble.mean_of(fitness).clip(-np.inf if (fitness < 0).any() else 0),
            "mean_size": ensemble.mean_of(size).clip(1),
            "failed": ensemble.share_of(~going, everyone),
            "expected": np.array([ensemble.mean_of(each).clip(0) for each in counts]),
            "extinction": np.array([ensemble.share_of(each == 0, going) for each in counts]),
        }
        if start is not None or settings.initial_programs:  # The first population is known.
            for rows in filter(len, course.values()):
                rows[..., 1:, 0] = rows[..., :1, 0]
        return course


def _expected(values: np.ndarray, chances: Floats) -> float:
    """Among the populations that have a value."""
    known = ~np.isnan(values) & (chances > 0)
    return float(np.average(values[known], weights=chances[known])) if known.any() else np.nan


def _tabulated(course: Course, generations: range, schemata: list[str]) -> pd.DataFrame:
    """The values come first, and then their intervals."""

    def columns(names: Sequence[str], row: int, suffix: str = "") -> dict[str, Floats]:
        return {
            name + suffix: course[name][:, row].T.ravel() if name in OF_SCHEMATA else course[name][row].repeat(copies)
            for name in names
        }

    copies, more = max(len(schemata), 1), OF_SCHEMATA if schemata else ()
    table: dict[str, Any] = {"generation": np.repeat(generations, copies)} | columns(MEASURES, 0)
    table |= {"schema": schemata * len(generations)} if schemata else {}
    table |= columns([*more, "failed"], 0)
    for name in (*MEASURES, *more, "failed"):
        table |= columns([name], 1, "_low") | columns([name], 2, "_high")
    return pd.DataFrame(table)
