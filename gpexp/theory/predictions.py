"""Everything that the theory says about some schemata in the next generation."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import xlog1py

from gpexp.common.arrays import Bools, Floats, Ints
from gpexp.errors import NoTheory
from gpexp.programs.notation.printing import text_array
from gpexp.schemata.automaton import TooLarge, counting
from gpexp.schemata.fragments import Fragments
from gpexp.schemata.like import Like
from gpexp.schemata.matching import totals
from gpexp.schemata.notation import Schema, is_by_instances, occurrences
from gpexp.schemata.patterns import Patterns
from gpexp.theory.behaviour.terms import terms_of
from gpexp.theory.bounds import BOUNDS, Terms
from gpexp.theory.instance_bounds import InstanceTerms
from gpexp.theory.next_generation import EPHEMERALS, NextGeneration

THEOREMS = ("exact", *BOUNDS)
BEYOND_THE_MEAN = "variance signal_to_noise extinction effective_fitness survival creation disruption"


class Bounded(NamedTuple):
    """What one bound says of the schemata that it is defined for."""

    rows: Ints
    expected: Floats
    reason: str
    """Why the bound does not apply; empty if it does."""


@dataclass
class Prediction:
    """Arrays with an entry for each schema; NaN where nothing is known.

    For a schema that is counted by programs, the next count is `elites` plus a Binomial(`bred`, `alpha`).
    """

    schema: np.ndarray
    fixed: Bools
    rooted: Bools
    instances: Bools
    order: Floats
    defining_length: Floats
    count: Floats
    elites: Floats
    bred: Ints
    exact: Floats = field(init=False)
    reason: np.ndarray = field(init=False)
    """Why there is no exact expectation; empty if there is one."""
    alpha: Floats = field(init=False)
    variance: Floats = field(init=False)
    selected: Floats = field(init=False)
    """The expected count if every child were a copy."""
    survival: Floats = field(init=False)
    creation: Floats = field(init=False)
    p_diff: Floats = field(init=False)
    low: Floats = field(init=False)
    high: Floats = field(init=False)
    """Where `exact` has to be an estimate, from sampled children: its 95% interval."""
    bounds: dict[str, Bounded] = field(default_factory=dict)

    def __post_init__(self) -> None:
        unknown = np.full((7, len(self.schema)), np.nan)
        self.exact, self.alpha, self.variance, self.selected, self.survival, self.creation, self.p_diff = unknown
        self.low, self.high = unknown[:2].copy()
        self.reason = np.full(len(self.schema), "", object)


def predict(schemata: Schema, step: NextGeneration, unmodelled: str | None = None) -> Prediction:
    """Predict the schemata's next counts. Given why the operators are `unmodelled`, it only counts them now."""
    prediction = _counted(schemata, step)
    if unmodelled is None:
        try:
            if isinstance(schemata, Fragments):
                _by_instances(schemata, step, prediction)
            elif isinstance(schemata, Like):
                _by_behaviour(schemata, step, prediction)
            else:
                _by_programs(schemata, step, prediction)
            return prediction
        except NoTheory as error:
            prediction, unmodelled = _counted(schemata, step), str(error)
    prediction.reason[:] = unmodelled
    return prediction


def _counted(schemata: Schema, step: NextGeneration) -> Prediction:
    pool = step.pool
    if not isinstance(schemata, Patterns):
        found, order = (
            occurrences(schemata, pool.programs),
            schemata.order if isinstance(schemata, Fragments) else np.nan,
        )
        counts = float(found @ pool.counts), float(found @ pool.elites)
        values = (False, False, is_by_instances(schemata), float(order), np.nan, *counts, pool.bred)
        return Prediction(np.array([schemata.text], object), *(np.array([value]) for value in values))  # type: ignore[arg-type]
    count, elites = totals(schemata, pool.programs, [pool.counts, pool.elites])
    return Prediction(
        schema=text_array(schemata.trees),
        fixed=schemata.is_fixed,
        rooted=schemata.is_rooted,
        instances=np.zeros(len(schemata), bool),
        order=schemata.order.astype(float),
        defining_length=schemata.defining_length.astype(float),
        count=count,
        elites=elites,
        bred=np.full(len(schemata), pool.bred),
    )


