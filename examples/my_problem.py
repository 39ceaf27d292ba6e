"""A problem of your own: build 1,000 from ones and small constants."""

import operator
import random

from deap import gp

import gpexp

pset = gp.PrimitiveSet("main", 0)
pset.addPrimitive(operator.add, 2)
pset.addPrimitive(operator.mul, 2)
pset.addTerminal(1)
pset.addEphemeralConstant("digit", lambda: random.randint(2, 5))

problem = gpexp.Problem(pset=pset, score=lambda tree: abs(gp.compile(tree, pset) - 1000), goal="min", target=0)
