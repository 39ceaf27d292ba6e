"""The search against a ranking of every schema."""

import numpy as np
import pytest
from hypothesis import given

from gpexp.analysis.schemata.top import RANKINGS, Ranker
from gpexp.evolution.loop import Generation
from gpexp.schemata import search
from tests.reference import trees as naive
from tests.support import SMALL, random_population, randoms, to_trees


def generation(population, scores):
    return Generation(0, to_trees(population, SMALL), None, np.array(scores, float), np.ones(len(scores)))


def every_candidate(population, kind):
    """For each set of matching programs, the schema of the highest order; or every subtree."""
    if kind == "subtree":
        return {naive.at(tree, path) for tree in population for path in naive.paths(tree)}
    by_order = sorted(naive.all_schemata(population, kind), key=lambda schema: len(naive.defining(schema)))
    return {tuple(naive.matches(schema, tree) for tree in population): schema for schema in by_order}.values()


@pytest.mark.parametrize("kind", ["fixed", "rooted", "subtree"])
@given(random=randoms())
def test_the_best_equal_a_full_ranking(kind, random):
    now, before = (random_population(random, SMALL, most=14) for _ in range(2))
    goal, scores = random.choice(["max", "min"]), [naive.size(tree) % 4 + naive.write(tree).count("x") for tree in now]
    table = Ranker(generation(now, scores), generation(before, [0] * len(before)), goal, 3, 2, 2).table(kind)

    def weights(schema, population):
        return [
            len(naive.anchors(schema, tree)) if kind == "subtree" else naive.matches(schema, tree)
            for tree in population
        ]

    rows = [
        (sum(found), np.average(scores, weights=found), np.mean(found) - np.mean(weights(schema, before)))
        for schema in every_candidate(now, kind)
        if sum(found := weights(schema, now)) >= 2 and len(naive.defining(schema)) >= 2
    ]
    for index, (by, column) in enumerate(zip(RANKINGS, ("count", "mean_fitness", "growth"), strict=True)):
        ranked = sorted((row[index] for row in rows), reverse=(by, goal) != ("fittest", "min"))
        assert table[table.by == by][column].tolist() == pytest.approx(ranked[:3])
    assert table.exhaustive.all()


def test_deep_programs_are_searched_and_a_search_cut_short_says_so(study, monkeypatch):
    results = study(
        problem="even-parity", population=200, generations=10, runs=1, selection="tournament", engine="compiled"
    )
    table = results.top(by="frequent")
    measured = results.table("schemata", generation=10, schemata=list(table.schema))
    assert set(table.kind) >= {"rooted", "subtree"}
    assert measured["count"].tolist() == table["count"].tolist()

    monkeypatch.setattr(search, "MAX_VISITS", 3)
    assert not results.top(kind="rooted", by="fittest", least_order=1).exhaustive.any()
