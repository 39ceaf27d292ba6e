"""Array types, and the decorator that compiles a loop over arrays."""

from collections.abc import Callable
from typing import TypeVar

import numba
import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.integer]
Floats = NDArray[np.floating]
Bools = NDArray[np.bool_]

UNLIMITED = 2**40
"""Stands for an absent depth or size limit in integer arithmetic."""

_Function = TypeVar("_Function", bound=Callable[..., object])


def kernel(function: _Function) -> _Function:
    """Compile with numba, and keep the machine code on disk if any cache folder is writable."""
    try:
        return numba.njit(cache=True, error_model="numpy")(function)
    except RuntimeError:
        return numba.njit(error_model="numpy")(function)


def offsets_of(sizes: Ints) -> Ints:
    """Where each of a row of blocks starts, then where the last one ends."""
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=offsets[1:])
    return offsets


def groups_of(labels: Ints) -> list[Ints]:
    """The positions that hold label 0, those that hold label 1, and so on."""
    return np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))[:-1])
