"""A script whose constants are drawn again and again, so that few values last. The argument is the generations."""

import operator
import random
import sys

from deap import algorithms, base, creator, gp, tools

pset = gp.PrimitiveSet("main", 1)
pset.addPrimitive(operator.add, 2)
pset.addEphemeralConstant("real", random.random)
creator.create("Error", base.Fitness, weights=(-1.0,))
creator.create("Individual", gp.PrimitiveTree, fitness=creator.Error)
toolbox = base.Toolbox()
toolbox.register("evaluate", lambda tree: (abs(len(tree) - 41) + random.random(),))
toolbox.register("select", tools.selTournament, tournsize=3)
toolbox.register("mate", gp.cxOnePoint)
toolbox.register("mutate", gp.mutEphemeral, mode="all")
random.seed(1)
population = [creator.Individual(gp.genFull(pset, 3, 5)) for _ in range(100)]
algorithms.eaSimple(population, toolbox, 0.6, 0.5, int(sys.argv[1]), verbose=False)
