"""Hoist mutation (Kinnear 1993)."""

import numpy as np

from gpexp.programs.trees import Trees
from gpexp.theory.child import Traits
from gpexp.theory.rewriting.pool import Rewrites
from gpexp.variation.rewrite import Rewrite


class Hoist(Rewrite):
    """The child is a uniformly drawn subtree of the root's type, which may be the whole program."""

    label = "hoist"
    traits = Traits(keeps_depth=True, uses_only_parents=True, one_graft=True, fast_theory=True)

    def rewrites(self, trees: Trees) -> Rewrites:
        roots, types = trees.per_node(trees.roots), trees.node_types
        kept = np.flatnonzero(types == types[roots])
        return Rewrites.promoting(roots[kept], 1 / np.bincount(roots[kept])[roots[kept]], kept)
