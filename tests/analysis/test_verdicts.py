import re
from itertools import pairwise

import numpy as np
import pytest

from gpexp import InputError
from gpexp.analysis.statistics import holm
from gpexp.analysis.verdicts.findings import Finding, Gauge, Sum
from gpexp.analysis.verdicts.table import LEVEL, as_shown, evidence_of, verdicts
from gpexp.programs.notation.printing import texts


def verdict(table, theorem):
    return table.set_index("theorem").verdict[theorem]


def with_schemata(change):
    """A run's evidence, with its table of schemata changed."""

    def changed(run):
        digest, *_ = evidence = evidence_of(run)
        schemata, bounds = digest.predictions.only(change(digest.schemata))
        return evidence._replace(digest=digest._replace(schemata=schemata, bounds=bounds))

    return changed


def test_runs_bred_on_links_and_judged_as_nodes_disagree(study):
    results = study("xor", crossover="standard", crossover_points="links", runs=2, generations=30)
    assert verdict(results.verdicts(), "exact") == verdict(results.verdicts(), "size") == "agrees"
    assert verdict(results.verdicts({"crossover_points": "nodes"}), "exact") == "disagrees"
    assert verdict(results.verdicts({"max_depth": None}), "size") == "disagrees"


def test_runs_judged_by_another_selection_disagree(study):
    results = study("xor", crossover="standard", selection="tournament", runs=1, generations=20)
    assert verdict(results.verdicts({"tournament_size": 7}), "exact") == "disagrees"
    assert results.verdicts({"tournament_size": 2}).equals(results.verdicts())
    with pytest.raises(InputError, match="setting to judge by"):
        results.verdicts({"population": 3})


def test_one_rare_large_jump_is_no_evidence(study):
    """A mutation that is expected 0.05 times adds 60 nodes. It happens in one study in 20, at z = 4."""
    keys = {"subtree_mutation_rate": 4e-5, "mutation_method": "full", "mutation_depth": 5, "crossover": "none"}
    results = study(problem="xor", initial_programs=["(OR x1 x2)"], population=400, generations=3, runs=1, **keys)

    def jumped(run):
        _, sizes, *_ = evidence = evidence_of(run)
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


def test_an_agreement_says_what_it_would_have_caught(study):
    results = study("xor", crossover="one-point", runs=2, generations=15)
    exact, size = results.verdicts().detail[:2]
    assert "nodes a generation" in size.split("would have caught")[1]
    error = float(re.search(r"([\d.]+)% in disruption", exact)[1]) / 100
    assert verdict(results.verdicts({"crossover_rate": 0.7 / (1 + 1.5 * error)}), "exact") == "disagrees"
    assert verdict(results.verdicts({"crossover_rate": 0.7 / (1 + 0.1 * error)}), "exact") == "agrees"


@pytest.mark.parametrize(("effect", "expected"), [(30, "inconclusive"), (300, "agrees")])
def test_a_test_that_would_miss_a_stage_that_did_nothing_is_inconclusive(effect, expected):
    finding = Finding.tested("exact", "", [Sum(0, 100, 1, Gauge.relative("it", effect))])
    assert finding.decided(finding.p_value, LEVEL, 1).verdict == expected


def test_parts_are_counted_as_child_by_child(study):
    (run,) = study("xor", crossover="standard", elitism=3, runs=1, generations=4).stored
    parts = evidence_of(run).parts.set_index(["generation", "name"])
    for now, after in pairwise(run.generations()):
        old, new = texts(now.population).tolist(), texts(after.population).tolist()
        pairs = [(old[parent], child) for parent, child in zip(after.births.parent, new, strict=True)][3:]
        favoured = {each for each, p in zip(old, now.p, strict=True) if p > 1 / len(old) + 1e-12}
        assert parts.observed[now.number].to_dict() == {
            "selection": sum(parent in favoured for parent, _ in pairs),
            "disruption": sum(parent != child for parent, child in pairs),
            "creation": sum(parent != child and child in old for parent, child in pairs),
        }


def test_bounds_are_judged_apart_inside_and_outside_their_conditions(study):
    table = study("xor", crossover="one-point", selection="tournament", tournament_size=4, runs=3).table("verdicts")
    rows = table.set_index(["theorem", "applies"])
    assert rows.verdict["holland", True] == rows.verdict["poli-langdon", True] == "agrees"
    assert rows.verdict["holland", False] == "disagrees"
    assert "one hyperspace" in rows.detail["holland", False]
    assert rows.p_value[3:].isna().all()
    shown = as_shown(table).verdict.tolist()
    assert shown == ["agrees"] * table.applies.sum() + ["does not apply"] * (~table.applies).sum()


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

    assert verdicts(results.stored, neutral).p_value[0] > LEVEL
