"""Every edit that turned a copy of a parent into its child."""

import numpy as np
import pandas as pd

from gpexp.analysis.descent.ancestors import stage_names
from gpexp.analysis.tables.base import INFERRED, Pieces, Table, Wanted, if_inferred
from gpexp.arrays import Ints
from gpexp.births import Origin
from gpexp.store.reader import StoredRun
from gpexp.store.run_log import Segment


def edits_of(run: StoredRun, segment: Segment) -> pd.DataFrame:
    """A segment's edits, with the `row` that each one's child has among its individuals."""
    edits = run.read(segment, "edits").to_pandas()
    generations = run.read(segment, "individuals", ["generation"])["generation"].to_numpy()
    return edits.assign(row=rows_of(generations, edits.generation.to_numpy(), edits.child.to_numpy()))


def rows_of(generations: Ints, numbers: Ints, individuals: Ints) -> Ints:
    """Where some individuals of the generations with those `numbers` are, in a table with that column."""
    first = numbers.min(initial=generations[0])
    starts = np.searchsorted(generations, np.arange(first, numbers.max(initial=first) + 1, dtype=generations.dtype))
    return starts[numbers - first] + individuals


def rows(run: StoredRun, wanted: Wanted) -> Pieces:
    for frame in run.frames("edits", wanted.generation):
        frame = frame.astype("int64").sort_values(["generation", "child"], kind="stable")
        origins = frame.origin.map({origin.value: origin.name.lower() for origin in Origin})
        yield frame.assign(stage=stage_names(frame.stage), origin=origins, inferred=frame.stage.isin(INFERRED))


TABLE = Table(columns="child stage cut removed origin graft added", rows=rows, sometimes=(if_inferred,))
