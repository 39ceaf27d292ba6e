"""Exact theory of operators that put one donated subtree at one cut, as standard crossover and subtree mutation do.

Given the kind of the cut, the kept context and the donated subtree are independent. So the chance of a matching child
is a sum over the schema's nodes of (weight of matching contexts) × (weight of matching subtrees), which takes time
linear in the population. `donors/base.py` defines the stock, the offers and the rooms.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gpexp.common.arrays import Bools, Floats, Ints
from gpexp.common.kernels import kernel
from gpexp.schemata.automaton import Automaton
from gpexp.schemata.matching import Alignment, ProgramNodes, align, alignment_buffer, program_nodes
from gpexp.schemata.patterns import SUBTREE, PatternNodes, Patterns
from gpexp.theory.child import Source, left_over
from gpexp.theory.grafting.donors.base import Donors, Fit, Offers, Rooms, fit


@dataclass(frozen=True, eq=False)
class Grafting:
    """The first parent is cut at a node drawn with probabilities `cuts`, and gets a subtree from the `donors`."""

    source: Source
    cuts: Floats
    donors: Donors

    @cached_property
    def _kinds(self) -> Ints:
        return self.donors.kinds_of_cuts(self.source.programs)

    @cached_property
    def rooms(self) -> Rooms:
        return Rooms(self.source.programs, self._kinds, self.donors.stock, self.source.limits)

    @cached_property
    def _fit(self) -> Fit:
        return fit(self.rooms)

    @property
    def accepted(self) -> Floats:
        """For a cut at each node, or at all alike: the chance that a subtree is donated and keeps to the limits."""
        return self._fit.accepted[self.rooms.of_node]

    @cached_property
    def unchanged(self) -> Floats:
        """For each parent, the chance that no graft is made: it has no cut, or the donor has none, or a limit bites."""
        programs = self.source.programs
        refused = _means_by_parent(self.cuts, programs.offsets, self.rooms.of_node, self._fit.refused)
        return refused + left_over(programs.per_tree(self.cuts))

    def transmission(self, patterns: Patterns) -> Floats:
        return self._transmission(patterns, np.empty(0))

    def match_by_parent(self, pattern: Patterns) -> Floats:
        self._transmission(pattern, by_parent := np.zeros(len(self.source.programs)))
        return by_parent

    def _transmission(self, patterns: Patterns, by_parent: Floats) -> Floats:
        offers = self.donors.offers(patterns, self.source)
        rows = self._kinds if len(offers.chances) > 1 else self._kinds[:1] * 0
        return _transmission(
            patterns.nodes,
            patterns.trees.roots,
            program_nodes(self.source.programs, self.source.point_mutation_rate),
            self.source.parents,
            self.cuts,
            self.rooms.of_node,
            self._fit.accepted,
            self.unchanged,
            offers,
            rows.astype(np.int64),
            self.source.limits.size,
            alignment_buffer(patterns),
            by_parent,
        )

    def expectation(self, automaton: Automaton) -> float:
        programs = self.source.programs
        inside, outside = automaton.inside_outside(programs, self.source.point_mutation_rate)
        offered = self.rooms.sums(self.donors.ways(automaton, inside))[self.rooms.of_node]
        grafted = programs.per_tree(self.cuts * np.einsum("ns,ns->n", outside, offered))
        return float(self.source.parents @ (grafted + self.unchanged * inside[programs.roots, 0]))

    def size_moments(self, centre: int) -> Floats:
        return self.sizes_by_parent(centre) @ self.source.parents

    def chance_within(self, marked: Bools) -> float:
        return float(self.source.parents @ self.source.programs.per_tree(self.cuts * self.accepted * marked))

    def sizes_by_parent(self, centre: Ints | int) -> Floats:
        whole = (self.source.programs.sizes - centre).astype(float)
        kept = self.source.programs.per_node(whole) - self.source.programs.spans
        accepted, size, square = (column[self.rooms.of_node] for column in self._fit[:3])
        first = self.source.programs.per_tree(self.cuts * (kept * accepted + size))
        second = self.source.programs.per_tree(self.cuts * (kept * (kept * accepted + 2 * size) + square))
        return np.array([first + self.unchanged * whole, second + self.unchanged * whole**2])


@kernel
def _mean_over(start: int, stop: int, cuts: Floats, rooms: Ints, by_room: Floats) -> float:
    """Σ over some cuts of their chance × the value of their room."""
    total, last = 0.0, np.uint64(len(rooms) - 1)
    for cut in range(np.uint64(start), np.uint64(stop)):
        total += cuts[cut] * by_room[np.uint64(rooms[min(np.uint64(cut), last)])]
    return total


@kernel
def _means_by_parent(cuts: Floats, offsets: Ints, rooms: Ints, by_room: Floats) -> Floats:
    """`_mean_over` each parent's cuts."""
    means = np.empty(len(offsets) - 1)
    for parent in range(len(means)):
        means[parent] = _mean_over(offsets[parent], offsets[parent + 1], cuts, rooms, by_room)
    return means


@kernel
def _transmission(
    pattern: PatternNodes,
    starts: Ints,
    programs: ProgramNodes,
    p: Floats,
    cuts: Floats,
    rooms: Ints,
    accepted: Floats,
    unchanged: Floats,
    offers: Offers,
    rows: Ints,
    size_limit: int,
    laid: Alignment,
    by_parent: Floats,
) -> Floats:
    """For each pattern: Σ over parents and the pattern's nodes h of P(cut at h) × P(the rest matches) × offer at h.

    A cut within a `#`, or no graft at all, leaves the parent's own chance. `rows` holds each cut's row of the offers,
    and `rooms` its entry of `accepted`, or either holds one for all. The cost is patterns × parents × a pattern's
    length. Every term is positive, so an impossible child gets exactly 0. `by_parent`, unless it is empty, gets each
    parent's own chance for the last pattern.
    """
    wanted, pattern_span, span, roots = pattern.signature, pattern.span, programs.span, programs.offsets
    at, context, (first_offer, offered) = laid.node, laid.context, offers
    result = np.zeros((2, len(starts)))
    for index, start in enumerate(starts):
        for parent in range(len(p)):
            if p[parent] == 0:
                continue
            whole, member = align(pattern, start, programs, parent, laid)
            chance = whole * unchanged[parent]
            for h in range(start, start + pattern_span[start]):
                node = at[h - start]
                if context[h - start] == 0:
                    continue
                extra = size_limit - span[roots[parent]] + span[node] - pattern_span[h]
                if wanted[h] == SUBTREE:
                    chance += whole * _mean_over(node, node + span[node], cuts, rooms, accepted)
                elif extra >= 0 and accepted[rooms[min(node, len(rooms) - 1)]] > 0:
                    offer = offered[rows[min(node, len(rows) - 1)], min(first_offer[h] + extra, first_offer[h + 1] - 1)]
                    chance += context[h - start] * cuts[node] * offer
            result[int(not member), index] += p[parent] * chance
            if len(by_parent):
                by_parent[parent] = chance
    return result
