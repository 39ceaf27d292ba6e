"""Users' own problems and operators."""

import random
import re
import shutil
from fractions import Fraction
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from deap import gp
from hypothesis import given

import gpexp
from gpexp import InputError, operators
from gpexp.births import splice
from gpexp.evolution.scheme import scheme_of
from gpexp.experiments.study.resolve import resolve
from gpexp.selection.base import Chances
from gpexp.theory.next_generation import NextGeneration
from gpexp.theory.predictions import predict
from gpexp.theory.size.mean import next_size
from tests.effort import examples
from tests.reference import breeding
from tests.reference import trees as naive
from tests.reference.theory import Generation
from tests.support import LEVEL, SMALL, fit_p_value, from_trees, problem_of, random_case, randoms, to_trees

EXAMPLES = Path(__file__).parents[2] / "examples"
TYPED = """
import operator, random
import numpy as np
from deap import base, creator, gp
import gpexp

creator.create("Hits", base.Fitness, weights=(1.0,))
pset = gp.PrimitiveSetTyped("main", [float], float)
pset.addPrimitive(operator.add, [float, float], float)
pset.addPrimitive(lambda test, a, b: a if test else b, [bool, float, float], float, name="choose")
pset.addPrimitive(operator.lt, [float, float], bool)
pset.addEphemeralConstant("number", lambda: np.random.normal(), float)
pset.addEphemeralConstant("coin", lambda: random.random() < 0.5, bool)

def score(tree):
    return abs(gp.compile(tree, pset)(1.0) - 7) + random.random() / 100,

def fragile(tree):
    return 1 / (len(tree) < 12)

problem = gpexp.Problem(pset=pset, score=score, goal="min")
broken = gpexp.Problem(pset=pset, score=fragile, goal="min", initial_depth=(0, 1))
wordy = gpexp.Problem(pset=pset, score=str, goal="min")
"""
NAIVE = {
    "shallow": {"crossover": "standard", "crossover_points": lambda tree, path: Fraction(1, 2 ** len(path))},
    "similar": {
        "crossover": lambda parent, a, mate, b: (
            abs(naive.size(naive.at(parent, a)) - naive.size(naive.at(mate, b))) <= 2
        )
    },
}


@pytest.fixture
def mine(tmp_path):
    (tmp_path / "mine.py").write_text(TYPED)
    return tmp_path / "mine.py"


def test_a_typed_noisy_problem_repeats_in_workers_and_when_extended(study, mine):
    keys = {
        "problem": f"{mine}:problem",
        "population": 30,
        "runs": 2,
        "point_mutation_rate": 0.05,
        "subtree_mutation_rate": 0.2,
    }
    keys |= {"max_depth": 6, "watch": ["(add 0.25 #)", "(choose # # #)"]}
    random.seed(5)
    state, whole = random.getstate(), study(**keys, generations=6)
    assert random.getstate() == state
    extended = study(None, study(**keys, generations=2, jobs=2).folder, **keys, generations=6, jobs=2)
    pd.testing.assert_frame_equal(whole.table("programs"), extended.table("programs"))
    assert gpexp.verify(extended.folder, replay=True, jobs=1).empty

    mine.unlink()
    exact = (
        gpexp.load(whole.folder, jobs=1)
        .table("predictions")
        .query("theorem == 'exact'")
        .groupby("schema")
        .applies.all()
    )
    assert (exact["(add 0.25 #:float)"], exact["(choose #:bool #:float #:float)"]) == (False, True)


def test_a_changed_problem_file_is_refused_and_the_stored_study_still_runs(study, mine):
    folder = study(problem=f"{mine}:problem", runs=1, generations=1).folder
    mine.write_text(TYPED.replace("- 7", "- 8"))
    with pytest.raises(InputError, match=r"mine\.py has changed"):
        study(None, folder, problem=f"{mine}:problem", runs=2, generations=1)
    assert len(study(folder / "study.toml", folder, runs=2).table("runs")) == 2


