"""The functions that a recorded script was seen to breed with."""

import numpy as np
import pandas as pd

from gpexp.analysis.tables.base import Pieces, Table, Wanted
from gpexp.store.reader import StoredRun
from gpexp.usage import ROLES


def rows(run: StoredRun, wanted: Wanted) -> Pieces:
    if not (run.log.watched and (usages := run.log.watched.usages)):
        return
    uses = np.zeros(len(usages))
    for segment in (each for each in run.log.segments if "calls" in each.checksums):
        calls, selections = run.read(segment, "calls", ["usage"]), run.read(segment, "selections", ["usage", "drawn"])
        uses += np.bincount(calls["usage"].to_numpy(), minlength=len(usages))
        uses += np.bincount(selections["usage"].to_numpy() + 1, selections["drawn"].to_numpy(), len(usages) + 1)[1:]
    table = pd.DataFrame(
        {
            "stage": pd.Categorical([each.role for each in usages], ["loop", *ROLES]),
            "function": list(map(str, usages)),
            "uses": uses.astype(np.int64),
            "reason": [each.unmodelled for each in usages],
        }
    )
    table = table.groupby(["stage", "function", "reason"], observed=True, as_index=False).uses.sum()
    yield table.assign(stage=table.stage.astype(str), uses=table.uses.astype("Int64").where(table.uses > 0))


TABLE = Table(columns="stage function uses reason", rows=rows, options=("run",))
