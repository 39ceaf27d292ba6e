"""Every program of each generation, by the numbers that the births use."""

import numpy as np
import pandas as pd

from gpexp.analysis.tables.base import Pieces, Table, Wanted
from gpexp.programs.printing import texts
from gpexp.store.reader import StoredRun


def rows(run: StoredRun, wanted: Wanted) -> Pieces:
    for each in run.generations(wanted.generations):
        programs = each.population
        columns = {"generation": each.number, "individual": np.arange(len(programs)), "program": texts(programs)}
        yield pd.DataFrame(columns | {"fitness": each.scores, "size": programs.sizes})


TABLE = Table(columns="individual program fitness size", rows=rows)