def test_an_exception_names_the_run_the_generation_and_the_program(study, mine):
    with pytest.raises(InputError) as failure:
        study(problem=f"{mine}:broken", runs=2, jobs=2)
    message = str(failure.value)
    assert re.search(r"run 0: generation [1-9]\d*: scoring failed on the program \(", message)
    assert "return 1 / (len(tree) < 12)" in message
    assert "ZeroDivisionError" in message
    assert "user_code.py" not in message


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"problem": "{}:wordy"}, "not one number"),
        ({"problem": "{}:problme"}, 'did you mean "problem"'),
        ({"problem": "{}:pset"}, "should be a gpexp.Problem"),
        ({"problem": "{}"}, "name the object in the file too"),
        ({"problem": "{}:problem", "engine": "compiled"}, 'use engine = "deap"'),
        (
            {"problem": "{}:problem", "crossover": "deap.gp:cxOnePoint"},
            'crossover = "standard" with crossover_points = "links"',
        ),
        ({"problem": "xor", "crossover": "deap.gp:cxOnePoint", "engine": "compiled"}, 'use engine = "deap"'),
        ({"problem": "xor", "crossover": "deap.gp:cxOnePointLeafBiased"}, "functools.partial"),
        ({"problem": "xor", "mutation": "deap.gp:mutShrink"}, "go together"),
    ],
)
def test_what_cannot_run_is_refused_before_any_run(study, mine, keys, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        study(None, mine.parent / "out", **{key: value.format(mine) for key, value in keys.items()})
    assert not (mine.parent / "out").exists()


def custom(name, keys):
    return resolve(
        {key: value for key, value in keys.items() if value is not None}
        | {"crossover": f"{EXAMPLES}/my_operator.py:{name}"}
    )[0]


@pytest.mark.parametrize("name", NAIVE)
@examples(40)
@given(random=randoms())
def test_a_distribution_over_cuts_gets_the_exact_theory(name, random):
    case = random_case(random, crossover="standard", selection="tournament")
    reference = Generation(case.population, case.scores, case.alphabet, case.keys | NAIVE[name])
    resolved = scheme_of(custom(name, case.keys)).breeding.mix
    table = predict(case.patterns, NextGeneration(case.pool, resolved))
    assert table.exact == pytest.approx([float(reference.exact(schema)) for schema in case.schemata])
    assert table.survival == pytest.approx([float(reference.survival(schema)) for schema in case.schemata])
    assert list(next_size(case.pool, resolved)) == pytest.approx(list(map(float, reference.mean_size())))


@pytest.mark.parametrize("name", NAIVE)
def test_a_distribution_over_cuts_gets_the_engine(name):
    population, p = [naive.read("(AND (OR x y) (NOT z))"), naive.read("(NOT x)")], np.full(4000, 1 / 4000)
    parents = to_trees(population, SMALL).take(np.arange(4000) % 2)
    draw = scheme_of(custom(name, {"goal": "max"})).breeding.draw
    births = draw(parents, p, np.arange(0), Chances.exact(p).pick, problem_of(SMALL), np.random.default_rng(1))
    children = from_trees(splice(parents, births))
    assert fit_p_value(children, breeding.children(population, [Fraction(1, 2)] * 2, SMALL, NAIVE[name])) > LEVEL
    assert fit_p_value(children, breeding.children(population, [Fraction(1, 2)] * 2, SMALL, {})) < LEVEL


def test_only_run_executes_an_operator_s_code(study):
    results = study(EXAMPLES / "my_operator.toml", runs=1, generations=3)
    details = gpexp.load(results.folder, jobs=1).table("verdicts").query("theorem == 'exact'").detail
    assert ["Does not cover" in each for each in details] == [False, False, True]
    for cached in results.folder.glob("runs/*/*/derived"):
        shutil.rmtree(cached)
    assert "run the study again" in gpexp.load(results.folder, jobs=1).table("verdicts").detail[0]
    assert study(EXAMPLES / "my_operator.toml", results.folder, runs=1, generations=3).table("verdicts").applies[0]


def test_ordinary_deap_functions_are_run_and_logged(study):
    keys = {
        "crossover": "deap.gp:cxOnePoint",
        "mutation": "deap.gp:mutNodeReplacement",
        "mutation_rate": 0.2,
        "max_size": 15,
    }
    results = study(problem="regression", selection="tournament", runs=1, generations=5, **keys)
    assert set(results.table("births").operator) == {"copy", "user-crossover", "user-mutation"}
    assert results.table("generations").largest_size.max() == 15
    assert gpexp.verify(results.folder, replay=True).empty


def matching(operator, **options):
    table = gpexp.audit(operator, **options)
    return [model.replace('"', "") for model in table.model[table.verdict == "matches"]]


def test_the_audit_finds_that_cx_one_point_is_standard_crossover_on_links():
    assert matching("deap.gp:cxOnePoint") == ["crossover = standard, crossover_points = links", "no size bias"]
    assert matching(gp.mutNodeReplacement) == ["mutation = node-replacement", "no size bias"]
    assert matching(gp.mutShrink, settings={"problem": "regression"}) == ["mutation = shrink"]


@pytest.mark.long
@pytest.mark.parametrize(
    ("operator", "options", "model"),
    [
        (operators.one_point_crossover, {}, "crossover = one-point, crossover_points = links"),
        (
            operators.strict_one_point_crossover,
            {"points": "nodes"},
            "crossover = strict-one-point, crossover_points = nodes",
        ),
        (operators.standard_crossover, {"points": "koza"}, "crossover = standard, crossover_points = koza"),
        (operators.point_mutation, {"rate": 0.1}, "point_mutation_rate = 0."),
        (
            operators.subtree_mutation,
            {"depth": 1},
            "subtree_mutation_rate = 1.0, mutation_method = grow, mutation_depth = 1",
        ),
        (
            operators.headless_chicken,
            {"method": "full", "depth": 1},
            "headless_chicken_rate = 1.0, mutation_method = full, mutation_depth = 1",
        ),
    ],
)
def test_the_drop_in_operators_are_the_modelled_ones(operator, options, model):
    found = [name for name in matching(partial(operator, **options), samples=600) if name != "no size bias"]
    assert len(found) == 1
    assert found[0].startswith(model)
