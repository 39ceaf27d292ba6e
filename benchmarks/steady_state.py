"""A steady state in which each step puts one child in a random place. Give the population and the steps."""

import random
import sys
from pathlib import Path

from deap import creator, gp

sys.path.append(str(Path(__file__).parents[1]))
from examples.quartic import pset, toolbox

size, steps = map(int, sys.argv[1:])
random.seed(1)
population = [creator.Individual(gp.genFull(pset, 2, 4)) for _ in range(size)]
for each in population:
    each.fitness.values = (abs(len(each) - 20),)
for _ in range(steps):
    child, _ = toolbox.mate(*map(toolbox.clone, toolbox.select(population, 2)))
    child.fitness.values = (abs(len(child) - 20),)
    population[random.randrange(size)] = child
