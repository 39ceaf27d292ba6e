"""The schemata of one population as tables: all of one kind, or given ones of any definition."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, product

import numpy as np
import pandas as pd

from gpexp.common.arrays import Floats, Ints
from gpexp.errors import InputError, unknown
from gpexp.programs.distinct import distinct_trees
from gpexp.programs.notation.printing import texts
from gpexp.programs.trees import Trees
from gpexp.schemata.automaton import counting
from gpexp.schemata.census.counts import SchemaCount
from gpexp.schemata.census.listing import list_schemata
from gpexp.schemata.fragments import Fragments
from gpexp.schemata.like import Like
from gpexp.schemata.notation import Schema, definition_of, occurrences, text_of
from gpexp.schemata.patterns import KINDS, Kind
from gpexp.store.summary import finite_mean, headroom, mean_of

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


MAX_INSTANCES_LISTED = 100_000


def describe(schemata: Sequence[Schema], programs: Trees, counts: Ints, scores: Floats) -> pd.DataFrame:
    """A row for each schema. If it is counted by instances, its fitness and defining length are means over them."""
    rows = []
    for schema in schemata:
        weights = occurrences(schema, programs) * counts.astype(object)
        count, mean_fitness = weights.sum(), finite_mean(scores, weights.astype(float))
        measures: tuple[float, ...]
        if isinstance(schema, Like):
            measures = np.nan, np.nan, np.nan
        elif not isinstance(schema, Fragments):
            measures = schema.order[0], schema.length[0], schema.defining_length[0]
        elif schema.copies == (1,):
            measures = schema.order, schema.length, schema.order - 1
        else:
            links = counting(schema).defining_lengths(programs)[0] @ counts
            measures = schema.order, schema.length, links / count if count else np.nan
        rows.append((text_of(schema), count, mean_fitness, *measures, definition_of(schema), counts[weights > 0].sum()))
    columns = ["schema", "count", "mean_fitness", "order", "length", "defining_length", "definition", "programs"]
    return pd.DataFrame(rows, columns=columns)


def list_instances(schemata: Sequence[Schema], programs: Trees) -> pd.DataFrame:
    """A row for each instance: its program, the node at which each component starts, and its defining length."""
    if (total := sum(occurrences(schema, programs).sum() for schema in schemata)) > MAX_INSTANCES_LISTED:
        raise InputError(f"the listing would have {total:,} instances; the limit is {MAX_INSTANCES_LISTED:,}")
    rows, names = [], texts(programs)
    for schema in schemata:
        for row in np.flatnonzero(occurrences(schema, programs) > 0):
            program = programs.take(np.array([row]))
            found = _instances(schema, program)
            rows += [(text_of(schema), row, names[row], " ".join(map(str, nodes)), links) for nodes, links in found]
    return pd.DataFrame(rows, columns=["schema", "row", "program", "nodes", "defining_length"])


def _instances(schema: Schema, program: Trees) -> Iterable[tuple[list[int], float]]:
    if isinstance(schema, Like):
        return [([node], np.nan) for node in np.flatnonzero(schema.anchors(program)).tolist()]
    return _of_fragments(schema, program) if isinstance(schema, Fragments) else [([0], schema.defining_length[0])]


def _of_fragments(schema: Fragments, program: Trees) -> Iterator[tuple[list[int], int]]:
    places = (np.flatnonzero(matched).tolist() for matched in schema.anchors(program))
    ends = np.arange(len(program.codes)) + program.spans
    for chosen in product(*map(combinations, places, schema.copies)):
        defining = np.zeros(len(program.codes), np.int64)
        for component, starts in zip(schema.components, chosen, strict=True):
            for node in starts:
                for code in component[0]:
                    is_symbol = code < len(schema.symbols)
                    defining[node] |= is_symbol
                    node += 1 if is_symbol else program.spans[node]
        before = np.append(0, np.cumsum(defining))
        below = before[ends] - before[:-1]
        yield [node for starts in chosen for node in starts], int(((below > 0) & (below < before[-1])).sum())
