"""One-then-zeros (McPhee and Poli 2001): fitness 1 for the strings 1(0)^a with a > 0, and 0 for the rest."""

from itertools import islice
from operator import attrgetter

import numpy as np
from deap import gp

from gpexp.behaviour.base import OneValue
from gpexp.common.arrays import Floats, Ints
from gpexp.common.options import Model
from gpexp.problem import Problem
from gpexp.programs.trees import Trees

ONE = 1
"""The code of `1+`."""

_name_of = attrgetter("name")


def primitives() -> gp.PrimitiveSet:
    pset = gp.PrimitiveSet("main", 0)
    pset.addPrimitive(lambda x: x, 1, name="0+")
    pset.addPrimitive(lambda x: x + 1, 1, name="1+")
    pset.addTerminal(0, name="0")
    return pset


def _sums(programs: Trees) -> Ints:
    """What each node's subtree computes, which is its number of ones."""
    before = np.append(0, np.cumsum(programs.codes == ONE))
    return programs.per_node(before[programs.offsets[1:]]) - before[:-1]


SUM = OneValue(_sums, lambda programs: programs.per_tree(programs.codes == ONE))


def build(options: Model) -> Problem:
    return Problem(
        pset=primitives(),
        score=score,
        score_flat=score_flat,
        behaviour=SUM,
        goal="max",
        target=1,
        initial_programs=["100"],
        initial_method="full",
        initial_depth=(2, 2),
        assumed=frozenset({"population", "selection"}),
    )


def score(individual: gp.PrimitiveTree) -> float:
    return individual[0].name == "1+" and "1+" not in map(_name_of, islice(individual, 1, None))


def score_flat(programs: Trees) -> Floats:
    is_one = programs.codes == ONE
    return (is_one[programs.roots] & (programs.per_tree(is_one) == 1)).astype(float)
