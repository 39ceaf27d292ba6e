"""Node replacement, exactly as DEAP's `gp.mutNodeReplacement`."""

import numpy as np

from gpexp.programs.symbols import Symbols
from gpexp.programs.trees import Trees
from gpexp.theory.operators import Traits
from gpexp.theory.rewriting import NONE, Rewrites
from gpexp.variation.rewrite import Rewrite, functions_for, terminals_for, urns_of


class NodeReplacement(Rewrite):
    """One node other than the root gets a symbol with the same arguments, which may be the one it had."""

    label = "node-replacement"

    @property
    def traits(self) -> Traits:
        return Traits(keeps_size=True, keeps_depth=True, uniform_cut=True, fast_theory=True)

    def largest_child(self, largest_parent: int, symbols: Symbols) -> int:
        return largest_parent

    def rewrites(self, trees: Trees) -> Rewrites:
        symbols, members = trees.symbols, []
        for code in np.unique(symbols.signature, return_index=True)[1]:
            kind, takes = symbols.returns[code], tuple(symbols.takes[code, : symbols.arity[code]].tolist())
            members.append(functions_for(kind, symbols)[takes] if takes else terminals_for(kind, symbols))
        urns, heads = urns_of(members, symbols), symbols.signature[trees.codes].astype(np.int64)
        can_change = urns.sum(axis=1)[heads] > 0
        can_change[trees.roots] = False
        nodes = np.flatnonzero(can_change)
        nothing = np.full(len(nodes), NONE)
        chances = 1 / (trees.per_node(trees.sizes)[nodes] - 1)
        return Rewrites(nodes, chances, nothing, heads[nodes], nothing, urns, np.full((len(urns), 1), NONE))
