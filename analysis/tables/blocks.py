"""The share of the population that holds each of one program's subtrees."""

from gpexp.analysis.descent.ancestors import Ancestors
from gpexp.analysis.tables.base import Pieces, Table, Wanted
from gpexp.store.reader import StoredRun


def rows(run: StoredRun, wanted: Wanted) -> Pieces:
    ancestors = Ancestors(run, wanted.generation, wanted.individual)
    yield ancestors.blocks()


TABLE = Table(columns="node share", rows=rows, options=("run", "generation", "individual"))
