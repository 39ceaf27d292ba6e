"""How a trial is judged, on outcomes whose truth is known."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from gpexp.analysis.comparison.paired_tests import shift
from gpexp.analysis.comparison.trial import Measure, picks
from gpexp.store.trial import AS_IT_IS
from tests import effort


def recommended(rng, *, score=1.0, size=1.0, hits=False):
    """Of five changes, the last multiplies the error and the size by these factors."""
    names = [AS_IT_IS, "a", "b", "c", "true"]
    errors, sizes = (
        pd.DataFrame(np.exp(rng.normal(0, 0.3, (20, 5)) + rng.normal(0, 1, (20, 1))), columns=names) for _ in "es"
    )
    errors["true"] *= score
    sizes["true"] *= size
    scores = Measure("fitness", "max", -errors.round()) if hits else Measure("fitness", "min", errors)
    found = picks(scores, Measure("size", "min", sizes), range(10), range(10, 20))
    return next(((each.variant, each.measure.name) for each in found if each.is_confirmed), None)


@pytest.mark.parametrize("hits", [False, True])
def test_changes_that_make_no_difference_are_seldom_recommended(hits):
    rng, trials = np.random.default_rng(1), effort.count(200)
    assert sum(recommended(rng, hits=hits) is not None for _ in range(trials)) <= trials / 20


@pytest.mark.parametrize(
    ("factors", "wanted"),
    [({"score": 0.4}, ("true", "fitness")), ({"size": 0.3}, ("true", "size")), ({"size": 0.3, "score": 2}, None)],
)
def test_a_real_gain_is_found_and_small_programs_that_cost_much_are_not(factors, wanted):
    rng = np.random.default_rng(2)
    assert sum(recommended(rng, **factors) == wanted for _ in range(20)) >= 14


def test_the_one_sided_test_is_wilcoxon_s():
    values = pd.DataFrame(np.random.default_rng(3).normal([0, 1], 1, (12, 2)), columns=[AS_IT_IS, "new"])
    wanted = stats.wilcoxon(values.new - values[AS_IT_IS], alternative="greater").pvalue
    assert Measure("fitness", "max", values).p_value("new", None) == pytest.approx(wanted)
    assert Measure("fitness", "min", values).p_value("new", None, of_harm=True) == pytest.approx(wanted)
    assert Measure("fitness", "min", values).p_value("new", None) == 1


@pytest.mark.parametrize("count", [6, 9, 25])
def test_an_interval_holds_just_the_shifts_that_the_test_would_not_reject(count):
    own = pd.Series(np.random.default_rng(count).normal(1, 1, count))
    _, low, high = shift(own, own * 0)
    for (end, outwards), step in product(((low, -1), (high, 1)), (-1e-9, 1e-9)):
        assert (stats.wilcoxon(own - end - outwards * step).pvalue <= 0.05) == (step > 0)
    assert np.isnan(shift(own[:5], own[:5] * 0)[1:]).all()


def test_small_programs_are_not_recommended_if_the_confirming_seeds_score_worse():
    noise = np.linspace(0.01, 0.2, 20)
    errors = pd.DataFrame({AS_IT_IS: 1.0, "small": np.exp(np.where(np.arange(20) < 10, -1 - noise, noise))})
    sizes = pd.DataFrame({AS_IT_IS: 100.0, "small": 20 + noise})
    found = picks(Measure("fitness", "min", errors), Measure("size", "min", sizes), range(10), range(10, 20))
    assert [(each.measure.name, each.is_confirmed) for each in found] == [("fitness", False), ("size", False)]
