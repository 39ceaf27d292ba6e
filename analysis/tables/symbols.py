"""Each symbol's count, beside Price's prediction of the next and the exact one."""

from gpexp.analysis.symbol_counts import symbol_counts
from gpexp.analysis.tables.base import Pieces, Table, Wanted, if_estimated
from gpexp.store.reader import StoredRun


def rows(run: StoredRun, wanted: Wanted) -> Pieces:
    yield symbol_counts(run, wanted.generation)


TABLE = Table(columns="symbol count price expected next_count reason", rows=rows, sometimes=(if_estimated,))
