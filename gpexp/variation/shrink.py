"""Shrink mutation, exactly as DEAP's `gp.mutShrink`."""

import numpy as np

from gpexp.programs.trees import Trees
from gpexp.theory.child import Traits
from gpexp.theory.rewriting.pool import Rewrites
from gpexp.variation.rewrite import Rewrite


class Shrink(Rewrite):
    """A function other than the root gives way to one of its own arguments, of its own type."""

    label = "shrink"
    traits = Traits(keeps_depth=True, uses_only_parents=True, one_graft=True, fast_theory=True)

    def rewrites(self, trees: Trees) -> Rewrites:
        symbols = trees.symbols
        is_argument = np.arange(symbols.takes.shape[1]) < symbols.arity[:, None]
        can_stay = is_argument & (symbols.takes == symbols.returns[:, None])
        options = can_stay.sum(axis=1)[trees.codes]
        options[trees.roots] = 0
        functions = np.flatnonzero(options)
        program = np.searchsorted(trees.offsets, functions, side="right") - 1
        chances = 1 / (np.bincount(program)[program] * options[functions])

        which, slots = np.nonzero(can_stay[trees.codes[functions]])
        return Rewrites.promoting(functions[which], chances[which], trees.arguments_of(functions)[which, slots])
