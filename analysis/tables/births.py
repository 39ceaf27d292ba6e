"""How each program was born."""

from gpexp.analysis.descent.ancestors import stage_names
from gpexp.analysis.descent.tracing import inferred_stages
from gpexp.analysis.tables.base import Pieces, Table, Wanted, if_inferred
from gpexp.analysis.tables.edits import edits_of
from gpexp.births import Stage
from gpexp.store.reader import StoredRun


def rows(run: StoredRun, wanted: Wanted) -> Pieces:
    """Where the operator made several edits, `cut` and `graft` are the first one's, and the other two are sums."""
    for segment in run.segments(wanted.generation):
        frame, edits = run.read(segment, "individuals").to_pandas(), edits_of(run, segment, wanted.generation)
        by_operator = edits[~edits.stage.isin([Stage.POINT_MUTATION, Stage.SCORE])].groupby("row")
        together = by_operator.agg({"cut": "first", "removed": "sum", "graft": "first", "added": "sum"})
        born = frame.assign(
            child=frame.groupby("generation").cumcount(),
            operator=stage_names(frame.operator),
            mate=frame.mate.astype("Int64").where(frame.mate >= 0),
            parent=frame.parent.astype("Int64").where(frame.parent >= 0) if run.variant.recorded else frame.parent,
            inferred=frame.index.isin(edits.row[edits.inferred]) | frame.operator.isin(inferred_stages(run)),
            fitness=frame.score,
            **together.reindex(frame.index, fill_value=0).astype("int32"),
        )[frame.operator >= 0]
        yield born if wanted.generation is None else born[born.generation == wanted.generation]


TABLE = Table(
    columns="child operator parent mate cut removed graft added rejected size fitness",
    rows=rows,
    sometimes=(if_inferred,),
)
