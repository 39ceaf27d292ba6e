"""Carrying out edits on DEAP's trees."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter

from gpexp.births import Edits
from gpexp.bridge.nodes import Node

Edit = Sequence[int]
"""A row of `Edits`."""


def by_child(edits: Edits) -> Iterator[tuple[int, list[Edit]]]:
    rows = zip(*(column.tolist() for column in edits), strict=True)
    return ((child, list(own)) for child, own in groupby(rows, itemgetter(0)))


def edit(tree: list[Node], edits: Sequence[Edit], mate: Sequence[Node], material: Sequence[Node]) -> None:
    """One child's edits of one step, in place. From the last to the first, so that the positions hold."""
    origins = mate, material, tree[:] if len(edits) > 1 else tree  # In the order of `Origin`
    for _, _, cut, removed, origin, graft, added in reversed(edits):
        # A PrimitiveTree would refuse a piece that is not a whole subtree.
        list.__setitem__(tree, slice(cut, cut + removed), origins[origin][graft : graft + added])
