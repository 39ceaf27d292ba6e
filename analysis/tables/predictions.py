"""What each theorem expects of each schema, and of mean size, beside what followed."""

import pandas as pd

from gpexp.analysis import derived
from gpexp.analysis.tables.base import Pieces, Table, Wanted, if_estimated
from gpexp.store.reader import StoredRun
from gpexp.theory.predictions import Predictions


def predicted(run: StoredRun, wanted: Wanted) -> Predictions:
    if wanted.schemata:
        return derived.chosen_predictions(run, wanted.schemata, wanted.generation).distinct()
    every = derived.predictions_of(run, wanted.generation).distinct()
    return every.only(every.schemata[every.schemata[wanted.kind].astype(bool)]) if wanted.kind else every


def rows(run: StoredRun, wanted: Wanted) -> Pieces:
    pieces = [predicted(run, wanted).by_theorem(["generation", "schema", "count", "next_count", "source", "draws"])]
    if not wanted.schemata and len(sizes := derived.SIZES.of(run, wanted.generation)):
        sizes = sizes[["generation", "mean_size", "next_mean_size", "expected", "reason", "draws"]]
        sizes = sizes.rename(columns={"mean_size": "count", "next_mean_size": "next_count"})
        pieces.append(sizes.assign(schema="", theorem="size", applies=sizes.reason == "", source=""))
    if pieces := list(filter(len, pieces)):
        yield pd.concat(pieces).sort_values("generation", kind="stable").assign(estimated=lambda table: table.draws > 0)


TABLE = Table(
    columns="schema theorem count expected next_count applies reason source",
    rows=rows,
    options=("run", "generation", "kind", "schema"),
    needs=lambda kind: [derived.PREDICTIONS, derived.SIZES],
    sometimes=(if_estimated,),
)
