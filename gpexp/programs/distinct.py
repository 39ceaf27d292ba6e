"""Finding equal trees, shapes and subtrees. Hashes only propose a match; a comparison decides it."""

from typing import NamedTuple

import numpy as np

from gpexp.common.arrays import Floats, Ints
from gpexp.common.cache import weak_cache
from gpexp.common.kernels import kernel
from gpexp.programs.trees import Trees


class Classes(NamedTuple):
    """A partition into classes of equal things."""

    label: Ints
    """The class of each thing."""
    first: Ints
    """One member of each class."""

    def total(self, values: np.ndarray) -> np.ndarray:
        """The sum of the members' values in each class."""
        totals = _totals(self.label, np.asarray(values, float), len(self.first))
        return totals.astype(np.result_type(values, np.int64), copy=False)


@weak_cache
def distinct_trees(trees: Trees) -> Classes:
    """Equal trees, numbered in order of first appearance."""
    return Classes(*_classify(trees.codes, trees.offsets, np.arange(len(trees.symbols)), True))


@weak_cache
def each_once(trees: Trees) -> Trees:
    """One tree of each class of `distinct_trees`."""
    return trees.take(distinct_trees(trees).first)


@weak_cache
def distinct_shapes(trees: Trees) -> Classes:
    """Trees of one hyperspace, numbered in order of first appearance."""
    key = trees.symbols.signature.astype(np.int64)
    return Classes(*_classify(trees.codes, trees.offsets, key, not trees.symbols.linear))


def distinct_by(trees: Trees, key: Ints) -> Classes:
    """The classes of trees whose codes have the same `key` at every node."""
    return Classes(*_classify(trees.codes, trees.offsets, key.astype(np.int64), True))


def distinct_subtrees(trees: Trees) -> Classes:
    """Nodes that root equal subtrees, numbered from the smallest subtree to the largest."""
    return Classes(*_classify_subtrees(trees.codes, trees.symbols.arity, trees.spans))


@kernel
def _totals(label: Ints, values: Floats, classes: int) -> Floats:
    """As `np.bincount`, which first copies and checks the labels."""
    totals = np.zeros(classes)
    for index, value in enumerate(values):
        totals[np.uint64(label[index])] += value
    return totals


@kernel
def mix(state: np.uint64, value: int | np.integer) -> np.uint64:
    """One step of a multiplicative hash."""
    return (state ^ (state >> np.uint64(29)) ^ np.uint64(value)) * np.uint64(0x9E3779B97F4A7C15)


@kernel
def empty_table(entries: int) -> Ints:
    """An open-addressing table that `entries` leave at least a third empty. Its length is a power of two."""
    length = 8
    while 2 * length < 3 * entries:
        length *= 2
    return np.full(length, -1, np.int32)


@kernel
def slot_of(state: np.uint64, table: Ints) -> int:
    """Where the search for a hash begins in an `empty_table`."""
    return int(state >> np.uint64(32)) & (len(table) - 1)


@kernel
def _classify(codes: Ints, offsets: Ints, key: Ints, read_nodes: bool) -> tuple[Ints, Ints]:
    """The `Classes` of trees that have the same size and, with `read_nodes`, the same `key` for each code in turn.

    `table` holds the number of each class so far, at a slot that its hash chooses. The cost is linear in the nodes.
    """
    count = len(offsets) - 1
    # A tree whose size no other has is never read. Among long programs that is most of them.
    size_uses = np.zeros(4096, np.int64)
    for tree in range(count):
        size_uses[(offsets[tree + 1] - offsets[tree]) % 4096] += 1
    table, hashes = empty_table(count), np.empty(count, np.uint64)
    label, first, classes = np.empty(count, np.int64), np.empty(count, np.int64), 0
    for tree in range(count):
        nodes = codes[offsets[tree] : offsets[tree + 1]]
        state = np.uint64(len(nodes))
        if read_nodes and size_uses[len(nodes) % 4096] > 1:
            for code in nodes:
                state = state * np.uint64(33) + np.uint64(key[code])
        state = mix(mix(state, 0), len(nodes))
        slot = slot_of(state, table)
        while table[slot] >= 0:
            known = first[table[slot]]
            other = codes[offsets[known] : offsets[known + 1]]
            same = hashes[table[slot]] == state and len(other) == len(nodes)
            if same and (not read_nodes or _equal(nodes, other, key)):
                break
            slot = (slot + 1) & (len(table) - 1)
        if table[slot] < 0:
            table[slot], first[classes], hashes[classes] = classes, tree, state
            classes += 1
        label[tree] = table[slot]
    return label, first[:classes]


@kernel
def _equal(nodes: Ints, other: Ints, key: Ints) -> bool:
    """Whether two rows of codes, of one length, have the same keys."""
    difference = 0
    for index in range(len(nodes)):
        difference |= key[nodes[index]] ^ key[other[index]]
    return difference == 0


@kernel
def _classify_subtrees(codes: Ints, arity: Ints, spans: Ints) -> tuple[Ints, Ints]:
    """The `Classes` of nodes that root equal subtrees, in time linear in the nodes.

    From the last node back, a subtree is known by its symbol and the classes of its arguments. `table` holds the number
    of each class so far, at a slot that the hash of those chooses. A leaf's class goes by its symbol alone.
    """
    table, label = empty_table(len(codes)), np.empty(len(codes), np.int32)
    first, classes, largest = np.empty(len(codes), np.int32), 0, 1
    of_leaf = np.full(len(arity), -1, np.int32)
    for node in range(len(codes) - 1, -1, -1):
        code = np.uint64(codes[node])
        if of_leaf[code] >= 0:
            label[node] = of_leaf[code]
            continue
        state, child = mix(np.uint64(1), code), np.uint64(node + 1)
        for _ in range(arity[code]):
            state = mix(state, label[child])
            child += np.uint64(spans[child])
        slot = slot_of(state, table)
        while table[slot] >= 0:
            known = first[table[slot]]
            same, offset = codes[known] == codes[node], 1
            while same and offset < spans[node]:
                same = label[np.uint64(known + offset)] == label[np.uint64(node + offset)]
                offset += spans[np.uint64(node + offset)]
            if same:
                break
            slot = (slot + 1) & (len(table) - 1)
        if table[slot] < 0:
            table[slot], first[classes] = classes, node
            classes, largest = classes + 1, max(largest, spans[node])
        label[node] = table[slot]
        of_leaf[code] = -1 if arity[code] else label[node]

    # A counting sort by size.
    place = np.zeros(largest + 2, np.int64)
    for node in first[:classes]:
        place[spans[node] + 1] += 1
    for size in range(largest + 1):
        place[size + 1] += place[size]
    rank, ordered = np.empty(classes, np.int32), np.empty(classes, np.int32)
    for index, node in enumerate(first[:classes]):
        rank[index] = place[spans[node]]
        ordered[rank[index]] = node
        place[spans[node]] += 1
    for node in range(len(codes)):
        label[node] = rank[label[node]]
    return label, ordered
