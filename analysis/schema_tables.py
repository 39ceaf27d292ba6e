"""The schemata of one population, as tables."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from gpexp.arrays import Floats, Ints
from gpexp.errors import unknown
from gpexp.programs.distinct import distinct_trees
from gpexp.programs.printing import texts
from gpexp.programs.trees import Trees
from gpexp.schemata.census.counts import SchemaCount
from gpexp.schemata.census.listing import list_schemata
from gpexp.schemata.patterns import KINDS, Kind
from gpexp.store.summary import headroom, mean_of

_ROWS_AT_ONCE = 200_000


def checked_kind(kind: str) -> Kind:
    for known in KINDS:
        if kind == known:
            return known
    raise unknown("kind", kind, KINDS)


def census_frame(counts: Sequence[SchemaCount]) -> pd.DataFrame:
    frame = pd.DataFrame([count[1:] for count in counts], columns=SchemaCount._fields[1:], dtype=float)
    frame.insert(0, "schemata", pd.array([count.schemata for count in counts], "Int64"))
    return frame


def order_frame(counts: Sequence[SchemaCount]) -> pd.DataFrame:
    return census_frame(counts).rename_axis("order").reset_index()


def schema_frame(programs: Trees, counts: Ints, scores: Floats, kind: Kind) -> pd.DataFrame:
    """A row for each distinct schema."""
    same, finite, scale = distinct_trees(programs), np.isfinite(scores), headroom(scores)
    values = [same.total(value) for value in (counts, counts * finite, counts * np.where(finite, scores / scale, 0))]
    schemata, (count, scored, total) = list_schemata(programs.take(same.first), kind, values)
    parts = []
    for start in range(0, len(schemata), _ROWS_AT_ONCE):
        rows = np.arange(start, min(start + _ROWS_AT_ONCE, len(schemata)))
        part = schemata.take(rows)
        columns = {
            "schema": texts(part.trees),
            "count": count[rows].astype(np.int64),
            "mean_fitness": mean_of(total[rows], scored[rows], scale),
            "order": part.order,
            "length": part.length,
            "defining_length": part.defining_length,
        }
        parts.append(pd.DataFrame(columns))
    return pd.concat(parts, ignore_index=True)
