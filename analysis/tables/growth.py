"""Each generation's change in mean size, split by cause."""

from gpexp.analysis import derived
from gpexp.analysis.tables import children
from gpexp.analysis.tables.base import Pieces, Table, Wanted, if_estimated
from gpexp.store.reader import StoredRun


def rows(run: StoredRun, wanted: Wanted) -> Pieces:
    if len(sizes := derived.SIZES.of(run, wanted.generation)):
        shares = children.shares(run)
        change = sizes.next_mean_size - sizes.mean_size
        drift = change - sizes.selection_effect - sizes.operator_bias - sizes.rejection - sizes.replacement
        yield sizes.assign(growth=change, drift=drift, estimated=sizes.draws > 0).join(shares, on="generation")


TABLE = Table(
    columns="mean_size growth selection_effect operator_bias rejection drift better equal worse",
    rows=rows,
    needs=lambda kind: [derived.SIZES],
    sometimes=(("replacement", lambda run: run.has_calls), if_estimated),
)
