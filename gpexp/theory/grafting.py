"""Exact theory of operators that cut the parent and the donor independently.

These are standard crossover, subtree mutation, headless chicken crossover and a user's `Cuts`.
The kept context and the donated
subtree are independent, so the chance of a matching child is a sum over the schema's nodes of
(weight of matching contexts) × (weight of matching subtrees). That takes time linear in the population.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gpexp.arrays import Floats, Ints, kernel
from gpexp.programs.trees import Trees
from gpexp.schemata.automaton import Automaton
from gpexp.schemata.matching import Alignment, ProgramNodes, align, alignment_buffer, program_nodes
from gpexp.schemata.patterns import SUBTREE, PatternNodes, Patterns
from gpexp.settings import Settings
from gpexp.theory.donors import Donors, Fit, Offers, Rooms, fit


@dataclass(frozen=True, eq=False)
class Grafting:
    """A parent drawn with probabilities `p`, cut at a node drawn with probabilities `cuts`, given a donor's subtree."""

    programs: Trees
    p: Floats
    cuts: Floats
    donors: Donors
    settings: Settings

    @cached_property
    def _rooms(self) -> Rooms:
        return Rooms(self.programs, self.donors.stock, self.settings)

    @cached_property
    def _fit(self) -> Fit:
        return fit(self._rooms)

    @cached_property
    def _unchanged(self) -> Floats:
        """For each parent, the chance that no graft is made: it has no cut, or the donor has none, or a limit bites."""
        has_no_cut = self.programs.per_tree(self.cuts) == 0
        return self.programs.per_tree(self.cuts * self._fit.refused) + has_no_cut

    def transmission(self, patterns: Patterns) -> Floats:
        return _transmission(
            patterns.nodes,
            patterns.trees.roots,
            program_nodes(self.programs, self.settings.point_mutation_rate),
            self.p,
            self.cuts,
            self.cuts * self._fit.accepted,
            self._unchanged,
            self.donors.offers(patterns, self.settings),
            self.settings.size_limit,
            alignment_buffer(patterns),
        )

    def expectation(self, automaton: Automaton) -> float:
        programs = self.programs
        inside, outside = automaton.inside_outside(programs, self.settings.point_mutation_rate)
        outside *= self._rooms.sums(self.donors.ways(automaton, inside))[self._rooms.of_node]
        grafted = programs.per_tree(self.cuts * outside.sum(axis=1))
        return float(self.p @ (grafted + self._unchanged * inside[programs.roots, 0]))

    def size_moments(self, centre: int) -> Floats:
        whole = (self.programs.sizes - centre).astype(float)
        kept = self.programs.per_node(whole) - self.programs.spans
        accepted, size, square, _ = self._fit
        first = self.programs.per_tree(self.cuts * (kept * accepted + size))
        second = self.programs.per_tree(self.cuts * (kept * (kept * accepted + 2 * size) + square))
        return np.array([first + self._unchanged * whole, second + self._unchanged * whole**2]) @ self.p


@kernel
def _transmission(
    pattern: PatternNodes,
    starts: Ints,
    programs: ProgramNodes,
    p: Floats,
    cuts: Floats,
    accepted_cuts: Floats,
    unchanged: Floats,
    offers: Offers,
    size_limit: int,
    laid: Alignment,
) -> Floats:
    """Every term is positive, so an impossible child gets exactly 0."""
    wanted, pattern_span, span, roots = pattern.signature, pattern.span, programs.span, programs.offsets
    at, context, (first_offer, offered, row) = laid.node, laid.context, offers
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
                    for cut in range(node, node + span[node]):
                        chance += whole * accepted_cuts[cut]
                elif extra >= 0:
                    offer = offered[row[programs.codes[node]], min(first_offer[h] + extra, first_offer[h + 1] - 1)]
                    chance += context[h - start] * cuts[node] * offer
            result[int(not member), index] += p[parent] * chance
    return result
