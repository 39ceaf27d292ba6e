"""What the theory says of a list of calls.

A *measure* gives each program a value: its size, or 1 if it matches a schema and else 0. A call changes the total of
that value, from its arguments' to its results'. Given the arguments, the mean and the variance of that change are
exact.
"""

from collections.abc import Sequence
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np

from gpexp.arrays import Bools, Floats, Ints, sums_by
from gpexp.programs.limits import Limits
from gpexp.programs.symbols import Symbols
from gpexp.programs.trees import Trees
from gpexp.schemata.automaton import Automaton, counting
from gpexp.schemata.fragments import Fragments
from gpexp.schemata.matching import membership
from gpexp.schemata.patterns import Patterns
from gpexp.usage import Limit

Measure: TypeAlias = Patterns | None
"""One schema, or None for size."""


class Change(NamedTuple):
    """Arrays with an entry for each call."""

    mean: Floats
    variance: Floats
    marked_mean: Floats
    """For a schema, the mean among programs whose root is from a marked argument. It tells survival from creation."""

    @classmethod
    def of(cls, mean: Floats, square: Floats, marked_mean: Floats) -> "Change":
        """From the mean of the square. What is certain but for rounding has no variance."""
        variance = square - mean**2
        return cls(mean, np.where(variance <= 1e-11 * square, 0, variance), marked_mean)


class CallTheory(Protocol):
    """An operator with its arguments. A crossover's come in pairs: the first parent, then the second."""

    def change(self, measure: Measure, marked: Bools) -> Change: ...

    def symbol_gains(self, codes: Ints) -> Floats:
        """The expected change, over all the calls, in the number of nodes with each of these codes."""
        ...


def occurrences_of(code: int, symbols: Symbols) -> Automaton:
    """The automaton that counts one symbol's nodes."""
    return counting(Fragments.of(symbols, [((code, *[len(symbols)] * symbols[code].arity),)]))


def tally(programs: Trees, weights: Floats) -> Floats:
    """By code, the total weight of its nodes."""
    return sums_by(programs.codes, weights, len(programs.symbols))


def values_of(measure: Measure, programs: Trees) -> Floats:
    return (programs.sizes if measure is None else membership(measure, programs)[0]).astype(float)


def tightest(limits: Sequence[Limit]) -> Limits:
    """For one parent, the order of the limits does not matter."""
    return Limits(*(min((x.most for x in limits if x.measure == name), default=None) for name in ("height", "length")))


def study_limits(limits: Limits) -> tuple[Limit, ...]:
    both = Limit("height", limits.depth, False), Limit("length", limits.size, False)
    return tuple(limit for limit, most in zip(both, limits, strict=True) if most is not None)


def chances_of_first(pairs: Trees, limits: Sequence[Limit]) -> Floats:
    """By call and limit: the chance that a child over that limit ends as the first parent, and not as the second.

    The parent that takes its place may itself be over a later limit, and is then replaced again.
    """
    chances = np.empty((len(pairs) // 2, len(limits)))
    for index, limit in enumerate(limits):
        redrawn = 0.5 if limit.either_parent else 1.0
        over = ((pairs.depths if limit.measure == "height" else pairs.sizes) > limit.most).reshape(-1, 2)
        first_over, second_over = over.T[:, :, None]
        earlier = chances[:, :index]
        chances[:, :index] = earlier * np.where(first_over, redrawn, 1) + (1 - earlier) * second_over * redrawn
        chances[:, index] = redrawn
    return chances
