"""Where to put the nodes of a tree so that every symbol can be read. What does not fit is folded away."""

import heapq
from collections.abc import Collection, Sequence
from itertools import zip_longest
from typing import NamedTuple

from rich.cells import cell_len

from gpexp.errors import shorten
from gpexp.programs.notation.reading import read_printed
from gpexp.programs.notation.tokens import constant_value

MOST_NODES = 50_000
GAP = 1.6
"""The least room between two labels, in letters."""
_LONGEST_NAME = 14

Outline = list[tuple[float, float]]
"""For each level of a subtree, its left and right edges, measured from the middle of its root."""


class Box(NamedTuple):
    node: int
    label: str
    x: float
    """The distance of its middle from the left edge, in letters."""
    level: int
    parent: int
    """The index of the parent's box; −1 for the root."""
    folded: int
    """The number of nodes below this box that are not shown."""
    repeats: int = 1
    """The number of nodes that it stands for: a chain of one symbol takes a single box."""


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


def label_of(name: str, repeats: int) -> str:
    """A long number is rounded, since cutting it short could lose its exponent."""
    if len(name) > _LONGEST_NAME and isinstance(value := constant_value(name), float):
        name = f"≈{value:.4g}"
    return shorten(name, _LONGEST_NAME) + f" ×{repeats:,}" * (repeats > 1)


def laid_out(
    names: Sequence[str],
    depths: Sequence[int],
    width: float,
    levels: int,
    minor: Sequence[bool] | None = None,
    *,
    looks: Sequence[object] | None = None,
    opened: Collection[int] = (),
    closed: Collection[int] = (),
) -> Layout:
    """Place nodes, given in prefix order. They are unfolded from the top while they fit, the `minor` ones last.

    Nodes whose `looks` differ never share a box. The `opened` nodes show their arguments whether or not those fit, and
    the `closed` ones never do.
    """
    tree = _Unfolding(names, depths, looks)
    tree.open_all({0, *opened} - set(closed))
    waiting = [(bool(minor and minor[node]), level, -tree.sizes[node], node) for node, level in tree.levels.items()]
    heapq.heapify(waiting)
    room = max(width, tree.width)
    while waiting:
        _, level, _, node = heapq.heappop(waiting)
        if level + 2 <= levels and node not in closed and tree.open_if_it_fits(node, room):
            for child in tree.arguments(node):
                heapq.heappush(waiting, (bool(minor and minor[child]), level + 1, -tree.sizes[child], child))
    return tree.layout()


class _Unfolding:
    """A tree of which more and more is shown. Subtrees stand as close together as their outlines allow."""

    def __init__(self, names: Sequence[str], depths: Sequence[int], looks: Sequence[object] | None) -> None:
        self.names, self.looks = names, looks or names
        self.children, self.sizes = _structure(depths)
        self.levels: dict[int, int] = {}
        """This and the next three have an entry for each node that has a box."""
        self.parents: dict[int, int] = {}
        self.repeats: dict[int, int] = {}
        self.outlines: dict[int, Outline] = {}
        self.shifts: dict[int, list[float]] = {}
        """For each open node, how far to its right each argument stands."""
        self._show(0, -1)

    @property
    def width(self) -> float:
        return _width(self.outlines[0])

    def arguments(self, node: int) -> list[int]:
        return self.children[node + self._repeats(node) - 1]

    def open_all(self, nodes: set[int]) -> None:
        shown, opened = [0], []
        for node in shown:
            if self.arguments(node) and not nodes.isdisjoint(range(node, node + self.repeats[node])):
                opened.append(node)
                shown += [self._show(child, node) for child in self.arguments(node)]
        for node in reversed(opened):
            self.outlines[node], self.shifts[node] = self._joined(node, {})

    def open_if_it_fits(self, node: int, width: float) -> bool:
        if node in self.shifts or not self.arguments(node):
            return False
        outlines = {child: self._folded(child) for child in self.arguments(node)}
        shifts, upper = {}, node
        while upper >= 0:
            outlines[upper], shifts[upper] = self._joined(upper, outlines)
            upper = self.parents[upper]
        if _width(outlines[0]) > width:
            return False
        for child in self.arguments(node):
            self._show(child, node)
        self.outlines |= outlines
        self.shifts |= shifts
        return True

    def layout(self) -> Layout:
        nodes = sorted(self.parents)
        x = {0: -min(left for left, _ in self.outlines[0])}
        place = {node: index for index, node in enumerate(nodes)} | {-1: -1}
        boxes = []
        for node in nodes:
            shifts = zip(self.arguments(node), self.shifts.get(node, ()), strict=False)
            x |= {child: x[node] + shift for child, shift in shifts}
            folded = 0 if node in self.shifts else self.sizes[node] - self.repeats[node]
            where = x[node], self.levels[node], place[self.parents[node]]
            boxes.append(Box(node, self._label(node), *where, folded, self.repeats[node]))
        return Layout(boxes, self.width, len(self.outlines[0]))

    def _show(self, node: int, parent: int) -> int:
        self.parents[node], self.levels[node] = parent, self.levels.get(parent, -1) + 1
        self.outlines[node] = self._folded(node)
        return node

    def _repeats(self, node: int) -> int:
        """A chain of three or more of one symbol becomes a single box."""
        if node not in self.repeats:
            last, own = node, (self.names[node], self.looks[node], 1)
            while len(self.children[last]) == 1 and self._kind(last + 1) == own:
                last += 1
            self.repeats[node] = last - node + 1 if last - node >= 2 else 1
        return self.repeats[node]

    def _kind(self, node: int) -> tuple[str, object, int]:
        return self.names[node], self.looks[node], len(self.children[node])

    def _label(self, node: int) -> str:
        return label_of(self.names[node], self._repeats(node))

    def _folded(self, node: int) -> Outline:
        hidden = self.sizes[node] - self._repeats(node)
        return [_edges(self._label(node)), *[_edges(f"+{hidden:,}")] * bool(hidden)]

    def _joined(self, node: int, newer: dict[int, Outline]) -> tuple[Outline, list[float]]:
        """The outline of an open node, and the shift of each argument."""
        below, *others = (newer.get(child) or self.outlines[child] for child in self.arguments(node))
        shifts = [0.0]
        for outline in others:
            shifts.append(shift := max(right - left for (_, right), (left, _) in zip(below, outline, strict=False)))
            moved = ((left + shift, right + shift) for left, right in outline)
            below = [((old or new)[0], (new or old)[1]) for old, new in zip_longest(below, moved)]
        middle = shifts[-1] / 2
        centred = [(left - middle, right - middle) for left, right in below]
        return [_edges(self._label(node)), *centred], [shift - middle for shift in shifts]


def _edges(label: str) -> tuple[float, float]:
    half = (cell_len(label) + GAP) / 2
    return -half, half


def _width(outline: Outline) -> float:
    return max(right for _, right in outline) - min(left for left, _ in outline)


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
