"""What became of a generation's programs as first parents: the parts of the count, each tested on its own.

In a schema's whole count, what an operator creates nearly cancels what it disrupts, so a wrong operator can pass. Here
the schemata are whole programs. No two share a parent, so their terms are independent, and every child can count.
"""

from typing import NamedTuple

import numpy as np

from gpexp.common.arrays import Bools, Floats, Ints, sums_by
from gpexp.common.kernels import kernel
from gpexp.errors import NoTheory
from gpexp.programs.trees import Trees
from gpexp.schemata.matching import membership
from gpexp.schemata.patterns import Patterns
from gpexp.theory.next_generation import NextGeneration

ALLOWANCE = 30_000
"""The limit on (programs that are followed) × (nodes of all distinct programs)."""
_CERTAIN = 1e-10


class Descent(NamedTuple):
    """How many children, elites included, are each distinct program and have each distinct program as first parent."""

    child: Ints
    parent: Ints
    copies: Ints

    @classmethod
    def of(cls, children: Ints, parents: Ints) -> "Descent":
        pairs, copies = np.unique(children << 32 | parents, return_counts=True)
        return cls(pairs >> 32, pairs & 0xFFFFFFFF, copies)


@kernel
def outcomes(descent: Descent, parents_match: Bools, children_match: Bools) -> Floats:
    """Two rows by schema: of the children whose first parent matches it, how many match too, and how many do not.

    The matches are by schema and distinct program.
    """
    child, parent, copies = descent
    result = np.empty((2, len(parents_match)))
    for schema in range(len(parents_match)):
        every = surviving = 0
        for pair in range(len(copies)):
            own = copies[pair] * parents_match[schema, np.uint64(parent[pair])]
            every, surviving = every + own, surviving + own * children_match[schema, np.uint64(child[pair])]
        result[0, schema], result[1, schema] = surviving, every - surviving
    return result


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


def parts(theory: NextGeneration, children: Trees, descent: Descent) -> list[Part]:
    """The parts of one generation's count, selection first. `children` holds each distinct child once."""
    pool = theory.pool
    drawn = sums_by(descent.parent, descent.copies, len(pool.p)) - pool.elites
    shares, bred = pool.counts / pool.size, np.array(pool.bred)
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
    matching = membership(patterns, children)[known]
    followed, survival, creation = followed[known], survival[known], creation[known]
    alike, _ = outcomes(descent, followed[:, None] == np.arange(len(pool.p)), matching)
    matches = matching.sum(axis=0) @ sums_by(descent.child, descent.copies, len(children))
    disrupted = drawn[followed] - (alike - pool.elites[followed])
    return [
        *found,
        binomials("disruption", disrupted, drawn[followed], 1 - survival / pool.p[followed]),
        binomials("creation", matches - alike.sum(), bred, creation.sum()),
    ]
