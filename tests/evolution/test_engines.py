from collections import Counter
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from hypothesis import given

from gpexp.evolution.initialisers import first_population
from gpexp.evolution.loop import evolve
from gpexp.experiments.study.resolve import resolve_runnable
from gpexp.problems import PROBLEMS
from gpexp.selection import SELECTIONS
from tests.effort import examples
from tests.reference import breeding
from tests.support import LEVEL, LINEAR, OPERATORS, XOR, fit_p_value, from_trees, only, random_settings, randoms


def generations(**keys):
    return list(evolve(*resolve_runnable(keys), run=0))


def first(**keys):
    return first_population(*resolve_runnable({"population": 40_000} | keys), np.random.default_rng(1))


@pytest.mark.parametrize(
    "problem", [*({"problem": name} for name in PROBLEMS), {"problem": "xor", "grammar": "xor"}], ids=str
)
@examples(25)
@given(random=randoms())
def test_both_engines_give_the_same_populations(problem, random):
    keys = random_settings(random, [("x",)], XOR) | {
        **problem,
        "population": 30,
        "generations": 5,
        "seed": random.randrange(1000),
        "initial_depth": [1, 3],
        "max_depth": random.choice(["none", 4]),
        "max_size": random.choice(["none", 45]),
    }
    keys = {key: value for key, value in keys.items() if value is not None}
    if keys["selection"] == "proportionate" or not resolve_runnable(problem)[1].has_cases:
        keys["selection"] = "tournament"
    if "tournament_size" not in SELECTIONS[keys["selection"]].model_fields:
        del keys["tournament_size"]
    if not SELECTIONS[keys["selection"]].needs_cases:
        keys |= {"max_mean_size": random.choice(["none", "none", 6]), "tarpeian_rate": random.choice([0, 0.3])}
    for ours, theirs in zip(generations(**keys), generations(**keys, engine="compiled"), strict=True):
        assert from_trees(ours.population) == from_trees(theirs.population)
        assert np.array_equal(ours.scores, theirs.scores, equal_nan=True)


@pytest.mark.parametrize("engine", ["deap", "compiled"])
@pytest.mark.parametrize("operator", OPERATORS)
@pytest.mark.parametrize(
    ("problem", "program", "score"),
    [
        ("inc-ignore", "(INC^100000 0)", 99_900),
        ("one-then-zeros", "1(0)^100000", 1),
        ("xor", "(OR " * 100_000 + "x1" + " x2)" * 100_000, 3),
    ],
    ids=["inc-ignore", "one-then-zeros", "xor"],
)
def test_a_program_100_000_deep_scores_and_breeds(engine, operator, problem, program, score):
    keys = {"engine": engine, "problem": problem, "initial_programs": [program]} | only(operator)
    start, bred = generations(**keys, population=4, generations=1, max_depth=150_000)
    assert start.scores.tolist() == [score] * 4
    assert start.population.depths.tolist() == [100_000] * 4
    has_nothing_to_do = operator == "gaussian" or (operator == "permutation" and problem != "xor")
    assert bred.births.steps[0].added.any() != has_nothing_to_do
    assert bred.population.depths.max() <= 150_000


@pytest.mark.parametrize(("problem", "alphabet", "depths"), [("xor", XOR, [1, 2]), ("flat", LINEAR, [1, 2, 3])])
@pytest.mark.parametrize("method", ["grow", "full", "ramped"])
def test_initialisers_follow_the_enumerated_distribution(problem, alphabet, depths, method):
    programs = from_trees(first(problem=problem, initial_method=method, initial_depth=[depths[0], depths[-1]]))

    def distribution(methods):
        chances = Counter()
        for each, depth in product(methods, depths):
            for tree, chance in breeding.random_trees(alphabet, each, depth):
                chances[tree] += chance * Fraction(1, len(methods) * len(depths))
        return chances

    both = ["grow", "full"]
    assert fit_p_value(programs, distribution(both if method == "ramped" else [method])) > LEVEL
    assert fit_p_value(programs, distribution(["grow"] if method == "ramped" else both)) < LEVEL


def test_the_limiting_initialiser_draws_the_gamma_distribution():
    lengths = first(problem="flat", initial_method="limiting", initial_mean_size=5).sizes.tolist()

    def gamma(mean):
        r = (mean - 1) / (mean + 1)
        return {n: n * r ** (n - 1) * (1 - r) ** 2 for n in range(1, 200)}

    assert fit_p_value(lengths, gamma(5)) > LEVEL
    assert fit_p_value(lengths, gamma(5.2)) < LEVEL


def test_inc_ignore_starts_with_twenty_ignores_to_an_inc():
    programs = first(problem="inc-ignore")
    names = [programs.symbols[code].name for code in programs.codes if programs.symbols[code].arity]
    assert fit_p_value(names, {"INC": 1 / 21, "IGNORE": 20 / 21}) > LEVEL
    assert fit_p_value(programs.sizes.tolist(), dict.fromkeys(range(5, 21), 1 / 16)) > LEVEL


def test_initial_programs_repeat_in_order():
    assert first(problem="flat", initial_programs=["10", "0", "100"], population=7).sizes.tolist() == [2, 1, 3] * 2 + [
        2
    ]
