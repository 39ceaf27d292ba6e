import numpy as np
import pytest
from hypothesis import given

from gpexp import InputError
from gpexp.evolution.selection import elite_counts, probabilities
from gpexp.settings import Settings
from tests.reference import breeding
from tests.support import random_case, randoms


def selected(scores, **keys):
    return probabilities(np.array(scores, float), np.ones(len(scores)), Settings(**keys))


@given(randoms())
def test_probabilities_equal_enumeration_with_and_without_counts(random):
    case = random_case(random)
    counts = np.array([random.randint(1, 2) for _ in case.scores])
    each = breeding.selection(np.repeat(case.scores, counts).tolist(), case.keys)
    by_row = np.bincount(np.repeat(np.arange(len(counts)), counts), np.array(each, float))
    assert probabilities(np.array(case.scores, float), counts, case.settings) == pytest.approx(by_row)


@pytest.mark.parametrize("goal", ["max", "min"])
def test_nan_ranks_below_everything(goal):
    worst = -np.inf if goal == "max" else np.inf
    assert selected([np.nan, worst, 1], goal=goal, selection="tournament") == pytest.approx(np.array([1, 3, 5]) / 9)
    assert selected([np.nan, 1, 1], goal=goal).tolist() == [0, 0.5, 0.5]
    assert elite_counts(np.array([np.nan, 1, 1]), np.array([1, 1, 2]), Settings(goal=goal, elitism=2)).tolist() == [
        0,
        1,
        1,
    ]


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
