"""The shipped problem of a stored run, for what has to be scored again. A user's own is never loaded to read a run."""

from functools import lru_cache
from pathlib import Path

import numpy as np

from gpexp import problems
from gpexp.common.arrays import Floats
from gpexp.evolution.loop import Generation
from gpexp.problem import Problem
from gpexp.programs.notation.parsing import parse_all, with_constants
from gpexp.settings import Settings
from gpexp.store.reader import StoredRun


def problem_of(run: StoredRun) -> Problem:
    """With the folder's own copy of any data, split as it was for this run."""
    return _problem(run.folder.parents[2], run.settings.model_dump_json()).in_run(run.settings.seed, run.number)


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
