"""Operators of your own. The first two get the exact theory; the last is run and logged."""

from deap import gp

import gpexp

# A cut is twice as likely as one a level further down.
shallow = gpexp.Cuts(lambda parent: 0.5**parent.depth)

# The graft is about as large as the subtree that it replaces.
similar = gpexp.PairedCuts(lambda parent, mate: abs(parent.size[:, None] - mate.size) <= 2)


def leaf_biased(first: gp.PrimitiveTree, second: gp.PrimitiveTree) -> tuple[gp.PrimitiveTree, gp.PrimitiveTree]:
    return gp.cxOnePointLeafBiased(first, second, termpb=0.1)
