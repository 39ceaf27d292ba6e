"""The shipped problem of a stored run, for what has to be scored again. A user's own is never loaded to read a run."""

from functools import lru_cache
from pathlib import Path

import numpy as np

from gpexp import problems
from gpexp.behaviour.base import Behaviour
from gpexp.common.arrays import Floats
from gpexp.errors import InputError
from gpexp.evolution.loop import Generation
from gpexp.problem import Problem
from gpexp.programs.notation.parsing import parse_all, with_constants
from gpexp.settings import Settings
from gpexp.store.reader import StoredRun


def why_unscored(run: StoredRun) -> str:
    """Why gpexp cannot score a program of this run by itself; empty if it can."""
    is_shipped = run.variant.has_all_settings and run.settings.problem in problems.PROBLEMS
    return "" if is_shipped else "gpexp does not know what the symbols mean"


def behaviour_of(run: StoredRun) -> Behaviour:
    if why_unscored(run):
        raise InputError("it goes by what programs compute, which gpexp knows only for a study of a shipped problem")
    return problem_of(run).known_behaviour()


def problem_of(run: StoredRun) -> Problem:
    """With the folder's own copy of any data, split as it was for this run."""
    return _in_run(run.folder.parents[2], run.settings.model_dump_json(), run.settings.seed, run.number)


@lru_cache(4)
def _in_run(results: Path, stored: str, seed: int, number: int) -> Problem:
    return _problem(results, stored).in_run(seed, number)


@lru_cache(4)
def _problem(results: Path, stored: str) -> Problem:
    settings = Settings.model_validate_json(stored)
    files = {key: file.read_from(results) for key, file in settings.files.items() if not file.name.endswith(".py")}
    return problems.build(settings.model_copy(update={"files": files}))


def scores_as_parents(run: StoredRun, generation: Generation) -> Floats:
    """A generation's scores on the cases that its children were scored on."""
    if run.settings.case_share == 1:
        return generation.scores
    cases = problem_of(run).in_generation(run.settings.seed, run.number, generation.number + 1)
    assert cases.score_flat is not None
    return cases.score_flat(generation.population)


def is_scaled(run: StoredRun) -> bool:
    return bool(run.settings.options.get("scaling"))


def best_line(run: StoredRun) -> Floats:
    """The intercept and the slope that turn the best program's output into its prediction; NaN with no scaling."""
    if not is_scaled(run) or not (best := run.log.summary.best_program):
        return np.full(2, np.nan)
    problem = problem_of(run)
    assert problem.lines_flat is not None
    return problem.lines_flat(parse_all([best], with_constants(problem.symbols, [best])))[0]
