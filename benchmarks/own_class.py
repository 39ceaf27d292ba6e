"""The quartic script with a class of trees of its own, whose cloning gpexp leaves to DEAP. Its arguments are seeds."""

import sys
from pathlib import Path

from deap import creator, gp

sys.path.append(str(Path(__file__).parents[1]))
from examples import quartic


class Tree(gp.PrimitiveTree):
    pass


del creator.Individual
creator.create("Individual", Tree, fitness=creator.Error)
for word in sys.argv[1:]:
    quartic.evolve(int(word))
