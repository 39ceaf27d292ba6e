"""Exact theory of a crossover that tosses a fair coin at every place of the common region.

Where both parents have the same signature the coin picks a symbol, and elsewhere a whole subtree. The tosses are
independent, so for one pair of parents each quantity is a product or a sum along their region; that is then summed
over all pairs. A depth limit never bites. A size limit ties the tosses together, and is followed by a polynomial whose
entry k is the weight of children with k nodes more than the smallest.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gpexp.common.arrays import UNLIMITED, Bools, Floats, Ints
from gpexp.common.kernels import inlined, kernel
from gpexp.programs.common_region import common_region, region_buffer
from gpexp.programs.distinct import distinct_shapes
from gpexp.schemata.automaton import Automaton, RuleTable, TooLarge
from gpexp.schemata.matching import Alignment, ProgramNodes, align, alignment_buffer, program_nodes, symbol_chance
from gpexp.schemata.patterns import SUBTREE, PatternNodes, Patterns
from gpexp.theory.child import Source

MAX_WORK = 4 * 10**9
"""The limit on the steps of the sum for a schema that is counted by instances."""


class _Sizes(NamedTuple):
    """What happens to the child's size, for each first parent, summed over its mates."""

    rejected: Floats
    growth: Floats
    """E[the nodes that the child gains]. A rejected child gains none."""
    square: Floats


@dataclass(frozen=True, eq=False)
class Shuffling:
    source: Source

    @cached_property
    def _sizes(self) -> _Sizes:
        """Sizes depend on the shapes alone."""
        programs, parents, mates, limits, _ = self.source
        shapes = distinct_shapes(programs)
        roots, weights = programs.offsets[shapes.first], (shapes.total(parents), shapes.total(mates))
        by_shape = _sizes(program_nodes(programs), roots, *weights, limits.size, region_buffer(programs))
        return _Sizes(*by_shape[:, shapes.label])

    @property
    def _rejected(self) -> Floats:
        return np.zeros(len(self.source.programs)) if self.source.limits.max_size is None else self._sizes.rejected

    def transmission(self, patterns: Patterns) -> Floats:
        programs, parents, mates, limits, rate = self.source
        weights, laid = (parents, mates, self._rejected), alignment_buffer(patterns)
        return _transmission(
            patterns.nodes, patterns.trees.roots, program_nodes(programs, rate), *weights, limits.size, laid
        )

    def expectation(self, automaton: Automaton) -> float:
        programs, parents, mates, limits, rate = self.source
        inside, _ = automaton.inside_outside(programs, rate)
        pairs = (parents, mates, limits.size, region_buffer(programs))
        accepted = _expectation(automaton.table, program_nodes(programs, rate), inside, *pairs)
        if np.isnan(accepted):
            raise TooLarge("the population has too many pairs of programs to follow this schema's instances through")
        return float(accepted + (parents * self._rejected) @ inside[programs.roots, 0])

    def chance_within(self, marked: Bools) -> float:
        programs, parents, mates, _, _ = self.source
        return _chance_within(program_nodes(programs), parents, mates, marked, region_buffer(programs))

    def size_moments(self, centre: int) -> Floats:
        whole, (_, growth, square) = (self.source.programs.sizes - centre).astype(float), self._sizes
        return np.array([whole + growth, whole * (whole + 2 * growth) + square]) @ self.source.parents


@inlined
def _toss(weights: Floats, top: int, gap: int) -> int:
    """Multiply a polynomial of degree `top` by (1 + x^gap) / 2, as far as it has room. Give its degree."""
    new_top = min(top + gap, len(weights) - 1)
    for extra in range(new_top, -1, -1):
        without = weights[extra] if extra <= top else 0.0
        weights[extra] = (without + (weights[extra - gap] if extra >= gap else 0.0)) / 2
    return new_top


@inlined
def _size_range(region: Ints, count: int, span: Ints, codes: Ints, signature: Ints) -> tuple[int, int]:
    """The sizes of the smallest and the largest child."""
    least = most = 0
    for place in range(count):
        a, b = region[place, 0], region[place, 1]
        alike = signature[codes[a]] == signature[codes[b]]
        least += 1 if alike else min(span[a], span[b])
        most += 1 if alike else max(span[a], span[b])
    return least, most


