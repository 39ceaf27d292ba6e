"""Calls of a crossover that cuts each parent once, and swaps the two subtrees.

The choices of a call are *blocks*: with some chance, it draws a cut from one group of the first parent's nodes and,
independently, one from a group of the second's. The sums run over every pair of cuts, so the two children of a call are
one term, and a limit needs no special case. Cuts that must have the same effect are first merged into one.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from gpexp.common.arrays import Bools, Floats, Ints
from gpexp.common.kernels import kernel
from gpexp.function_specs import Limit
from gpexp.programs.distinct import empty_table, mix, slot_of
from gpexp.programs.trees import Trees
from gpexp.schemata.matching import Alignment, ProgramNodes, align, alignment_buffer, program_nodes, subtree_chance
from gpexp.schemata.patterns import SUBTREE, PatternNodes, Patterns
from gpexp.theory.calls import CallTheory, Change, Measure, chances_of_first, tally, values_of
from gpexp.theory.child import left_over

NEVER, ALWAYS = -2, -1
"""What a cut *needs* of its graft for the child to match. Otherwise that is to match the schema from a given node."""


class Blocks(NamedTuple):
    """The choices of some calls. With any chance that its blocks leave over, a call swaps nothing."""

    group: Ints
    """For each node of the parents, a small number that names its group within its program, or −1."""
    weight: Floats
    """For each node, its chance within its group."""
    call: Ints
    chance: Floats
    first: Ints
    second: Ints
    """This field and the three above have an entry for each block. `first` and `second` are the block's groups."""


class _Groups(NamedTuple):
    """The blocks as the kernel reads them."""

    call: Ints
    chance: Floats
    groups: Ints
    """For each block, its two groups. Group g is `nodes[start[g]:start[g + 1]]`."""
    start: Ints
    nodes: Ints
    weight: Floats
    unswapped: Floats
    """For each call, the chance that it swaps nothing."""


class _Rejection(NamedTuple):
    by_height: Bools
    most: Ints
    """This field and the one above have an entry for each limit."""
    to_first: Floats
    """See `chances_of_first`."""
    depth: Ints
    height: Ints
    outside: Ints
    """This field and the two above have an entry for each node. See `Trees`."""


