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

from gpexp.common.arrays import Bools, Floats, Ints, offsets_of
from gpexp.common.kernels import kernel
from gpexp.function_specs import Limit
from gpexp.programs.trees import Trees
from gpexp.schemata.matching import ProgramNodes, laid_over, program_nodes, subtree_chance
from gpexp.schemata.patterns import PatternNodes, Patterns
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
        nodes = np.flatnonzero(group >= 0)
        labels = (self.pairs.per_node(np.arange(len(self.pairs))) * width + group)[nodes]
        sizes, totals = (np.bincount(labels, each, len(self.pairs) * width) for each in (None, weight[nodes]))
        groups = np.column_stack([2 * call * width + first, (2 * call + 1) * width + second])
        swapped = np.bincount(call, chance * totals[groups].prod(axis=1), len(self.pairs) // 2)
        ordered = nodes[np.argsort(labels, kind="stable")]
        return _Groups(
            call.astype(np.int64),
            chance.astype(float),
            groups,
            offsets_of(sizes),
            ordered,
            weight.astype(float),
            left_over(swapped),
        )

    @cached_property
    def _rejection(self) -> _Rejection:
        pairs, by_height = self.pairs, np.array([limit.measure == "height" for limit in self.limits], bool)
        flat = np.zeros(len(pairs.codes), np.int32)
        shape = (pairs.node_depths, pairs.node_heights, pairs.depths_outside) if by_height.any() else (flat,) * 3
        most = np.array([limit.most for limit in self.limits], np.int64)
        return _Rejection(by_height, most, chances_of_first(pairs, self.limits), *shape)

    @cached_property
    def _can_bite(self) -> Bools:
        """By call, whether a child can be too tall, and whether it can be too long."""
        by_height, most, _, _, height, _ = self._rejection
        bounds = (each.reshape(-1, 2).sum(axis=1) for each in (height[self.pairs.roots], self.pairs.sizes))
        return np.array(
            [(x[:, None] > most[kind]).any(axis=1) for x, kind in zip(bounds, (by_height, ~by_height), strict=True)]
        )

    @cached_property
    def _likeness(self) -> tuple[Ints, Ints]:
        """Two numbers for each node: equal for cuts that the limits treat alike, and for those of one size too."""
        too_tall, too_long = (self.pairs.per_node(np.repeat(each, 2)) for each in self._can_bite)
        _, most, _, *shape = self._rejection
        top = int(min(self._rejection.height.max(), most.max(initial=0) + 1))
        by_height = np.ravel_multi_index([each.clip(0, top) * too_tall for each in shape], (top + 1,) * 3)
        by_height *= int(self.pairs.sizes.max()) + 1
        return by_height + self.pairs.spans * too_long, by_height + self.pairs.spans

    def change(self, measure: Measure, marked: Bools) -> Change:
        if measure is None and self.children == 2 and not self.limits:
            return Change(*np.zeros((3, len(self.pairs) // 2)))
        pairs, values = self.pairs, values_of(measure, self.pairs)
        matters: Any
        if measure is None:
            pattern, needs = Patterns.shapes_of(pairs.take(np.arange(1))), np.full(len(pairs.codes), NEVER)
            # Two children have as many nodes as their parents, unless a limit bites.
            likeness, matters = self._likeness[1], self._can_bite.any(axis=0) | (self.children == 1)
        else:
            laid = laid_over(pattern := measure, pairs)
            place, rest_matches = laid.place, laid.context > 0
            needs = np.where(rest_matches, np.where(measure.is_subtree[place], ALWAYS, place), NEVER)
            may_match = pairs.per_tree(rest_matches & (self.blocks.group >= 0)) + values
            likeness, matters = 2 * self._likeness[0] + (needs == ALWAYS), may_match.reshape(-1, 2).any(axis=1)
        by_argument = np.array([values, values * marked, marked], float)
        nodes = pattern.nodes, program_nodes(pairs), needs, likeness.astype(np.int64)
        return Change.of(
            *_moments(*nodes, self._groups, self._rejection, by_argument, matters, self.children, measure is None)
        )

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
def _merged(nodes: Ints, weight: Floats, needs: Ints, likeness: Ints) -> tuple[Ints, Floats]:
    """Of the cuts that need no particular graft: one of each likeness, with the weight of them all."""
    examples, totals, count = np.empty(len(nodes), np.int64), np.zeros(len(nodes)), 0
    slots = np.full(2 * len(nodes) + 1, -1, np.int64)  # A hash table
    for node in nodes:
        if needs[node] < 0:
            slot = likeness[node] % 1_000_003 * 7919 % len(slots)
            while slots[slot] >= 0 and likeness[examples[slots[slot]]] != likeness[node]:
                slot = (slot + 1) % len(slots)
            if slots[slot] < 0:
                slots[slot], examples[count] = count, node
                count += 1
            totals[slots[slot]] += weight[node]
    return examples[:count], totals[:count]


@kernel
def _moments(
    pattern: PatternNodes,
    programs: ProgramNodes,
    needs: Ints,
    likeness: Ints,
    blocks: _Groups,
    rejection: _Rejection,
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
        ones, one_weights = _merged(firsts, weight, needs, likeness)
        others, other_weights = _merged(seconds, weight, needs, likeness)
        for i in range(len(ones)):
            for j in range(len(others)):
                add(call, ones[i], others[j], chance * one_weights[i] * other_weights[j])
        # A cut that needs a particular graft has to meet every one.
        for one in firsts[needs[firsts] >= 0]:
            for other in seconds:
                add(call, one, other, chance * weight[one] * weight[other])
        for other in seconds[needs[seconds] >= 0]:
            for one in firsts:
                if needs[one] < 0:
                    add(call, one, other, chance * weight[one] * weight[other])
    for call, chance in enumerate(blocks.unswapped):
        if matters[call]:
            add(call, -1, -1, chance)
    return sums
