"""What is measured of each program: its score, and the schemata that it matches."""

from collections.abc import Sequence

import numpy as np

from gpexp.common.arrays import Floats
from gpexp.errors import NoTheory
from gpexp.evolution.engines import DeapEngine
from gpexp.evolution.scheme import Scheme
from gpexp.problem import Problem
from gpexp.programs.trees import Trees
from gpexp.schemata.notation import Schema, occurrences
from gpexp.selection.base import Candidates
from gpexp.usercode.seeding import seeded

LEAST_SCORINGS = 200
"""A user's score counts as deterministic if it repeats itself over at least this many scorings."""


def scored(programs: Trees, problem: Problem, scheme: Scheme) -> Candidates:
    """One copy of each program, with all that selection needs to know of it."""
    if problem.sample or problem.split:
        raise NoTheory("the cases are drawn at random")
    if problem.deterministic and problem.score_flat is not None:
        scores = problem.score_flat(programs)
    else:
        engine, rounds = DeapEngine(problem, programs, scheme.goal), []
        for seed in range(2 + LEAST_SCORINGS // len(programs)):
            with seeded(seed):
                rounds.append(engine.score(problem))
        scores = rounds[0]
        if engine.population is not programs:
            raise NoTheory("the score edits its programs")
        if not all(np.array_equal(scores, each, equal_nan=True) for each in rounds):
            raise NoTheory("the score is noisy")
    candidates = Candidates.of(programs, scores, scheme.goal)
    with seeded(0):
        return (
            candidates._replace(errors=problem.errors(programs), problem=problem) if scheme.sees_cases else candidates
        )


def occurrence_table(schemata: Sequence[Schema], programs: Trees) -> Floats:
    """The `occurrences`, by schema and program."""
    return np.array([occurrences(each, programs) for each in schemata], float).reshape(len(schemata), len(programs))
