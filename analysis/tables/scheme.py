"""The functions that a recorded script was seen to breed with."""

import numpy as np
import pandas as pd

from gpexp.analysis.tables.base import Pieces, Table, Wanted
from gpexp.births import Stage
from gpexp.store.reader import StoredRun
from gpexp.usage import ROLES


def rows(run: StoredRun, wanted: Wanted) -> Pieces:
    if not (watched := run.log.watched) or not ((usages := watched.usages) or watched.idle):
        return
    uses = np.zeros(len(usages))
    for segment in (each for each in run.log.segments if "calls" in each.checksums):
        calls, selections = run.read(segment, "calls", ["usage"]), run.read(segment, "selections", ["usage", "drawn"])
        uses += np.bincount(calls["usage"].to_numpy(), minlength=len(usages))
        uses += np.bincount(selections["usage"].to_numpy() + 1, selections["drawn"].to_numpy(), len(usages) + 1)[1:]
    found: list[tuple[str, str, float, str]] = [
        (each.role, str(each), count, each.unmodelled) for each, count in zip(usages, uses, strict=True)
    ]
    found += [(each.role, str(each), 0, each.unmodelled) for each in watched.idle]
    born = run.frame("individuals", ["operator"]).operator
    changed = sum(
        len(edits[edits.stage == Stage.UNSEEN].groupby(["generation", "child"])) for edits in run.frames("edits")
    )
    others = {
        "programs kept as they are": (born == Stage.ELITE).sum(),
        "programs with no parent in the generation before": (born == Stage.NEWCOMER).sum(),
        "programs changed outside the toolbox's operators": changed,
    }
    found += [("replacement", what, count, "") for what, count in others.items() if count]
    table = pd.DataFrame(found, columns=["stage", "function", "uses", "reason"])
    table["stage"] = pd.Categorical(table.stage, ["loop", *ROLES])
    table = table.groupby(["stage", "function", "reason"], observed=True, as_index=False).uses.sum()
    yield table.assign(stage=table.stage.astype(str), uses=table.uses.astype("Int64").where(table.uses > 0))


TABLE = Table(columns="stage function uses reason", rows=rows, options=("run",))
