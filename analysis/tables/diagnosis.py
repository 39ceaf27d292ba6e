"""For each run: whether it bloated and why, when it last improved, and when it converged."""

from gpexp.analysis import derived
from gpexp.analysis.diagnosis import as_table, diagnose
from gpexp.analysis.tables.base import Pieces, Table, Wanted
from gpexp.store.reader import StoredRun


def rows(run: StoredRun, wanted: Wanted) -> Pieces:
    yield as_table([diagnose(run)])


TABLE = Table(
    columns="last_improved first_size last_size bloats bloat_from bloat_until bloat_nodes driver driver_nodes "
    "one_ancestor one_ancestor_from collapsed_from last_gain stalled collapsed",
    rows=rows,
    options=("run",),
    needs=lambda kind: [derived.FOUNDERS],
    in_summary=True,
)
