"""Phenotypic schemata and the outlook, against the list of all children."""

from collections import Counter
from itertools import product

import numpy as np
import pytest
from hypothesis import given

import gpexp
from gpexp import InputError, problems
from gpexp.common.options import validated
from gpexp.errors import NoTheory
from gpexp.evolution.outlook import fitnesses
from gpexp.programs.notation.parsing import parse_all
from gpexp.schemata.like import parse_like
from gpexp.settings import Settings
from gpexp.theory.behaviour.budget import FULL
from gpexp.theory.behaviour.terms import exact_term
from gpexp.theory.next_generation import NextGeneration
from tests.effort import examples
from tests.reference import trees as naive
from tests.reference.behaviour import fits, outputs
from tests.reference.breeding import children, selection, unmutated_children
from tests.support import OPERATORS, XOR, Case, only, random_population, random_settings, randoms

SCHEMATA = ["like (OR x1 x2)", "{like (OR x1 x2)}", "like 0##0"]
VALUES = [
    ({}, [12646 / 14175, 65722 / 23625, 19868 / 14175], 37993 / 14175, 3404 / 14175, 1 / 175),
    ({"max_depth": 2}, [12902 / 14175, 59602 / 23625, 21092 / 14175], 12911 / 4725, 4058 / 14175, None),
    ({"crossover": "one-point"}, [46 / 45, 455 / 162, 1279 / 810], 1003 / 360, 241 / 810, 0),
    ({"crossover": "uniform"}, [587 / 540, 4669 / 1620, 643 / 405], 1124 / 405, 517 / 1620, 0),
    ({"crossover": "none", "mutation": "hoist", "mutation_rate": 0.7}, [8 / 9, 8 / 5, 32 / 45], 1133 / 450, 8 / 45, 0),
]
WORKED = ["(AND (OR x1 x2) (NAND x1 x2))", "(OR (AND x1 x2) (NOR x1 x1))", "(OR x1 x2)", "(AND (OR x1 x1) x2)"]
UNSOLVED = ["(AND (OR x1 x2) x1)", "(NAND x1 x2)", "(OR (AND x1 x2) x2)"]


def exact_row(population, schema, keys):
    table = gpexp.predict(population, schema, settings={"problem": "xor"} | keys)
    return table.set_index("theorem").loc["exact"]


@pytest.mark.parametrize(("keys", "counts", "mean", "solves", "solves_from_unsolved"), VALUES)
def test_reference_values(worked_example, study, keys, counts, mean, solves, solves_from_unsolved):
    rows = [exact_row(worked_example, schema, keys) for schema in SCHEMATA]
    assert [row.expected for row in rows] == pytest.approx(counts, rel=1e-12)
    assert not any(row.estimated for row in rows)

    def outlook(programs):
        own = {"initial_programs": programs, "population": len(programs), "generations": 1, "runs": 1}
        return study(problem="xor", **own, **keys).table("outlook").iloc[0]

    row = outlook(WORKED)
    assert [row.expected_fitness, row.solves, row.improves] == pytest.approx([mean, solves, 0], rel=1e-12, abs=0)
    assert not row.estimated
    if solves_from_unsolved is not None:
        assert outlook(UNSOLVED).solves == pytest.approx(solves_from_unsolved, rel=1e-12, abs=0)


def boolean_case(random, **fixed):
    """A random case of XOR or of the multiplexer of three inputs; its problem; and the right outputs."""
    keys = random.choice([{"problem": "xor"}, {"problem": "multiplexer", "options": {"address_bits": 1}}])
    problem = problems.build(validated(Settings, keys))
    alphabet = {each.name: each.arity for each in problem.symbols}
    inputs = tuple(name for name in alphabet if not alphabet[name])
    cases = product((0, 1), repeat=len(inputs))
    target = [case[0] ^ case[1] if alphabet == XOR else case[1 + case[0]] for case in cases]
    population = random_population(random, alphabet, most=4)
    scores = [int(np.equal(outputs(tree, inputs), target).sum()) + 1 for tree in population]
    keys = random_settings(random, population, alphabet, **fixed) | {"elitism": 0}
    if keys["point_mutation_rate"] and (alphabet != XOR or max(map(naive.size, population)) > 3):
        keys["point_mutation_rate"] = 0
    return Case(alphabet, population, scores, keys, []), problem, inputs, target


def step_of(case, problem):
    programs = parse_all(list(map(naive.write, case.population)), problem.symbols)
    candidates, scheme = case.candidates, case.scheme
    p = np.array(selection(case.population, case.scores, case.keys), float)
    return NextGeneration(scheme.pool(candidates._replace(programs=programs), p).merged(), case.mix)