def _by_programs(schemata: Patterns, step: NextGeneration, into: Prediction) -> None:
    pool, unknown = step.pool, step.needs_ephemerals(schemata)
    survival, creation = np.where(unknown, np.nan, step.transmission(schemata))
    # What is certain but for rounding has no variance.
    into.alpha = np.where(survival + creation > 1 - 1e-14, 1, survival + creation)
    into.exact = into.elites + pool.bred * into.alpha
    into.variance = pool.bred * into.alpha * (1 - into.alpha)
    into.survival = into.elites + pool.bred * survival
    into.creation = pool.bred * creation
    into.selected = into.elites + pool.bred * totals(schemata, pool.programs, [pool.p])[0]
    into.reason[unknown] = EPHEMERALS
    for kind, of_kind in (("fixed", into.fixed), ("rooted", into.rooted)):
        if len(rows := np.flatnonzero(of_kind)):
            terms = Terms(schemata, pool, step.mix, rows)
            _add_bounds(kind, terms, rows, step, into)
            if kind == "fixed":
                into.p_diff[rows] = terms.p_diff


def _by_instances(schema: Fragments, step: NextGeneration, into: Prediction) -> None:
    pool, terms = step.pool, InstanceTerms(schema, step.pool, step.mix)
    if any(step.needs_ephemerals(patterns).any() for patterns in schema.patterns):
        into.reason[0] = EPHEMERALS
    else:
        mean = step.expectation(counting(schema))
        into.exact[0] = into.elites[0] + pool.bred * mean
        with contextlib.suppress(TooLarge):
            square = step.expectation(counting(schema, 2))
            into.variance[0] = pool.bred * (square - mean**2) if square - mean**2 > 1e-12 * square else 0
    into.selected[0] = into.elites[0] + pool.bred * terms.selected
    for kind in ("instances", "derivation") if schema.is_derivation else ("instances",):
        _add_bounds(kind, terms, np.arange(1), step, into)


def _by_behaviour(schema: Like, step: NextGeneration, into: Prediction) -> None:
    """No bound is defined for it, and the variance of its instances is not known."""
    pool, terms = step.pool, list(terms_of(schema, step))
    mean, low, high, survival = np.array([each.rate for each in terms]) @ np.array([each[2:6] for each in terms])
    if is_estimate := any(each.samples for each in terms):
        into.low[0], into.high[0] = into.elites[0] + pool.bred * np.array([low, high])
    into.exact[0] = into.elites[0] + pool.bred * (mean or high)
    into.selected[0] = into.elites[0] + pool.bred * (pool.p @ schema.occurrences(pool.programs))
    # Nothing more can be worked out from an upper bound.
    if not schema.by_instances and (mean or not is_estimate):
        into.alpha[0] = alpha = 1 if mean > 1 - 1e-14 and not is_estimate else min(mean, 1)
        into.variance[0] = pool.bred * alpha * (1 - alpha)
        into.survival[0], into.creation[0] = into.elites[0] + pool.bred * survival, pool.bred * max(alpha - survival, 0)


def _add_bounds(kind: str, terms: Terms | InstanceTerms, rows: Ints, step: NextGeneration, into: Prediction) -> None:
    for name, bound in BOUNDS.items():
        if bound.kind == kind:
            expected = into.elites[rows] + step.pool.bred * np.maximum(bound.share(terms), 0)
            into.bounds[name] = Bounded(rows, expected, "; ".join(bound.objections(step.pool, step.mix)))


