"""What the theory says of a list of calls.

A *measure* gives each program a value: its size, or 1 if it matches a schema and else 0. A call changes the total of
that value, from its arguments' to its results'. Given the arguments, the mean and the variance of that change are
exact.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol, TypeAlias, runtime_checkable

import numpy as np

from gpexp.common.arrays import Bools, Floats, Ints, sums_by
from gpexp.function_specs import Limit
from gpexp.programs.distinct import distinct_trees
from gpexp.programs.limits import Limits
from gpexp.programs.symbols import Symbols
from gpexp.programs.trees import Trees
from gpexp.schemata.automaton import Automaton, counting
from gpexp.schemata.fragments import Fragments
from gpexp.schemata.matching import membership
from gpexp.schemata.patterns import Patterns
from gpexp.theory.child import ChildDistribution, Source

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
        """Build a `Change` from its mean and mean square. A variance that is only rounding becomes 0."""
        variance = square - mean**2
        return cls(mean, np.where(variance <= 1e-11 * square, 0, variance), marked_mean)


def to_match(chance: Floats, before: Floats, marked: Bools) -> Change:
    """The `Change` in matches for a child that matches with this chance."""
    chance = np.where(chance > 1 - 1e-13, 1, chance)
    return Change(chance - before, chance * (1 - chance), (chance - before) * marked)


class CallInputs(NamedTuple):
    """What some calls of one operator were handed."""

    parents: Trees
    """The parents of all the calls, one call after another."""
    limits: Sequence[Limit] = ()
    children: int = 1
    """The number of children of each call. A crossover in a DEAP script has two."""
    ephemerals: Ints | None = None
    """For a mutation that redraws constants: the place of each node's ephemeral in the primitive set, or −1."""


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
    """For each code, the total weight of the nodes that have it."""
    return sums_by(programs.codes, weights, len(programs.symbols))


def values_of(measure: Measure, programs: Trees) -> Floats:
    return (programs.sizes if measure is None else membership(measure, programs)[0]).astype(float)


def tightest(limits: Sequence[Limit]) -> Limits:
    """The tightest height and length among the limits. For one parent, their order does not matter."""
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


@runtime_checkable
class ByParent(Protocol):
    """A `ChildDistribution` that can also answer for each first parent apart."""

    def match_by_parent(self, pattern: Patterns) -> Floats: ...

    def sizes_by_parent(self, centre: Ints | int) -> Floats: ...


@dataclass(frozen=True, eq=False)
class OneChild:
    """The theory of calls that each make one child, for any modelled operator. Equal calls share their work."""

    arguments: Trees
    parents: int
    theory: Callable[[Source], ChildDistribution]
    limits: Limits

    @cached_property
    def _together(self) -> ByParent | None:
        if self.parents == 2:
            return None
        ones = np.ones(len(self.arguments))
        return (
            whole
            if isinstance(whole := self.theory(Source(self.arguments, ones, ones, self.limits)), ByParent)
            else None
        )

    @cached_property
    def _distinct_calls(self) -> tuple[list[tuple[ChildDistribution, int]], Ints]:
        """The theory of each distinct call with its first parent's size, and which of those each call is."""
        labels = distinct_trees(self.arguments).label.reshape(-1, self.parents)
        _, examples, which = np.unique(labels, axis=0, return_index=True, return_inverse=True)
        first, last = np.eye(self.parents)[[0, -1]]
        calls = (self.arguments.take(self.parents * call + np.arange(self.parents)) for call in examples)
        return [
            (self.theory(Source(each, first, last, self.limits)), int(each.sizes[0])) for each in calls
        ], which.ravel()

    def change(self, measure: Measure, marked: Bools) -> Change:
        marked = marked[:: self.parents]
        if measure is None:
            if self._together:
                mean, square = self._together.sizes_by_parent(self.arguments.sizes)
            else:
                theories, which = self._distinct_calls
                mean, square = np.array([theory.size_moments(size) for theory, size in theories])[which].T
            return Change.of(mean, square, mean * marked)
        if self._together:
            chances = self._together.match_by_parent(measure)
        else:
            theories, which = self._distinct_calls
            chances = np.array([theory.transmission(measure).sum() for theory, _ in theories])[which]
        return to_match(chances, values_of(measure, self.arguments)[:: self.parents], marked)

    def symbol_gains(self, codes: Ints) -> Floats:
        if self.parents == 1:
            ones = np.ones(len(self.arguments))
            theories, copies = [self.theory(Source(self.arguments, ones, ones, self.limits))], [1]
        else:
            theories, copies = (
                [theory for theory, _ in self._distinct_calls[0]],
                np.bincount(self._distinct_calls[1]).tolist(),
            )
        automata = (occurrences_of(code, self.arguments.symbols) for code in codes.tolist())
        after = [np.dot([theory.expectation(each) for theory in theories], copies) for each in automata]
        is_first = self.arguments.per_node(np.arange(len(self.arguments)) % self.parents == 0)
        return np.array(after) - tally(self.arguments, is_first)[codes]
