"""Carrying out edits on DEAP's trees."""

from collections.abc import Sequence

from gpexp.adapters.deap.nodes import Node
from gpexp.births import Edits, Origin


def edit(trees: Sequence[list[Node]], edits: Edits, mates: Sequence[Sequence[Node]], material: Sequence[Node]) -> None:
    """One step's edits, in place. They go from the last to the first, so that the positions hold."""
    selves = {child: trees[child][:] for child in edits.child[edits.origin == Origin.SELF].tolist()}
    from_mate, from_material = Origin.MATE.value, Origin.MATERIAL.value
    replace = list.__setitem__  # A PrimitiveTree would refuse a piece that is not a whole subtree.
    for child, _, cut, removed, origin, graft, added in zip(*(column[::-1].tolist() for column in edits), strict=True):
        source = mates[child] if origin == from_mate else material if origin == from_material else selves[child]
        replace(trees[child], slice(cut, cut + removed), source[graft : graft + added])
