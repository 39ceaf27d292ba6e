"""A list of versions as its difference from another, which is short if few members have changed."""

import numpy as np
from numpy.typing import ArrayLike

from gpexp.arrays import Ints

NOTHING = np.arange(0)
LEAST_MEMBERS = 3
"""A shorter list is a population only if the script reports it as one."""
_FEW = 8
"""Fewer members than this are not searched for at other places."""


def difference(old: Ints, new: Ints) -> Ints:
    """A row for each piece of the new list: its start in the old one and its length, or else ~version and 1."""
    shared = min(len(old), len(new))
    origin = ~new
    np.copyto(origin[:shared], np.arange(shared), where=old[:shared] == new[:shared])
    if len(old) and len(others := np.flatnonzero(origin < 0)) > _FEW:
        order = old.argsort()
        places = order[old.searchsorted(new[others], sorter=order).clip(max=len(old) - 1)]
        origin[others] = np.where(old[places] == new[others], places, origin[others])
    is_start = np.ones(len(new) + 1, bool)
    is_start[1:-1] = (origin[1:] != origin[:-1] + 1) | (origin[:-1] < 0)
    starts = np.flatnonzero(is_start)
    return np.array([origin[starts[:-1]], starts[1:] - starts[:-1]]).T


def patched(old: Ints, pieces: ArrayLike) -> Ints:
    """The list that differs so from the old one."""
    starts, lengths = np.asarray(pieces, np.int64).reshape(-1, 2).T
    origin = np.repeat(starts - lengths.cumsum() + lengths, lengths)
    origin += np.arange(len(origin))
    return np.where(origin < 0, ~origin, old.take(origin, mode="clip")) if len(old) else ~origin
