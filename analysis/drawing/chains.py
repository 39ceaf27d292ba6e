"""A program with no branch, laid out like text: its runs of one symbol, in rows from the root to the leaf."""

from collections.abc import Callable, Collection

import numpy as np
from rich.cells import cell_len

from gpexp.analysis.drawing.layout import GAP, Box, Layout, label_of
from gpexp.common.arrays import Ints

USUAL_RUN = 10
"""About how many letters a run takes."""


def chain_laid_out(
    kinds: Ints,
    name_of: Callable[[int], str],
    width: float,
    levels: int,
    wanted: Collection[int] = (),
    opened: Collection[int] = (),
) -> Layout:
    """Neighbours of one kind are a run. If the runs would not fit, only those near an end or a `wanted` node are shown,
    and some more from each `opened` node on. A box with no label stands for the rest.
    """
    starts = np.flatnonzero(np.append(True, kinds[1:] != kinds[:-1]))
    ends = np.append(starts[1:], len(kinds))
    room = int(width * levels / USUAL_RUN)
    near = starts.searchsorted([0, len(kinds) - 1, *wanted], "right") - 1
    reach = max(room // (2 * len(set(near.tolist())) - 2 or 1), 2)
    is_shown = np.full(len(starts), len(starts) <= room)
    for run in near:
        is_shown[max(run - reach, 0) : run + reach] = True
    for run in starts.searchsorted(list(opened), "right") - 1:
        is_shown[run : run + room] = True
    firsts = np.flatnonzero(is_shown | np.append(True, is_shown[:-1]))
    lasts = np.append(firsts[1:], len(starts)) - 1

    boxes, left, level, widest = list[Box](), 0.0, 0, 0.0
    for first, last in zip(firsts, lasts, strict=True):
        node, nodes = int(starts[first]), int(ends[last] - starts[first])
        label, folded = (label_of(name_of(node), nodes), 0) if is_shown[first] else ("", nodes)
        own = cell_len(label or f"+{nodes:,}") + GAP + 0.6
        if left and left + own > width:
            left, level = 0.0, level + 1
        boxes.append(Box(node, label, left + own / 2, level, len(boxes) - 1, folded, nodes - folded))
        left += own
        widest = max(widest, left)
    return Layout(boxes, widest, level + 1)
