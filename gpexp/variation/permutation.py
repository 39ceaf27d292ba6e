"""Permutation (Koza 1992), as a swap of two arguments."""

import numpy as np

from gpexp.programs.trees import Trees
from gpexp.theory.child import Traits
from gpexp.theory.rewriting.pool import NONE, OWN, Rewrites
from gpexp.variation.rewrite import Rewrite


class Permutation(Rewrite):
    """A function swaps two arguments of one type. It is drawn uniformly among those that can, and then the pair is."""

    label = "permutation"
    traits = Traits(keeps_size=True, keeps_depth=True, uses_only_parents=True, fast_theory=True)

    def rewrites(self, trees: Trees) -> Rewrites:
        functions = np.flatnonzero(trees.symbols.arity[trees.codes] > 1)
        arguments, types = trees.arguments_of(functions), trees.symbols.takes[trees.codes[functions]]
        first, second = np.triu_indices(arguments.shape[1], 1)
        can_swap = (arguments[:, second] != NONE) & (types[:, first] == types[:, second])
        function, pair = np.nonzero(can_swap)
        pairs, program = can_swap.sum(axis=1), trees.offsets.searchsorted(functions, "right") - 1
        chances = 1 / (np.bincount(program, pairs > 0)[program] * pairs)[function]
        kept, choices = arguments[function], np.arange(len(pair))
        kept[choices, first[pair]] = arguments[function, second[pair]]
        kept[choices, second[pair]] = arguments[function, first[pair]]
        return Rewrites.keeping(functions[function], chances, OWN, kept)
