"""Array types, and small operations on arrays."""

import math
from itertools import repeat

import numpy as np
from numpy.typing import ArrayLike, NDArray

Ints = NDArray[np.integer]
Floats = NDArray[np.floating]
Bools = NDArray[np.bool_]

UNLIMITED = 2**40
"""Stands for an absent depth or size limit in integer arithmetic."""


def sums_by(labels: Ints, weights: ArrayLike, length: int = 0) -> Floats:
    """The sum of the weights that have each label, for at least `length` labels."""
    return np.bincount(labels, weights, length).astype(float, copy=False)


def offsets_of(sizes: Ints) -> Ints:
    """Where each block starts when blocks of these sizes are laid end to end, then where the last one ends."""
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.add.accumulate(sizes, out=offsets[1:])
    return offsets


def spans(starts: Ints, lengths: Ints) -> Ints:
    """All the places in some stretches, one stretch after another."""
    offsets = offsets_of(lengths)
    return np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1])


def groups_of(labels: Ints) -> list[Ints]:
    """The positions that hold label 0, those that hold label 1, and so on."""
    return np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))[:-1])


def draws_from(p: Floats, count: int, rng: np.random.Generator) -> Ints:
    """`count` independent draws from the chances p, in time linear in both."""
    possible = np.flatnonzero(p)
    return rng.permutation(np.repeat(possible, rng.multinomial(count, np.minimum(p[possible], 1))))


def powers(bases: Floats, exponent: int) -> Floats:
    """`bases ** exponent`, as NumPy gives it on a processor without AVX-512.

    With AVX-512 the last digit can differ, and that is enough to change which parents a seed draws.
    """
    if exponent == 2:
        return bases * bases
    return np.fromiter(map(math.pow, bases.tolist(), repeat(exponent)), float, len(bases))


def rows_of(generations: Ints, numbers: Ints, individuals: Ints) -> Ints:
    """The rows of some individuals of the generations with those `numbers`, in a table with that column."""
    first = numbers.min(initial=generations[0])
    starts = np.searchsorted(generations, np.arange(first, numbers.max(initial=first) + 1, dtype=generations.dtype))
    return starts[numbers - first] + individuals
