"""The best program: simplified, as a formula and as a function; its inputs; and the front."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
import sympy

from gpexp import InputError
from tests.reference import trees as naive
from tests.reference.behaviour import outputs
from tests.reference.trees import read

ONE_PROGRAM = {"population": 1, "generations": 0, "runs": 1, "selection": "tournament"}


@pytest.fixture
def data(tmp_path):
    table = pd.DataFrame(np.random.default_rng(1).uniform(-2, 2, (40, 3)), columns=["a", "b", "c"])
    table.assign(y=3 * table.a**2 + table.b + 1).to_csv(tmp_path / "data.csv", index=False)
    return table, {"problem": "regression", "data": str(tmp_path / "data.csv"), "response": "y"}


@pytest.mark.parametrize(
    ("program", "simplified"),
    [
        ("(add a (sub b b))", "a"),
        ("(mul (add 1.5 0.5) a)", "(mul 2.0 a)"),
        ("(add (mul a a) (mul c (sub b b)))", "(mul a a)"),
        ("(div (mul a b) (div c c))", "(mul a b)"),
    ],
)
def test_code_without_effect_goes_and_constants_fold(study, data, program, simplified):
    best = study(**data[1], **ONE_PROGRAM, initial_programs=[program]).best()
    assert (best.original, str(best)) == (program, simplified)


@pytest.mark.parametrize("scaling", ["none", "linear"])
def test_text_formula_and_function_all_give_the_runs_error(study, data, scaling):
    (table, keys), functions = data, ["add", "sub", "mul", "div", "aq", "sqrt", "log", "sin"]
    own = {
        "scaling": scaling,
        "functions": functions,
        "selection": "tournament",
        "max_size": 60,
        "initial_depth": [1, 3],
    }
    results = study(**keys, **own, engine="compiled", population=100, generations=15, runs=4)
    for run in range(4):
        best = results.best(run=run)
        assert np.mean((best(table) - (3 * table.a**2 + table.b + 1)) ** 2) == pytest.approx(best.fitness, 1e-6, 1e-15)
        for formula in (best.sympy, sympy.sympify(best.infix)):
            values = [float(formula.subs(row)) for row in table[:3].to_dict("records")]
            assert values == pytest.approx(best(table[:3]).tolist(), 1e-6)
    assert results.best().fitness == results.table("runs").best_fitness.min()
    with pytest.raises(InputError, match="unknown column"):
        results.best()(table[["c"]])


def test_a_boolean_program_keeps_every_output(study):
    results = study(problem="even-parity", inputs=3, engine="compiled", population=50, generations=10, runs=5)
    inputs, table = ("x1", "x2", "x3"), results.table("best")
    assert (table.simplified_size < table.best_size).any()
    for run in range(5):
        best = results.best(run=run)
        assert outputs(read(best.text), inputs) == (wanted := outputs(read(best.original), inputs))
        assert best(pd.DataFrame(product((0, 1), repeat=3), columns=inputs)).tolist() == list(map(bool, wanted))


@pytest.mark.parametrize("shipped", ["ant", "grammar", "inc-ignore", "one-then-zeros", "holland", "flat-trees"])
def test_every_kind_of_problem_keeps_its_score(study, shipped):
    results = study(shipped, population=20, generations=2, runs=1)
    table = results.table("best")
    assert (table.simplified_size <= table.best_size).all()
    assert set(table.checked) == {"the same outputs on every case"}
    assert results.table("generations").behaviours.between(1, 20).all()


def test_an_input_that_is_not_used_costs_nothing(study, data):
    program = "(add (add (mul 3.0 (mul a a)) b) (add 1.0 (sub c c)))"
    table = study(**data[1], **ONE_PROGRAM, initial_programs=[program]).table("importance")
    assert table.input.tolist() == ["a", "b", "c"]
    assert table.loss.tolist() == pytest.approx([2 * (3 * data[0].a ** 2).var(), 2 * data[0].b.var(), 0], rel=0.3)


def test_the_front_is_what_no_program_of_the_run_beats(study, data):
    results = study(**data[1], selection="tournament", population=30, generations=5, runs=1)
    points = set(results.table("individuals")[["size", "fitness"]].itertuples(index=False, name=None))
    wanted = [
        (n, e)
        for n, e in points
        if not any((m <= n and f < e * (1 - 1e-9)) or (m < n and f <= e * (1 + 1e-9)) for m, f in points)
    ]
    front = results.table("front")
    assert front["size"].tolist() == sorted({size for size, _ in wanted})
    assert front.fitness.tolist() == pytest.approx([dict(wanted)[size] for size in front["size"]])
    assert [naive.size(read(each)) for each in front.program] == front["size"].tolist()


def test_a_heading_cannot_change_the_formula(study, tmp_path):
    (path := tmp_path / "data.csv").write_text("a-b,fat %,y\n1,2,3\n2,3,4\n3,5,9\n")
    program = '(mul "fat %" (mul "a-b" "a-b"))'
    best = study(problem="regression", data=str(path), response="y", **ONE_PROGRAM, initial_programs=[program]).best()
    assert best.infix == '"a-b"**2*"fat %"'
    assert best.latex == r"(\text{a-b})^{2} (\text{fat \%})"
    assert best({"a-b": [3], "fat %": [2]}).tolist() == [18]
    with pytest.raises(InputError, match="must be numbers"):
        best({"a-b": ["three"], "fat %": [2]})
