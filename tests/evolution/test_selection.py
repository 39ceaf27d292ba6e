from functools import partial

import numpy as np
import pytest
from deap import base, tools
from hypothesis import given

from gpexp import InputError
from gpexp.selection import SELECTIONS, epsilon_lexicase, lexicase
from gpexp.selection.base import NO_DRAWS, elite_counts
from tests.effort import examples
from tests.reference import replay
from tests.reference import selection as naive
from tests.reference.selection import Program
from tests.support import LEVEL, fit_p_value, randoms, scheme_for
from tests.twins import candidates_of


def selected(scores, goal, **keys):
    candidates = candidates_of([Program(score) for score in scores], goal)
    return scheme_for(keys).selection.chances(candidates, NO_DRAWS).p


def random_programs(random, count, cases=4):
    levels = random.choice([[0, 1], [0, 1, 2, 5], [0, 0.25, 1, 1.5, 7, 40]])
    return [
        Program(random.randint(1, 4), random.randint(1, 3), tuple(random.choices(levels, k=cases)))
        for _ in range(count)
    ]


def random_keys(random, name):
    return {
        "selection": name,
        "goal": random.choice(["max", "min"]),
        "tournament_size": random.randint(1, 3),
        "rank_pressure": random.choice([1.0, 1.3, 2.0]),
        "truncation_share": random.choice([0.01, 0.3, 0.5, 1.0]),
        "size_pressure": random.choice([1.0, 1.4, 2.0]),
    }


def chances(programs, keys, rng=NO_DRAWS, **changes):
    candidates = candidates_of(programs, keys["goal"])._replace(**changes)
    return SELECTIONS.built(keys["selection"], keys).chances(candidates, rng)


@pytest.mark.parametrize("name", SELECTIONS)
@given(random=randoms())
def test_probabilities_equal_enumeration_with_and_without_counts(name, random):
    programs, keys = random_programs(random, random.randint(1, 5)), random_keys(random, name)
    counts = np.array([random.randint(1, 2) for _ in programs])
    rows = np.repeat(np.arange(len(counts)), counts)
    each = naive.chances([programs[row] for row in rows], keys)
    found = chances(programs, keys, counts=counts)
    assert found.p == pytest.approx(np.bincount(rows, np.array(each, float)), rel=1e-9, abs=0)
    assert found.draws == 0


@pytest.mark.parametrize("name", SELECTIONS)
@examples(5)
@given(random=randoms())
def test_parents_are_drawn_with_those_probabilities(name, random):
    programs, keys = random_programs(random, 7), random_keys(random, name)
    picks = chances(programs, keys).pick(20_000, np.random.default_rng(1)).tolist()
    assert fit_p_value(picks, {row: p for row, p in enumerate(naive.chances(programs, keys)) if p}) > LEVEL


@pytest.mark.parametrize("name", ["lexicase", "epsilon-lexicase"])
@examples(5)
@given(random=randoms())
def test_an_estimate_is_marked_and_breeding_does_not_go_by_it(name, random):
    programs, keys = random_programs(random, 9), random_keys(random, name)
    exact = chances(programs, keys)
    with pytest.MonkeyPatch.context() as patch:
        for module in (lexicase, epsilon_lexicase):
            patch.setattr(module, "MAX_STEPS", 0)
        estimate = chances(programs, keys, np.random.default_rng(2))
    assert estimate.draws == 2000
    counted = np.repeat(np.arange(9), np.rint(estimate.p * 2000).astype(int)).tolist()
    assert fit_p_value(counted, {row: p for row, p in enumerate(exact.p) if p}) > LEVEL
    assert np.array_equal(*(each.pick(500, np.random.default_rng(3)) for each in (exact, estimate)))


def by_deap(select, programs, values, weights):
    """The chance of each program under one of DEAP's own functions."""
    fitness, individuals = type("Fitness", (base.Fitness,), {"weights": weights}), []
    for row, program in enumerate(programs):
        individual = type("Individual", (list,), {"row": row, "fitness": fitness(values(program))})
        individuals.append(individual([0] * program.size))
    found = replay.distribution(lambda: select(individuals, 1)[0].row)
    return [float(found[row]) for row in range(len(programs))]


