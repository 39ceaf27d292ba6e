"""The number of distinct schemata of each order."""

from gpexp.analysis import derived
from gpexp.analysis.tables.base import Pieces, Table, Wanted
from gpexp.store.reader import StoredRun


def rows(run: StoredRun, wanted: Wanted) -> Pieces:
    yield derived.ORDERS[wanted.kind or "fixed"].of(run, wanted.generation)


TABLE = Table(
    columns="order schemata schemata_log2 schemata_log2_error",
    rows=rows,
    options=("run", "generation", "kind"),
    needs=lambda kind: [derived.ORDERS[kind]],
)
