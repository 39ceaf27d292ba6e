import itertools
import re

import pytest
from hypothesis import given

from gpexp import InputError
from gpexp.experiments.resolve import resolve
from gpexp.programs.deap_form import evaluate
from gpexp.programs.parsing import parse_all
from tests.reference import trees as naive
from tests.support import random_population, randoms

GATES = {
    "AND": lambda a, b: a and b,
    "OR": lambda a, b: a or b,
    "NAND": lambda a, b: not (a and b),
    "NOR": lambda a, b: not (a or b),
}


def scores(problem, texts):
    programs = parse_all(texts, problem.symbols)
    assert problem.score_flat(programs).tolist() == problem.scores(programs).tolist()
    return problem.scores(programs).tolist()


def truth(tree, case):
    return GATES[tree[0]](*(truth(child, case) for child in tree[1:])) if tree[1:] else case[int(tree[0][1:]) - 1]


@pytest.mark.parametrize(
    ("keys", "inputs", "odd"),
    [({"problem": "xor"}, 2, True), *(({"problem": "even-parity", "inputs": n}, n, False) for n in (1, 3, 6, 7))],
)
@given(random=randoms())
def test_boolean_scores_equal_case_by_case(keys, inputs, odd, random):
    problem = resolve(keys)[1]
    population = random_population(random, {symbol.name: symbol.arity for symbol in problem.symbols}, depth=4)
    cases = list(itertools.product([False, True], repeat=inputs))
    right = [sum(truth(tree, case) == (sum(case) % 2 == odd) for case in cases) for tree in population]
    assert scores(problem, map(naive.write, population)) == right


def test_inc_ignore_scores_the_distance_of_its_value_from_100():
    problem = resolve({"problem": "inc-ignore"})[1]
    texts = ["0", "(IGNORE (INC 0))", "(INC^100 0)", "(INC^100 (IGNORE (INC^5 0)))", "(INC^103 0)"]
    values = [
        evaluate(tree, problem.pset.context) for tree in problem.form.individuals(parse_all(texts, problem.symbols))
    ]
    assert scores(problem, texts) == [abs(value - 100) for value in values] == [100, 100, 0, 0, 3]


def test_one_then_zeros():
    strings = ["".join(digits) + "0" for length in range(5) for digits in itertools.product("01", repeat=length)]
    fit = [float(bool(re.fullmatch("10+", string))) for string in strings]
    assert scores(resolve({"problem": "one-then-zeros"})[1], strings) == fit


def test_glitches_on_lengths_and_programs():
    problem = resolve({"problem": "flat", "glitches": {"2": 0.5, "(0+ 0)": 0.0, "1(0)^2": 3.0}})[1]
    assert scores(problem, ["0", "10", "00", "100", "110"]) == [1, 0.5, 0, 3, 1]
    trees = resolve({"problem": "flat", "arity": 3, "glitches": {"4": 2.0, "(f x y x)": 0.0}})[1]
    assert scores(trees, ["x", "(g x y x)", "(f x y x)"]) == [1, 2, 0]


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"glitches": {"00": 0.0}}, "not a length"),
        ({"glitches": {"(INC 0)": 0.0}}, 'unknown symbol "INC"'),
        ({"glitches": {"4": 0.0}, "arity": 2}, "no program of arity 2 has 4 nodes"),
        ({"glitches": {"(1+ 0)": 0.0, "1(0)^1": 2.0}}, "second fitness"),
    ],
)
def test_bad_glitches(keys, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        resolve({"problem": "flat"} | keys)
