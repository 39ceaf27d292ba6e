"""Recorded into `rerun/` by 0.2.0, with 3 as its argument: the number of generations."""

import operator
import random
import sys

from deap import algorithms, base, creator, gp, tools

pset = gp.PrimitiveSet("main", 1)
pset.addPrimitive(operator.add, 2)
pset.addTerminal(1)
creator.create("Error", base.Fitness, weights=(-1.0,))
creator.create("Individual", gp.PrimitiveTree, fitness=creator.Error)
toolbox = base.Toolbox()
toolbox.register("evaluate", lambda tree: (abs(gp.compile(tree, pset)(3) - 20),))
toolbox.register("select", tools.selTournament, tournsize=2)
toolbox.register("mate", gp.cxOnePoint)
random.seed(1)
population = [creator.Individual(gp.genFull(pset, 1, 2)) for _ in range(10)]
algorithms.eaSimple(population, toolbox, 0.8, 0, int(sys.argv[1]), verbose=False)
