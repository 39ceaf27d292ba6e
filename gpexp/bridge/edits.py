"""Carrying out edits on DEAP's trees."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter

import numpy as np

from gpexp.births import Edits
from gpexp.bridge.nodes import Node

Edit = Sequence[int]
"""A row of `Edits`."""


def by_child(edits: Edits) -> Iterator[tuple[int, list[Edit]]]:
    return ((child, list(rows)) for child, rows in groupby(np.column_stack(edits).tolist(), itemgetter(0)))


def edit(tree: list[Node], edits: Sequence[Edit], mate: Sequence[Node], material: Sequence[Node]) -> None:
    """One child's edits of one step, in place. From the last to the first, so that the positions hold."""
    origins = mate, material, tree  # In the order of `Origin`
    pieces = [
        (slice(cut, cut + removed), origins[origin][graft : graft + added])
        for *_, cut, removed, origin, graft, added in edits
    ]
    for place, nodes in reversed(pieces):
        # A PrimitiveTree would refuse a piece that is not a whole subtree.
        list.__setitem__(tree, place, nodes)
