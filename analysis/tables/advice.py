"""For each run that bloats: what one generation's growth would have been with one thing changed."""

from gpexp.analysis.advice import advice
from gpexp.analysis.diagnosis import diagnose
from gpexp.analysis.tables.base import Pieces, Table, Wanted, if_estimated
from gpexp.store.reader import StoredRun


def rows(run: StoredRun, wanted: Wanted) -> Pieces:
    yield advice(run, diagnose(run))


TABLE = Table(
    columns="change setting growth parents_rank",
    rows=rows,
    options=("run",),
    when_empty="it has rows only for a run that bloats, under a scheme with exact theory",
    sometimes=(if_estimated,),
)
