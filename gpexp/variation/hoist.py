"""Hoist mutation (Kinnear 1993)."""

import numpy as np

from gpexp.programs.symbols import Symbols
from gpexp.programs.trees import Trees
from gpexp.theory.operators import Traits
from gpexp.theory.rewriting import Rewrites
from gpexp.variation.rewrite import Rewrite


class Hoist(Rewrite):
    """The child is a uniformly drawn subtree of the root's type, which may be the whole program."""

    label = "hoist"

    @property
    def traits(self) -> Traits:
        return Traits(keeps_depth=True, uses_only_parents=True, one_graft=True, fast_theory=True)

    def largest_child(self, largest_parent: int, symbols: Symbols) -> int:
        return largest_parent

    def rewrites(self, trees: Trees) -> Rewrites:
        roots, types = trees.per_node(trees.roots), trees.node_types
        kept = np.flatnonzero(types == types[roots])
        return Rewrites.promoting(roots[kept], 1 / np.bincount(roots[kept])[roots[kept]], kept)
