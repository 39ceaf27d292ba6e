"""The outlook's tables, its verdict, and why a run stalled."""

import re

import numpy as np
import pytest
from scipy import stats

import gpexp
from gpexp.analysis.verdicts.table import LEVEL
from tests.reference import trees as naive
from tests.reference.behaviour import fits, outputs
from tests.support import answers, from_trees

PARITY = {"problem": "even-parity", "inputs": 3, "selection": "tournament", "engine": "compiled", "runs": 1}


def finding(results, judged_as=None):
    return results.verdicts(judged_as).set_index("theorem").loc["outlook"]


def test_the_tables_agree_with_each_other(study):
    results = study(**PARITY, population=30, generations=3, subtree_mutation_rate=0.1, mutation_depth=2)
    outlook, operators, chances = map(results.table, ("outlook", "operator_outlook", "child_fitness"))
    assert outlook.generation.tolist() == [0, 1, 2, 3]
    assert not outlook.estimated.any()
    for name in ("expected_fitness", "improves", "solves", "neutral"):
        weighted = (operators[name] * operators.rate).groupby(operators.generation).sum()
        assert weighted.tolist() == pytest.approx(outlook[name].tolist())
    assert chances.groupby("generation").chance.sum().tolist() == pytest.approx([1] * 4)
    best = results.table("generations").best_fitness.to_numpy()[chances.generation]
    beats = chances.chance * (chances.fitness > best)
    assert beats.groupby(chances.generation).sum().tolist() == pytest.approx(outlook.improves.tolist())


def test_an_estimate_without_a_success_is_an_upper_bound(study):
    own = {"initial_programs": ["x1", "x2"], "population": 2, "generations": 1, "crossover": "uniform"}
    row = study(**PARITY | own).table("outlook").iloc[0]
    assert row.estimated
    assert row.improves_low == 0 < row.improves == row.improves_high == pytest.approx(0.7 * 3.69e-4, rel=0.01)


def test_behaviours_are_counted_as_one_case_at_a_time(study):
    results = study(**PARITY, population=40, generations=3, watch=["like 0##0####", "{like (OR x1 x2)}"])
    inputs = ("x1", "x2", "x3")
    populations = [from_trees(each.population) for each in results.stored[0].generations()]
    distinct = [len({outputs(tree, inputs) for tree in trees}) for trees in populations]
    assert results.table("generations").behaviours.tolist() == distinct
    programs = [sum(fits("0##0####", outputs(tree, inputs)) for tree in trees) for trees in populations]
    assert results.table("schemata", schemata="like 0##0####")["count"].tolist() == programs
    subtrees = [[naive.at(tree, path) for tree in trees for path in naive.paths(tree)] for trees in populations]
    instances = [sum(fits("00111111", outputs(each, inputs)) for each in own) for own in subtrees]
    assert results.table("schemata", schemata="{like (OR x1 x2)}")["count"].tolist() == instances


@pytest.mark.parametrize(
    ("keys", "wrong"),
    [
        (PARITY, {"crossover": "one-point"}),
        (PARITY, {"crossover_rate": 0.5}),
        (PARITY | {"crossover": "uniform"}, {"crossover": "standard"}),
        (
            {"problem": "regression", "selection": "tournament", "engine": "compiled", "runs": 1},
            {"crossover_rate": 0.5},
        ),
    ],
)
def test_the_verdict_rejects_a_wrong_operator(study, keys, wrong):
    results = study(**keys | {"runs": 5}, population=200, generations=10)
    assert finding(results).verdict == "agrees"
    assert finding(results, wrong).verdict == "disagrees"


@pytest.mark.parametrize("seeds", [4, pytest.param(300, marks=pytest.mark.long)])
@pytest.mark.parametrize("crossover", ["standard", "uniform"])
def test_false_alarms_keep_to_the_level(study, crossover, seeds):
    keys = PARITY | {"population": 100, "generations": 10, "max_depth": 6, "crossover": crossover}
    rows = [finding(study(**keys, seed=seed)) for seed in range(seeds)]
    p_values = np.array([row.p_value for row in rows])
    print(f"{crossover}: {sum(row.verdict == 'disagrees' for row in rows)} false alarms in {seeds}")
    assert np.isfinite(p_values).all()
    for level in (LEVEL, 0.1, 0.3):
        assert stats.binomtest(int((p_values < level).sum()), seeds, level, alternative="greater").pvalue > 0.001


def test_a_stall_says_that_no_child_can_improve_and_what_could(study):
    programs = ["(AND (OR x1 x2) x1)", "(NAND x1 x2)", "(OR (AND x1 x2) x2)"]
    keys = {"initial_programs": programs, "population": 30, "generations": 30, "runs": 1, "crossover": "one-point"}
    results = study(problem="xor", **keys)
    words, table = answers(results)["stall"], results.table("alternatives")
    assert "No child of the last generation can beat its best." in words
    assert table.improves[0] == 0 < table.improves[1] == table.improves.max()
    assert re.search(rf"the chance for one step is highest under {table.operator[1]} \(one in", words)


def test_a_population_of_single_nodes_is_told_so(study):
    keys = {"crossover": "none", "mutation": "hoist", "mutation_rate": 1, "population": 20, "generations": 30}
    assert "has shrunk to single nodes" in answers(study(**PARITY | keys | {"inputs": 5}))["stall"]


def test_top_counts_a_behaviour_over_all_its_forms(study):
    programs = ["(AND (OR x1 x2) x1)", "(NOR (OR x2 x1) x2)", "(NAND (NAND x1 x1) (NAND x2 x2))"]
    results = study(problem="xor", initial_programs=programs, population=3, generations=0, runs=1)
    table = results.top(kind="behaviour", by="frequent", limit=1)
    assert table.schema[0] in ("{like (OR x1 x2)}", "{like (OR x2 x1)}")
    assert table["count"][0] == 3


def test_the_infinite_population_sums_the_programs_that_behave_alike():
    keys = {"problem": "xor", "max_depth": 1, "initial_depth": [1, 1], "generations": 3, "crossover_rate": 0.5}
    forms = ["(OR x1 x2)", "(OR x2 x1)"]
    table = (
        gpexp.infinite_population(keys, schemata=["like 0111", *forms])
        .pivot(index="generation", columns="schema")
        .share
    )
    assert table["like 0111"].tolist() == pytest.approx(table[forms].sum(axis=1).tolist())
    assert table["like 0111"].is_monotonic_increasing
