"""Recorded into `script/` by 0.3.0, with 3 as its argument: the number of generations. `trial/` tried it too."""

import operator
import random
import sys
from functools import partial

from deap import algorithms, base, creator, gp, tools

pset = gp.PrimitiveSet("main", 1)
pset.addPrimitive(operator.add, 2)
pset.addEphemeralConstant("digit", partial(random.randint, 1, 9))
creator.create("Error", base.Fitness, weights=(-1.0,))
creator.create("Individual", gp.PrimitiveTree, fitness=creator.Error)
toolbox = base.Toolbox()
toolbox.register("evaluate", lambda tree: (abs(gp.compile(tree, pset)(3) - 40),))
toolbox.register("select", tools.selTournament, tournsize=2)
toolbox.register("mate", gp.cxOnePoint)
toolbox.register("mutate", gp.mutEphemeral, mode="one")
toolbox.decorate("mate", gp.staticLimit(len, 9))
statistics = tools.Statistics(len)
statistics.register("largest", max)
random.seed(1)
population = [creator.Individual(gp.genFull(pset, 1, 2)) for _ in range(10)]
algorithms.eaSimple(population, toolbox, 0.8, 0.3, int(sys.argv[1]), statistics, verbose=False)