def assert_exact(random, **fixed):
    case, problem, inputs, target = boolean_case(random, **fixed)
    p, step = selection(case.population, case.scores, case.keys), step_of(case, problem)
    if case.alphabet != XOR and case.keys["crossover"] == "uniform" and case.keys["crossover_rate"]:
        with pytest.raises(NoTheory):
            [
                exact_term(parse_like("like a0", problem.symbols, lambda: problem.behaviour), each, step.source)
                for _, each in step.with_copying
            ]
        return
    all_children = children(case.population, p, case.alphabet, case.keys)

    def score(tree):
        return int(np.equal(outputs(tree, inputs), target).sum())

    child = random.choice(list(all_children))
    whole = outputs(naive.at(child, random.choice(naive.paths(child))), inputs)
    for pattern in ("".join(map(str, whole)), "".join(random.choice([str(bit), "#"]) for bit in whole)):
        for text, paths in ((f"like {pattern}", lambda tree: [()]), (f"{{like {pattern}}}", naive.paths)):
            schema = parse_like(text, problem.symbols, lambda: problem.behaviour)
            found = sum(rate * exact_term(schema, each, step.source)[0] for rate, each in step.with_copying)
            wanted = sum(
                chance * fits(pattern, outputs(naive.at(tree, path), inputs))
                for tree, chance in all_children.items()
                for path in paths(tree)
            )
            assert found == pytest.approx(float(wanted), rel=1e-9, abs=0), text

    parts, found, wanted = list(fitnesses(step, problem, 0, FULL)), Counter(), Counter()
    for part in parts:
        found.update(dict(zip(part.scores, part.rate * part.chances, strict=True)))
    for tree, chance in all_children.items():
        wanted[score(tree)] += float(chance)
    assert dict(+found) == pytest.approx(dict(wanted), rel=1e-9, abs=0)
    if not case.keys["point_mutation_rate"]:
        neutral = sum(
            chance
            for parent in set(case.population)
            for tree, chance in unmutated_children(case.population, p, case.alphabet, case.keys, [parent]).items()
            if score(tree) == score(parent)
        )
        assert sum(part.rate * part.neutral for part in parts) == pytest.approx(float(neutral), rel=1e-9)


@examples(200)
@given(randoms())
def test_any_mix_of_operators(random):
    assert_exact(random)


@pytest.mark.parametrize("name", OPERATORS)
@examples(60)
@given(random=randoms())
def test_each_operator_on_its_own(name, random):
    assert_exact(random, **only(name))


@given(randoms())
def test_tables_of_several_words(random):
    problem = problems.build(validated(Settings, {"problem": "even-parity", "options": {"inputs": 7}}))
    alphabet = {each.name: each.arity for each in problem.symbols}
    inputs, population = tuple(name for name in alphabet if not alphabet[name]), random_population(random, alphabet, 3)
    target = [1 - sum(case) % 2 for case in product((0, 1), repeat=7)]
    keys = random_settings(random, population, alphabet, **only("standard"), point_mutation_rate=0, elitism=0)
    case, wanted = Case(alphabet, population, [1] * len(population), keys, []), Counter()
    for tree, chance in children(population, selection(population, case.scores, keys), alphabet, keys).items():
        wanted[np.equal(outputs(tree, inputs), target).sum()] += float(chance)
    (part,) = (each for each in fitnesses(step_of(case, problem), problem, 0, FULL) if each.rate)
    assert dict(zip(part.scores, part.chances, strict=True)) == pytest.approx(dict(wanted), rel=1e-9)


def test_an_estimate_is_marked_and_its_interval_holds_the_exact_value(worked_example, monkeypatch):
    keys = {"crossover": "uniform", "point_mutation_rate": 0.1}
    exact = [exact_row(worked_example, schema, keys).expected for schema in SCHEMATA]
    monkeypatch.setattr("gpexp.theory.behaviour.automaton.MOST_CASES", 0)
    for schema, value in zip(SCHEMATA, exact, strict=True):
        row = exact_row(worked_example, schema, keys)
        assert row.estimated
        assert row.low < value < row.high < 1.15 * row.low


def test_regression_is_counted_after_rounding_and_predicted_by_an_estimate():
    programs = ["(add x x)", "(mul (div x 3.0) 6.0)", "(sub (add (add x x) x) x)", "(mul x x)"]
    keys = {"problem": "regression", "selection": "tournament"}
    assert gpexp.census(programs, schemata=["like (add x x)"], settings=keys)["count"].tolist() == [3]
    assert exact_row(programs, "like (add x x)", keys).estimated


@pytest.mark.parametrize(
    ("schema", "keys", "cause"),
    [
        ("like (OR x1 x2)", {}, "needs a problem"),
        ("like 0#0", {"problem": "xor"}, "3 outputs, but there are 4 cases"),
        ("like (OR x1 #)", {"problem": "xor"}, "no wildcard"),
    ],
)
def test_bad_input_names_its_cause(worked_example, schema, keys, cause):
    with pytest.raises(InputError, match=cause):
        gpexp.predict(worked_example, schema, settings=keys)


def test_nothing_is_worked_out_from_an_upper_bound():
    keys, schema = {"problem": "regression", "selection": "tournament"}, "like (mul 77 x)"
    row = gpexp.predict(["(add x x)", "x"], schema, settings=keys, detail=True, confidence=0.9).iloc[0]
    assert row.low == 0 < row.expected == row.high
    assert row[["least_population", "extinction", "creation", "signal_to_noise"]].isna().all()
    assert "nan" not in str(gpexp.explain(["(add x x)", "x"], schema, settings=keys)).lower()
