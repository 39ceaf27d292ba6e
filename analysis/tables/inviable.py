"""How much of the code cannot matter, how often operators hit only that, and what it does to size."""

import pandas as pd

from gpexp.analysis import derived, inviable
from gpexp.analysis.descent.tracing import may_be_rewritten
from gpexp.analysis.tables import children
from gpexp.analysis.tables.base import Pieces, Table, Wanted
from gpexp.store.reader import StoredRun


def rows(run: StoredRun, wanted: Wanted) -> Pieces:
    table = pd.DataFrame({"generation": wanted.generations or run.numbers})
    for part in (derived.INVIABLE.of(run, wanted.generation), inviable.chances(run, wanted.generation)):
        table = table.merge(part, how="left", on="generation")
    reason = inviable.why_unknown(run)
    yield table.astype(dict.fromkeys(table.columns.drop(["generation", "reason"]), float)).assign(
        neutral_share=table.generation.map(children.shares(run).equal),
        estimated=inviable.is_estimated(run)
        | ((table.generation.isin(run.draws) | may_be_rewritten(run)) & (not reason)),
        reason=reason or table.reason,
    )


TABLE = Table(
    columns="inviable_share crossover_chance mutation_chance point_mutation_chance protected_share neutral_share "
    "by_selection by_protection by_removal_bias estimated reason",
    rows=rows,
    needs=lambda kind: [derived.INVIABLE],
)
