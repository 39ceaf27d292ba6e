"""The ancestors of one program, with how many of its nodes each held."""

from gpexp.analysis.descent.ancestors import Ancestors
from gpexp.analysis.tables.base import Pieces, Table, Wanted, if_inferred
from gpexp.store.reader import StoredRun


def rows(run: StoredRun, wanted: Wanted) -> Pieces:
    ancestors = Ancestors(run, wanted.generation, wanted.individual)
    yield ancestors.ancestry()


TABLE = Table(
    columns="individual nodes root_line operator parent mate size fitness",
    rows=rows,
    options=("run", "generation", "individual"),
    sometimes=(if_inferred,),
)
