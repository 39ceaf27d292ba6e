"""The first population of a run."""

import numpy as np

from gpexp.problem import Problem
from gpexp.programs.notation.parsing import parse_all, with_constants
from gpexp.programs.random_trees import random_trees, symbol_chances
from gpexp.programs.symbols import Symbols
from gpexp.programs.trees import Trees
from gpexp.settings import Settings


def first_symbols(settings: Settings, problem: Problem) -> Symbols:
    """The problem's symbols, and the constants that the settings spell out."""
    return with_constants(problem.symbols, [*(settings.initial_programs or []), *settings.watch])


def first_population(settings: Settings, problem: Problem, rng: np.random.Generator) -> Trees:
    count, method, symbols = settings.population, settings.initial_method, first_symbols(settings, problem)
    if settings.initial_programs:
        programs = parse_all(settings.initial_programs, symbols)
        return programs.take(np.arange(count) % len(programs))
    if settings.initial_mean_size is not None:
        # N r^(N-1) (1-r)^2 with r = (mean-1) / (mean+1): the depth N - 1 is negative binomial.
        depths = rng.negative_binomial(2, 2 / (settings.initial_mean_size + 1), count)
    else:
        least, most = settings.initial_depth or (0, 0)
        depths = rng.integers(least, most + 1, count)
    full = rng.random(count) < 0.5 if method == "ramped" else np.full(count, method != "grow")
    chances = symbol_chances(problem.symbols, problem.initial_weights)
    trees = random_trees(symbols, chances, np.zeros(count, np.int64), depths, full, rng)
    return Trees(*problem.with_values(symbols, trees.codes), trees.offsets)