@examples(15)
@given(random=randoms())
def test_double_tournament_equals_deap_s(random):
    programs, keys = random_programs(random, 3), random_keys(random, "double-tournament")
    sizes = {"fitness_size": min(keys["tournament_size"], 2), "parsimony_size": keys["size_pressure"]}
    select, weight = partial(tools.selDoubleTournament, **sizes, fitness_first=True), 1 if keys["goal"] == "max" else -1
    ours = chances(programs, keys | {"tournament_size": sizes["fitness_size"]}).p
    assert ours == pytest.approx(by_deap(select, programs, lambda each: (each.score,), (weight,)))


@pytest.mark.parametrize(
    ("name", "select"), [("lexicase", tools.selLexicase), ("epsilon-lexicase", tools.selAutomaticEpsilonLexicase)]
)
@examples(50)
@given(random=randoms())
def test_lexicase_equals_deap_s(name, select, random):
    programs = random_programs(random, random.randint(1, 7))
    ours = chances(programs, random_keys(random, name)).p
    assert ours == pytest.approx(by_deap(select, programs, lambda each: each.errors, (-1,) * 4))


def test_reference_values():
    example = [Program(score, size) for score, size in zip([4, 1, 3, 1], [7, 7, 3, 5], strict=True)]
    assert chances(example, {"selection": "rank", "goal": "max"}).p * 12 == pytest.approx([6, 1, 4, 1])
    double = chances(example, {"selection": "double-tournament", "goal": "max"}).p
    assert double == pytest.approx([231 / 640, 33 / 320, 51 / 128, 11 / 80])
    # The errors on XOR of (OR x1 x2), (NAND x1 x2), x1, (AND x1 x2) and (OR x2 x1).
    errors = [(0, 0, 0, 1), (1, 0, 0, 0), (0, 1, 0, 1), (0, 1, 1, 1), (0, 0, 0, 1)]
    by_cases = chances([Program(0, 1, each) for each in errors], {"selection": "lexicase", "goal": "max"}).p
    assert by_cases == pytest.approx([1 / 4, 1 / 2, 0, 0, 1 / 4])


def test_rounding_lets_no_extra_program_through_truncation():
    assert np.count_nonzero(selected(range(100), "max", selection="truncation", truncation_share=0.07)) == 7


@pytest.mark.parametrize("name", SELECTIONS)
def test_a_program_that_scores_nan_is_the_least_likely(name):
    programs = [
        Program(np.nan, 1, (np.nan, np.nan)),
        Program(1, 1, (np.inf, 3)),
        Program(2, 1, (1, 9)),
        Program(2, 1, (2, 4)),
    ]
    p = chances(programs, {"selection": name, "goal": "max"}).p
    assert (p.sum(), p[0]) == (pytest.approx(1), p.min())


@pytest.mark.parametrize("goal", ["max", "min"])
def test_nan_ranks_below_everything(goal):
    worst = -np.inf if goal == "max" else np.inf
    assert selected([np.nan, worst, 1], goal=goal, selection="tournament") == pytest.approx(np.array([1, 3, 5]) / 9)
    assert selected([np.nan, 1, 1], goal=goal).tolist() == [0, 0.5, 0.5]
    assert elite_counts(np.array([np.nan, 1, 1]), np.array([1, 1, 2]), goal, 2).tolist() == [0, 1, 1]


@pytest.mark.parametrize(
    ("scores", "goal"),
    [
        ([1, -1], "max"),
        ([0, 0], "max"),
        ([np.nan], "max"),
        ([np.inf, 1], "max"),
        ([-1, 1], "min"),
        ([-np.inf, 1], "min"),
    ],
)
def test_unusable_fitness_suggests_a_tournament(scores, goal):
    with pytest.raises(InputError, match="tournament"):
        selected(scores, goal=goal)


def test_huge_fitness_does_not_overflow():
    assert selected([1e308, 1e308], goal="max").tolist() == [0.5, 0.5]


@pytest.mark.parametrize(
    ("name", "errors", "p"),
    [
        ("lexicase", [2e307, 1e308], [1, 0]),
        ("lexicase", [np.nan, np.finfo(float).max], [0, 1]),
        ("epsilon-lexicase", [0, 1e308, 2e307], [0.5, 0, 0.5]),
    ],
)
def test_lexicase_tells_huge_errors_apart(name, errors, p):
    assert chances([Program(0, 1, (each,)) for each in errors], {"selection": name, "goal": "max"}).p.tolist() == p
