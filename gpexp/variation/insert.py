"""Insert mutation, exactly as DEAP's `gp.mutInsert`. Where that fails for lack of a terminal, the child is a copy."""

import numpy as np

from gpexp.programs.symbols import Symbols
from gpexp.programs.trees import Trees
from gpexp.theory.child import Traits
from gpexp.theory.rewriting.pool import NONE, Rewrites
from gpexp.variation.rewrite import Rewrite, urns_of


class Insert(Rewrite):
    """A uniformly drawn subtree becomes an argument of a new function, whose other arguments are new terminals."""

    label = "insert"
    traits = Traits(uniform_cut=True, cuts_root=True, fast_theory=True)

    def largest_child(self, largest_parent: int, symbols: Symbols) -> int:
        return largest_parent + symbols.widest

    def rewrites(self, trees: Trees) -> Rewrites:
        pools = self.pools(trees.symbols)
        symbols, kinds = trees.symbols, range(len(trees.symbols.types))
        # The first urns hold the terminals of each type. The others each hold functions that take the same types.
        members, arguments = list(pools.terminals), [tuple[int, ...]() for _ in kinds]
        options = []
        for kind in kinds:
            groups = {takes: group for takes, group in pools.by_arguments(kind, symbols).items() if kind in takes}
            for takes, group in groups.items():
                share = group.sum() / sum(each.sum() for each in groups.values()) / takes.count(kind)
                for slot in np.flatnonzero(np.equal(takes, kind)):
                    if all(members[other].any() for other in takes[:slot] + takes[slot + 1 :]):
                        options.append((kind, share, len(members), slot))
                members.append(group)
                arguments.append(takes)
        beside = np.array([[*takes, *[NONE] * (max(symbols.widest, 1) - len(takes))] for takes in arguments])
        for_kind, shares, heads, slots = np.array(options).reshape(-1, 4).T
        nodes, chosen = np.nonzero(trees.node_types[:, None] == for_kind)
        chances = shares[chosen] / trees.per_node(trees.sizes)[nodes]
        heads, slots = heads.astype(np.int64)[chosen], slots.astype(np.int64)[chosen]
        is_slot = slots[:, None] == np.arange(beside.shape[1])
        kept, drawn = np.where(is_slot, nodes[:, None], NONE), np.where(is_slot, NONE, beside[heads])
        return Rewrites(nodes, chances, heads, kept, drawn, urns_of(members))
