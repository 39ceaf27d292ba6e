from collections import Counter
from random import Random

import numpy as np
import pytest
from hypothesis import given
from scipy import stats

import gpexp
from gpexp.analysis.schemata.listings import schema_frame
from gpexp.evolution.loop import evolve
from gpexp.experiments.study.resolve import resolve_runnable
from gpexp.programs.notation.parsing import parse_all
from gpexp.schemata.census import estimate
from gpexp.schemata.census.counts import count_by_order, count_schemata
from gpexp.schemata.patterns import KINDS, Patterns
from tests.reference import trees as naive
from tests.support import (
    LEVEL,
    LINEAR,
    MIXED,
    SMALL,
    TYPED,
    XOR,
    from_trees,
    random_population,
    randoms,
    symbols_of,
    to_trees,
)


def rng(seed=0):
    return np.random.default_rng(seed)


def xor_population(count, depth, generations=0, **keys):
    keys = {"population": count, "initial_method": "full", "initial_depth": [depth, depth]} | keys
    return list(evolve(*resolve_runnable({"problem": "xor", "generations": generations} | keys), 0))[-1].population


def check_against_listing(population, alphabet, kind):
    trees, listed = to_trees(population, alphabet), naive.all_schemata(population, kind)
    orders = Counter(len(naive.defining(schema)) for schema in listed)
    assert count_schemata(trees, kind, rng()) == (len(listed), pytest.approx(np.log2(len(listed))), 0)
    assert {order: count.schemata for order, count in enumerate(count_by_order(trees, kind, rng()))} == orders

    scores = np.arange(len(population), dtype=float)
    table = schema_frame(trees, np.ones(len(population), np.int64), scores, kind)
    schemata = from_trees(Patterns.parse(table.schema, trees.symbols).trees)
    assert Counter(schemata) == Counter(listed)
    for schema, row in list(zip(schemata, table.to_dict("records"), strict=True))[:: len(table) // 150 + 1]:
        matching = [index for index, tree in enumerate(population) if naive.matches(schema, tree)]
        assert (row["count"], row["mean_fitness"]) == (len(matching), pytest.approx(np.mean(matching)))
        measures = (len(naive.defining(schema)), naive.size(schema), naive.defining_length(schema))
        assert (row["order"], row["length"], row["defining_length"]) == measures


@pytest.mark.parametrize("kind", KINDS)
@given(random=randoms())
def test_census_and_listing_equal_a_set(kind, random):
    alphabet = random.choice([MIXED, SMALL, LINEAR, TYPED])
    population = random_population(random, alphabet, most=10)
    check_against_listing([tree for tree in population if naive.size(tree) <= 10] or population[:1], alphabet, kind)


@pytest.mark.parametrize("kind", KINDS)
def test_sets_of_more_than_64_programs(kind):
    population = from_trees(xor_population(200, 2)) + random_population(Random(1), XOR, most=40)
    check_against_listing(population, XOR, kind)


def test_the_worked_example(worked_example):
    assert gpexp.census(worked_example).iloc[0, :3].tolist() == [4, 3, 288]
    assert gpexp.census(worked_example, kind="rooted").schemata[0] == 61


@pytest.mark.parametrize(("length", "count"), [(62, 3 * 2**61), (63, None), (100_000, None)])
def test_counts_near_and_past_2_to_the_63(length, count):
    """Two programs that differ in one node share half of their schemata."""
    pair = parse_all([f"(0)^{length}", f"1(0)^{length - 1}"], symbols_of(LINEAR))
    assert count_schemata(pair, "fixed", rng()) == (count, pytest.approx(length + np.log2(1.5), abs=1e-9), 0)
    assert count_schemata(pair, "rooted", rng()).schemata == 2 * length + 1


@pytest.mark.parametrize(("count", "depth"), [(500, 3), (50, 4)])
def test_the_exact_count_affords_deep_populations(count, depth):
    assert count_schemata(xor_population(count, depth), "fixed", rng()).schemata_log2_error == 0


CONVERGED = {"generations": 40, "crossover": "one-point", "point_mutation_rate": 0.003}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("keys", [{}, CONVERGED, {"initial_method": "ramped"}], ids=["random", "converged", "ramped"])
def test_intervals_cover_the_exact_count(kind, keys, monkeypatch):
    population = xor_population(100, 3, **keys)
    exact = count_schemata(population, kind, rng())
    first = count_schemata(population, kind, rng(), sets=0)
    assert (exact.schemata_log2_error, first.schemata) == (0, None)
    assert 0 < first.schemata_log2_error < np.log2(1.02)

    monkeypatch.setattr(estimate, "EVIDENCE", 500)
    estimates = np.array([count_schemata(population, kind, rng(seed), sets=0)[1:] for seed in range(200)])
    covered = np.abs(estimates[:, 0] - exact.schemata_log2) <= estimates[:, 1]
    assert covered.mean() >= 0.95
    assert stats.ttest_1samp(2 ** estimates[:, 0], exact.schemata).pvalue > LEVEL
    assert stats.ttest_1samp(2 ** estimates[:, 0], exact.schemata * 1.02).pvalue < LEVEL


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("keys", [{}, CONVERGED], ids=["random", "converged"])
def test_intervals_by_order_cover_the_exact_counts(kind, keys):
    population = xor_population(100, 3, **keys)
    exact = np.array([count.schemata_log2 for count in count_by_order(population, kind, rng())])
    estimates = np.array([[count[1:] for count in count_by_order(population, kind, rng(s), sets=0)] for s in range(3)])
    assert (np.abs(estimates[..., 0] - exact) <= estimates[..., 1]).mean() >= 0.95
    assert 0 < estimates[..., 1].min() <= estimates[..., 1].max() < 1


def test_the_review_s_order_and_defining_length():
    schema = Patterns.parse(["(+ (- = =) x)"], symbols_of({"+": 2, "-": 2, "x": 0, "y": 0}))
    assert (schema.order[0], schema.defining_length[0], schema.length[0]) == (3, 2, 5)
