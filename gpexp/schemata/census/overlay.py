"""Distinct programs laid over each other, so that a schema is a walk through shared positions.

At each position a walk takes a symbol, which narrows the set of matching programs, or a wildcard, which does not.
For fixed schemata the programs are those of one hyperspace. For rooted ones the positions are those of the
smallest tree that covers all the programs, and a wildcard jumps over its subtree.
"""

from typing import NamedTuple

import numpy as np

from gpexp.common.arrays import Ints
from gpexp.common.kernels import kernel
from gpexp.programs.trees import Trees
from gpexp.schemata.patterns import Kind


class Overlay(NamedTuple):
    """Positions, each with a branch for every symbol found there.

    A branch's set of programs is a bitset that keeps only its non-zero words, so an overlay is never larger than
    the programs themselves.
    """

    programs: int
    constant: int
    """Positions left out because all the programs agree there. Each doubles the number of schemata."""
    skip: Ints
    """For each position, the one that follows a wildcard."""
    branches: Ints
    """Offsets: position v has branches `branches[v]` up to `branches[v + 1]`."""
    symbol: Ints
    entries: Ints
    """Offsets of each branch's words in `word` and `bits`."""
    word: Ints
    bits: Ints
    offsets: Ints
    """Offsets of each program's nodes in `node_branch` and `node_span`."""
    node_branch: Ints
    node_span: Ints
    """For each node, the number of nodes that a wildcard there stands for."""


def overlay(programs: Trees, kind: Kind, *, keep_constant: bool = False) -> Overlay:
    count = len(programs)
    if kind == "rooted":
        position, skip = _covering_tree(programs.codes, programs.offsets, programs.symbols.arity)
        sets = _branch_sets(programs.codes, programs.offsets, position, len(skip))
        return Overlay(count, 0, skip, *sets[:-1], programs.offsets, sets[-1], programs.spans)
    table = programs.codes.reshape(count, -1)
    varying = table if keep_constant else table[:, (table != table[0]).any(axis=0)]
    width = varying.shape[1]
    offsets, position = np.arange(count + 1) * width, np.tile(np.arange(width, dtype=np.int32), count)
    sets = _branch_sets(varying.ravel(), offsets, position, width)
    skip, ones = np.arange(1, width + 1, dtype=np.int32), np.ones(count * width, np.int32)
    return Overlay(count, table.shape[1] - width, skip, *sets[:-1], offsets, sets[-1], ones)


@kernel
def everyone(count: int) -> Ints:
    """The bitset of all the programs."""
    bits = np.full((count + 63) // 64, ~np.uint64(0))
    bits[-1] >>= np.uint64(-count % 64)
    return bits


@kernel
def narrow(members: Ints, start: int, stop: int, word: Ints, bits: Ints, into: Ints) -> bool:
    """Intersect a bitset with a branch's entries, and say whether any program is left."""
    left = np.uint64(0)
    for index in range(len(into)):
        into[index] = 0
    for entry in range(start, stop):
        into[word[entry]] = members[word[entry]] & bits[entry]
        left |= into[word[entry]]
    return bool(left)


@kernel
def population_count(bits: np.uint64) -> int:
    """The number of bits that are set."""
    count = 0
    while bits:
        bits &= bits - np.uint64(1)
        count += 1
    return count


@kernel
def _covering_tree(codes: Ints, offsets: Ints, arity: Ints) -> tuple[Ints, Ints]:
    """Each node's position in the covering tree, in prefix order, and where each position's subtree ends.

    The covering tree has a position for every path of arguments that some program has. It is first built with links to
    each position's `first_child` and next `sibling`, while `waiting` holds the positions of the arguments still to be
    read. Then it is numbered by the `size` of each subtree.
    """
    first_child, sibling = np.zeros(len(codes) + 1, np.int32), np.zeros(len(codes) + 1, np.int32)
    parent, place = np.zeros(len(codes) + 1, np.int32), np.zeros(len(codes), np.int32)
    waiting, made = np.zeros(len(codes) + 1, np.int32), 1
    for tree in range(len(offsets) - 1):
        waiting[0], top = 0, 1
        for node in range(offsets[tree], offsets[tree + 1]):
            top -= 1
            here = place[node] = waiting[top]
            children, previous = arity[codes[node]], 0
            for slot in range(children):
                child = sibling[previous] if slot else first_child[here]
                if not child:
                    child, made = made, made + 1
                    parent[child] = here
                    if slot:
                        sibling[previous] = child
                    else:
                        first_child[here] = child
                waiting[top + children - 1 - slot] = previous = child
            top += children

    # Positions were made after their parents and their elder siblings.
    size, number, free = np.ones(made, np.int32), np.zeros(made, np.int32), np.ones(made, np.int32)
    for child in range(made - 1, 0, -1):
        size[parent[child]] += size[child]
    skip = np.full(made, made, np.int32)
    for child in range(1, made):
        number[child] = free[parent[child]]
        free[parent[child]] += size[child]
        free[child] = number[child] + 1
        skip[number[child]] = number[child] + size[child]
    for node in range(len(codes)):
        place[node] = number[place[node]]
    return place, skip


@kernel
def _branch_sets(
    codes: Ints, offsets: Ints, position: Ints, positions: int
) -> tuple[Ints, Ints, Ints, Ints, Ints, Ints]:
    """An overlay's `branches`, `symbol`, `entries`, `word`, `bits` and `node_branch`, given each node's position.

    There are three passes over the nodes. The first finds each position's symbols, as a list that runs from `latest`
    through `earlier`. The second counts the words of 64 programs in which each branch occurs, and the third sets their
    bits.
    """
    latest, branches = np.full(positions, -1, np.int32), np.zeros(positions + 1, np.int64)
    earlier, found, slot = (np.empty(len(codes), np.int32), np.empty(len(codes), np.int32), np.empty_like(position))
    node_branch, made = np.empty(len(codes), np.int32), 0
    for node, at in enumerate(position):
        branch = latest[at]
        while branch >= 0 and found[branch] != codes[node]:
            branch = earlier[branch]
        if branch < 0:
            branch, made = made, made + 1
            earlier[branch], found[branch], slot[branch] = latest[at], codes[node], branches[at + 1]
            latest[at] = branch
            branches[at + 1] += 1
        node_branch[node] = slot[branch]
    for at in range(positions):
        branches[at + 1] += branches[at]

    symbol, last_word = np.empty(made, np.int32), np.full(made, -1, np.int32)
    entries = np.zeros(made + 1, np.int64)
    for tree in range(len(offsets) - 1):
        for node in range(offsets[tree], offsets[tree + 1]):
            node_branch[node] += branches[position[node]]
            branch = node_branch[node]
            entries[branch + 1] += last_word[branch] != tree // 64
            symbol[branch], last_word[branch] = codes[node], tree // 64
    for branch in range(made):
        entries[branch + 1] += entries[branch]

    word, bits, filled = np.empty(entries[-1], np.int32), np.zeros(entries[-1], np.uint64), entries.copy()
    for tree in range(len(offsets) - 1):
        for branch in node_branch[offsets[tree] : offsets[tree + 1]]:
            if filled[branch] == entries[branch] or word[filled[branch] - 1] != tree // 64:
                word[filled[branch]] = tree // 64
                filled[branch] += 1
            bits[filled[branch] - 1] |= np.uint64(1) << np.uint64(tree % 64)
    return branches, symbol, entries, word, bits, node_branch