@kernel
def _sizes(programs: ProgramNodes, roots: Ints, parents: Floats, mates: Floats, limit: int, region: Ints) -> Floats:
    """The rows of `_Sizes`. Two programs have the same children whichever is first, so each pair is walked once."""
    codes, span, _, _, signature, _ = programs
    result, weights = np.zeros((3, len(roots))), np.empty(2 * len(region) + 1)
    for one in range(len(roots)):
        for other in range(one):
            if parents[one] * mates[other] == 0 and parents[other] * mates[one] == 0:
                continue
            count, spread, reach = common_region(codes, signature, span, roots[one], roots[other], region), 0.0, 0
            for place in range(count):
                a, b = region[place, 0], region[place, 1]
                gap = abs(span[a] - span[b]) if signature[codes[a]] != signature[codes[b]] else 0
                spread += gap * float(gap) / 4
                reach += gap
            # The moments of the children that fit, about the mean of all children.
            middle = (span[roots[one]] + span[roots[other]]) / 2
            fits, rejected, first, second = 1.0, 0.0, 0.0, spread
            if middle + reach / 2 > limit:
                weights[0], top = 1.0, 0
                for place in range(count):
                    a, b = region[place, 0], region[place, 1]
                    if signature[codes[a]] != signature[codes[b]] and span[a] != span[b]:
                        top = _toss(weights, top, abs(span[a] - span[b]))
                fits = second = 0.0
                for extra in range(top + 1):
                    offset = extra - reach / 2
                    if middle + offset > limit:
                        rejected += weights[extra]
                    else:
                        fits += weights[extra]
                        first += weights[extra] * offset
                        second += weights[extra] * offset**2
            for parent, mate in ((one, other), (other, one)):
                shift = middle - span[roots[parent]]
                result[0, parent] += mates[mate] * rejected
                result[1, parent] += mates[mate] * (first + shift * fits)
                result[2, parent] += mates[mate] * (second + shift * (2 * first + shift * fits))
    return result


@kernel
def _transmission(
    pattern: PatternNodes,
    starts: Ints,
    programs: ProgramNodes,
    parents: Floats,
    mates: Floats,
    rejected: Floats,
    limit: int,
    laid: Alignment,
) -> Floats:
    """For each pattern: Σ over pairs of Π over the pattern's nodes of the mean of the two parents' chances there.

    Where only one parent has the pattern's signature, the child needs that parent's whole subtree. Most products
    reach 0 within a few nodes, so the cost is near patterns × programs².
    """
    _, wanted, arity, length = pattern
    codes, span, roots, _, signature, _ = programs
    count, room = len(parents), len(laid.own)
    own, below, at = np.empty((count, room)), np.empty((count, room)), np.empty((count, room), np.int64)
    aligned, members = np.empty((count, room), np.bool_), np.empty(count, np.int64)
    result, weights = np.zeros((2, len(starts))), np.empty(2 * span.max() + 1)
    taking_part = np.flatnonzero(parents + mates)
    for index, start in enumerate(starts):
        for program in taking_part:
            whole, member = align(pattern, start, programs, int(program), laid)
            members[program] = int(not member)
            result[members[program], index] += parents[program] * rejected[program] * whole
            for h in range(length[start] - 1, -1, -1):
                at[program, h], own[program, h] = laid.node[h], laid.own[h]
                aligned[program, h] = laid.node[h] >= 0 and signature[codes[laid.node[h]]] == wanted[start + h]
                below[program, h], child = laid.own[h], h + 1
                for _ in range(arity[start + h]):
                    below[program, h] *= below[program, child]
                    child += length[start + child]
        for rank, one in enumerate(taking_part):
            for other in taking_part[: rank + 1]:
                h, chance = 0, 1.0
                while h < length[start] and chance > 0:
                    if aligned[one, h] and aligned[other, h]:
                        chance *= (own[one, h] + own[other, h]) / 2
                        h += 1
                    else:
                        chance *= (below[one, h] + below[other, h]) / 2
                        h += length[start + h]
                if chance > 0 and span[roots[one]] + span[roots[other]] > limit:
                    chance *= _share_that_fits(
                        pattern, start, programs, at[one], at[other], aligned[one], aligned[other], limit, weights
                    )
                result[members[one], index] += parents[one] * mates[other] * chance
                if other != one:
                    result[members[other], index] += parents[other] * mates[one] * chance
    return result


@kernel
def _share_that_fits(
    pattern: PatternNodes,
    start: int,
    programs: ProgramNodes,
    at: Ints,
    mate_at: Ints,
    aligned: Ints,
    mate_aligned: Ints,
    limit: int,
    weights: Floats,
) -> float:
    """Of two parents' children that match, the share within the size limit. Only tosses within a `#` are left free."""
    codes, span, _, _, signature, _ = programs
    h, least, top = 0, 0, 0
    weights[0] = 1.0
    while h < pattern.span[start]:
        if aligned[h] and mate_aligned[h]:
            h, least = h + 1, least + 1
            continue
        a, b = at[h], mate_at[h]
        if pattern.signature[start + h] != SUBTREE:
            least += span[a if aligned[h] else b]
        end = a + span[a] if pattern.signature[start + h] == SUBTREE else a
        while a < end:
            if signature[codes[a]] == signature[codes[b]]:
                a, b, least = a + 1, b + 1, least + 1
            else:
                least += min(span[a], span[b])
                top = _toss(weights, top, abs(span[a] - span[b]))
                a, b = a + span[a], b + span[b]
        h += pattern.span[start + h]
    return weights[: max(min(top, limit - least) + 1, 0)].sum()


