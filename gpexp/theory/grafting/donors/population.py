"""The subtrees that a crossover takes from a second parent."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gpexp.common.arrays import Floats, Ints, sums_by
from gpexp.common.kernels import kernel
from gpexp.programs.distinct import Classes, distinct_subtrees
from gpexp.programs.space import Space
from gpexp.programs.trees import Trees
from gpexp.schemata.automaton import Automaton
from gpexp.schemata.matching import ProgramNodes, program_nodes, symbol_chance
from gpexp.schemata.patterns import SUBTREE, PatternNodes, Patterns
from gpexp.theory.child import Source, left_over
from gpexp.theory.grafting.donors.base import Offers, Stock, no_offers, types_of_cuts


@dataclass(frozen=True, eq=False)
class PopulationDonors:
    """A program drawn with probabilities `p`, and the subtree at a cut in it."""

    programs: Trees
    p: Floats
    cuts: Floats
    """For each node, its chance among the cuts of its type in its program."""

    @cached_property
    def subtrees(self) -> Classes:
        return distinct_subtrees(self.programs)

    @cached_property
    def stock(self) -> Stock:
        programs, first = self.programs, self.subtrees.first
        chances = self.subtrees.total(programs.per_node(self.p) * self.cuts)
        symbols = programs.symbols
        by_type = (
            [self.cuts * (programs.node_types == k) for k in range(len(symbols.types))]
            if symbols.typed
            else [self.cuts]
        )
        nothing = np.array([self.p @ left_over(programs.per_tree(cuts)) for cuts in by_type])
        kinds = symbols.returns[programs.codes[first]]
        return Stock(kinds, programs.node_heights[first], programs.spans[first], chances, nothing)

    def summed(self, classes: Classes, values: Floats) -> Floats:
        """By class of node, for symbols with no types: Σ over its nodes of their value × their chance as the graft."""
        return classes.total(self.programs.per_node(self.p) * self.cuts * values)[:, None]

    def ways(self, automaton: Automaton, inside: Floats) -> Floats:
        return inside[self.subtrees.first] * self.stock.chances[:, None]

    def kinds_of_cuts(self, programs: Trees) -> Ints:
        return types_of_cuts(programs)

    def over(self, space: Space) -> Callable[[Floats], Floats]:
        shape = len(self.programs.symbols.types), len(space.subtrees.first)
        cells = np.ravel_multi_index((self.programs.node_types, space.subtrees.label), shape)
        return lambda p: sums_by(cells, p[space.owners] * self.cuts, shape[0] * shape[1]).reshape(shape)

    def offers(self, patterns: Patterns, source: Source) -> Offers:
        chances = self.stock.chances[:, None]
        if self.programs.symbols.subtyped:
            chances = chances * (self.stock.kinds[:, None] == np.arange(len(self.stock.nothing)))
        return subtree_offers(patterns, source, self.subtrees, chances, self.stock)


def subtree_offers(patterns: Patterns, source: Source, subtrees: Classes, chances: Floats, stock: Stock) -> Offers:
    """The offers of a population's distinct subtrees, given each one's chance for each row of the offers."""
    programs, offers = source.programs, no_offers(patterns, stock, source.limits, chances.shape[1])
    sizes, spans = programs.spans[subtrees.first], patterns.trees.spans
    # Only subtrees of the pattern's own size can match it, or larger ones too if it holds a `#`.
    is_open = patterns.in_subtrees(patterns.is_subtree) > 0
    low, high = np.searchsorted(sizes, spans), np.where(is_open, len(sizes), np.searchsorted(sizes, spans + 1))
    nodes = program_nodes(programs, source.point_mutation_rate)
    headroom = source.limits.depth - patterns.trees.node_depths.astype(np.int64)
    heights = programs.node_heights[subtrees.first]
    _match_upwards(
        patterns.nodes,
        patterns.trees.node_depths,
        low,
        high,
        headroom,
        nodes,
        subtrees,
        heights,
        np.ascontiguousarray(chances),
        offers,
    )
    return offers


@kernel
def _match_upwards(
    pattern: PatternNodes,
    depth: Ints,
    low: Ints,
    high: Ints,
    headroom: Ints,
    programs: ProgramNodes,
    subtrees: Classes,
    heights: Ints,
    chances: Floats,
    offers: Offers,
) -> None:
    """Match each node of the patterns against distinct subtrees `low` to `high`, from the leaves up.

    The stack holds, for each node whose parent is still to come, the chance that each of those subtrees matches.
    """
    symbol, wanted, arity, pattern_span = pattern
    codes, span, _, _, signature, fates = programs
    label, first = subtrees
    start, offered = offers
    stack = [np.empty(0) for _ in range(0)]
    for h in range(len(symbol) - 1, -1, -1):
        matches = np.zeros(0 if wanted[h] == SUBTREE else high[h] - low[h])
        for index in range(len(matches)):
            node = first[low[h] + index]
            if signature[codes[node]] == wanted[h]:
                matches[index] = symbol_chance(symbol[h], codes[node], fates)
        child, passed = h + 1, np.ones(len(matches), np.int32)
        for _ in range(arity[h]):
            below = stack.pop()
            for index in range(len(matches)):
                if matches[index] > 0:
                    node = first[low[h] + index] + passed[index]
                    passed[index] += span[node]
                    if wanted[child] != SUBTREE:
                        within = low[child] <= label[node] < high[child]
                        matches[index] *= below[label[node] - low[child]] if within else 0.0
            child += pattern_span[child]
        for index, match in enumerate(matches):
            subtree = low[h] + index
            if match > 0 and heights[subtree] <= headroom[h]:
                entry = min(start[h] + span[first[subtree]] - pattern_span[h], start[h + 1] - 1)
                for kind in range(len(offered)):
                    offered[kind, entry] += match * chances[subtree, kind]
        for kind in range(len(offered)):
            for entry in range(start[h] + 1, start[h + 1]):
                offered[kind, entry] += offered[kind, entry - 1]
        if depth[h] > 0:
            stack.append(matches)
