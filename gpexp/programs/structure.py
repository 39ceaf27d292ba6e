"""Kernels that read the structure of trees stored in prefix order. None recurses."""

import numpy as np

from gpexp.common.arrays import Ints
from gpexp.common.kernels import kernel


@kernel
def spans(codes: Ints, arity: Ints) -> Ints:
    """The size of the subtree at each node.

    From the last node back, `ends` stacks where each finished subtree ends. A node ends where its last argument does,
    and a leaf just after itself. Like the next kernels, this has no branch on the arity, which cannot be predicted.
    """
    result, ends, top = np.empty(len(codes), np.int32), np.empty(len(codes) + 2, np.int64), 0
    for node in range(len(codes) - 1, -1, -1):
        ends[np.uint64(top + 1)] = node + 1
        top = max(top + 1 - arity[np.uint64(codes[node])], 0)
        result[node] = ends[np.uint64(top)] - node
    return result


@kernel
def chain_spans(offsets: Ints) -> Ints:
    """As `spans`, for chains. It needs only where each chain begins."""
    result = np.empty(offsets[-1], np.int32)
    for tree in range(len(offsets) - 1):
        own = result[offsets[tree] : offsets[tree + 1]]
        for node in range(len(own)):
            own[node] = len(own) - node
    return result


@kernel
def heights(depth: Ints) -> Ints:
    """The number of links on the longest path down from each node.

    From the last node back, `levels` has at each depth the most levels of a subtree whose parent is still to come.
    """
    result, levels = np.empty(len(depth), np.int32), np.zeros(len(depth) + 1, np.int32)
    for node in range(len(depth) - 1, -1, -1):
        own, below = np.uint64(depth[node]), np.uint64(depth[node] + 1)
        result[node] = levels[below]
        levels[own], levels[below] = max(levels[own], levels[below] + 1), 0
    return result


@kernel
def depths(span: Ints) -> Ints:
    """The number of links between each node and its root: the subtrees that have begun before it, and not ended."""
    result, depth = np.zeros(len(span) + 1, np.int32), 0
    for node in range(len(span)):
        depth -= result[node]  # Until a node is reached, its entry counts the subtrees that end just before it.
        result[node], depth = depth, depth + 1
        result[np.uint64(node + span[node])] += 1
    return result[:-1]


@kernel
def spans_at(codes: Ints, arity: Ints, nodes: Ints) -> Ints:
    """The size of the subtree at each of `nodes`, reading only those subtrees."""
    result = np.empty(len(nodes), np.int64)
    for index, node in enumerate(nodes):
        end, unfilled = node, 1
        while unfilled:
            unfilled += arity[codes[end]] - 1
            end += 1
        result[index] = end - node
    return result


@kernel
def walk_depths(codes: Ints, arity: Ints, widest: int, starts: Ints, stops: Ints) -> tuple[Ints, Ints]:
    """Walk from each start up to its stop, and give the greatest depth met and the depth reached.

    Over a whole subtree the first is its height. From a root to a node, the second is that node's depth.
    """
    deepest, reached = np.zeros(len(starts), np.int64), np.zeros(len(starts), np.int64)
    longest = 0
    for index in range(len(starts)):
        longest = max(longest, stops[index] - starts[index])
    waiting = np.empty((longest + 2) * widest + 2, np.int32)
    one, slots = np.uint64(1), np.uint64(widest)
    for index in range(len(starts)):
        top, most = one, np.int32(0)
        waiting[0] = waiting[1] = 0
        for code in codes[starts[index] : stops[index]]:
            depth = waiting[top]
            most = max(most, depth)
            # Always writing `widest` slots spares a branch on the arity, which a processor cannot predict.
            waiting[top] = waiting[top + one] = depth + 1
            for slot in range(np.uint64(2), slots):
                waiting[top + np.uint64(slot)] = depth + 1
            top += np.uint64(arity[code]) - one
        deepest[index], reached[index] = most, waiting[top]
    return deepest, reached


@kernel
def copy_nodes(source: Ints, start: int, size: int, target: Ints, at: int) -> None:
    """Copy a block of nodes. This loop vectorises; numba's slice assignment does not."""
    block, place = source[start : start + size], target[at : at + size]
    for index in range(len(block)):
        place[index] = block[index]


@kernel
def gather(codes: Ints, starts: Ints, offsets: Ints) -> Ints:
    """The blocks of `codes` that begin at `starts`, laid out at `offsets`."""
    result = np.empty(offsets[-1], codes.dtype)
    for index, start in enumerate(starts):
        copy_nodes(codes, start, offsets[index + 1] - offsets[index], result, offsets[index])
    return result


@kernel
def recode(codes: Ints, table: Ints) -> Ints:
    """`table[codes]`, without numpy's detour through 64-bit indices."""
    result = np.empty(len(codes), table.dtype)
    for node, code in enumerate(codes):
        result[node] = table[code]
    return result


@kernel
def depths_outside(depth: Ints, span: Ints, offsets: Ints) -> Ints:
    """The greatest depth that a tree reaches outside the subtree at each node; 0 at a root."""
    result = np.zeros(len(depth), np.int32)
    for tree in range(len(offsets) - 1):
        root, size = offsets[tree], offsets[tree + 1] - offsets[tree]
        later, earlier = np.zeros(size + 1, np.int32), 0
        for place in range(size - 1, -1, -1):
            later[place] = max(later[place + 1], depth[root + place])
        for place in range(size):
            result[root + place] = max(earlier, later[place + span[root + place]])
            earlier = max(earlier, depth[root + place])
    return result
