"""One generation of a rewriting mutation, over a whole space."""

import numpy as np
from scipy.sparse import csr_array

from gpexp.programs.space import Space
from gpexp.theory.child import Step, rest_of
from gpexp.theory.rewriting.pool import Rewriting


def by_rewriting(theory: Rewriting, space: Space) -> Step:
    rewrites = theory.accepted
    entries = [(space.place_of(codes), node, chance) for node, (codes, chance) in rewrites.outcomes(space.programs)]
    children, nodes, chances = np.array(entries).reshape(-1, 3).T
    matrix = csr_array((chances, (children.astype(int), space.owners[nodes.astype(int)])), (len(space),) * 2)
    unchanged = rest_of(matrix.sum(axis=0))
    return lambda p: matrix @ p + unchanged * p
