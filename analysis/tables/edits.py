"""Every edit that turned a copy of a parent into its child."""

import numpy as np
import pandas as pd

from gpexp.analysis.descent.ancestors import stage_names
from gpexp.analysis.descent.tracing import inferred_stages, may_be_rewritten, traced_generations
from gpexp.analysis.tables.base import Pieces, Table, Wanted, if_inferred
from gpexp.arrays import Ints
from gpexp.births import Edits, Origin
from gpexp.store.reader import StoredRun
from gpexp.store.run_log import Segment


def edits_of(run: StoredRun, segment: Segment, only: int | None = None) -> pd.DataFrame:
    """A segment's edits, or those of `only` one generation, with the `row` that each child has among its individuals.

    Where a study has stored a child whole, they are the smallest edits that explain it.
    """
    edits = run.read(segment, "edits").to_pandas()
    if may_be_rewritten(run):
        first, last = (segment.first, segment.last) if only is None else (only, only)
        steps = [
            pd.DataFrame(step._asdict()).assign(generation=each.number, step=number)
            for each in traced_generations(run, range(first - 1, last + 1))
            for number, step in enumerate(each.births.steps if each.births else ())
        ]
        edits = pd.concat([edits[:0], *steps], ignore_index=True)
    elif only is not None:
        edits = edits[edits.generation == only].reset_index(drop=True)
    generations = run.read(segment, "individuals", ["generation"])["generation"].to_numpy()
    return edits.assign(
        row=rows_of(generations, edits.generation.to_numpy(), edits.child.to_numpy()),
        inferred=edits.stage.isin(inferred_stages(run)),
    )


def rows_of(generations: Ints, numbers: Ints, individuals: Ints) -> Ints:
    """Where some individuals of the generations with those `numbers` are, in a table with that column."""
    first = numbers.min(initial=generations[0])
    starts = np.searchsorted(generations, np.arange(first, numbers.max(initial=first) + 1, dtype=generations.dtype))
    return starts[numbers - first] + individuals


def rows(run: StoredRun, wanted: Wanted) -> Pieces:
    for segment in run.segments(wanted.generation):
        frame = edits_of(run, segment, wanted.generation).sort_values(["generation", "child"], kind="stable")
        frame = frame.astype(dict.fromkeys(Edits._fields, "int64"))
        origins = frame.origin.map({origin.value: origin.name.lower() for origin in Origin})
        yield frame.assign(stage=stage_names(frame.stage), origin=origins)


TABLE = Table(columns="child stage cut removed origin graft added", rows=rows, sometimes=(if_inferred,))
