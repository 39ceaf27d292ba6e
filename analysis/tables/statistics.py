"""What a recorded script computed with a Statistics, or wrote in a Logbook."""

from gpexp.analysis.tables.base import Pieces, Table, Wanted
from gpexp.store.reader import StoredRun


def rows(run: StoredRun, wanted: Wanted) -> Pieces:
    table = run.statistics
    yield table if wanted.generation is None else table[table.generation == wanted.generation]


TABLE = Table(columns="name value", rows=rows, when_empty="only a recorded script has statistics of its own")