@kernel
def _expectation(
    table: RuleTable, programs: ProgramNodes, inside: Floats, parents: Floats, mates: Floats, limit: int, region: Ints
) -> float:
    """Σ over pairs of the automaton's runs on their children within the size limit; NaN past MAX_WORK.

    For each pair, the automaton's rules are applied up the region. `ways[level, state]` is a polynomial for each
    subtree whose parent is still to come. It has degree 0 unless the limit can bite.
    """
    first, state, symbol, arguments = table
    codes, span, roots, arity, signature, fates = programs
    states, width = inside.shape[1], 1 if limit == UNLIMITED else min(limit, 2 * len(region)) + 1
    ways, tops = np.zeros((len(region) + 1, states, width)), np.zeros(len(region) + 1, np.int64)
    made, term, total, work = np.zeros((states, width)), np.zeros(width), 0.0, 0
    for one in range(len(parents)):
        for other in range(one + 1):
            weight = parents[one] * mates[other] + (parents[other] * mates[one] if other != one else 0.0)
            if weight == 0:
                continue
            count = common_region(codes, signature, span, roots[one], roots[other], region)
            least, most = _size_range(region, count, span, codes, signature)
            room, level = limit - least if most > limit else -1, 0
            for place in range(count - 1, -1, -1):
                a, b = region[place, 0], region[place, 1]
                if signature[codes[a]] != signature[codes[b]] or arity[codes[a]] == 0:
                    small, large = (a, b) if span[a] <= span[b] else (b, a)
                    gap = span[large] - span[small] if room >= 0 else 0
                    tops[level] = gap if gap <= room else 0
                    for task in range(states):
                        for extra in range(tops[level] + 1):
                            ways[level, task, extra] = 0.0
                        ways[level, task, 0] = inside[small, task] / 2
                        if gap == tops[level]:
                            ways[level, task, gap] += inside[large, task] / 2
                    level += 1
                    continue
                taken, top = arity[codes[a]], 0
                for slot in range(taken):
                    top = min(top + tops[level - 1 - slot], max(room, 0))
                for task in range(states):
                    for extra in range(top + 1):
                        made[task, extra] = 0.0
                for rule in range(first[signature[codes[a]]], first[signature[codes[a]] + 1]):
                    term[0] = (
                        symbol_chance(symbol[rule], codes[a], fates) + symbol_chance(symbol[rule], codes[b], fates)
                    ) / 2
                    degree = 0
                    for slot in range(taken if term[0] > 0 else 0):
                        factor, task = level - 1 - slot, arguments[rule, slot]
                        higher = min(degree + tops[factor], top)
                        for extra in range(higher, -1, -1):
                            value = 0.0
                            for part in range(max(extra - degree, 0), min(extra, tops[factor]) + 1):
                                value += term[extra - part] * ways[factor, task, part]
                            term[extra] = value
                        work += (degree + 1) * (tops[factor] + 1)
                        degree = higher
                    for extra in range(degree + 1):
                        made[state[rule], extra] += term[extra]
                level -= taken
                tops[level] = top
                for task in range(states):
                    for extra in range(top + 1):
                        ways[level, task, extra] = made[task, extra]
                level += 1
            for extra in range(tops[0] + 1):
                total += weight * ways[0, 0, extra]
            if work > MAX_WORK:
                return np.nan
    return total


@kernel
def _chance_within(programs: ProgramNodes, parents: Floats, mates: Floats, marked: Bools, region: Ints) -> float:
    """Σ over pairs of the chance that the mate wins no toss at an unmarked place, and some toss at a marked one.

    Only places where the two differ count.
    """
    codes, span, roots, _, signature, _ = programs
    result = 0.0
    for parent in range(len(parents)):
        for mate in range(len(mates) if parents[parent] > 0 else 0):
            outside = inside = 0
            for place in range(common_region(codes, signature, span, roots[parent], roots[mate], region)):
                if codes[region[place, 0]] != codes[region[place, 1]]:
                    inside += marked[region[place, 0]]
                    outside += not marked[region[place, 0]]
            result += parents[parent] * mates[mate] * 0.5**outside * (1 - 0.5**inside)
    return result
