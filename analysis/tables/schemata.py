"""Every schema of each generation, or chosen schemata of any definition."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from gpexp.analysis import derived
from gpexp.analysis.descriptions import describe
from gpexp.analysis.tables.base import Pieces, Table, Wanted
from gpexp.schemata.census.counts import SchemaCount, count_schemata
from gpexp.schemata.census.listing import check_listable
from gpexp.schemata.patterns import Kind
from gpexp.store.reader import StoredRun
from gpexp.streams import Purpose


def rows(run: StoredRun, wanted: Wanted) -> Pieces:
    kind = wanted.kind or "fixed"
    if wanted.schemata:
        for each in run.generations(wanted.generations):
            described = describe(wanted.schemata, each.population, np.ones(len(each.scores), np.int64), each.scores)
            yield described.assign(generation=each.number)
    else:
        for number, frame in derived.listings(kind, run, wanted.generation):
            yield frame.assign(generation=number)


def _check(chosen: Sequence[StoredRun], wanted: Wanted) -> None:
    """Add up the rows before any is made, and stop at the first run or generation that passes the limit."""
    only, kind = wanted.generation, wanted.kind or "fixed"
    total, log2 = 0, -np.inf
    for run in chosen:
        largest = pd.concat(run.frames("generations", only, ["generation", "largest_size"])).largest_size.max()
        for counts in _counts(run, only, kind):
            total += sum(count.schemata or 0 for count in counts)
            log2 = np.logaddexp2.reduce([log2, *(count.schemata_log2 for count in counts)])
            so_far = SchemaCount(total if all(count.schemata for count in counts) else None, log2, 0)
            check_listable(so_far, largest, at_least=len(chosen) > 1 or only is None)


def _counts(run: StoredRun, only: int | None, kind: Kind) -> Iterator[list[SchemaCount]]:
    if derived.CENSUS[kind].is_kept(run):
        stored = derived.CENSUS[kind].of(run, only)[list(SchemaCount._fields)].astype(object)
        yield [SchemaCount(*row) for row in stored.where(stored.notna(), None).to_numpy()]
    else:
        for each in run.generations(None if only is None else [only]):
            yield [count_schemata(each.population, kind, run.stream(each.number, Purpose.CENSUS))]


TABLE = Table(
    columns="schema count mean_fitness order length defining_length",
    rows=rows,
    options=("run", "generation", "kind", "schema"),
    with_schemata="definition programs",
    check=_check,
)
