"""A list of versions as its difference from another, which is short if few members have changed."""

import numpy as np
from numpy.typing import ArrayLike

from gpexp.common.arrays import Ints, spans

NOTHING: Ints = np.arange(0)
LEAST_MEMBERS = 3
"""A shorter list is a population only if the script reports it as one."""
_FEW = 8
"""Changed members are searched for elsewhere in the old list only if there are more than this many."""


def difference(old: Ints, new: Ints) -> Ints:
    """A row for each piece of the new list: its start in the old one and its length, or else ~version and 1."""
    shared = min(len(old), len(new))
    changed = np.concatenate([np.flatnonzero(old[:shared] != new[:shared]), np.arange(shared, len(new))])
    # A piece can start only at a change, or just after one.
    starts = np.unique(np.concatenate([(0,), changed, changed[changed + 1 < len(new)] + 1]))
    origin, members = starts.copy(), new[changed]
    found = ~members
    if len(old) and len(changed) > _FEW:
        order = old.argsort()
        places = order[old.searchsorted(members, sorter=order).clip(max=len(old) - 1)]
        found = np.where(old[places] == members, places, found)
    origin[starts.searchsorted(changed)] = found
    shifts = origin - starts
    is_start = np.concatenate([(True,), (shifts[1:] != shifts[:-1]) | (origin[:-1] < 0)])
    starts = np.append(starts[is_start], len(new))
    return np.array([origin[is_start], starts[1:] - starts[:-1]]).T


def patched(old: Ints, pieces: ArrayLike) -> Ints:
    """The new list, rebuilt from the old list and the `pieces` that `difference` gave."""
    starts, lengths = np.asarray(pieces, np.int64).reshape(-1, 2).T
    is_new = starts < 0
    members = np.concatenate([old, ~starts[is_new]])
    return members[spans(np.where(is_new, len(old) + is_new.cumsum() - 1, starts), lengths)]
