"""The engine's children against the enumerated distribution."""

import numpy as np
import pytest

from gpexp.births import splice
from gpexp.selection.base import Candidates, elites_of
from gpexp.variation import CROSSOVERS, MUTATIONS
from tests.reference import breeding
from tests.reference.trees import read
from tests.support import (
    LEVEL,
    LINEAR,
    OPERATORS,
    SMALL,
    SUBTYPED,
    TYPED,
    fit_p_value,
    from_trees,
    only,
    points_of,
    problem_of,
    scheme_for,
    to_trees,
)

POPULATIONS = {
    "trees": (SMALL, ["(AND (OR x y) (NOT z))", "(OR x (AND y y))", "(NOT x)", "y"]),
    "typed": (
        TYPED,
        [
            "(add_f_ff (when_f_bf (pos_b_f x_f_) y_f_) x_f_)",
            "(when_f_bf (not_b_b (neg_b_f y_f_)) x_f_)",
            "(add_f_ff y_f_ y_f_)",
            "x_f_",
        ],
    ),
    "subtyped": (
        SUBTYPED,
        [
            "(add_n_nn (odd_t_i one_i_) x_n_)",
            "(mod_i_in (not_t_t (odd_t_i two_i_)) x_n_)",
            "(abs_n_i one_i_)",
            "two_i_",
        ],
    ),
    "chains": (LINEAR, ["(1+ (0+ (0+ 0)))", "(0+ (1+ 0))", "(1+ 0)", "0"]),
}
SCORES = [4, 3, 2, 1]
COPIES = 10_000
NO_CROSSOVER = {"crossover": "none", "mutation_depth": 1}
SCHEMES = [
    {"crossover": "none"},
    *({"crossover": name, "crossover_points": points} for name in CROSSOVERS for points in points_of(name)),
    *({"crossover": "none", "mutation": name, "mutation_rate": 0.75} for name in MUTATIONS),
    *(only(name) | {"max_depth": 3, "max_size": 6} for name in OPERATORS),
    {"crossover": "uniform", "crossover_rate": 0.5, "mutation": "insert", "mutation_rate": 0.25}
    | {"subtree_mutation_rate": 0.125, "mutation_depth": 1, "max_size": 6, "point_mutation_rate": 0.125},
    {"crossover_rate": 1.0, "max_depth": 3, "selection": "tournament"},
    {"crossover_rate": 1.0, "max_size": 6, "goal": "min"},
    NO_CROSSOVER | {"headless_chicken_rate": 1.0, "mutation_depth": 2},
    {"crossover": "one-point", "point_mutation_rate": 0.125},
    {"max_size": 6, "point_mutation_rate": 0.125},
    NO_CROSSOVER | {"subtree_mutation_rate": 1.0, "max_depth": 3},
    NO_CROSSOVER | {"headless_chicken_rate": 1.0, "mutation_method": "full"},
    {"crossover_rate": 0.5, "subtree_mutation_rate": 0.25, "headless_chicken_rate": 0.125, "mutation_depth": 1}
    | {"max_size": 6, "point_mutation_rate": 0.125},
]


def bred(population, alphabet, keys):
    scheme, rng = scheme_for({"goal": "max", "population": COPIES} | keys), np.random.default_rng(1)
    parents = to_trees(population, alphabet).take(np.arange(4 * COPIES) % 4)
    scores = np.tile(np.array(SCORES, float), COPIES)
    pick = scheme.chances(Candidates.of(parents, scores, scheme.goal), None, rng).pick
    elites = elites_of(scores, scheme.goal, scheme.elitism)
    return from_trees(splice(parents, scheme.breeding.draw(parents, scores, elites, pick, problem_of(alphabet), rng)))


def p_value(name, bred_with, judged_as):
    alphabet, texts = POPULATIONS[name]
    population = list(map(read, texts))
    expected = breeding.children(population, breeding.selection(population, SCORES, judged_as), alphabet, judged_as)
    return fit_p_value(bred(population, alphabet, bred_with), expected)


@pytest.mark.parametrize("name", POPULATIONS)
@pytest.mark.parametrize("keys", SCHEMES, ids=str)
def test_children_follow_the_enumerated_distribution(name, keys):
    assert p_value(name, keys, keys) > LEVEL


@pytest.mark.parametrize(
    ("bred_with", "judged_as"),
    [
        ({"crossover_points": "links"}, {}),
        ({"crossover": "one-point"}, {"crossover_points": "links"}),
        ({"crossover_rate": 0.75}, {}),
        ({"crossover": "size-fair"}, {}),
        ({"crossover": "uniform"}, {"crossover": "one-point", "crossover_points": "nodes"}),
        (only("shrink"), only("hoist")),
        (NO_CROSSOVER | {"subtree_mutation_rate": 1.0}, NO_CROSSOVER | {"headless_chicken_rate": 1.0}),
    ],
)
def test_a_wrong_operator_is_rejected(bred_with, judged_as):
    assert p_value("trees", bred_with, judged_as) < LEVEL


def test_elites_come_first_and_are_not_mutated():
    alphabet, texts = POPULATIONS["trees"]
    children = bred(list(map(read, texts)), alphabet, {"elitism": 3, "point_mutation_rate": 1.0, "crossover": "none"})
    assert children[:3] == [read(texts[0])] * 3
    assert read(texts[0]) not in children[3:]
