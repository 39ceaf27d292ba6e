"""The distinct programs of each generation."""

import numpy as np
import pandas as pd

from gpexp.analysis.tables.base import Pieces, Table, Wanted
from gpexp.programs.distinct import distinct_trees
from gpexp.programs.printing import sentences, texts
from gpexp.store.reader import StoredRun
from gpexp.store.summary import class_means


def rows(run: StoredRun, wanted: Wanted) -> Pieces:
    for each in run.generations(wanted.generations):
        same = distinct_trees(each.population)
        means, noisy = (
            class_means(same, each.scores),
            same.total(each.scores != each.scores[same.first][same.label]) > 0,
        )
        columns = {
            "generation": each.number,
            "program": texts(each.population.take(same.first)),
            "count": np.bincount(same.label),
            "fitness": np.where(noisy & ~np.isnan(means), means, each.scores[same.first]),
            "sentence": sentences(each.population.take(same.first)) if run.symbols.is_grammar else "",
        }
        yield pd.DataFrame(columns)


TABLE = Table(columns="program count fitness", rows=rows, sometimes=(("sentence", lambda run: run.settings.grammar),))
