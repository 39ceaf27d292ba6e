"""Gives a twin to each registered operator and selection that has none in `reference/`, so that all tests run on it.

Such a twin is the operator's own `outcomes`, or the selection's own chances. Its draws, its fast theory and the
bounds are then held against that.
"""

from fractions import Fraction
from functools import partial

import numpy as np

from gpexp.programs.trees import Trees
from gpexp.selection import SELECTIONS
from gpexp.selection.base import NO_DRAWS, Candidates
from gpexp.variation import CROSSOVERS, MUTATIONS
from tests.reference import operators, selection
from tests.reference.trees import at, paths
from tests.support import from_trees, to_trees


def _fraction(chance):
    return Fraction(chance).limit_denominator(10**7)


def outcomes(operator, parents, alphabet):
    trees = to_trees(parents, alphabet)
    codes, chances = zip(*operator.outcomes(trees), strict=True)
    return list(zip(from_trees(Trees.of(trees.symbols, codes)), map(_fraction, chances), strict=True))


def _crossover(name, parent, mate, points):
    nodes = [at(tree, path) for tree in (parent, mate) for path in paths(tree)]
    alphabet = {node[0]: len(node) - 1 for node in nodes}
    return outcomes(CROSSOVERS.built(name, {"crossover_points": points}), [parent, mate], alphabet)


def _mutation(name, parent, alphabet):
    return outcomes(MUTATIONS.built(name, {}), [parent], alphabet)


def candidates_of(programs, goal):
    scores, sizes, errors = map(np.array, zip(*programs, strict=True))
    return Candidates(scores.astype(float), sizes, np.ones(len(sizes), np.int64), goal, errors)


def _selection(name, programs, settings):
    candidates = candidates_of(programs, settings["goal"])
    return list(map(_fraction, SELECTIONS.built(name, settings).chances(candidates, NO_DRAWS).p))


def fill_in():
    for registry, twins, own in (
        (CROSSOVERS, operators.CROSSOVERS, _crossover),
        (MUTATIONS, operators.MUTATIONS, _mutation),
        (SELECTIONS, selection.TWINS, _selection),
    ):
        for name in registry:
            twins.setdefault(name, partial(own, name))
