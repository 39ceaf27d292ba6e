"""Everything the theory says about some schemata in the next generation, as columns with an entry for each.

Each theorem has a column of expected counts, and a column `<theorem> reason`: empty where it applies, and absent
where it is not defined for that kind of schema. For a schema that is counted by programs, the next count is `elites`
plus a Binomial(`bred`, `alpha`).
"""

import contextlib
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import xlog1py

from gpexp.programs.printing import texts
from gpexp.schemata.automaton import TooLarge, counting
from gpexp.schemata.fragments import Fragments
from gpexp.schemata.matching import totals
from gpexp.schemata.notation import Schema
from gpexp.schemata.patterns import KINDS, Patterns
from gpexp.theory.bounds import BOUNDS, Terms
from gpexp.theory.exact import EPHEMERALS, NextGeneration
from gpexp.theory.instance_bounds import InstanceTerms

THEOREMS = ("exact", *BOUNDS)

Columns = dict[str, np.ndarray]

_NUMBERS = ("order", "defining_length", "alpha", "variance", "selected", "survival", "creation", "p_diff", *THEOREMS)
_FLAGS = (*KINDS, "instances", "derivation")


def forecast(schemata: Schema, step: NextGeneration, unmodelled: str | None = None) -> Columns:
    """With a reason why the operators are `unmodelled`, there are only the counts."""
    pool = step.pool
    size = 1 if isinstance(schemata, Fragments) else len(schemata)
    columns: Columns = {name: np.full(size, np.nan) for name in _NUMBERS} | {
        name: np.zeros(size, bool) for name in _FLAGS
    }
    columns |= {f"{name} reason": np.full(size, None) for name in THEOREMS}
    columns |= {"bred": np.full(size, pool.bred), "schema": np.full(size, None)}
    if isinstance(schemata, Fragments):
        instances = schemata.instances(pool.programs)
        columns |= {
            "count": np.array([float(instances @ pool.counts)]),
            "elites": np.array([float(instances @ pool.elites)]),
        }
        columns["schema"][0], columns["order"][0] = schemata.text, schemata.order
        columns["instances"][0], columns["derivation"][0] = True, schemata.is_derivation
    else:
        columns["count"], columns["elites"] = totals(schemata, pool.programs, [pool.counts, pool.elites])
        columns["schema"][:] = texts(schemata.trees)
        columns["fixed"] = schemata.is_fixed
        columns["rooted"] = schemata.is_rooted
        columns["order"][:], columns["defining_length"][:] = schemata.order, schemata.defining_length
    if unmodelled is None:
        try:
            if isinstance(schemata, Fragments):
                _by_instances(schemata, step, columns)
            else:
                _by_programs(schemata, step, columns)
        except TooLarge as error:
            unmodelled = str(error)
    if unmodelled is not None:
        columns["exact reason"][:] = unmodelled
    return columns


def _by_programs(schemata: Patterns, step: NextGeneration, columns: Columns) -> None:
    pool, elites, unknown = step.pool, columns["elites"], step.needs_ephemerals(schemata)
    survival, creation = np.where(unknown, np.nan, step.transmission(schemata))
    alpha = np.minimum(survival + creation, 1)
    columns |= {"alpha": alpha, "exact": elites + pool.bred * alpha, "variance": pool.bred * alpha * (1 - alpha)}
    columns |= {"survival": elites + pool.bred * survival, "creation": pool.bred * creation}
    columns["selected"] = elites + pool.bred * totals(schemata, pool.programs, [pool.p])[0]
    columns["exact reason"][:] = np.where(unknown, EPHEMERALS, "")
    for kind in KINDS:
        if len(rows := np.flatnonzero(columns[kind])):
            terms = Terms(schemata.take(rows), pool, step.settings)
            _add_bounds(kind, terms, rows, step, columns)
            if kind == "fixed":
                columns["p_diff"][rows] = terms.p_diff


def _by_instances(schema: Fragments, step: NextGeneration, columns: Columns) -> None:
    pool, terms = step.pool, InstanceTerms(schema, step.pool, step.settings)
    if any(step.needs_ephemerals(patterns).any() for patterns in schema.patterns):
        columns["exact reason"][0] = EPHEMERALS
    else:
        mean = step.expectation(counting(schema))
        columns["exact"][0], columns["exact reason"][0] = columns["elites"][0] + pool.bred * mean, ""
        with contextlib.suppress(TooLarge):
            square = step.expectation(counting(schema, 2))
            columns["variance"][0] = pool.bred * (square - mean**2) if square - mean**2 > 1e-12 * square else 0
    columns["selected"][0] = columns["elites"][0] + pool.bred * terms.selected
    for kind in ("instances", "derivation"):
        if columns[kind][0]:
            _add_bounds(kind, terms, np.arange(1), step, columns)


def _add_bounds(
    kind: str, terms: Terms | InstanceTerms, rows: np.ndarray, step: NextGeneration, columns: Columns
) -> None:
    for name, bound in BOUNDS.items():
        if bound.kind == kind:
            columns[name][rows] = columns["elites"][rows] + step.pool.bred * np.maximum(bound.share(terms), 0)
            columns[f"{name} reason"][rows] = "; ".join(bound.objections(step.pool, step.settings))


def joined(pieces: Sequence[Columns]) -> pd.DataFrame:
    return pd.DataFrame(
        {name: np.concatenate([piece[name] for piece in pieces]) for name in (pieces[0] if pieces else ())}
    )


def by_theorem(forecasts: pd.DataFrame, keep: list[str]) -> pd.DataFrame:
    """A row for each schema and theorem: the columns in `keep`, then `theorem, expected, applies, reason`."""
    reasons = forecasts[[f"{name} reason" for name in THEOREMS]]
    row, theorem = np.nonzero(reasons.notna().to_numpy())
    reason = reasons.to_numpy(object)[row, theorem]
    columns = {
        "theorem": np.array(THEOREMS, object)[theorem],
        "expected": forecasts[list(THEOREMS)].to_numpy()[row, theorem],
    }
    return forecasts[keep].iloc[row].reset_index(drop=True).assign(**columns, applies=reason == "", reason=reason)


def beyond_the_mean(forecasts: pd.DataFrame) -> pd.DataFrame:
    """The spread of each next count, and its split by origin. `mean_f` is the population's mean of the papers' f."""
    with np.errstate(divide="ignore"):
        extinction = np.exp(xlog1py(forecasts.bred, -forecasts.alpha)) * (forecasts.elites == 0)
    return forecasts.assign(
        expected=forecasts.exact,
        signal_to_noise=forecasts.exact / np.sqrt(forecasts["variance"]),
        extinction=extinction,
        effective_fitness=forecasts.mean_f * forecasts.exact / forecasts["count"].where(forecasts["count"] > 0),
        disruption=(forecasts.selected - forecasts.survival).clip(lower=0),
    )


BEYOND_THE_MEAN = "variance signal_to_noise extinction effective_fitness survival creation disruption"
