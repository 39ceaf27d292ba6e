"""Fitness by size over all programs, against listing them naively."""

from collections import Counter
from itertools import product

import numpy as np
import pytest
from scipy import stats

import gpexp
from gpexp.experiments.study.files import load_study
from gpexp.programs.by_size import ProgramsBySize
from gpexp.programs.notation.printing import texts


def listed(symbols, size):
    """Every sequence of so many symbols that is one whole tree."""
    for codes in product(np.flatnonzero(symbols.is_drawn).tolist(), repeat=size):
        open_places = 1 + np.cumsum(symbols.arity[list(codes)] - 1)
        if open_places[-1] == 0 and (open_places[:-1] > 0).all():
            yield codes


@pytest.mark.parametrize(("problem", "size"), [("ant", 6), ("xor", 5), ("xor", 4), ("inc-ignore", 7)])
def test_every_program_is_listed_once_and_drawn_equally_often(problem, size):
    symbols = load_study({"problem": problem}).variants[0].symbols
    programs, wanted = ProgramsBySize(symbols, size), sorted(listed(symbols, size))
    rows = [tuple(row) for batch in programs.every(size) for row in batch.codes.reshape(-1, size).tolist()]
    assert sorted(rows) == wanted
    assert np.exp(programs.log_counts[size]) == pytest.approx(len(wanted))
    if wanted:
        drawn = programs.sample(size, 30 * len(wanted), np.random.default_rng(1))
        counts = Counter(map(tuple, drawn.codes.reshape(-1, size).tolist()))
        assert sorted(counts) == wanted
        assert stats.chisquare(list(counts.values())).pvalue > 0.001


def test_the_exact_row_is_that_of_scoring_each_program(study):
    programs = ProgramsBySize(load_study({"problem": "xor"}).variants[0].symbols, 7)
    every = [text for batch in programs.every(7) for text in texts(batch)]
    results = study(problem="xor", initial_programs=every, population=len(every), generations=0, runs=1)
    scores, row = results.table("individuals").fitness, gpexp.search_space("xor", sizes=7, jobs=1).iloc[0]
    assert (row.exact, row.programs, row.solutions) == (True, len(every), (scores == 4).sum())
    assert (row.mean_fitness, row.mean_low, row.median_fitness) == (scores.mean(), scores.mean(), scores.median())
    shares = gpexp.search_space("xor", sizes=7, distribution=True, jobs=1).set_index("fitness").share
    assert shares.to_dict() == scores.value_counts(normalize=True).to_dict()


def test_a_size_with_too_many_programs_is_an_estimate(command):
    """Each function of XOR's set has its negation there, so the mean is 2 at any size above 1."""
    row = command("space", "xor", "--size", 101, "--samples", 4000, "--jobs", 1).table.iloc[0]
    assert (row.exact, row.scored) == (False, 4000)
    assert row.mean_low < 2 < row.mean_high < row.mean_low + 0.1


def test_the_ant_s_shortest_solutions():
    assert gpexp.search_space("ant", sizes=[10, 11], jobs=1).solutions.tolist() == [0, 12]


@pytest.mark.long
def test_the_ant_s_solutions_of_length_12():
    assert gpexp.search_space("ant", sizes=12).solutions.tolist() == [48]
