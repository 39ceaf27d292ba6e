"""Each operator's part in the prediction for a phenotypic schema: exact where it can be, and else an estimate."""

import contextlib
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy

from gpexp.behaviour.truth_tables import Goal, TruthTables
from gpexp.errors import NoTheory
from gpexp.schemata.like import Like
from gpexp.theory.behaviour.budget import FULL, Effort
from gpexp.theory.behaviour.children import BooleanChild
from gpexp.theory.child import Operator, Source
from gpexp.theory.next_generation import NextGeneration

LEVEL = 0.95


class Term(NamedTuple):
    """The chance that an operator's child matches, or its expected number of instances."""

    label: str
    rate: float
    mean: float
    low: float
    high: float
    survival: float = np.nan
    """The part of the chance in which the first parent matches too."""
    samples: int = 0
    """The children behind an estimate; 0 if it is exact."""


def share_interval(hits: float, trials: int) -> tuple[float, float]:
    """Clopper and Pearson's."""
    tail = (1 - LEVEL) / 2
    low = scipy.special.betaincinv(hits, trials - hits + 1, tail) if hits > 0 else 0.0
    return float(low), float(scipy.special.betaincinv(hits + 1, trials - hits, 1 - tail) if hits < trials else 1.0)


def exact_term(schema: Like, operator: Operator | None, source: Source, steps: int = FULL.steps) -> tuple[float, float]:
    """The `mean` and the `survival`; or a NoTheory error."""
    if operator is None and not source.point_mutation_rate:
        mean = float(source.parents @ schema.occurrences(source.programs))
        return mean, np.nan if schema.by_instances else mean
    if not (isinstance(schema.behaviour, TruthTables) and isinstance(schema.wanted, Goal)):
        raise NoTheory("what a child computes has an exact theory only on the Boolean problems")
    child = BooleanChild(operator, source, schema.behaviour, steps)
    if schema.by_instances:
        return child.instances(schema.wanted), np.nan
    by_label = child.distances(schema.wanted, schema.occurrences(source.programs), 1)[:, 0]
    return float(by_label.sum()), float(by_label[1:].sum())


def terms_of(schema: Like, step: NextGeneration, effort: Effort = FULL) -> Iterator[Term]:
    for rate, operator in step.with_copying:
        label = operator.label if operator else "copy"
        with contextlib.suppress(NoTheory):
            mean, survival = exact_term(schema, operator, step.source, effort.steps)
            yield Term(label, rate, mean, mean, mean, survival)
            continue
        parents, children = step.sample(operator, effort.samples)
        found, count = schema.occurrences(children), len(children)
        low, high = share_interval(int(np.count_nonzero(found)), count)
        if not schema.by_instances:
            survival = float((found * schema.members(step.pool.programs)[parents]).mean())
            yield Term(label, rate, found.mean(), low, high, survival, count)
            continue
        # Where few children have any instance, the interval for their share says more than the normal one does.
        error, each = 1.96 * found.std() / np.sqrt(count), found[found > 0].mean() if found.any() else 1
        low, high = max(min(found.mean() - error, low * each), 0), max(found.mean() + error, high * each)
        yield Term(label, rate, found.mean(), low, high, samples=count)
