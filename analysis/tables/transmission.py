"""How each schema survives, is created and is disrupted: as expected, and as counted from the births."""

from gpexp.analysis import derived
from gpexp.analysis.tables.base import Pieces, Table, Wanted, if_estimated
from gpexp.analysis.tables.predictions import predicted
from gpexp.store.reader import StoredRun
from gpexp.theory.predictions import BEYOND_THE_MEAN, beyond_the_mean


def rows(run: StoredRun, wanted: Wanted) -> Pieces:
    if len(table := predicted(run, wanted).schemata):
        yield beyond_the_mean(table).assign(created=table.next_count - table.survived, estimated=table.draws > 0)


TABLE = Table(
    columns=f"schema count expected next_count {BEYOND_THE_MEAN} survived created disrupted source",
    rows=rows,
    options=("run", "generation", "kind", "schema"),
    needs=lambda kind: [derived.PREDICTIONS],
    sometimes=(if_estimated,),
)
