"""The Boolean multiplexer from AND, OR, NOT and IF (Koza 1992); fitness is the cases right."""

from typing import Annotated

from pydantic import Field

from gpexp.common.options import Model, Whole
from gpexp.problem import Problem
from gpexp.problems.boolean import boolean_problem


class MultiplexerOptions(Model):
    address_bits: Annotated[Whole, Field(ge=1, le=3)] = Field(3, description="3 makes the 11-multiplexer")


def build(options: MultiplexerOptions) -> Problem:
    bits = options.address_bits
    inputs = [f"a{index}" for index in range(bits)] + [f"d{index}" for index in range(2**bits)]
    return boolean_problem(["AND", "OR", "NOT", "IF"], inputs, lambda case: case >> (bits + case % 2**bits), (2, 4))
