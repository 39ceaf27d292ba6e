"""The birth of each of one program's nodes, and the story of its subtree."""

from gpexp.analysis.descent.ancestors import Ancestors
from gpexp.analysis.tables.base import Pieces, Table, Wanted, if_inferred
from gpexp.store.reader import StoredRun


def rows(run: StoredRun, wanted: Wanted) -> Pieces:
    ancestors = Ancestors(run, wanted.generation, wanted.individual)
    yield ancestors.origins().assign(generation=ancestors.generation)


TABLE = Table(
    columns="node symbol depth size born individual operator assembled assembled_in assembled_by first_share "
    "mean_share last_share",
    rows=rows,
    options=("run", "generation", "individual"),
    sometimes=(if_inferred,),
)
