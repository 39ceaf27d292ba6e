"""The step of a crossover that tosses a coin at every place of the common region.

The programs of a hyperspace form an array with an axis for each node. For two hyperspaces and one fall of the coins,
each parent's array is summed over the places that it loses, and the children's array is the product of the two.
"""

from typing import NamedTuple

import numpy as np

from gpexp.common.arrays import Floats, Ints
from gpexp.common.kernels import inlined, kernel
from gpexp.errors import NoTheory
from gpexp.programs.common_region import common_region, region_buffer
from gpexp.programs.distinct import distinct_shapes
from gpexp.programs.space import Space
from gpexp.theory.child import Step

MAX_HYPERSPACES = 2_000


class _Shapes(NamedTuple):
    """One program of each hyperspace, with an entry for each of their nodes unless it says otherwise."""

    signature: Ints
    span: Ints
    choices: Ints
    """How many symbols have that signature."""
    roots: Ints
    start: Ints
    """This field and the one above go by hyperspace, whose programs run from its `start` to the next."""
    following: Ints
    """A trie of the hyperspaces. By state and signature: the next state, or 0 if no hyperspace goes on so."""
    ending: Ints
    """By state, the hyperspace that ends there."""


def by_shuffling(space: Space) -> Step:
    first, symbols = distinct_shapes(space.programs).first, space.programs.symbols
    if len(first) > MAX_HYPERSPACES:
        raise NoTheory(f"uniform crossover is followed on up to {MAX_HYPERSPACES:,} hyperspaces, not {len(first):,}")
    examples, by_signature = space.programs.take(first), np.bincount(symbols.signature[np.unique(space.programs.codes)])
    following = np.zeros((len(examples.codes) + 2, len(by_signature)), np.int64)
    ending, states = np.full(len(following), -1), 1
    for shape, codes in enumerate(examples):
        state = 1
        for signature in symbols.signature[codes]:
            if not following[state, signature]:
                following[state, signature] = states = states + 1
            state = following[state, signature]
        ending[state] = shape
    signatures, start = symbols.signature[examples.codes], np.append(first, len(space))
    shapes = _Shapes(signatures, examples.spans, by_signature[signatures], examples.roots, start, following, ending)
    return lambda p: _shuffled(shapes, p, np.add.reduceat(p, first), region_buffer(examples))


@inlined
def _spread(sizes: Ints, strides: Ints, into: Ints) -> int:
    """Write Σ index × stride for each cell of an array with axes of these sizes, in order. Give the number of cells."""
    into[0], cells = 0, 1
    for axis in range(len(sizes) - 1, -1, -1):
        for index in range(1, sizes[axis]):
            for cell in range(cells):
                into[index * cells + cell] = into[cell] + index * strides[axis]
        cells *= sizes[axis]
    return cells


@kernel
def _shuffled(shapes: _Shapes, p: Floats, weights: Floats, region: Ints) -> Floats:
    """Each program's chance as a child, given each one's chance `p` as a parent and each hyperspace's in `weights`.

    A place of the region is one axis: a node where the signatures agree, and else a whole subtree. The cost is
    Σ over pairs of hyperspaces of 2^places × the programs of the parents' hyperspaces and of the child's.
    """
    signature, span, choices, roots, start, following, ending = shapes
    children, parts, cells = np.zeros(len(p)), np.zeros((2, len(p))), np.empty((2, len(p)), np.int64)
    kinds, rejected = np.arange(following.shape[1]).astype(signature.dtype), np.zeros(len(roots))
    selected = np.flatnonzero(weights)
    for one in selected:
        for other in selected[selected <= one]:
            count = common_region(signature, kinds, span, roots[one], roots[other], region)
            # By parent and place: the nodes that it would give, and in how many ways they can be filled.
            lengths, sizes = np.ones((2, count), np.int64), np.empty((2, count), np.int64)
            for place in range(count):
                for side in range(2):
                    node = region[place, side]
                    if signature[region[place, 0]] != signature[region[place, 1]]:
                        lengths[side, place] = span[node]
                    sizes[side, place] = choices[node : node + lengths[side, place]].prod()
            differs = signature[region[:count, 0]] != signature[region[:count, 1]]
            coins = np.flatnonzero(differs | (sizes[0] > 1))
            # Two hyperspaces have the same children whichever is first.
            chance = 0.5 ** len(coins) * (1 if one == other else 2)
            winner, strides, kept = np.zeros(count, np.int64), np.empty(count, np.int64), np.empty(count, np.int64)
            for fall in range(2 ** len(coins)):
                for bit, coin in enumerate(coins):
                    winner[coin] = (fall >> bit) & 1
                state = 1
                for place in range(count):
                    node = region[place, winner[place]]
                    for each in signature[node : node + lengths[winner[place], place]]:
                        state = following[state, each]
                if state == 0:
                    rejected[one] += chance / 2 * weights[other]
                    rejected[other] += chance / 2 * weights[one]
                    continue
                filled = [0, 0]
                for side, shape in enumerate((one, other)):
                    stride = 1
                    for place in range(count - 1, -1, -1):
                        strides[place] = stride if winner[place] == side else 0
                        kept[place] = sizes[side, place] if winner[place] == side else 1
                        stride *= sizes[winner[place], place]
                    for cell in range(_spread(sizes[side], strides, cells[side])):
                        parts[side, cells[side, cell]] += p[start[shape] + cell]
                    filled[side] = _spread(kept, strides, cells[side])
                for own in cells[0, : filled[0]]:
                    for given in cells[1, : filled[1]]:
                        children[start[ending[state]] + own + given] += chance * parts[0, own] * parts[1, given]
                for side in range(2):
                    for cell in cells[side, : filled[side]]:
                        parts[side, cell] = 0
    return children + p * np.repeat(rejected, np.diff(start))
