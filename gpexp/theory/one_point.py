"""Exact theory of one-point crossover.

The common region depends on the parents' shapes alone, so the sum runs over pairs of hyperspaces. A depth limit
never bites: each node of the child is as deep as it was in a parent.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gpexp.arrays import Floats, Ints, kernel
from gpexp.evolution.one_point_crossover import common_region, first_cut, region_buffer
from gpexp.programs.distinct import Classes, distinct_shapes
from gpexp.programs.trees import Trees
from gpexp.schemata.matching import Alignment, ProgramNodes, align, alignment_buffer, program_nodes
from gpexp.schemata.patterns import SUBTREE, PatternNodes, Patterns
from gpexp.settings import Settings


class _Pairs(NamedTuple):
    """What a walk over pairs of hyperspaces needs."""

    roots: Ints
    """The root of one program of each."""
    parents: Floats
    mates: Floats
    first_cut: int
    size_limit: int
    region: Ints


@dataclass(frozen=True, eq=False)
class OnePoint:
    """A parent drawn with probabilities `p`, and a mate with probabilities `mates`."""

    programs: Trees
    p: Floats
    mates: Floats
    settings: Settings

    @cached_property
    def _shapes(self) -> Classes:
        return distinct_shapes(self.programs)

    @cached_property
    def _pairs(self) -> _Pairs:
        return _Pairs(
            self.programs.offsets[self._shapes.first],
            self._shapes.total(self.p),
            self._shapes.total(self.mates),
            first_cut(self.settings.crossover_points),
            self.settings.size_limit,
            region_buffer(self.programs),
        )

    def transmission(self, patterns: Patterns, *, members_only: bool = False) -> Floats:
        """The chance that the child matches each pattern; with `members_only`, and that its parent does too."""
        nodes = program_nodes(self.programs, self.settings.point_mutation_rate)
        weights, laid = np.array([self.p, self.mates]), alignment_buffer(patterns)
        return _transmission(
            patterns.nodes, patterns.trees.roots, nodes, weights, self._shapes.label, self._pairs, members_only, laid
        )

    def size_moments(self, centre: int) -> Floats:
        """E[child's size − centre], and E of its square."""
        return _size_moments(program_nodes(self.programs), self._pairs, centre)


@kernel
def _transmission(
    pattern: PatternNodes,
    starts: Ints,
    programs: ProgramNodes,
    weights: Floats,
    shape: Ints,
    pairs: _Pairs,
    members_only: bool,
    laid: Alignment,
) -> Floats:
    codes, span, offsets, arity, _ = programs
    roots, _, mates, first, size_limit, region = pairs
    at, own, context, below = laid.node, laid.own, laid.context, np.empty(len(laid.own))
    result = np.zeros(len(starts))
    for index, start in enumerate(starts):
        # Sum, at the nodes of each hyperspace's own program, the weights of matching contexts and subtrees.
        contexts, subtrees, free = np.zeros(len(codes)), np.zeros(len(codes)), np.zeros(len(codes), np.bool_)
        matching = np.zeros(len(roots))
        receives, gives = np.zeros(len(roots), np.bool_), np.zeros(len(roots), np.bool_)
        for program, own_shape in enumerate(shape):
            whole = align(pattern, start, programs, program, laid)
            p = weights[0, program] if whole > 0 or not members_only else 0.0
            matching[own_shape] += p * whole
            for h in range(pattern.span[start] - 1, -1, -1):
                below[h], child = own[h], h + 1
                for _ in range(pattern.arity[start + h]):
                    below[h] *= below[child]
                    child += pattern.span[start + child]
                if at[h] < 0:
                    continue
                node = at[h] - offsets[program] + roots[own_shape]
                contexts[node] += p * context[h]
                subtrees[node] += weights[1, program] * below[h]
                receives[own_shape] |= h >= first and contexts[node] > 0
                gives[own_shape] |= h >= first and subtrees[node] > 0
                if pattern.arity[start + h] == SUBTREE and not free[node]:
                    for inside in range(node, node + span[node]):
                        free[inside] = True

        for parent, root in enumerate(roots):
            for mate in range(len(roots) if matching[parent] > 0 or receives[parent] else 0):
                if mates[mate] == 0 or not (matching[parent] > 0 or gives[mate]):
                    continue
                count = common_region(codes, arity, span, root, roots[mate], region)
                survives, chance = matching[parent] * mates[mate], 0.0
                for row in range(first, count):
                    cut, graft = region[row, 0], region[row, 1]
                    harmless = free[cut] or span[root] - span[cut] + span[graft] > size_limit
                    chance += survives if harmless else contexts[cut] * subtrees[graft]
                result[index] += chance / (count - first) if count > first else survives
    return result


@kernel
def _size_moments(programs: ProgramNodes, pairs: _Pairs, centre: int) -> Floats:
    codes, span, _, arity, _ = programs
    roots, parents, mates, first, size_limit, region = pairs
    moments = np.zeros(2)
    for parent, root in enumerate(roots):
        for mate in range(len(roots) if parents[parent] > 0 else 0):
            count = common_region(codes, arity, span, root, roots[mate], region)
            total = squares = 0.0
            for row in range(min(first, count - 1), count):
                size = span[root] - span[region[row, 0]] + span[region[row, 1]]
                offset = float((size if row >= first and size <= size_limit else span[root]) - centre)
                total, squares = total + offset, squares + offset**2
            weight = parents[parent] * mates[mate] / max(count - first, 1)
            moments[0] += weight * total
            moments[1] += weight * squares
    return moments
