"""Exact theory of a crossover that cuts both parents at one place of their common region.

The region depends only on the parents' classes, which are hyperspaces unless it descends through equal symbols alone.
So the sum runs over pairs of classes. A depth limit never bites: each node of the child is as deep as it was before.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gpexp.common.arrays import Bools, Floats, Ints, sums_by
from gpexp.common.kernels import kernel
from gpexp.programs.common_region import common_region, region_buffer
from gpexp.programs.distinct import Classes
from gpexp.schemata.automaton import Automaton
from gpexp.schemata.matching import Alignment, ProgramNodes, align, alignment_buffer, program_nodes
from gpexp.schemata.patterns import SUBTREE, PatternNodes, Patterns
from gpexp.theory.child import Source

_MATCHES, _RECEIVES, _GIVES = range(3)


class _Pairs(NamedTuple):
    """What a walk over pairs of classes needs."""

    roots: Ints
    """The root of one program of each class."""
    parents: Floats
    mates: Floats
    key: Ints
    first_cut: int
    size_limit: int
    region: Ints


@dataclass(frozen=True, eq=False)
class CommonCut:
    source: Source
    key: Ints
    """By code, what must agree for the region to descend."""
    classes: Classes
    """The programs that have the same key at every node."""
    first_cut: int
    """The first place of a region that can be cut: 1 spares the root."""

    @cached_property
    def _pairs(self) -> _Pairs:
        programs, parents, mates, limits, _ = self.source
        weights = self.classes.total(parents), self.classes.total(mates)
        roots = programs.offsets[self.classes.first]
        return _Pairs(roots, *weights, self.key, self.first_cut, limits.size, region_buffer(programs))

    @cached_property
    def _homes(self) -> Ints:
        """For each node, the one at its place in the program that stands for its class. Sums are gathered there."""
        programs = self.source.programs
        return np.arange(len(programs.codes)) + programs.per_node(
            self._pairs.roots[self.classes.label] - programs.roots
        )

    def transmission(self, patterns: Patterns) -> Floats:
        nodes = program_nodes(self.source.programs, self.source.point_mutation_rate)
        weights, laid = np.array([self.source.parents, self.source.mates]), alignment_buffer(patterns)
        return _transmission(
            patterns.nodes, patterns.trees.roots, nodes, weights, self.classes.label, self._pairs, laid
        )

    def expectation(self, automaton: Automaton) -> float:
        inside, outside = automaton.inside_outside(self.source.programs, self.source.point_mutation_rate)
        return self.summed(inside[self.source.programs.roots, 0], outside, inside)

    def summed(self, whole: Floats, outside: Floats, inside: Floats) -> float:
        """The child's expected value. That is `whole` for a first parent that stays as it is, and otherwise the dot
        product of the cut's row of `outside` with the graft's row of `inside`.
        """
        programs = self.source.programs
        cells = (self._homes[:, None] * inside.shape[1] + np.arange(inside.shape[1])).ravel()
        contexts, subtrees = (
            sums_by(cells, (programs.per_node(weights)[:, None] * values).ravel(), inside.size).reshape(inside.shape)
            for weights, values in ((self.source.parents, outside), (self.source.mates, inside))
        )
        wholes = self.classes.total(self.source.parents * whole)
        return _expectation(program_nodes(programs), self._pairs, wholes, contexts, subtrees)

    def chance_within(self, marked: Bools | Floats) -> float:
        programs = self.source.programs
        weights = sums_by(self._homes, programs.per_node(self.source.parents) * marked, len(marked))
        return _chance_within(program_nodes(programs), self._pairs, weights)

    def size_moments(self, centre: int) -> Floats:
        return _size_moments(program_nodes(self.source.programs), self._pairs, centre)


@kernel
def _transmission(
    pattern: PatternNodes,
    starts: Ints,
    programs: ProgramNodes,
    weights: Floats,
    label: Ints,
    pairs: _Pairs,
    laid: Alignment,
) -> Floats:
    """For each pattern: Σ over pairs of classes, and over their region, of (matching contexts) × (matching subtrees).

    `weights` holds the chances of first and second parents, and `label` their classes. Classes that can add nothing
    are passed over; at worst the cost is patterns × classes² × a region's size.
    """
    codes, span, offsets = programs.codes, programs.span, programs.offsets
    roots, _, mates, key, first, size_limit, region = pairs
    at, own, context, below = laid.node, laid.own, laid.context, np.empty(len(laid.own))
    result, limited = np.zeros((2, len(starts))), size_limit < 2 * span.max()
    contexts, subtrees, free = np.zeros((2, len(codes))), np.zeros(len(codes)), np.zeros(len(codes), np.bool_)
    matching, takes_part = np.zeros((2, len(roots))), np.zeros((3, len(roots)), np.bool_)
    for index, start in enumerate(starts):
        # Sum the weights of matching contexts and subtrees at the nodes of each class's own program. Parents that
        # match go in row 0, and the others in row 1.
        for group, root in enumerate(roots):
            matching[0, group] = matching[1, group] = 0
            takes_part[_MATCHES, group] = takes_part[_RECEIVES, group] = takes_part[_GIVES, group] = False
            for node in range(root, root + span[root]):
                contexts[0, node], contexts[1, node], subtrees[node], free[node] = 0, 0, 0, False
        for program, group in enumerate(label):
            if weights[0, program] == 0 and weights[1, program] == 0:
                continue
            whole, member = align(pattern, start, programs, program, laid)
            row = int(not member)
            matching[row, group] += weights[0, program] * whole
            takes_part[_MATCHES, group] |= matching[row, group] > 0
            for h in range(pattern.span[start] - 1, -1, -1):
                below[h], child = own[h], h + 1
                for _ in range(pattern.arity[start + h]):
                    below[h] *= below[child]
                    child += pattern.span[start + child]
                if at[h] < 0:
                    continue
                node = at[h] - offsets[program] + roots[group]
                contexts[row, node] += weights[0, program] * context[h]
                subtrees[node] += weights[1, program] * below[h]
                takes_part[_RECEIVES, group] |= h >= first and contexts[row, node] > 0
                takes_part[_GIVES, group] |= h >= first and subtrees[node] > 0
                if pattern.signature[start + h] == SUBTREE and not free[node]:
                    for inside in range(node, node + span[node]):
                        free[inside] = True

        for parent, root in enumerate(roots):
            matches = takes_part[_MATCHES, parent]
            for mate in range(len(roots) if matches or takes_part[_RECEIVES, parent] else 0):
                if mates[mate] == 0 or not (matches or takes_part[_GIVES, mate]):
                    continue
                count, harmless, from_members, from_others = (
                    common_region(codes, key, span, root, roots[mate], region),
                    0,
                    0.0,
                    0.0,
                )
                for place in range(first, count):
                    cut, graft = region[place, 0], region[place, 1]
                    if free[cut] or (limited and span[root] - span[cut] + span[graft] > size_limit):
                        harmless += 1
                    elif subtrees[graft] > 0:
                        from_members += contexts[0, cut] * subtrees[graft]
                        from_others += contexts[1, cut] * subtrees[graft]
                cuts = max(count - first, 1)
                unchanged = mates[mate] * (harmless if count > first else 1)
                result[0, index] += (matching[0, parent] * unchanged + from_members) / cuts
                result[1, index] += (matching[1, parent] * unchanged + from_others) / cuts
    return result


@kernel
def _expectation(programs: ProgramNodes, pairs: _Pairs, whole: Floats, contexts: Floats, subtrees: Floats) -> float:
    """Σ over pairs of classes of the mean, over their region, of (the cut's row of `contexts`) · (the graft's of
    `subtrees`).

    Those rows are already weighed by the parents' chances, and summed at each class's own program. A child over the
    size limit, or a pair with no place to cut, adds the first class's `whole` instead. The cost is classes² × a region
    × states.
    """
    codes, span = programs.codes, programs.span
    roots, parents, mates, key, first, size_limit, region = pairs
    result = 0.0
    for parent, root in enumerate(roots):
        for mate in range(len(roots) if parents[parent] > 0 else 0):
            count = common_region(codes, key, span, root, roots[mate], region)
            unchanged, total = whole[parent] * mates[mate], 0.0
            for place in range(first, count):
                cut, graft = region[place, 0], region[place, 1]
                if span[root] - span[cut] + span[graft] > size_limit:
                    total += unchanged
                else:
                    for state in range(contexts.shape[1]):
                        total += contexts[cut, state] * subtrees[graft, state]
            result += total / (count - first) if count > first else unchanged
    return result


@kernel
def _size_moments(programs: ProgramNodes, pairs: _Pairs, centre: int) -> Floats:
    """Two classes have one region whichever is first, so each pair is walked once."""
    codes, span = programs.codes, programs.span
    roots, parents, mates, key, first, size_limit, region = pairs
    moments = np.zeros(2)
    for one in range(len(roots)):
        for other in range(one + 1):
            weights = parents[one] * mates[other], parents[other] * mates[one] * (other != one)
            if weights[0] + weights[1] == 0:
                continue
            count = common_region(codes, key, span, roots[one], roots[other], region)
            for side in range(2):
                size, gained, squares = span[roots[other if side else one]], 0, 0.0
                for place in range(first, count):
                    gain = span[region[place, 1 - side]] - span[region[place, side]]
                    gain *= size + gain <= size_limit
                    gained, squares = gained + gain, squares + float(gain) ** 2
                offset, cuts = float(size - centre), max(count - first, 1)
                moments[0] += weights[side] * (offset + gained / cuts)
                moments[1] += weights[side] * (offset**2 + (2 * offset * gained + squares) / cuts)
    return moments


@kernel
def _chance_within(programs: ProgramNodes, pairs: _Pairs, weights: Floats) -> float:
    """Σ over pairs of classes of the mate's chance × the mean, over their region, of the first parent's `weights`."""
    roots, parents, mates, key, first, _, region = pairs
    result = 0.0
    for parent, root in enumerate(roots):
        for mate in range(len(roots) if parents[parent] > 0 else 0):
            count = common_region(programs.codes, key, programs.span, root, roots[mate], region)
            for place in range(first, count):
                result += mates[mate] * weights[region[place, 0]] / (count - first)
    return result
