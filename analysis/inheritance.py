"""What became of a generation's programs as first parents: the parts of the count, each tested on its own.

In a schema's whole count, what an operator creates nearly cancels what it disrupts, so a wrong operator can pass. Here
the schemata are whole programs. No two share a parent, so their terms are independent, and every child can count.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from gpexp.arrays import Floats
from gpexp.errors import NoTheory
from gpexp.programs.trees import Trees
from gpexp.schemata.matching import membership
from gpexp.schemata.patterns import Patterns
from gpexp.theory.exact import NextGeneration

ALLOWANCE = 30_000
"""The programs that are followed, times the nodes of all distinct programs, is at most this."""
_CERTAIN = 1e-10


class Part(NamedTuple):
    name: str
    observed: float
    expected: float
    variance: float
    effect: float
    """How much of what is expected is due to the stage."""
    impossible: bool


def binomials(name: str, observed: Floats, trials: Floats, chances: Floats, neutral: float = 0) -> Part:
    """A sum of independent binomial counts, which would be `neutral` if the stage did nothing."""
    chances = np.where(chances < _CERTAIN, 0, np.where(chances > 1 - _CERTAIN, 1, chances))
    expected, variance = trials * chances, trials * chances * (1 - chances)
    impossible = bool(((variance == 0) & (observed != expected)).any())
    return Part(name, observed.sum(), expected.sum(), variance.sum(), expected.sum() - neutral, impossible)


def parts(theory: NextGeneration, children: Trees, descent: csr_array) -> list[Part]:
    """`descent` counts the children, elites included, by their own distinct program and their first parent's."""
    pool = theory.pool
    drawn, shares, bred = descent.sum(axis=0) - pool.elites, pool.counts / pool.size, np.array(pool.bred)
    favoured = pool.p > shares * (1 + _CERTAIN)
    found = [binomials("selection", drawn @ favoured, bred, pool.p @ favoured, bred * (shares @ favoured))]

    followed = np.argsort(-pool.p, kind="stable")[: min(ALLOWANCE // len(pool.programs.codes), (pool.p > 0).sum())]
    if not len(followed):
        return found
    patterns = Patterns.of_programs(pool.programs.take(followed))
    try:
        survival, creation = theory.transmission(patterns)
    except NoTheory:
        return found
    known = ~theory.needs_ephemerals(patterns)
    by_parent = (descent.T @ membership(patterns, children).T.astype(float))[:, known]
    followed, survival, creation = followed[known], survival[known], creation[known]
    alike = by_parent[followed, np.arange(len(followed))]
    disrupted = drawn[followed] - (alike - pool.elites[followed])
    return [
        *found,
        binomials("disruption", disrupted, drawn[followed], 1 - survival / pool.p[followed]),
        binomials("creation", by_parent.sum() - alike.sum(), bred, creation.sum()),
    ]
