"""A problem whose constants are continuous, so that a run keeps meeting new symbols."""

import operator
import random
from functools import partial

from deap import gp

import gpexp

pset = gp.PrimitiveSet("main", 1)
pset.addPrimitive(operator.add, 2)
pset.addPrimitive(operator.mul, 2)
pset.addEphemeralConstant("real", partial(random.uniform, -1, 1))

problem = gpexp.Problem(
    pset=pset, score=lambda tree: abs(gpexp.evaluate(tree, pset.context | {"ARG0": 0.5}) - 3.14159), goal="min"
)
