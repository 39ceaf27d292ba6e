"""Deceptive traps on bit strings: a block of k scores k if it is all ones, else k − 1 less its ones."""

import numpy as np
from pydantic import Field

from gpexp.common.arrays import Floats, Ints
from gpexp.common.options import Positive
from gpexp.errors import InputError
from gpexp.problem import Problem
from gpexp.problems import onemax
from gpexp.problems.bit_strings import bit_problem


class TrapOptions(onemax.OneMaxOptions):
    trap_size: Positive = Field(4, description="the bits in each block")


def build(options: TrapOptions) -> Problem:
    k = options.trap_size
    if options.bits % k:
        raise InputError(f"bits = {options.bits} is not a multiple of trap_size = {k}")

    def fitness(rows: Ints) -> Floats:
        ones = rows.reshape(len(rows), -1, k).sum(axis=2, dtype=float)
        return np.where(ones == k, k, k - 1 - ones).sum(axis=1)

    return bit_problem(options.bits, fitness)
