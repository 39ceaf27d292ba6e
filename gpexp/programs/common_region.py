"""The common region of two trees: the places that they share, from the roots down."""

import numpy as np

from gpexp.common.arrays import Ints
from gpexp.common.kernels import inlined
from gpexp.programs.trees import Trees


@inlined
def common_region(codes: Ints, key: Ints, spans: Ints, first: int, second: int, region: Ints) -> int:
    """Write the pairs of nodes common to two trees into the rows of `region`, roots first; give their number.

    The region descends while the `key` of the two codes agrees. The node where it first differs belongs to the
    region; its children do not.
    """
    # Unsigned indices spare numba its test for negative ones.
    count, one, other, step = np.uint64(0), np.uint64(first), np.uint64(second), np.uint64(1)
    end = one + np.uint64(spans[one])
    while one < end:
        region[count, 0], region[count, 1] = one, other
        count += step
        if key[codes[one]] == key[codes[other]]:
            one, other = one + step, other + step
        else:
            one, other = one + np.uint64(spans[one]), other + np.uint64(spans[other])
    return np.int64(count)  # type: ignore[return-value]


def region_buffer(trees: Trees) -> Ints:
    """Room for the common region of any two of the trees."""
    return np.empty((trees.sizes.max(), 2), np.int64)


def region_of(pair: Trees, key: Ints) -> list[tuple[int, int]]:
    """The common region of two trees, as a position in each."""
    region = region_buffer(pair)
    count = common_region(pair.codes, key, pair.spans, 0, pair.offsets[1], region)
    return [(first, second - int(pair.offsets[1])) for first, second in region[:count].tolist()]
