"""Even parity from AND, OR, NAND and NOR (Koza 1992); fitness is the cases right."""

from typing import Annotated

from pydantic import Field

from gpexp.common.options import Model, Whole
from gpexp.problem import Problem
from gpexp.problems.boolean import TWO_INPUT_GATES, boolean_problem


class EvenParityOptions(Model):
    inputs: Annotated[Whole, Field(ge=1, le=16)] = Field(6, description="the number of input bits")


def build(options: EvenParityOptions) -> Problem:
    inputs = [f"x{index + 1}" for index in range(options.inputs)]
    return boolean_problem(TWO_INPUT_GATES, inputs, lambda case: case.bit_count() + 1, (2, 6))
