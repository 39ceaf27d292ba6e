"""What is left of the first generation, and how alike the programs have become."""

from gpexp.analysis import derived
from gpexp.analysis.tables.base import Pieces, Table, Wanted, if_inferred
from gpexp.store.reader import StoredRun


def rows(run: StoredRun, wanted: Wanted) -> Pieces:
    yield derived.LINEAGE.of(run, wanted.generation)


TABLE = Table(
    columns="founders root_founders founders_share common_ancestor shared_order exhaustive",
    rows=rows,
    needs=lambda kind: [derived.LINEAGE],
    sometimes=(if_inferred,),
)
