"""The *outlook* of a generation: how fit one bred child will be."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gpexp.behaviour.truth_tables import TruthTables
from gpexp.common.arrays import Bools, Floats, sums_by
from gpexp.common.scores import gain
from gpexp.errors import NoTheory
from gpexp.problem import Problem
from gpexp.theory.behaviour.budget import Effort
from gpexp.theory.behaviour.children import BooleanChild
from gpexp.theory.behaviour.terms import share_interval
from gpexp.theory.child import Operator
from gpexp.theory.next_generation import NextGeneration


class Chance(NamedTuple):
    """With its 95% interval, which is a point if it is exact."""

    value: float
    low: float
    high: float

    @property
    def stated(self) -> float:
        """The value; but where an estimate drew no success, its upper bound."""
        return self.value or self.high


class Fitnesses(NamedTuple):
    """The distribution of the score of one operator's child. The arrays have an entry for each score that can occur."""

    operator: Operator | None
    """None for a copy."""
    rate: float
    scores: Floats
    chances: Floats
    neutral: float
    """The chance that the child is as fit as its first parent."""
    samples: int
    """The children behind an estimate; 0 if it is exact."""

    def chance(self, value: float) -> Chance:
        """One of its chances, with the interval."""
        value = min(value, 1.0)
        return Chance(
            value, *(share_interval(round(value * self.samples), self.samples) if self.samples else [value] * 2)
        )

    def chance_of(self, wanted: Bools) -> Chance:
        return self.chance(float(self.chances[wanted].sum()))


def mixed(parts: Sequence[Fitnesses], chances: Sequence[Chance], draws: int) -> Chance:
    """A chance for the whole mix of operators, from that for each.

    If the chances of parents are estimated from `draws`, the interval widens by what two such parents can add.
    """
    rates = np.array([part.rate for part in parts])
    value, low, high = np.minimum(rates @ np.array(chances) / rates.sum(), 1)
    if draws:
        own_low, own_high = share_interval(value * draws, draws)
        low, high = max(low - 2 * (value - own_low), 0), min(high + 2 * (own_high - value), 1)
    return Chance(value, low, high)


def fitnesses(step: NextGeneration, problem: Problem, floor: float, effort: Effort) -> Iterator[Fitnesses]:
    """For copying and for each operator. The problem is a shipped one, on the cases that the children would get."""
    assert problem.score_flat is not None
    source, behaviour = step.source, problem.behaviour
    before = problem.score_flat(source.programs)
    for rate, operator in step.with_copying:
        if operator is None and not source.point_mutation_rate:
            yield _tallied(None, rate, before, source.parents, 1.0, 0)
            continue
        if isinstance(behaviour, TruthTables):
            with contextlib.suppress(NoTheory):
                misses, labels = np.unique(behaviour.cases - before.astype(np.int64), return_inverse=True)
                child = BooleanChild(operator, source, behaviour, effort.steps)
                chances = child.distances(behaviour.target, labels, behaviour.cases + 1)
                neutral, scores = chances[np.arange(len(misses)), misses].sum(), np.arange(behaviour.cases, -1.0, -1)
                yield _tallied(operator, rate, scores, chances.sum(axis=0), neutral, 0)
                continue
        parents, children = step.sample(operator, effort.samples)
        after, count = problem.score_flat(children), len(children)
        neutral = np.mean(gain(after, before[parents], floor) == 0)
        yield _tallied(operator, rate, after, np.full(count, 1 / count), neutral, count)


def _tallied(
    operator: Operator | None, rate: float, scores: Floats, chances: Floats, neutral: float, samples: int
) -> Fitnesses:
    distinct, which = np.unique(scores[chances > 0], return_inverse=True)
    return Fitnesses(operator, rate, distinct, sums_by(which, chances[chances > 0]), float(neutral), samples)
