"""Every objective of each individual, where a recorded script has several."""

import numpy as np

from gpexp.analysis.tables.base import Pieces, Table, Wanted
from gpexp.store.reader import StoredRun


def rows(run: StoredRun, wanted: Wanted) -> Pieces:
    weights = np.array(run.log.watched.weights if run.log.watched else [])
    for frame in run.frames("objectives", wanted.generation) if len(weights) > 1 else ():
        individual = frame.groupby("generation").cumcount() // len(weights)
        yield frame.assign(individual=individual, weight=weights[frame.objective])


TABLE = Table(columns="individual objective weight value", rows=rows)
