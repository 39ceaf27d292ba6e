"""Exact theory of standard crossover on the nodes of linear programs, with no limit.

A child is a prefix of one parent and a suffix of the other. Such programs can have a million nodes, and most of those
are never read here.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from gpexp.common.arrays import Bools, Floats, Ints
from gpexp.common.kernels import kernel
from gpexp.schemata.automaton import Automaton
from gpexp.schemata.patterns import ANY, SUBTREE, PatternNodes, Patterns
from gpexp.theory.child import Source
from gpexp.theory.grafting.pool import Grafting


class OnChains:
    def __init__(self, source: Source, by_nodes: Callable[[], Grafting]) -> None:
        """`by_nodes` gives the general theory, for what has no shortcut."""
        self.source, self._make = source, by_nodes

    @cached_property
    def _by_nodes(self) -> Grafting:
        return self._make()

    def transmission(self, patterns: Patterns) -> Floats:
        programs, parents, mates, _, point_mutation_rate = self.source
        if point_mutation_rate:
            return self._by_nodes.transmission(patterns)
        nodes = programs.codes, programs.offsets, programs.symbols.signature
        return _transmission(patterns.nodes, patterns.trees.roots, *nodes, parents, mates)

    def expectation(self, automaton: Automaton) -> float:
        return self._by_nodes.expectation(automaton)

    def chance_within(self, marked: Bools) -> float:
        return float(self.source.parents @ (self.source.programs.per_tree(marked) / self.source.programs.sizes))

    def size_moments(self, centre: int) -> Floats:
        """A parent of length k keeps 0 to k − 1 nodes, and a mate gives 1 to k, uniformly."""
        lengths, mean, variance = self.source.programs.sizes.astype(float), 0.0, 0.0
        for weights in (self.source.parents, self.source.mates):
            mean_length = weights @ lengths
            mean += mean_length / 2
            variance += weights @ ((lengths**2 - 1) / 12 + (lengths - mean_length) ** 2 / 4)
        return np.array([mean - centre, variance + (mean - centre) ** 2])


@kernel
def _transmission(
    pattern: PatternNodes, starts: Ints, codes: Ints, offsets: Ints, signature: Ints, parents: Floats, mates: Floats
) -> Floats:
    """The size paper's Theorem 1: Σ over cuts h of P(the first h nodes are kept and match) × P(the graft is the rest).

    `offered[h]` is the second factor. It is found by matching backwards from each place where the pattern can end: a
    program's last node, or any node if the pattern ends in `#`. Row 0 of the result is for parents that match.
    """
    symbol, wanted, _, length = pattern
    result = np.zeros((2, len(starts)))
    for index, start in enumerate(starts):
        is_open = wanted[start + length[start] - 1] == SUBTREE
        defined = length[start] - is_open
        own, kinds, offered = symbol[start : start + defined], wanted[start : start + defined], np.zeros(defined + 1)
        tally = np.zeros(defined + 1, np.int64)
        for mate in range(len(mates)):
            nodes = codes[offsets[mate] : offsets[mate + 1]]
            for end in range(0 if is_open else len(nodes), (len(nodes) + (not is_open)) * (mates[mate] > 0)):
                matched = 0
                while matched < min(defined, end):
                    h, code = defined - 1 - matched, nodes[np.uint64(end - 1 - matched)]
                    if code != own[h] and (own[h] != ANY or signature[code] != kinds[h]):
                        break
                    matched += 1
                tally[matched] += 1
            for matched in range(1, min(defined, len(nodes)) + 1):
                if tally[matched]:
                    offered[defined - matched] += mates[mate] * tally[matched] / len(nodes)
                    tally[matched] = 0
        # What matches from one node on also matches from the next. Each cut then has all the earlier offers.
        up_to = np.zeros(defined + 1)
        for h in range(defined):
            offered[h + 1] += offered[h]
            up_to[h + 1] = up_to[h] + offered[h]
        for parent in range(len(parents)):
            nodes, matched = codes[offsets[parent] : offsets[parent + 1]], 0
            while matched < min(defined, len(nodes)) and (
                nodes[matched] == own[matched] or (own[matched] == ANY and signature[nodes[matched]] == kinds[matched])
            ):
                matched += 1
            cuts = up_to[min(matched + 1, defined, len(nodes))]
            if is_open and matched == defined:  # A cut within the `#` takes any graft.
                cuts += len(nodes) - defined
            result[int(matched < defined), index] += parents[parent] * cuts / len(nodes)
    return result
