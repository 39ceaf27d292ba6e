"""XOR from AND, OR, NAND and NOR (Poli and Langdon 1998); fitness is the cases right of 4."""

from gpexp.common.options import Model
from gpexp.problem import Problem
from gpexp.problems.boolean import TWO_INPUT_GATES, boolean_problem

ASSUMED = frozenset({"fitness", "initial_method", "initial_depth", "selection", "crossover_rate", "crossover_points"})


def build(options: Model) -> Problem:
    return boolean_problem(TWO_INPUT_GATES, ["x1", "x2"], int.bit_count, (1, 2), ASSUMED)
