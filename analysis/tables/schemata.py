"""Schemata: their counts, and what the theory expects of them."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from gpexp.analysis import derived
from gpexp.analysis.schemata.listings import describe
from gpexp.analysis.tables.base import Pieces, Wanted, if_estimated, table
from gpexp.common.streams import Purpose
from gpexp.schemata.census.counts import SchemaCount, count_schemata
from gpexp.schemata.census.listing import check_listable
from gpexp.schemata.patterns import Kind
from gpexp.store.reader import StoredRun
from gpexp.theory.predictions import BEYOND_THE_MEAN, Predictions, beyond_the_mean


def _check_listing_size(chosen: Sequence[StoredRun], wanted: Wanted) -> None:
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


@table(
    "schema count mean_fitness order length defining_length",
    options=("run", "generation", "kind", "schema"),
    with_schemata="definition programs",
    check=_check_listing_size,
)
def schemata_table(run: StoredRun, wanted: Wanted) -> Pieces:
    """Every schema of each generation, or chosen schemata of any definition."""
    kind = wanted.kind or "fixed"
    if wanted.schemata:
        for each in run.generations(wanted.generations):
            described = describe(wanted.schemata, each.population, np.ones(len(each.scores), np.int64), each.scores)
            yield described.assign(generation=each.number)
    else:
        for number, frame in derived.listings(kind, run, wanted.generation):
            yield frame.assign(generation=number)


@table(
    "order schemata schemata_log2 schemata_log2_error",
    options=("run", "generation", "kind"),
    needs=lambda kind: [derived.ORDERS[kind]],
)
def orders_table(run: StoredRun, wanted: Wanted) -> Pieces:
    """The number of distinct schemata of each order."""
    yield derived.ORDERS[wanted.kind or "fixed"].of(run, wanted.generation)


def predicted(run: StoredRun, wanted: Wanted) -> Predictions:
    if wanted.schemata:
        return derived.chosen_predictions(run, wanted.schemata, wanted.generation).distinct()
    every = derived.predictions_of(run, wanted.generation).distinct()
    return every.only(every.schemata[every.schemata[wanted.kind].astype(bool)]) if wanted.kind else every


@table(
    "schema theorem count expected next_count applies reason source",
    options=("run", "generation", "kind", "schema"),
    needs=lambda kind: [derived.PREDICTIONS, derived.SIZES],
    sometimes=(if_estimated,),
    with_behaviours="estimated low high",
)
def predictions_table(run: StoredRun, wanted: Wanted) -> Pieces:
    """What each theorem expects of each schema, and of mean size, beside what followed."""
    pieces = [
        predicted(run, wanted).by_theorem(
            ["generation", "schema", "count", "next_count", "source", "draws", "low", "high"]
        )
    ]
    if not wanted.schemata and len(sizes := derived.SIZES.of(run, wanted.generation)):
        sizes = sizes[["generation", "mean_size", "next_mean_size", "expected", "reason", "draws"]]
        sizes = sizes.rename(columns={"mean_size": "count", "next_mean_size": "next_count"})
        pieces.append(
            sizes.assign(schema="", theorem="size", applies=sizes.reason == "", source="", low=np.nan, high=np.nan)
        )
    if pieces := list(filter(len, pieces)):
        yield (
            pd.concat(pieces)
            .sort_values("generation", kind="stable")
            .assign(estimated=lambda found: (found.draws > 0) | found.low.notna())
        )


@table(
    f"schema count expected next_count {BEYOND_THE_MEAN} survived created disrupted source",
    options=("run", "generation", "kind", "schema"),
    needs=lambda kind: [derived.PREDICTIONS],
    sometimes=(if_estimated,),
    with_behaviours="estimated low high",
)
def transmission_table(run: StoredRun, wanted: Wanted) -> Pieces:
    """How each schema survives, is created and is disrupted: as expected, and as counted from the births."""
    if len(found := predicted(run, wanted).schemata):
        estimated = (found.draws > 0) | found.low.notna()
        yield beyond_the_mean(found).assign(created=found.next_count - found.survived, estimated=estimated)
