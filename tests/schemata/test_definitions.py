"""The review's worked examples, and the way from one definition to another."""

import itertools
import re

import numpy as np
import pytest

import gpexp
from gpexp import InputError

ARITHMETIC = "<S> ::= <A>\n<A> ::= <F> <A> <A> | <T>\n<F> ::= add | sub\n<T> ::= x | 2\n"
BITS = {"problem": "onemax"}


@pytest.fixture
def measure(tmp_path):
    def measured(programs, schema, **keys):
        (tmp_path / "programs.txt").write_text("\n".join(programs))
        return gpexp.census(tmp_path / "programs.txt", schema, settings=keys).iloc[0]

    return measured


def test_holland_s_schema_stands_for_four_strings(measure):
    strings = ["".join(bits) for bits in itertools.product("01", repeat=5)]
    assert measure(strings, "#10#1", **BITS)[["count", "order", "defining_length"]].tolist() == [4, 3, 3]
    assert measure(["01001", "01011", "11001", "11011"], "#10#1", **BITS)["count"] == 4


def test_components_match_anywhere_in_a_bit_string(measure):
    assert measure(["10101"], "{10, 01}", **BITS)[["schema", "count"]].tolist() == ["{10, 01}", 4]
    assert measure(["1100", "0011", "1010", "111000"], "{11, 00}", **BITS)[["count", "programs"]].tolist() == [6, 3]


def test_koza_s_and_o_reilly_s_schemata(measure):
    assert measure(["(+ x x)"], "{x}")[["count", "definition"]].tolist() == [2, "koza"]
    programs = ["(+ (+ 1 x) (* x y))", "(+ (+ (* x y) x) (* (* x y) (* x y)))"]
    assert measure(programs, "{(+ 1 x), (* x y)}")[["count", "programs"]].tolist() == [1, 1]
    found = measure(programs, "{(+ # x), (* x y), (* x y)}")
    assert found[["count", "programs", "order", "definition"]].tolist() == [3, 1, 8, "oreilly"]


def test_whigham_s_schema_has_two_instances(measure, tmp_path):
    (tmp_path / "arithmetic.bnf").write_text(ARITHMETIC)
    derivation = "(S (A (F add) (A (F sub) (A (T 2)) (A (T x))) (A (T x))))"
    found = measure([derivation], "(A F A A)", problem="regression", grammar=tmp_path / "arithmetic.bnf")
    assert found[["schema", "count", "definition"]].tolist() == ["{(A F A A)}", 2, "whigham"]
    x = np.arange(-10, 10) / 10
    assert found.mean_fitness == pytest.approx(np.mean((2 - x**4 - x**3 - x**2 - x) ** 2))


def test_rosca_s_and_poli_and_langdon_s_schemata(measure):
    programs = [
        f"({f} ({g} {a} {b}) {c})"
        for f, g in itertools.product("+-", repeat=2)
        for a, b, c in itertools.product("xy", repeat=3)
    ]
    assert measure(programs, "(+ (- = y) =)")["count"] == 4
    assert measure([*programs, "(+ y x)", "x"], "(+ # x)")["count"] == 9


@pytest.mark.parametrize("schema", ["{(OR = x2), x1}", "(AND {x1} #)", "{(OR # x2), x1"])
def test_mixed_notations_get_an_example_of_each(worked_example, schema):
    with pytest.raises(InputError, match=re.escape("(AND = x2), a rooted one as (AND # x2)")):
        gpexp.predict(worked_example, schema, settings={"goal": "max"})


def test_a_rooted_schema_is_the_sum_of_its_fixed_pieces(worked_example):
    def parts(depth, **keys):
        table = gpexp.expand(worked_example, "(AND (OR # #) #)", depth, settings={"goal": "max"} | keys)
        return table.groupby("part").expected.agg(["sum", "count"])

    covered, short = parts(2, max_depth=2), parts(2)
    assert covered["count"]["piece"] == 2
    assert covered["sum"].to_dict() == pytest.approx({"whole": 2098 / 1125, "piece": 2098 / 1125, "remainder": 0})
    assert short["sum"]["remainder"] == pytest.approx(14524 / 7875 - short["sum"]["piece"])
    assert short["sum"]["remainder"] > 0.1
    assert parts(4).loc[["piece", "remainder"], "sum"].tolist() == [pytest.approx(14524 / 7875), 0]
    with pytest.raises(InputError, match="more than the limit"):
        parts(9)


def test_beyond_the_mean(worked_example):
    row = gpexp.predict(worked_example, "(AND (OR # #) #)", detail=True, settings={"goal": "max"}).iloc[0]
    alpha = 14524 / 7875 / 4
    assert row["variance"] == pytest.approx(4 * alpha * (1 - alpha))
    assert row.signal_to_noise == pytest.approx(np.sqrt(4 * alpha / (1 - alpha)))
    assert row.extinction == pytest.approx((1 - alpha) ** 4)
    # Poli's form: the schema's mean fitness, times α over its chance of being selected.
    assert row.effective_fitness == pytest.approx(2.5 * alpha / (5 / 9))
    assert row.survival + row.disruption == pytest.approx(4 * 5 / 9)
