"""Node replacement, exactly as DEAP's `gp.mutNodeReplacement`."""

import numpy as np

from gpexp.programs.pools import Pools
from gpexp.programs.symbols import Symbols
from gpexp.programs.trees import Trees
from gpexp.theory.operators import Traits
from gpexp.theory.rewriting import NONE, Rewrites
from gpexp.variation.rewrite import Rewrite, urns_of


class NodeReplacement(Rewrite):
    """One node other than the root gets a symbol with the same arguments, which may be the one it had."""

    label = "node-replacement"

    @property
    def traits(self) -> Traits:
        return Traits(keeps_size=True, keeps_depth=True, uniform_cut=True, fast_theory=True)

    def largest_child(self, largest_parent: int, symbols: Symbols) -> int:
        return largest_parent

    def rewrites(self, trees: Trees, pools: Pools | None = None) -> Rewrites:
        symbols, pools, members = trees.symbols, pools or Pools.of(trees.symbols), []
        for code in np.unique(symbols.signature, return_index=True)[1]:
            kind, takes = symbols.returns[code], tuple(symbols.takes[code, : symbols.arity[code]].tolist())
            functions = pools.by_arguments(kind, symbols).get(takes, 0 * pools.functions[kind])
            members.append(functions if takes else pools.terminals[kind])
        urns, heads = urns_of(members), symbols.signature[trees.codes].astype(np.int64)
        can_change = urns.sum(axis=1)[heads] > 0
        can_change[trees.roots] = False
        nodes = np.flatnonzero(can_change)
        nothing = np.full(len(nodes), NONE)
        chances = 1 / (trees.per_node(trees.sizes)[nodes] - 1)
        return Rewrites(nodes, chances, nothing, heads[nodes], nothing, urns, np.full((len(urns), 1), NONE))
