"""The `pset` that an operator is handed compiles its trees, and computes what the problem does."""

from itertools import product

import numpy as np
import pytest
from deap import gp

from gpexp.evolution.loop import evolve
from gpexp.experiments.study.resolve import resolve_runnable
from gpexp.problems import ant


def compiled(**keys):
    """The first population as `gp.compile` makes it, with its scores."""
    settings, problem = resolve_runnable({"population": 40, "selection": "tournament"} | keys)
    first = next(evolve(settings, problem, 0))
    return [gp.compile(tree, problem.pset) for tree in problem.copies(first.population)], first.scores.tolist()


@pytest.mark.parametrize("truth", [int, bool, np.bool_])
@pytest.mark.parametrize(
    ("keys", "inputs", "wanted"),
    [
        ({"problem": "xor"}, 2, lambda a, b: a != b),
        ({"problem": "xor", "grammar": "xor"}, 2, lambda a, b: a != b),
        ({"problem": "even-parity", "inputs": 3}, 3, lambda *bits: sum(bits) % 2 == 0),
        ({"problem": "multiplexer", "address_bits": 1}, 3, lambda address, *data: data[address]),
    ],
)
def test_boolean_programs_give_truth_values(keys, inputs, wanted, truth):
    programs, scores = compiled(**keys)
    cases = list(product((0, 1), repeat=inputs))
    assert [sum(program(*map(truth, case)) == wanted(*case) for case in cases) for program in programs] == scores


@pytest.mark.parametrize("names", ["a,b", "feed rate,lambda", "add,m²", "M,m"])
def test_regression_takes_its_inputs_in_order_whatever_their_names(tmp_path, names):
    (tmp_path / "d.csv").write_text(f"{names},y\n0,2,1\n3,5,7\n")
    programs, scores = compiled(problem="regression", data=f"{tmp_path}/d.csv", response="y")
    errors = [np.mean([(program(0.0, 2.0) - 1) ** 2, (program(3.0, 5.0) - 7) ** 2]) for program in programs]
    assert errors == pytest.approx(scores)


class Ant:
    def __init__(self):
        self.food = {
            row + 1j * column
            for row, line in enumerate(ant.TRAIL.split())
            for column, cell in enumerate(line)
            if cell == "#"
        }
        self.place, self.way, self.steps = 0, 1j, 0

    def ahead(self):
        place = self.place + self.way
        return place.real % 32 + 1j * (place.imag % 32)

    def food_ahead(self):
        return self.ahead() in self.food

    def step(self, place, turn):
        self.steps += 1
        if self.steps <= 600:
            self.place, self.way = place, self.way * turn
            self.food.discard(place)

    def move(self):
        self.step(self.ahead(), 1)

    def left(self):
        self.step(self.place, 1j)

    def right(self):
        self.step(self.place, -1j)


def test_the_ant_s_programs_steer_an_ant():
    for routine, score in zip(*compiled(problem="ant"), strict=True):
        walker = Ant()
        while walker.steps < 600:
            routine(walker)
        assert 89 - len(walker.food) == score


def test_chains_give_their_values():
    values, scores = compiled(problem="inc-ignore", initial_programs=["(INC (INC (IGNORE (INC 0))))"])
    assert (values[0], scores[0]) == (2, 98)
    bits, scores = compiled(problem="onemax", bits=5)
    assert list(map(sum, bits)) == scores
