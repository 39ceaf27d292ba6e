"""Lineage, ancestry, origins and the phylogeny, against a replay that labels every node."""

from collections import Counter, defaultdict

import numpy as np
import pandas as pd
import pytest
from deap import algorithms, tools
from hypothesis import given

import gpexp
from gpexp import InputError
from gpexp.analysis.descent.ancestors import stage_names
from gpexp.analysis.descent.lineage import heritages
from gpexp.births import Origin, spliced
from gpexp.schemata.consensus import largest_shared
from tests.effort import examples
from tests.recording import styles
from tests.reference import descent
from tests.reference import trees as naive
from tests.support import MIXED, OPERATORS, only, random_population, randoms, to_trees

SMALL = {"population": 12, "generations": 7, "runs": 1, "selection": "tournament", "max_size": 25, "engine": "compiled"}
SCHEMES = {
    **{name: only(name) for name in OPERATORS},
    "all at once": {
        "crossover_rate": 0.5,
        "subtree_mutation_rate": 0.2,
        "headless_chicken_rate": 0.2,
        "point_mutation_rate": 0.1,
        "elitism": 1,
    },
}
WITH_CONSTANTS = """
import functools, random, gpexp
from deap import gp
pset = gp.PrimitiveSet("main", 1)
pset.addPrimitive(max, 2)
pset.addEphemeralConstant("real", functools.partial(random.random))
problem = gpexp.Problem(pset=pset, score=len, goal="max")
"""


def plain(values):
    return [None if pd.isna(each) else each for each in values]


def check(results):
    (run,), individuals = results.stored, results.table("individuals")
    sizes = individuals.groupby("generation")["size"].agg(list).tolist()
    births = {
        n: list(zip(plain(rows.parent), plain(rows.mate), strict=True))
        for n, rows in results.table("births").groupby("generation")
    }
    stored, edits = run.frame("edits"), defaultdict(list)
    stored = stored.assign(
        stage=stage_names(stored.stage), origin=[Origin(each).name.lower() for each in stored.origin]
    )
    for (generation, child, _), step in stored.groupby(["generation", "child", "step"]):
        edits[generation, child].append(list(step.itertuples()))
    generations, lineage = descent.replayed(sizes, births, edits), results.table("lineage")

    def founders(nodes):
        return len({node.holders[0] for node in nodes if node.born == 0})

    for number, programs in enumerate(generations):
        nodes, row = [node for program in programs for node in program], lineage.iloc[number]
        assert [row.founders, row.root_founders] == [founders(nodes), founders(program[0] for program in programs)]
        assert row.founders_share == pytest.approx(sum(node.born == 0 for node in nodes) / len(nodes))
        assert plain([row.common_ancestor]) == [descent.common_ancestor(generations, births, number)]

    last, chosen = len(sizes) - 1, max(range(len(sizes[-1])), key=sizes[-1].__getitem__)
    program = generations[last][chosen]
    origins, ancestry = (results.table(name, generation=last, individual=chosen) for name in ("origins", "ancestry"))
    assert origins[["born", "individual", "operator"]].values.tolist() == [
        [n.born, n.holders[0], n.operator] for n in program
    ]
    held = Counter((node.born + age, holder) for node in program for age, holder in enumerate(node.holders))
    assert ancestry.query("nodes > 0").set_index(["generation", "individual"]).nodes.to_dict() == held
    assert ancestry.individual[ancestry.root_line].tolist()[::-1] == descent.root_line(
        generations, births, last, chosen
    )
    for number, rows in ancestry[ancestry.generation > 0].groupby("generation"):
        wanted = {births[number][each][0] for each in rows.individual} - {None}
        wanted |= {
            births[number][n][1]
            for n in rows.individual
            if any(e.origin == "mate" for step in edits.get((number, n), []) for e in step)
        }
        assert set(ancestry.individual[ancestry.generation == number - 1]) == wanted
    return individuals, origins, chosen


@pytest.mark.parametrize("name", SCHEMES)
def test_descent_under_every_operator(study, name):
    check(study(problem="multiplexer", address_bits=1, initial_depth=[1, 2], **SMALL | SCHEMES[name]))


@pytest.mark.parametrize("population", [12, 2**16])
def test_labels_leave_the_programs_as_they_are(study, tmp_path, population):
    """Constants make the codes wide, and so many founders the labels."""
    (file := tmp_path / "constants.py").write_text(WITH_CONSTANTS)
    problem = {"problem": "xor"} if population > 12 else {"problem": f"{file}:problem", "engine": "deap"}
    changes = {"population": population, "generations": 2, "subtree_mutation_rate": 0.5, "crossover_rate": 0.5}
    (run,) = study(initial_depth=[1, 1], **SMALL | changes | problem).stored
    first = next(run.generations()).population
    labels, offsets = first.per_node(np.arange(population)), first.offsets
    for (each, heritage), usual in zip(heritages(run), run.generations(), strict=True):
        if births := usual.births:
            labels, offsets = spliced(labels, offsets, births, np.full(len(births.material), population))
        assert np.array_equal(each.as_bred.codes, usual.as_bred.codes)
        assert np.array_equal(heritage.labels, labels)
    assert labels.max() == population


@pytest.mark.parametrize("style", ["mutating_first", "with_immigrants", "plus"])
def test_descent_in_a_script(tmp_path, style):
    with gpexp.Recorder(tmp_path, toolbox=(toolbox := styles.toolbox_with())):
        styles.run_loop(getattr(styles, style), toolbox, styles.population(16), 6)
    assert not check(gpexp.load(tmp_path, jobs=1))[1].inferred.any()


