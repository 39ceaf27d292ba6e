"""An ordinary DEAP script, which knows nothing of gpexp: the usual quartic regression. Its arguments are the seeds."""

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


def evolve(seed: int) -> gp.PrimitiveTree:
    random.seed(seed)
    stats = tools.MultiStatistics(error=tools.Statistics(lambda each: each.fitness.values), size=tools.Statistics(len))
    stats.register("median", np.median)
    population, best = [creator.Individual(gp.genHalfAndHalf(pset, 1, 2)) for _ in range(500)], tools.HallOfFame(1)
    algorithms.eaSimple(population, toolbox, 0.5, 0.1, 50, stats, best, verbose=False)
    return best[0]


if __name__ == "__main__":
    for word in sys.argv[1:] or ["1"]:
        print(f"seed {word}: error {evolve(int(word)).fitness.values[0]:.3g}")
