"""How often the verdicts cry wolf, and how often they catch one. The long tests print their figures."""

import numpy as np
import pytest
from deap import algorithms
from scipy import stats

import gpexp
from gpexp.analysis import derived
from gpexp.analysis.verdicts.findings import POWER, Sum
from gpexp.analysis.verdicts.table import LEVEL
from tests.recording.styles import population, toolbox_with


def of_a_study(study, _, seed):
    keys = {"problem": "xor", "population": 100, "generations": 25, "runs": 1, "max_depth": 4, "initial_depth": [1, 4]}
    return study(**keys, seed=seed, engine="compiled").verdicts()[:2]


def of_a_script(_, folder, seed):
    with gpexp.Recorder(folder / str(seed), toolbox=(toolbox := toolbox_with(limit=4))):
        algorithms.eaSimple(population(100, seed), toolbox, 0.6, 0.4, 10, verbose=False)
    return gpexp.load(folder / str(seed), jobs=1).verdicts()[:2]


@pytest.mark.parametrize("seeds", [8, pytest.param(1000, marks=pytest.mark.long)])
@pytest.mark.parametrize("verdicts_of", [of_a_study, of_a_script])
def test_right_operators_are_rejected_no_more_often_than_the_level(study, tmp_path, verdicts_of, seeds):
    tables = [verdicts_of(study, tmp_path, seed) for seed in range(seeds)]
    assert np.mean([table.p_value.notna().all() for table in tables]) > 0.9
    least = np.array([table.p_value.min() for table in tables])
    print(f"{verdicts_of.__name__}: {sum('disagrees' in set(t.verdict) for t in tables)} false alarms in {seeds}")
    for level in (LEVEL, 0.1, 0.3):
        assert stats.binomtest(int((least < level).sum()), seeds, level, alternative="greater").pvalue > 0.001


MISTAKES = {
    "as shipped": (
        {},
        [
            {"crossover_rate": 0.6},
            {"crossover_points": "nodes"},
            {"crossover": "strict-one-point"},
            {"point_mutation_rate": 0.01},
        ],
    ),
    "on nodes": ({"crossover_points": "nodes"}, [{"crossover_points": "links"}]),
    "by tournament": ({"selection": "tournament", "tournament_size": 2}, [{"tournament_size": 3}]),
}


@pytest.fixture
def _with_only_sampled_schemata(monkeypatch):
    """Listing every schema takes most of the time, and can only add counts that are impossible."""
    monkeypatch.setattr(derived, "is_small", lambda run: False)


def caught(study, bred_as, mistakes, **keys):
    results = study("xor", crossover="one-point", engine="compiled", **bred_as, **keys)
    return [results.verdicts(each).verdict[0] == "disagrees" for each in mistakes]


@pytest.mark.usefixtures("_with_only_sampled_schemata")
@pytest.mark.parametrize("name", MISTAKES)
def test_a_small_mistake_is_caught(study, name):
    assert all(caught(study, *MISTAKES[name], runs=3))


@pytest.mark.long
@pytest.mark.usefixtures("_with_only_sampled_schemata")
@pytest.mark.parametrize("name", MISTAKES)
def test_it_is_caught_nine_times_in_ten_in_the_xor_study(study, name):
    counts = np.sum([caught(study, *MISTAKES[name], seed=seed) for seed in range(101, 111)], axis=0)
    print(*(f"{mistake}: {count} of 10" for mistake, count in zip(MISTAKES[name][1], counts, strict=True)))
    assert (counts >= 9).all()


def test_the_error_that_would_be_caught_is_caught_as_often_as_is_said():
    trials, chance = 5000, 0.2
    variance = trials * chance * (1 - chance)
    error = Sum(0, variance, 1).least_caught(0.001)
    counts = np.random.default_rng(1).binomial(trials, chance + error / trials, 2000)
    alarms = [Sum(count - trials * chance, variance, 1).p_value < 0.001 for count in counts]
    assert np.mean(alarms) == pytest.approx(POWER, abs=0.03)
