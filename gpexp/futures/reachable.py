"""The programs that breeding can reach from some others."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from gpexp.common.arrays import Ints
from gpexp.errors import NoTheory
from gpexp.futures.start import limits_in_effect
from gpexp.programs.space import space_of
from gpexp.programs.trees import Trees
from gpexp.theory.spaces import step_of
from gpexp.variation.breeding import Breeding
from gpexp.variation.users_function import UsersMutation


def reachable(start: Trees, breeding: Breeding, generations: int, most: int) -> Trees:
    """The distinct programs of `start`, then the others that so many generations can make, whatever selection does.

    The search ends as soon as it has found more than `most`.
    """
    found = {codes.tobytes(): codes for codes in start}
    only_recombines = not breeding.mix.draws_symbols and not any(
        isinstance(operator, UsersMutation) for operator in breeding.operators
    )
    search = _by_outcomes if only_recombines else _within_space
    for codes in search(start, breeding, generations) if len(found) <= most else ():
        found.setdefault(codes.tobytes(), codes)
        if len(found) > most:
            break
    return Trees.of(start.symbols, list(found.values()))


def _by_outcomes(start: Trees, breeding: Breeding, generations: int) -> Iterator[Ints]:
    """Find new programs by listing the children of each choice of parents, which needs no limit."""
    known, old, limits = list(start), 0, breeding.limits
    seen = {codes.tobytes() for codes in known}
    for _ in range(generations):
        parents = Trees.of(start.symbols, known)
        for operator in breeding.operators:
            for chosen in product(range(len(parents)), repeat=operator.parents):
                for codes, chance in operator.outcomes(parents.take(np.array(chosen))) if max(chosen) >= old else ():
                    child = codes.astype(start.codes.dtype)
                    if not chance or len(child) > limits.size or child.tobytes() in seen:
                        continue
                    seen.add(child.tobytes())
                    if Trees.of(start.symbols, [child]).depths[0] <= limits.depth:
                        known.append(child)
                        yield child
        if (old := len(parents)) == len(known):
            return


def _within_space(start: Trees, breeding: Breeding, generations: int) -> Iterator[Ints]:
    """Find new programs by steps over the whole space, for operators whose random trees are too many to list."""
    try:
        space = space_of(start.symbols, limits_in_effect(breeding.mix, start.symbols, int(start.depths.max())))
    except NoTheory as error:
        raise NoTheory(f"the programs that can be reached are not known, as {error}") from None
    step, is_reached = step_of(breeding.mix, space), np.zeros(len(space), bool)
    is_reached[[space.place_of(codes) for codes in start]] = True
    for _ in range(generations):
        new = np.flatnonzero((step(is_reached / is_reached.sum()) > 0) & ~is_reached)
        if not len(new):
            return
        is_reached[new] = True
        yield from space.programs.take(new)
