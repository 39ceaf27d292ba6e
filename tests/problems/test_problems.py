import itertools
import re

import pytest
from hypothesis import given

from gpexp import InputError
from gpexp.adapters.deap.nodes import evaluate
from gpexp.experiments.study.resolve import resolve
from gpexp.problems.ant import TRAIL
from gpexp.programs.notation.parsing import parse_all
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
        evaluate(tree, problem.pset.context) for tree in problem.form().individuals(parse_all(texts, problem.symbols))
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


def test_bit_string_problems():
    strings = ["11110000", "01101110", "11111111", "1", "0000000011"]
    assert scores(resolve({"problem": "onemax", "bits": 8})[1], strings) == [4, 5, 8, 1, 0]
    assert scores(resolve({"problem": "trap", "bits": 8})[1], strings) == [7, 1, 8, 5, 6]


def test_the_multiplexer():
    problem = resolve({"problem": "multiplexer", "address_bits": 2})[1]
    texts = [
        "(IF a1 (IF a0 d3 d2) (IF a0 d1 d0))",
        "(IF (NOT a1) (IF a0 d1 d0) (OR (AND a0 d3) (AND (NOT a0) d2)))",
        "d0",
    ]
    assert scores(problem, texts) == [64, 64, 40]


def ant_by_recursion(tree):
    food = {
        complex(column, row)
        for row, line in enumerate(TRAIL.split())
        for column, cell in enumerate(line)
        if cell == "#"
    }
    place, heading, steps = 0, 1, 0

    def act(node):
        nonlocal place, heading, steps
        ahead = complex((place + heading).real % 32, (place + heading).imag % 32)
        for child in [node[1 if ahead in food else 2]] if node[0] == "if_food_ahead" else node[1:]:
            act(child)
        if len(node) == 1 and steps < 600:
            steps, heading = steps + 1, heading * {"left": -1j, "right": 1j, "move": 1}[node[0]]
            if node[0] == "move":
                food.discard(place := ahead)

    while steps < 600:
        act(tree)
    return 89 - len(food)


@given(randoms())
def test_the_ant_equals_a_recursive_interpreter(random):
    problem = resolve({"problem": "ant"})[1]
    population = random_population(random, {symbol.name: symbol.arity for symbol in problem.symbols}, depth=4)
    assert scores(problem, map(naive.write, population)) == list(map(ant_by_recursion, population))


def test_the_ant_can_eat_the_whole_trail():
    look = "(if_food_ahead move {})"
    turn = f"(prog2 {look.format('right')} (prog2 right (prog2 left right)))"
    solution = look.format(f"(prog3 left {turn} (prog2 {look.format('left')} move))")
    assert scores(resolve({"problem": "ant"})[1], [solution, "move"]) == [TRAIL.count("#"), 3] == [89, 3]