class Predictions(NamedTuple):
    """Many predictions, as two tables."""

    schemata: pd.DataFrame
    """A row for each schema, with a number of its own in `row`, and the arrays of a `Prediction` as columns."""
    bounds: pd.DataFrame
    """`row, theorem, expected, reason`, for each schema that a bound is defined for."""

    @classmethod
    def of(cls, parts: Sequence[Prediction]) -> "Predictions":
        names = [each.name for each in fields(Prediction) if each.name != "bounds"]
        schemata = {name: np.concatenate([getattr(part, name) for part in parts] or [[]]) for name in names}
        starts = np.cumsum([0, *(len(part.schema) for part in parts)])
        found = [(start, *entry) for start, part in zip(starts, parts, strict=False) for entry in part.bounds.items()]
        lengths = np.array([len(bound.rows) for _, _, bound in found], np.int64)
        bounds = {
            "row": np.concatenate([np.arange(0), *(start + bound.rows for start, _, bound in found)]),
            "theorem": pd.Categorical([name for _, name, _ in found], THEOREMS).repeat(lengths),
            "expected": np.concatenate([np.empty(0), *(bound.expected for _, _, bound in found)]),
            "reason": pd.Categorical([bound.reason for _, _, bound in found]).repeat(lengths),
        }
        return cls(pd.DataFrame({"row": np.arange(starts[-1])} | schemata), pd.DataFrame(bounds))

    def only(self, rows: pd.DataFrame) -> "Predictions":
        """The predictions for some rows of `schemata`, which may have gained columns."""
        return Predictions(rows, self.bounds[self.bounds.row.isin(rows.row)])

    def distinct(self) -> "Predictions":
        """The predictions with each schema only once in a generation."""
        return self.only(self.schemata.drop_duplicates(["generation", "schema"]))

    def by_theorem(self, keep: Sequence[str]) -> pd.DataFrame:
        """A row for each schema and theorem: the columns in `keep`, then `theorem, expected, applies, reason`."""
        exact, bounds = self.schemata, self.bounds
        row = np.append(np.arange(len(exact)), pd.Index(exact.row).get_indexer(bounds.row))
        theorem = np.append(np.zeros(len(exact), np.int64), pd.Categorical(bounds.theorem, THEOREMS).codes)
        order = np.lexsort((theorem, row))
        reason = np.append(exact.reason.to_numpy(object), bounds.reason.to_numpy(object))[order]
        columns = {
            "theorem": np.array(THEOREMS, object)[theorem[order]],
            "expected": np.append(exact.exact, bounds.expected)[order],
        }
        return (
            exact[list(keep)]
            .iloc[row[order]]
            .reset_index(drop=True)
            .assign(**columns, applies=reason == "", reason=reason)
        )


def beyond_the_mean(schemata: pd.DataFrame) -> pd.DataFrame:
    """The spread of each next count, and its split by origin. `mean_f` is the population's mean of the papers' f."""
    with np.errstate(divide="ignore"):
        extinction = np.exp(xlog1py(schemata.bred, -schemata.alpha)) * (schemata.elites == 0)
    return schemata.assign(
        expected=schemata.exact,
        signal_to_noise=schemata.exact / np.sqrt(schemata["variance"]),
        extinction=extinction.where(schemata["variance"].notna()),
        effective_fitness=schemata.mean_f * schemata.exact / schemata["count"].where(schemata["count"] > 0),
        disruption=(schemata.selected - schemata.survival).clip(lower=0),
    )


def least_population(schemata: pd.DataFrame, elitism: int, confidence: float) -> pd.Series:
    """The least M at which 1 − (1 − α)^(M − e), the chance of a match in the next generation, reaches `confidence`.

    It is infinite for a schema that cannot be bred, and NaN where α is not known.
    """
    with np.errstate(divide="ignore"):
        children = np.ceil(np.log1p(-confidence) / np.log1p(-schemata.alpha) * (1 - 1e-12)).clip(lower=1)
    return (elitism + children.where(schemata.alpha != 0, np.inf)).where(schemata.elites == 0, elitism)
