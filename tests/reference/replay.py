"""The exact distribution of any DEAP function, found by running it on every sequence of random choices."""

import random
from collections import Counter
from contextlib import ExitStack
from fractions import Fraction
from unittest import mock

from deap import algorithms, gp, tools

from gpexp.variation import cut_points, one_point


class Replay:
    """Stands in for the `random` module. It makes the given choices, and after them always the first."""

    def __init__(self, given):
        self.given, self.made, self.chance, self.untried = given, [], Fraction(1), []

    def pick(self, chances):
        if len(self.made) < len(self.given):
            index = self.given[len(self.made)]
        else:
            index = 0
            self.untried += [[*self.made, other] for other in range(1, len(chances))]
        self.made.append(index)
        self.chance *= chances[index]
        return index

    def choice(self, options):
        if not options:
            raise IndexError("nothing to choose from")
        return options[self.pick([Fraction(1, len(options))] * len(options))]

    def randrange(self, *bounds):
        return self.choice(range(*bounds))

    def randint(self, least, most):
        return self.randrange(least, most + 1)

    def sample(self, items, count):
        left = list(items)
        return [left.pop(self.randrange(len(left))) for _ in range(count)]

    def weighted(self, pairs):
        """For a twin's list of outcomes with their chances."""
        return pairs[self.pick([chance for _, chance in pairs])][0]

    def shuffle(self, items):
        items[:] = [items.pop(self.randrange(len(items))) for _ in range(len(items))]

    def random(self):
        return self

    def __lt__(self, threshold):
        chance = Fraction(threshold).limit_denominator(10**6)
        return chance == 1 if chance in (0, 1) else self.pick([chance, 1 - chance]) == 0


def distribution(function):
    """The chance of each value that a function of no arguments gives."""
    found, waiting = Counter(), [[]]
    while waiting:
        replay = Replay(waiting.pop())
        with ExitStack() as stack:
            # An ephemeral holds a method of the global generator, whose draws all go through this one.
            stack.enter_context(mock.patch.object(random._inst, "_randbelow", replay.randrange))
            for module in (gp, tools.selection, algorithms, cut_points, one_point):
                stack.enter_context(mock.patch.object(module, "random", replay))
            value = function()
        found[value] += replay.chance
        waiting += replay.untried
    return +found
