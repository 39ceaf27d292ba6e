"""Where to put the nodes of a tree so that every symbol can be read. What does not fit is folded away."""

import heapq
from collections.abc import Sequence
from typing import NamedTuple

from gpexp.errors import shorten
from gpexp.programs.notation.reading import read_printed

MOST_NODES = 50_000
_LONGEST_NAME, _GAP = 14, 1.6


class Box(NamedTuple):
    node: int
    label: str
    x: float
    """The distance from the left edge, in letters."""
    level: int
    parent: int
    """The index of the parent's box; −1 for the root."""
    folded: int
    """The number of nodes below this box that are not shown."""


class Layout(NamedTuple):
    boxes: list[Box]
    width: float
    levels: int
    """The number of levels, counting the marks of folded nodes."""


def names_and_depths(text: str) -> tuple[list[str], list[int]] | None:
    """The name and depth of each node of a printed tree; None if it has more than MOST_NODES."""
    runs = read_printed(text)
    names = list[str]()
    depths = list[int]()
    waiting = [0]
    if sum(repeats for _, repeats in runs) > MOST_NODES:
        return None
    for symbol in (symbol for symbol, repeats in runs for _ in range(repeats)):
        names.append(symbol.name)
        depths.append(waiting.pop())
        waiting += [depths[-1] + 1] * symbol.arity
    return names, depths


def laid_out(
    names: Sequence[str], depths: Sequence[int], width: float, levels: int, minor: Sequence[bool] | None = None
) -> Layout:
    """Place nodes, given in prefix order. They are unfolded from the top while they fit, the `minor` ones last."""
    children, sizes = _structure(depths)
    labels, hidden = {}, {}

    def shown(node: int) -> int:
        """Label a node and return it. A chain of three or more of one symbol becomes a single box."""
        last = node
        while len(children[last]) == 1 and names[last + 1] == names[node] and len(children[last + 1]) == 1:
            last += 1
        last = last if last - node >= 2 else node
        labels[node] = shorten(names[node], _LONGEST_NAME) + f" ×{last - node + 1}" * (last > node)
        children[node], hidden[node] = children[last], sizes[last] - 1
        return node

    def own_width(node: int) -> float:
        return max(len(labels[node]), len(f"+{hidden[node]}") if hidden[node] else 0) + _GAP

    widths, parents, waiting = {shown(0): own_width(0)}, {0: -1}, [(False, 0, 0, 0)]
    while waiting:
        _, level, _, node = heapq.heappop(waiting)
        if not children[node] or level + 2 > levels:
            continue
        trial, upper = {child: own_width(shown(child)) for child in children[node]}, node
        while upper >= 0:
            trial[upper] = max(own_width(upper), sum(trial.get(each) or widths[each] for each in children[upper]))
            upper = parents[upper]
        if trial[0] <= width or node == 0:
            widths, hidden[node] = widths | trial, 0
            for child in children[node]:
                parents[child] = node
                heapq.heappush(waiting, (bool(minor and minor[child]), level + 1, -sizes[child], child))

    nodes = sorted(parents)
    left = {0: 0.0}
    level_of = {-1: -1}
    x = dict[int, float]()
    for node in nodes:
        level_of[node], below = level_of[parents[node]] + 1, [] if hidden[node] else children[node]
        edge = left[node] + (widths[node] - sum(widths[each] for each in below)) / 2
        for child in below:
            left[child], edge = edge, edge + widths[child]
    for node in reversed(nodes):
        below, half = [] if hidden[node] else children[node], own_width(node) / 2
        middle = (x[below[0]] + x[below[-1]]) / 2 if below else left[node] + widths[node] / 2
        x[node] = min(max(middle, left[node] + half), left[node] + widths[node] - half)
    place = {node: index for index, node in enumerate(nodes)} | {-1: -1}
    boxes = [Box(node, labels[node], x[node], level_of[node], place[parents[node]], hidden[node]) for node in nodes]
    return Layout(boxes, widths[0], max(box.level + bool(box.folded) for box in boxes) + 1)


def _structure(depths: Sequence[int]) -> tuple[list[list[int]], list[int]]:
    """Each node's children, and the size of its subtree."""
    children, sizes, path = [list[int]() for _ in depths], [1] * len(depths), list[int]()
    for node, depth in enumerate(depths):
        del path[depth:]
        if path:
            children[path[-1]].append(node)
        path.append(node)
    for node in reversed(range(len(depths))):
        sizes[node] += sum(sizes[child] for child in children[node])
    return children, sizes