def test_a_deap_function_in_a_study_is_traced_by_its_smallest_edit(study):
    results = study(problem="xor", **SMALL | {"crossover": "deap.gp:cxOnePoint", "engine": "deap"})
    lineage, origins = results.table("lineage"), results.table("origins", generation=7)
    assert (lineage.founders_share == 1).all()
    assert lineage.inferred.iloc[-1]
    assert set(origins.operator) == {"initial"}


def test_subtrees_are_followed_from_where_they_first_stood(study):
    results = study(problem="xor", initial_depth=[1, 2], **SMALL | SCHEMES["all at once"])
    individuals, origins, chosen = check(results)
    trees = individuals.program.map(naive.read).groupby(individuals.generation).agg(list)
    blocks = results.table("blocks", generation=7, individual=chosen)
    for row, path in zip(origins.itertuples(), naive.paths(trees[7][chosen]), strict=True):
        subtree = naive.at(trees[7][chosen], path)
        holders = [
            [n for n, t in enumerate(each) if subtree in (naive.at(t, p) for p in naive.paths(t))] for each in trees
        ]
        first = next(number for number, found in enumerate(holders) if found)
        shares = [len(found) / 12 for found in holders[first:]]
        assert (row.symbol, row.assembled, row.assembled_in) == (subtree[0], first, holders[first][0])
        assert [row.first_share, row.mean_share, row.last_share] == pytest.approx(
            [shares[0], sum(shares) / len(shares), shares[-1]]
        )
        assert blocks.share[blocks.node == row.node].tolist() == pytest.approx(shares)


def test_the_default_program_is_the_run_s_best(study):
    results = study(problem="regression", **SMALL | {"runs": 3, "max_size": None})
    ends = results.table("ancestry").groupby("run").tail(1).merge(results.table("individuals"))
    assert ends.program.tolist() == results.table("runs").best_program.tolist()
    with pytest.raises(InputError, match="name the generation too"):
        results.table("origins", individual=1)
    with pytest.raises(InputError, match="numbered from 0 to 11"):
        results.table("origins", generation=1, individual=12)


def test_descent_is_empty_where_births_are_not_known(tmp_path):
    frame = pd.DataFrame(
        {"generation": [0, 0, 1, 1], "program": ["(f x)", "y", "(f x)", "(f y)"], "fitness": [1, 2, 1, 3]}
    )
    results = gpexp.import_runs(frame, tmp_path, settings={"goal": "max"})
    lineage, origins = results.table("lineage"), results.table("origins")
    assert (plain(lineage.founders), lineage.shared_order.tolist()) == ([2, None], [0, 1])
    assert (plain(origins.born), set(origins.operator), origins.assembled.tolist()) == ([None] * 2, {"unknown"}, [1, 0])


def test_the_phylogeny_has_the_standard_s_columns_and_the_births_parents(study, command):
    results = study(problem="xor", crossover_points="links", **SMALL)
    table, births = command("phylogeny", results.folder).table, results.table("births")
    assert list(table.columns[:3]) == ["id", "ancestor_list", "origin_time"]
    assert (table.id.tolist(), set(table.ancestor_list[:12])) == (list(range(96)), {"[]"})
    ids = [12 * (births.generation - 1) + births[name] for name in ("parent", "mate")]
    wanted = [f"[{a},{b}]" if added and a != b else f"[{a}]" for a, b, added in zip(*ids, births.added, strict=True)]
    assert table.ancestor_list[12:].tolist() == wanted
    assert results.phylogeny(roots_only=True).ancestor_list[12:].tolist() == [f"[{each}]" for each in ids[0]]


@examples(300)
@given(randoms())
def test_the_largest_shared_schema_equals_trying_them_all(random):
    kinds = random_population(random, MIXED, most=6)
    population = random.choices(kinds, [0.3**n for n in range(len(kinds))], k=random.choice([1, 9, 20, 70]))
    share, counts = random.choice([0.9, 0.6]), Counter(population)
    order = max(
        len(naive.defining(schema))
        for schema in naive.all_schemata(list(counts), "rooted")
        if sum(count for tree, count in counts.items() if naive.matches(schema, tree)) >= share * len(population) - 1e-9
    )
    assert largest_shared(to_trees(population, MIXED), share) == (order, True)
    assert largest_shared(to_trees(population, MIXED), share, 0).order <= order


def test_a_greedy_choice_that_is_not_best_is_bettered_or_marked():
    usual = "(AND x (NOT (NOT (NOT x))))"
    programs = to_trees(
        list(map(naive.read, [*[usual] * 17, usual.replace("AND x", "AND y"), *["(AND x y)"] * 2])), MIXED
    )
    assert [largest_shared(programs, 0.9, work) for work in (0, 1000)] == [(2, False), (5, True)]


@pytest.mark.parametrize("is_script", [False, True], ids=["in a study", "as a drop-in"])
def test_permutation_keeps_every_node_s_true_origin(study, tmp_path, is_script):
    if is_script:
        toolbox = styles.toolbox_with()
        toolbox.register("mutate", gpexp.operators.permutation)
        with gpexp.Recorder(tmp_path / "script"):
            algorithms.eaSimple(styles.population(), toolbox, 0, 1, 4, tools.Statistics(), verbose=False)
        results = gpexp.load(tmp_path / "script", jobs=1)
        styles.assert_births_rebuild(results.stored[0])
    else:
        results = study(problem="xor", crossover="none", mutation="permutation", mutation_rate=1, runs=1, generations=4)
    edits = results.table("edits")
    assert set(edits.origin) == {"self"}
    assert set(edits.groupby(["generation", "child"]).size()) == {2}
    assert not edits.get("inferred", edits.origin != "self").any()
    assert set(results.table("lineage").founders_share) == {1}
