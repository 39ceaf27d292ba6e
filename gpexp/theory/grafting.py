"""Exact theory of operators that cut the parent and the donor independently.

These are standard crossover, subtree mutation and headless chicken crossover. The kept context and the donated
subtree are independent, so the chance of a matching child is a sum over the schema's nodes of
(weight of matching contexts) × (weight of matching subtrees). That takes time linear in the population.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gpexp.arrays import Floats, Ints, kernel
from gpexp.programs.trees import Trees
from gpexp.schemata.matching import Alignment, ProgramNodes, align, alignment_buffer, program_nodes
from gpexp.schemata.patterns import SUBTREE, PatternNodes, Patterns
from gpexp.settings import Settings
from gpexp.theory.donors import Donors, Fit, Offers, fit


@dataclass(frozen=True, eq=False)
class Grafting:
    """A parent drawn with probabilities `p`, cut at a node drawn with probabilities `cuts`, given a donor's subtree."""

    programs: Trees
    p: Floats
    cuts: Floats
    donors: Donors
    settings: Settings

    @cached_property
    def _fit(self) -> Fit:
        return fit(self.programs, self.donors.stock, self.settings)

    @cached_property
    def _unchanged(self) -> Floats:
        """For each parent, the chance that no graft is made: it has no cut, or the donor has none, or a limit bites."""
        has_no_cut = self.programs.per_tree(self.cuts) == 0
        return self.programs.per_tree(self.cuts * self._fit.refused) + has_no_cut

    def transmission(self, patterns: Patterns, *, members_only: bool = False) -> Floats:
        """The chance that the child matches each pattern; with `members_only`, and that its parent does too."""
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
            members_only,
            alignment_buffer(patterns),
        )

    def size_moments(self, centre: int) -> Floats:
        """E[child's size − centre], and E of its square."""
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
    members_only: bool,
    laid: Alignment,
) -> Floats:
    """Every term is positive, so an impossible child gets exactly 0."""
    wanted_arity, pattern_span, span, roots = pattern.arity, pattern.span, programs.span, programs.offsets
    at, context, (first_offer, offered) = laid.node, laid.context, offers
    result = np.zeros(len(starts))
    for index, start in enumerate(starts):
        for parent in range(len(p)):
            if p[parent] == 0:
                continue
            whole = align(pattern, start, programs, parent, laid)
            if members_only and whole == 0:
                continue
            chance = whole * unchanged[parent]
            for h in range(start, start + pattern_span[start]):
                node = at[h - start]
                if context[h - start] == 0:
                    continue
                extra = size_limit - span[roots[parent]] + span[node] - pattern_span[h]
                if wanted_arity[h] == SUBTREE:
                    for cut in range(node, node + span[node]):
                        chance += whole * accepted_cuts[cut]
                elif extra >= 0:
                    offer = offered[min(first_offer[h] + extra, first_offer[h + 1] - 1)]
                    chance += context[h - start] * cuts[node] * offer
            result[index] += p[parent] * chance
    return result
