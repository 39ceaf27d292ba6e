"""An ordinary DEAP script for the quartic. The two lines that mention gpexp record it."""

import math
import operator
import random
from functools import partial

from deap import algorithms, base, creator, gp, tools

import gpexp

pset = gp.PrimitiveSet("main", 1)
pset.renameArguments(ARG0="x")
for function in (operator.add, operator.sub, operator.mul):
    pset.addPrimitive(function, 2)
pset.addPrimitive(lambda a, b: a / b if b else 1, 2, name="div")
pset.addEphemeralConstant("constant", partial(random.randint, -1, 1))

creator.create("Error", base.Fitness, weights=(-1.0,))
creator.create("Individual", gp.PrimitiveTree, fitness=creator.Error)
POINTS = [step / 10 for step in range(-10, 10)]


def error(individual: gp.PrimitiveTree) -> tuple[float]:
    f = gp.compile(individual, pset)
    return (math.fsum((f(x) - (x**4 + x**3 + x**2 + x)) ** 2 for x in POINTS) / len(POINTS),)


toolbox = base.Toolbox()
toolbox.register("evaluate", error)
toolbox.register("select", tools.selTournament, tournsize=3)
toolbox.register("mate", gp.cxOnePoint)
toolbox.register("mutate", gp.mutUniform, expr=partial(gp.genFull, min_=0, max_=2), pset=pset)
for name in ("mate", "mutate"):
    toolbox.decorate(name, gp.staticLimit(operator.attrgetter("height"), 17))


def first_population(seed: int) -> list[gp.PrimitiveTree]:
    random.seed(seed)
    return [creator.Individual(gp.genHalfAndHalf(pset, 1, 2)) for _ in range(300)]


if __name__ == "__main__":
    for seed in range(3):
        with gpexp.Recorder("results/mine") as recorder:
            algorithms.eaSimple(first_population(seed), toolbox, 0.5, 0.1, 40, stats=recorder, verbose=False)
