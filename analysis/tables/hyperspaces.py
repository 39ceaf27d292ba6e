"""The distinct shapes of each generation."""

import numpy as np
import pandas as pd

from gpexp.analysis.tables.base import Pieces, Table, Wanted
from gpexp.arrays import offsets_of
from gpexp.programs.printing import texts
from gpexp.programs.reading import LONGEST_PLAIN_CHAIN
from gpexp.programs.symbols import ANY_NODE
from gpexp.schemata.patterns import Patterns
from gpexp.store.reader import StoredRun


def rows(run: StoredRun, wanted: Wanted) -> Pieces:
    for frame in run.frames("hyperspaces", wanted.generation):
        yield frame.assign(hyperspace=shape_texts(run, frame))


def shape_texts(run: StoredRun, stored: pd.DataFrame) -> pd.Series:
    """The stored hyperspaces as text. A chain is stored as its length alone."""
    if "shape" not in stored:
        return stored.length.map({length: _chain(length) for length in stored.length.unique()})
    places = np.frombuffer(b"".join(stored["shape"]), np.uint8)
    codes = places.astype(run.symbols.with_wildcards.dtype) + len(run.symbols) + 1
    return texts(Patterns.of(run.symbols, codes, offsets_of(stored.length.to_numpy())).trees).set_axis(stored.index)


def _chain(length: int) -> str:
    if length > LONGEST_PLAIN_CHAIN:
        return f"({ANY_NODE}^{length - 1} {ANY_NODE})"
    return f"({ANY_NODE} " * (length - 1) + ANY_NODE + ")" * (length - 1)


TABLE = Table(columns="hyperspace length count mean_fitness", rows=rows, in_summary=True)
