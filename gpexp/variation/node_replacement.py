"""Node replacement, exactly as DEAP's `gp.mutNodeReplacement`."""

import numpy as np

from gpexp.programs.trees import Trees
from gpexp.theory.child import Traits
from gpexp.theory.rewriting.pool import Rewrites
from gpexp.variation.rewrite import Rewrite, urns_of


class NodeReplacement(Rewrite):
    """One node other than the root gets a symbol with the same arguments, which may be the one it had."""

    label = "node-replacement"
    traits = Traits(keeps_size=True, keeps_shape=True, keeps_depth=True, uniform_cut=True, fast_theory=True)

    def rewrites(self, trees: Trees) -> Rewrites:
        symbols, pools, members = trees.symbols, self.pools(trees.symbols), []
        for code in np.unique(symbols.signature, return_index=True)[1]:
            kind, takes = symbols.returns[code], tuple(symbols.takes[code, : symbols.arity[code]].tolist())
            functions = pools.by_arguments(kind, symbols).get(takes, 0 * pools.functions[kind])
            members.append(functions if takes else pools.terminals[kind])
        urns, heads = urns_of(members), symbols.signature[trees.codes].astype(np.int64)
        can_change = urns.sum(axis=1)[heads] > 0
        can_change[trees.roots] = False
        nodes = np.flatnonzero(can_change)
        chances = 1 / (trees.per_node(trees.sizes)[nodes] - 1)
        return Rewrites.keeping(nodes, chances, heads[nodes], trees.arguments_of(nodes), urns)
