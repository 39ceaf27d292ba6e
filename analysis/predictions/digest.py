"""What the verdicts and the figures need of a run's predictions, which can have millions of rows."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from gpexp.schemata.patterns import KINDS
from gpexp.theory.predictions import Predictions

ROUNDING = 1e-9
EVENTS = {"survival": "survived", "creation": "created", "disruption": "disrupted"}
"""For each event, the column of its expectation and the column of its count from the births."""


class Digest(NamedTuple):
    schemata: pd.DataFrame
    bounds: pd.DataFrame
    """With the field above, the `Predictions` that were watched, sampled or impossible, and one for each reason."""
    bound_sums: pd.DataFrame
    """For each bound: its `cases`, those where it `fails`, and the sums of it and of the exact value."""
    cells: pd.DataFrame
    """How many `forecasts` had each pair of expected and observed counts, in cells of 1% of the population."""
    events: pd.DataFrame
    """The sums of the EVENTS and of the counts, by kind and order."""

    @property
    def predictions(self) -> Predictions:
        return Predictions(self.schemata, self.bounds)


def digest(whole: Predictions) -> Digest:
    rows, distinct = whole.schemata, whole.distinct()
    kept = (rows.source != "all") | is_impossible(rows) | ~rows.reason.duplicated()
    return Digest(*whole.only(rows[kept]), bound_sums(distinct), _cells(distinct.schemata), _events(distinct.schemata))


def is_impossible(rows: pd.DataFrame) -> pd.Series:
    """Whether the next count could not have happened. An estimate calls nothing impossible."""
    is_off = (rows["variance"] == 0) & ~np.isclose(rows.next_count, rows.exact, rtol=ROUNDING, atol=0)
    return ((rows.next_count < rows.elites) | is_off) & (rows.draws == 0) & rows.low.isna() & (rows.reason == "")


def bound_sums(distinct: Predictions) -> pd.DataFrame:
    known = distinct.schemata[distinct.schemata.reason == ""]
    places = pd.Index(known.row).get_indexer(distinct.bounds.row)
    bounds, own = distinct.bounds[places >= 0], places[places >= 0]
    columns = {
        name: known[name].to_numpy()[own] for name in ("generation", "order", "defining_length", "exact", "draws")
    }
    rows = bounds.assign(**columns, cases=1, excess=bounds.expected - columns["exact"])
    rows["fails"] = rows.expected > rows.exact * (1 + ROUNDING) + 1e-12
    keys = ["generation", "theorem", "reason", "order", "defining_length"]
    groups = rows.groupby(keys, observed=True, dropna=False)
    sums = (
        groups[["cases", "fails", "expected", "exact", "draws"]].sum().assign(excess=groups.excess.max()).reset_index()
    )
    return sums.astype({"theorem": str, "reason": str}).assign(applies=lambda table: table.reason == "")


def _cells(rows: pd.DataFrame) -> pd.DataFrame:
    population = int(rows.bred.max()) if len(rows) else 0
    step, known = max(population, 1) / 100, rows[["exact", "next_count"]][rows.alpha.notna()]
    whole_step = max(round(step), 1)
    rounded = {
        "expected": (known.exact / step).round() * step,
        "observed": (known.next_count / whole_step).round() * whole_step,
    }
    return pd.DataFrame(rounded).value_counts().rename("forecasts").reset_index().assign(bred=population)


def _events(rows: pd.DataFrame) -> pd.DataFrame:
    table = rows[["order", "count", "survival", "creation", "survived", "disrupted"]].assign(
        disruption=(rows.selected - rows.survival).clip(lower=0), created=rows.next_count - rows.survived
    )
    is_known = rows.exact.notna() & rows.survived.notna()
    sums = (
        table[is_known & rows[kind].astype(bool)].groupby("order", as_index=False).sum().assign(kind=kind)
        for kind in KINDS
    )
    return pd.concat(sums, ignore_index=True)
