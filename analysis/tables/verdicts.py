"""Whether each theorem agrees with the runs of each variant."""

from gpexp.analysis import derived
from gpexp.analysis.tables.base import Table
from gpexp.analysis.verdicts import verdicts

TABLE = Table(
    columns="theorem applies verdict p_value detail",
    of_study=verdicts,
    options=(),
    needs=lambda kind: [derived.DIGEST, derived.SIZES, derived.LEDGER_FOR_VERDICTS],
)
