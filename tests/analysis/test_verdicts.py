import numpy as np
import pytest
from scipy import stats

from gpexp import InputError
from gpexp.analysis.statistics import holm
from gpexp.analysis.verdicts import LEVEL, evidence_of, verdicts


def verdict(table, theorem):
    return table.set_index("theorem").verdict[theorem]


def with_schemata(change):
    """A run's evidence, with its table of schemata changed."""

    def changed(run):
        predictions, *_ = evidence = evidence_of(run)
        return evidence._replace(predictions=predictions.only(change(predictions.schemata)))

    return changed


def test_runs_bred_on_links_and_judged_as_nodes_disagree(study):
    results = study("xor", crossover="standard", crossover_points="links", runs=6, generations=30)
    assert verdict(results.verdicts(), "exact") == verdict(results.verdicts(), "size") == "agrees"
    assert verdict(results.verdicts({"crossover_points": "nodes"}), "exact") == "disagrees"
    assert verdict(results.verdicts({"max_depth": None}), "size") == "disagrees"


def test_runs_judged_by_another_selection_disagree(study):
    results = study("xor", crossover="standard", selection="tournament", runs=4, generations=20)
    assert verdict(results.verdicts({"tournament_size": 7}), "exact") == "disagrees"
    assert results.verdicts({"tournament_size": 2}).equals(results.verdicts())
    with pytest.raises(InputError, match="setting to judge by"):
        results.verdicts({"population": 3})


def test_one_rare_large_jump_is_no_evidence(study):
    """A mutation that is expected 0.05 times adds 60 nodes. It happens in one study in 20, at z = 4."""
    keys = {"subtree_mutation_rate": 4e-5, "mutation_method": "full", "mutation_depth": 5, "crossover": "none"}
    results = study(problem="xor", initial_programs=["(OR x1 x2)"], population=400, generations=3, runs=1, **keys)

    def jumped(run):
        _, sizes = evidence = evidence_of(run)
        return evidence._replace(sizes=sizes.assign(next_mean_size=sizes.mean_size.add([0, 0, 62 / 400])))

    row = verdicts(results.stored, jumped).set_index("theorem").loc["size"]
    assert "z = +4." in row.detail
    assert row.verdict != "disagrees"


def test_an_impossible_count_disagrees_however_small_the_study(study):
    results = study(problem="one-then-zeros", population=40, generations=1, runs=1, watch=["10"])
    table = results.verdicts({"crossover": "none"})
    assert verdict(table, "exact") == "disagrees"
    assert "impossible" in table.detail[0]


@pytest.mark.parametrize("generations", [0, 3])
def test_a_tiny_study_is_inconclusive(study, generations):
    table = study("xor", population=10, generations=generations, runs=1).table("verdicts")
    assert set(table[table.theorem.isin(["exact", "size"])].verdict) == {"inconclusive"}


def test_the_wrong_spread_is_noticed_when_the_mean_is_right(study):
    """Children born in identical pairs have the right mean and twice the variance."""
    results, rng = study("xor", crossover="standard", population=200, max_depth=3, runs=8), np.random.default_rng(1)

    @with_schemata
    def twins(table):
        return table[~table.instances].assign(next_count=lambda rows: 2 * rng.binomial(100, rows.alpha))

    assert verdict(verdicts(results.stored, twins), "exact") == "disagrees"


def test_instances_are_tested_with_their_own_variance(study):
    results = study("xor", crossover="standard", max_depth=4, runs=4)
    assert "sampled fragments had" in results.verdicts().detail[0]

    @with_schemata
    def inflated(table):
        return table.assign(next_count=table.next_count * (1 + 0.1 * table.instances))

    assert verdict(results.verdicts(), "exact") == "agrees"
    assert verdict(verdicts(results.stored, inflated), "exact") == "disagrees"


def false_alarms(study, seeds):
    keys = {"problem": "xor", "population": 100, "generations": 25, "runs": 1, "max_depth": 4, "initial_depth": [1, 4]}
    tables = [study(**keys, seed=seed, engine="compiled").verdicts()[:2] for seed in seeds]
    assert np.mean([set(table.verdict) <= {"agrees", "disagrees"} for table in tables]) > 0.9
    least = np.array([table.p_value.min() for table in tables])
    for level in (LEVEL, 0.1, 0.3):
        assert stats.binomtest(int((least < level).sum()), len(least), level, alternative="greater").pvalue > 0.001


def test_right_operators_are_rejected_no_more_often_than_the_level(study):
    false_alarms(study, range(60))


@pytest.mark.long
def test_the_level_over_a_thousand_seeds(study):
    false_alarms(study, range(1000))


def test_bounds_are_judged_apart_inside_and_outside_their_conditions(study):
    table = study("xor", crossover="one-point", selection="tournament", tournament_size=4, runs=3).table("verdicts")
    rows = table.set_index(["theorem", "applies"])
    assert rows.verdict["holland", True] == rows.verdict["poli-langdon", True] == "agrees"
    assert rows.verdict["holland", False] == "disagrees"
    assert "one hyperspace" in rows.detail["holland", False]
    assert rows.p_value[2:].isna().all()


def test_holm():
    assert holm(np.array([0.04, np.nan, 0.01, 0.03, 0.6])) == pytest.approx(
        [0.09, np.nan, 0.04, 0.09, 0.6], nan_ok=True
    )


def test_the_error_of_an_estimate_is_no_evidence_against_the_theory(study):
    """Selection is neutral here, so an estimate's error alone decides which way it seems to push."""
    results, rng = study(problem="xor", runs=1, generations=1), np.random.default_rng(1)

    @with_schemata
    def neutral(table):
        alpha = rng.binomial(2000, 0.5, 3000) / 2000
        estimated = {"alpha": alpha, "exact": 100 * alpha, "selected": 100 * alpha, "draws": 2000}
        counted = {"count": 50, "next_count": rng.binomial(100, 0.5, 3000), "variance": 100 * alpha * (1 - alpha)}
        return (
            table[table.sampled == "rooted"]
            .sample(3000, replace=True)
            .assign(**estimated, **counted, row=-1 - np.arange(3000))
        )

    assert verdict(verdicts(results.stored, neutral), "exact") == "agrees"
