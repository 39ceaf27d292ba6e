"""Every table against what the naive reference makes of the `programs` table."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest

import gpexp
from gpexp import InputError
from gpexp.schemata.patterns import KINDS
from tests.reference import trees as naive
from tests.reference.theory import Generation
from tests.support import XOR, from_trees

KEYS = {"crossover": "standard", "elitism": 2, "max_depth": 2}
SIZE = {"population": 10, "generations": 4, "runs": 2}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    settings = KEYS | SIZE | {"watch": ["(= # x1)"]}
    return gpexp.run("xor", tmp_path_factory.mktemp("xor"), settings=settings, jobs=1, report=False, progress=False)


def population(results, generation, run=1):
    stored = next(results.stored[run].generations([generation]))
    return from_trees(stored.population), stored.scores.astype(int).tolist()


@pytest.mark.parametrize(
    ("name", "columns"),
    [
        ("runs", "best_fitness best_program best_size solved solved_generation evaluations nodes_evaluated"),
        ("programs", "program count fitness"),
        ("hyperspaces", "hyperspace length count mean_fitness"),
        ("schemata", "schema count mean_fitness order length defining_length"),
        ("predictions", "schema theorem count expected next_count applies reason source"),
    ],
)
def test_columns(results, name, columns):
    keys = ["variant", "run", "crossover"] if name == "runs" else ["variant", "run", "generation", "crossover"]
    assert list(results.table(name)) == keys + columns.split()


@pytest.mark.parametrize("generation", [0, 4])
def test_generations_programs_and_hyperspaces(results, generation):
    trees, scores = population(results, generation)
    row = results.table("generations", run=1, generation=generation).iloc[0]
    expected = {
        "mean_fitness": np.mean(scores),
        "median_fitness": np.median(scores),
        "best_fitness": max(scores),
        "distinct_fitnesses": len(set(scores)),
        "nonfinite": 0,
        "mean_size": np.mean(list(map(naive.size, trees))),
        "largest_size": max(map(naive.size, trees)),
        "mean_depth": np.mean(list(map(naive.depth, trees))),
        "programs": len(set(trees)),
        "hyperspaces": len(set(map(naive.shape, trees))),
        "schemata": len(naive.all_schemata(trees, "fixed")),
        "schemata_log2_error": 0,
    }
    assert row[list(expected)].to_dict() == pytest.approx(expected)

    programs = results.table("programs", run=1, generation=generation).set_index("program")
    assert programs["count"].to_dict() == Counter(map(naive.write, trees))
    assert programs.fitness.to_dict() == dict(zip(map(naive.write, trees), scores, strict=True))
    shapes = pd.Series(scores).groupby([naive.write(naive.shape(tree)) for tree in trees])
    table = results.table("hyperspaces", run=1, generation=generation).set_index("hyperspace")
    assert table["count"].to_dict() == shapes.count().to_dict()
    assert table.mean_fitness.to_dict() == pytest.approx(shapes.mean().to_dict())


def test_runs(results):
    generations, row = results.table("generations", run=0), results.table("runs", run=0).iloc[0]
    solved = generations.generation[generations.best_fitness == 4]
    assert row.best_fitness == generations.best_fitness.max()
    assert row.best_size == naive.size(naive.read(row.best_program))
    assert row.solved == (len(solved) > 0) == pd.notna(row.solved_generation)
    assert (row.evaluations, row.nodes_evaluated) == (50, round(10 * generations.mean_size.sum()))


def test_solved_generation_is_the_first_to_reach_the_target(study):
    results = study("inc-ignore", runs=1, generations=25, target=90, engine="compiled")
    best = results.table("generations").best_fitness
    assert results.table("runs").solved_generation[0] == (best <= 90).idxmax() > 0


@pytest.mark.parametrize("kind", KINDS)
def test_every_schema_is_listed_and_counted_by_order(results, kind):
    on_demand = results.table("schemata", kind=kind)
    listed = on_demand.query("run == 1 and generation == 2")
    assert sorted(listed.schema) == sorted(map(naive.write, naive.all_schemata(population(results, 2)[0], kind)))
    orders = results.table("orders", run=1, generation=2, kind=kind)
    assert orders.schemata.tolist() == listed.order.value_counts().sort_index().tolist()


def test_predictions_cover_every_schema_and_equal_enumeration(results):
    (trees, scores), (after, _) = population(results, 2), population(results, 3)
    table, theory = results.table("predictions", run=1, generation=2), Generation(trees, scores, XOR, KEYS)
    exact = table[(table.theorem == "exact") & (table.source != "sampled fragment")].set_index("schema")
    every = naive.all_schemata(trees, "fixed") | naive.all_schemata(trees, "rooted") | {naive.read("(= # x1)")}
    assert sorted(exact.index) == sorted(map(naive.write, every))
    for schema in every:
        counts = [sum(naive.matches(schema, tree) for tree in each) for each in (trees, after)]
        row = exact.loc[naive.write(schema)]
        assert [row["count"], row.next_count, row.expected] == [*counts, pytest.approx(float(theory.exact(schema)))]
    size = table[table.theorem == "size"].iloc[0]
    assert (size.schema, size.expected) == ("", pytest.approx(float(theory.mean_size()[0])))
    whole = results.table("predictions").query("run == 1 and generation == 2").reset_index(drop=True)
    pd.testing.assert_frame_equal(whole, table)


def test_survivals_creations_and_disruptions_follow_from_the_births(results):
    (trees, _), (after, _) = population(results, 2), population(results, 3)
    parents = [trees[index] for index in results.table("births", run=1, generation=3).parent]
    for row in results.table("transmission", run=1, generation=2, kind="rooted").to_dict("records"):
        schema = naive.read(row["schema"])
        events = Counter(
            (naive.matches(schema, parent), naive.matches(schema, child))
            for parent, child in zip(parents, after, strict=True)
        )
        assert [row["survived"], row["created"], row["disrupted"]] == [
            events[True, True],
            events[False, True],
            events[True, False],
        ]


def test_schemata_of_any_definition_can_be_chosen_after_the_run(results):
    trees, fragments = population(results, 2)[0], [naive.read("(OR # #)"), ("x1",)]
    chosen = {"run": 1, "generation": 2, "schemata": ["{x1, (OR # #)}", "(= # x1)"]}
    assert results.table("schemata", **chosen)["count"][0] == sum(
        len(naive.instances(fragments, tree)) for tree in trees
    )
    table = results.table("predictions", **chosen).set_index(["schema", "theorem"])
    theory = Generation(*population(results, 2), XOR, KEYS)
    assert table.expected["{x1, (OR # #)}", "exact"] == pytest.approx(float(theory.instances(fragments)[0]))
    assert table.expected["(= # x1)", "exact"] == pytest.approx(float(theory.exact(naive.read("(= # x1)"))))


def test_growth_and_children_follow_from_the_births(study):
    results = study("inc-ignore", runs=1, population=20, generations=120, max_size=40, elitism=1, engine="compiled")
    births, growth = results.table("births"), results.table("growth").set_index("generation")
    parents = births.assign(generation=births.generation + 1)[["generation", "child", "fitness", "size"]]
    parents.columns = ["generation", "parent", "parent_fitness", "parent_size"]
    bred = births[(births.operator == "crossover") & ~births.rejected].merge(parents)
    better = (bred.fitness < bred.parent_fitness).groupby(bred.generation - 1).mean()
    assert growth.better[1:].tolist() == pytest.approx(better.tolist())
    assert (growth.better + growth.equal + growth.worse).tolist() == pytest.approx([1] * 120)
    assert (bred["size"] == bred.parent_size - bred.removed + bred.added).all()
    by_size = results.table("children").query("generation > 0").groupby("parent_size").worse.sum()
    assert by_size.to_dict() == (bred.fitness > bred.parent_fitness).groupby(bred.parent_size).sum().to_dict()

    causes = growth[["selection_effect", "operator_bias", "rejection", "drift"]]
    assert causes.sum(axis=1).tolist() == pytest.approx(results.table("generations").mean_size.diff()[1:].tolist())
    assert growth.rejection.sum() < 0 == growth.operator_bias.abs().sum()


def test_a_huge_listing_is_refused_with_its_size(study):
    results = study(problem="flat", initial_programs=["(0)^30"], runs=1, generations=0)
    with pytest.raises(InputError, match="1,073,741,824 rows; the limit is 10,000,000"):
        results.table("schemata", generation=0)
    assert len(results.table("schemata", kind="rooted")) == 31
    assert results.table("predictions").empty
