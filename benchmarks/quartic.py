"""DEAP's usual quartic regression, with 500 programs and 50 generations. The argument is the number of runs."""

import math
import operator
import random
import sys
from functools import partial

import numpy as np
from deap import algorithms, base, creator, gp, tools

pset = gp.PrimitiveSet("main", 1)
for function in (operator.add, operator.sub, operator.mul):
    pset.addPrimitive(function, 2)
pset.addPrimitive(lambda a, b: a / b if b else 1, 2, name="div")
for function in (operator.neg, math.cos, math.sin):
    pset.addPrimitive(function, 1)
pset.addEphemeralConstant("constant", partial(random.randint, -1, 1))

creator.create("Error", base.Fitness, weights=(-1.0,))
creator.create("Individual", gp.PrimitiveTree, fitness=creator.Error)
POINTS = [step / 10 for step in range(-10, 10)]


def error(individual: gp.PrimitiveTree) -> tuple[float]:
    f = gp.compile(individual, pset)
    try:
        return (math.fsum((f(x) - (x**4 + x**3 + x**2 + x)) ** 2 for x in POINTS) / len(POINTS),)
    except (OverflowError, ValueError):
        return (math.inf,)


toolbox = base.Toolbox()
toolbox.register("evaluate", error)
toolbox.register("select", tools.selTournament, tournsize=3)
toolbox.register("mate", gp.cxOnePoint)
toolbox.register("mutate", gp.mutUniform, expr=partial(gp.genFull, min_=0, max_=2), pset=pset)
for name in ("mate", "mutate"):
    toolbox.decorate(name, gp.staticLimit(operator.attrgetter("height"), 17))


def evolve(seed: int) -> None:
    random.seed(seed)
    stats = tools.MultiStatistics(error=tools.Statistics(lambda each: each.fitness.values), size=tools.Statistics(len))
    stats.register("median", np.median)
    population = [creator.Individual(gp.genHalfAndHalf(pset, 1, 2)) for _ in range(500)]
    algorithms.eaSimple(population, toolbox, 0.5, 0.1, 50, stats, tools.HallOfFame(1), verbose=False)


if __name__ == "__main__":
    for seed in range(int(sys.argv[1])):
        evolve(seed)