@dataclass(frozen=True, eq=False)
class Swaps:
    pairs: Trees
    blocks: Blocks
    limits: Sequence[Limit] = ()
    children: int = 2
    """The number of children of each call: 1 if only the first child counts."""

    @cached_property
    def _groups(self) -> _Groups:
        group, weight, call, chance, first, second = self.blocks
        width = max(int(group.max()), int(first.max(initial=0)), int(second.max(initial=0))) + 1
        start, ordered, totals = _by_group(group, weight, self.pairs.offsets, width)
        groups = np.column_stack([2 * call * width + first, (2 * call + 1) * width + second])
        swapped = np.bincount(call, chance * totals[groups].prod(axis=1), len(self.pairs) // 2)
        return _Groups(
            call.astype(np.int64),
            chance.astype(float),
            groups,
            start,
            ordered,
            weight.astype(float, copy=False),
            left_over(swapped),
        )

    @cached_property
    def _rejection(self) -> _Rejection:
        pairs, by_height = self.pairs, np.array([limit.measure == "height" for limit in self.limits], bool)
        flat = np.zeros(len(pairs.codes), np.int32)
        most = np.array([limit.most for limit in self.limits], np.int64)
        depth, height = (pairs.node_depths, pairs.node_heights) if by_height.any() else (flat, flat)
        # What a cut leaves of its parent matters only if that parent is itself too tall.
        outside = pairs.depths_outside if (height[pairs.roots].max() > most[by_height]).any() else flat
        return _Rejection(by_height, most, chances_of_first(pairs, self.limits), depth, height, outside)

    @cached_property
    def _can_bite(self) -> Bools:
        """By call, whether a child can be too tall, and whether it can be too long."""
        by_height, most, _, _, height, _ = self._rejection
        bounds = (each.reshape(-1, 2).sum(axis=1) for each in (height[self.pairs.roots], self.pairs.sizes))
        return np.array(
            [(x[:, None] > most[kind]).any(axis=1) for x, kind in zip(bounds, (by_height, ~by_height), strict=True)]
        )

    def change(self, measure: Measure, marked: Bools) -> Change:
        if measure is None and self.children == 2 and not self.limits:
            return Change(*np.zeros((3, len(self.pairs) // 2)))
        pairs, values = self.pairs, values_of(measure, self.pairs)
        matters: Any
        needs: Ints
        if measure is None:
            pattern, needs = Patterns.shapes_of(pairs.take(np.arange(1))), np.full(len(pairs.codes), NEVER, np.int32)
            # Two children have as many nodes as their parents, unless a limit bites.
            matters = self._can_bite.any(axis=0) | (self.children == 1)
        else:
            needs, may_match = _needs(
                (pattern := measure).nodes, program_nodes(pairs), alignment_buffer(measure), self.children
            )
            matters = may_match.reshape(-1, 2).any(axis=1)
        by_argument = np.array([values, values * marked, marked], float)
        nodes, choices = (pattern.nodes, program_nodes(pairs), needs), (self._groups, self._rejection, self._can_bite)
        return Change.of(*_moments(*nodes, *choices, by_argument, matters, self.children, measure is None))

    def symbol_gains(self, codes: Ints) -> Floats:
        """Each child gains one subtree and loses another, or a limit puts a whole parent in its place."""
        pairs, blocks = self.pairs, self._groups
        gained = np.zeros(len(pairs.codes))  # For each node, the expected copies of its subtree that are gained
        matters = np.asarray(self._can_bite.any(axis=0) | (self.children == 1))
        for block in np.flatnonzero(matters[blocks.call]):
            call = blocks.call[block]
            nodes = [blocks.nodes[blocks.start[g] : blocks.start[g + 1]] for g in blocks.groups[block]]
            for side in range(self.children):
                cuts, grafts, root = nodes[side], nodes[1 - side], pairs.roots[2 * call + side]
                chances = blocks.chance[block] * np.outer(blocks.weight[cuts], blocks.weight[grafts])
                chances = self._accepted(call, root, cuts, grafts, chances, gained)
                gained[cuts] -= chances.sum(axis=1)
                gained[grafts] += chances.sum(axis=0)
        for call in np.flatnonzero(matters & (blocks.unswapped > 0)).tolist():  # A parent may be over a limit.
            for root in pairs.roots[2 * call :][: self.children, None]:
                self._accepted(call, root[0], root, root, blocks.unswapped[[[call]]], gained)
        ends = np.bincount(np.arange(len(gained)) + pairs.spans, gained, len(gained) + 1)[:-1]
        return tally(pairs, np.cumsum(gained - ends))[codes]

    def _accepted(self, call: int, root: int, cuts: Ints, grafts: Ints, chances: Floats, gained: Floats) -> Floats:
        """The chances of the children that pass the limits. What stands in for the others is added to `gained`."""
        by_height, most, to_first, depth, height, outside = self._rejection
        spans, parents = self.pairs.spans, self.pairs.roots[2 * call : 2 * call + 2]
        for limit, share in enumerate(to_first[call]):
            if by_height[limit]:
                over = np.maximum(outside[cuts, None], depth[cuts, None] + height[grafts]) > most[limit]
            else:
                over = spans[root] - spans[cuts, None] + spans[grafts] > most[limit]
            rejected, chances = chances[over].sum(), chances * ~over
            gained[parents] += rejected * np.array([share, 1 - share])
            gained[root] -= rejected
        return chances


@dataclass(frozen=True, eq=False)
class BothWays:
    """A crossover whose two children are drawn independently, each rooted in one of the parents."""

    forwards: CallTheory
    backwards: CallTheory

    def change(self, measure: Measure, marked: Bools) -> Change:
        turned = marked.reshape(-1, 2)[:, ::-1].ravel()
        return Change(*np.add(self.forwards.change(measure, marked), self.backwards.change(measure, turned)))

    def symbol_gains(self, codes: Ints) -> Floats:
        return self.forwards.symbol_gains(codes) + self.backwards.symbol_gains(codes)


@kernel
def _by_group(group: Ints, weight: Floats, offsets: Ints, width: int) -> tuple[Ints, Ints, Floats]:
    """A counting sort of the nodes by program and group: where each group starts, its nodes, and its total weight."""
    start, totals = np.zeros((len(offsets) - 1) * width + 2, np.int64), np.zeros((len(offsets) - 1) * width)
    for program in range(len(offsets) - 1):
        for node in range(np.uint64(offsets[program]), np.uint64(offsets[program + 1])):
            if group[node] >= 0:
                start[np.uint64(program * width + group[node] + 2)] += 1
                totals[np.uint64(program * width + group[node])] += weight[node]
    start = np.cumsum(start)
    nodes = np.empty(start[-1], np.int32)
    for program in range(len(offsets) - 1):
        for node in range(np.uint64(offsets[program]), np.uint64(offsets[program + 1])):
            if group[node] >= 0:
                place = np.uint64(program * width + group[node] + 1)
                nodes[np.uint64(start[place])] = node
                start[place] += 1
    return start[:-1], nodes, totals


@kernel
def _needs(pattern: PatternNodes, programs: ProgramNodes, laid: Alignment, children: int) -> tuple[Ints, Bools]:
    """What each cut needs; and for each parent, whether it matches or a child that is rooted in it could."""
    span = programs.span
    needs, may_match = np.full(len(span), NEVER, np.int32), np.zeros(len(programs.offsets) - 1, np.bool_)
    for program in range(len(may_match)):
        whole, _ = align(pattern, np.int64(0), programs, program, laid)  # type: ignore[arg-type]
        may_match[program] = whole > 0
        for h in range(len(pattern.signature) if program % 2 < children else 0):
            node = laid.node[h]
            if node >= 0 and laid.context[h] > 0:
                needs[node], may_match[program] = h, True
                if pattern.signature[h] == SUBTREE:
                    needs[node : node + span[node]] = ALWAYS
    return needs, may_match


@kernel
def _merged(
    nodes: Ints, weight: Floats, needs: Ints, features: tuple[Ints, Ints, Ints, Ints], seen: Ints
) -> tuple[Ints, Floats, Ints]:
    """Of the cuts that need no particular graft: one of each likeness, with the weight of them all. Then the others.

    Cuts are alike if they need the same, and agree in each of the `features` that can be `seen` to matter.
    """
    depth, outside, height, span = features
    examples, totals, count = np.empty(len(nodes), np.int64), np.zeros(len(nodes)), 0
    others, left, slots, keys = (
        np.empty(len(nodes), np.int64),
        0,
        empty_table(len(nodes)),
        np.empty((len(nodes), 2), np.int64),
    )
    for index in range(len(nodes)):
        node = np.uint64(nodes[index])
        if needs[node] >= 0:
            others[left], left = node, left + 1
            continue
        as_cut = (depth[node] * seen[0] << 32) + 2 * outside[node] * seen[0] + (needs[node] == ALWAYS)
        as_graft = (height[node] * seen[1] << 32) + span[node] * seen[2]
        slot = slot_of(mix(mix(np.uint64(1), as_cut), as_graft), slots)
        while slots[slot] >= 0 and (keys[slots[slot], 0] != as_cut or keys[slots[slot], 1] != as_graft):
            slot = (slot + 1) & (len(slots) - 1)
        if slots[slot] < 0:
            slots[slot], examples[count], keys[count, 0], keys[count, 1] = count, node, as_cut, as_graft
            count += 1
        totals[np.uint64(slots[slot])] += weight[node]
    return examples[:count], totals[:count], others[:left]


@kernel
def _moments(
    pattern: PatternNodes,
    programs: ProgramNodes,
    needs: Ints,
    blocks: _Groups,
    rejection: _Rejection,
    can_bite: Bools,
    by_argument: Floats,
    matters: Bools,
    children: int,
    by_size: bool,
) -> Floats:
    """Three rows by call: the means of the change, of its square, and of the marked change.

    `by_argument` has three rows too: each parent's value, that value if it is marked, and its mark.
    """
    symbol, wanted, _, length = pattern
    codes, span, roots, _, signature, fates = programs
    by_height, most, to_first, depth, height, outside = rejection
    values, marked_values, marks = by_argument[0], by_argument[1], by_argument[2]
    sums, weight = np.zeros((3, len(matters))), blocks.weight

    def add(call: int, one: int, other: int, chance: float) -> None:
        # One pair of cuts, or −1 for no swap, which is as if each root were put in its own place.
        change = variance = marked = 0.0
        for side in range(children):
            parent = 2 * call + side
            cut, graft = (one, other) if side == 0 else (other, one)
            if one < 0:
                cut = graft = roots[parent]
            size, limit = span[roots[parent]] - span[cut] + span[graft], 0
            tall = max(outside[cut], depth[cut] + height[graft])
            while limit < len(most) and (tall if by_height[limit] else size) <= most[limit]:
                limit += 1
            if limit < len(most):
                share, first, second = to_first[call, limit], 2 * call, 2 * call + 1
                value = share * values[first] + (1 - share) * values[second]
                variance += share * (1 - share) * (values[first] - values[second]) ** 2
                marked += share * marked_values[first] + (1 - share) * marked_values[second]
            else:
                h = needs[cut]
                value = float(size) if by_size else 1.0 * (h == ALWAYS)
                if h >= 0:
                    value = subtree_chance(symbol, wanted, h, length[h], codes, span, signature, fates, graft)
                marked += value * marks[parent]
            change += value - values[parent]
            marked -= marked_values[parent]
        sums[0, call] += chance * change
        sums[1, call] += chance * (change * change + variance)
        sums[2, call] += chance * marked

    for block, call in enumerate(blocks.call):
        if not matters[call]:
            continue
        chance, left, right = blocks.chance[block], blocks.groups[block, 0], blocks.groups[block, 1]
        firsts = blocks.nodes[blocks.start[left] : blocks.start[left + 1]]
        seconds = blocks.nodes[blocks.start[right] : blocks.start[right + 1]]
        # With one child, the first parent only receives a graft, and the second only gives it.
        too_tall, sized = int(can_bite[0, call]), int(can_bite[1, call] or by_size)
        features, both_ways = (depth, outside, height, span), too_tall * (children - 1)
        ones, one_weights, choosy_ones = _merged(
            firsts, weight, needs, features, np.array([too_tall, both_ways, sized])
        )
        others, other_weights, choosy_others = _merged(
            seconds, weight, needs, features, np.array([both_ways, too_tall, sized])
        )
        for i in range(len(ones)):
            for j in range(len(others)):
                add(call, ones[i], others[j], chance * one_weights[i] * other_weights[j])
        # A cut that needs a particular graft has to meet every one.
        for one in choosy_ones:
            for other in seconds:
                add(call, one, other, chance * weight[one] * weight[other])
        for other in choosy_others:
            for one in firsts:
                if needs[one] < 0:
                    add(call, one, other, chance * weight[one] * weight[other])
    for call, chance in enumerate(blocks.unswapped):
        if matters[call]:
            add(call, -1, -1, chance)
    return sums
