"""OneMax on bit strings: fitness is the number of ones."""

from typing import Annotated

from pydantic import Field

from gpexp.common.options import Model, Whole
from gpexp.problem import Problem
from gpexp.problems.bit_strings import bit_problem


class OneMaxOptions(Model):
    bits: Annotated[Whole, Field(ge=1, le=100_000)] = Field(20, description="the length of a string")


def build(options: OneMaxOptions) -> Problem:
    return bit_problem(options.bits, lambda rows: rows.sum(axis=1, dtype=float))
