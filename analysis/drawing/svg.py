"""Trees as SVG, alone or side by side, with a key to their colours."""

import html
import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
from rich.cells import cell_len

from gpexp.analysis.drawing.chains import USUAL_RUN, chain_laid_out
from gpexp.analysis.drawing.layout import MOST_NODES, Box, Layout, laid_out
from gpexp.common.arrays import Ints
from gpexp.errors import InputError
from gpexp.programs.notation.printing import terminal_text
from gpexp.programs.symbols import Symbol
from gpexp.programs.trees import Trees

LETTER, LEVEL, ROW = 7.9, 38, 28
"""In pixels: the width of a letter, the height of a tree's level, and that of a chain's row."""
INK, GREY, LINK = "#1d2126", "#66707c", "#9aa3ad"
_FONT = """font-family="ui-monospace, 'DejaVu Sans Mono', Menlo, Consolas, monospace" font-size="13\""""
_BOX, _MARGIN, _LINE = 20, 4, 22
MOST_UNFOLDED = 5_000
_LEVELS_OPENED = 4
"""How much of a folded subtree is shown when it is opened."""


class Look(NamedTuple):
    """How a node is drawn. Looks that tell nodes apart differ in more than their hue."""

    meaning: str = ""
    fill: str = "#eef1f4"
    ink: str = INK
    outline: str = "none"
    is_dashed: bool = False
    label: str = ""
    """What to write in place of the node's symbol."""
    is_minor: bool = False
    """Whether such nodes are the last to be unfolded."""


class Room(NamedTuple):
    """The letters and levels that a tree may take, and the nodes that a reader has opened or closed."""

    letters: float = 100
    levels: int = 14
    opened: Collection[int] = ()
    closed: Collection[int] = ()
    is_unfolded: bool = False
    """Whether to show the top MOST_UNFOLDED nodes, however much room they take."""


@dataclass(frozen=True)
class Drawing:
    """A picture of trees. It shows in Jupyter, and `svg` is its text."""

    body: str = field(repr=False)
    width: float
    height: float

    @property
    def svg(self) -> str:
        width, height = round(self.width), round(self.height)
        size = f'width="{width}" height="{height}" viewBox="0 0 {width} {height}"'
        paper = '<rect width="100%" height="100%" fill="white"/>'
        return f'<svg xmlns="http://www.w3.org/2000/svg" class="tree" {size} {_FONT}>{paper}{self.body}</svg>'

    def _repr_svg_(self) -> str:
        return self.svg

    def save(self, path: str | os.PathLike[str]) -> None:
        Path(path).write_text(self.svg, "utf-8")

    def at(self, x: float, y: float) -> str:
        return f'<g transform="translate({x:.1f} {y:.1f})">{self.body}</g>'


@dataclass(frozen=True)
class Marked:
    """One tree, with a mark on each node, and how each mark looks."""

    tree: Trees
    marks: Ints
    looks: Mapping[int, Look]
    wanted: Collection[int] = ()
    """Nodes that must not be folded away."""
    key: Sequence[Look] | None = None
    """The looks to explain, if not simply those in use."""

    @classmethod
    def plain(cls, tree: Trees) -> "Marked":
        return cls(tree, np.zeros(len(tree.codes), np.int64), {0: Look()})

    @property
    def explained(self) -> Sequence[Look]:
        return self.key or [look for mark in np.unique(self.marks) if (look := self.looks[mark]).meaning]

    @property
    def is_chain(self) -> bool:
        return bool(self.tree.symbols.arity[self.tree.codes].max() <= 1)

    def name_of(self, node: int) -> str:
        return self.looks[self.marks[node]].label or _name(self.tree.symbols[self.tree.codes[node]])

    def layout(self, room: Room) -> Layout:
        codes, size = self.tree.codes, len(self.tree.codes)
        opened = [node for node in room.opened if 0 <= node < size]
        if self.is_chain:
            kinds = self.marks.astype(np.int64) * len(self.tree.symbols) + codes
            levels = int(MOST_UNFOLDED * USUAL_RUN / room.letters) if room.is_unfolded else room.levels
            return chain_laid_out(kinds, self.name_of, room.letters, levels, self.wanted, opened)
        if size > MOST_NODES:
            raise InputError(f"a tree of {size:,} nodes is too large to draw; the limit is {MOST_NODES:,}")
        depths, nodes, marks = self.tree.node_depths, np.arange(size), self.marks.tolist()
        ends = nodes + self.tree.spans
        wanted = np.sort([*self.wanted, *opened])
        is_open = wanted.searchsorted(nodes, "right") < wanted.searchsorted(ends)
        is_open[np.argsort(depths, kind="stable")[: MOST_UNFOLDED * room.is_unfolded]] = True
        for node in opened:
            is_open[node : ends[node]] |= depths[node : ends[node]] < depths[node] + _LEVELS_OPENED
        names, minor = list(map(self.name_of, range(size))), [self.looks[mark].is_minor for mark in marks]
        folds = {"opened": np.flatnonzero(is_open).tolist(), "closed": set(room.closed)}
        return laid_out(names, depths.tolist(), room.letters, room.levels, minor, looks=marks, **folds)

    def drawn(self, room: Room) -> Drawing:
        layout, is_chain = self.layout(room), self.is_chain
        step = ROW if is_chain else LEVEL
        places = [(box.x * LETTER, _MARGIN + _BOX / 2 + box.level * step) for box in layout.boxes]
        links, nodes = list[str](), list[str]()
        for box, (x, y) in zip(layout.boxes, places, strict=True):
            from_x, from_y = places[box.parent]
            if box.parent >= 0 and not is_chain:
                links.append(f"M{from_x:.1f} {from_y + _BOX / 2:.0f}L{x:.1f} {y - _BOX / 2:.0f}")
            elif box.parent >= 0 and from_y == y:
                links.append(f"M{from_x:.1f} {y:.0f}H{x:.1f}")
            if box.folded and box.label:
                links.append(f"M{x:.1f} {y:.0f}v{_BOX}")
            nodes += self._node(box, x, y, can_close=not is_chain and self.tree.spans[box.node] > box.repeats)
        body = f'<path d="{"".join(links)}" stroke="{LINK}" stroke-width="1.2"/>{"".join(nodes)}'
        return Drawing(body, layout.width * LETTER, (layout.levels - 1) * step + _BOX + 2 * _MARGIN)

    def _node(self, box: Box, x: float, y: float, *, can_close: bool) -> Iterator[str]:
        """The `data-` attributes tell the explorer what was clicked."""
        if box.label:
            look, name = self.looks[self.marks[box.node]], _name(self.tree.symbols[self.tree.codes[box.node]])
            about = f"node {box.node}: {name}" + f", {look.meaning}" * bool(look.meaning)
            data = f'data-node="{box.node}" data-repeats="{box.repeats}"' + " data-wanted=''" * (
                box.node in self.wanted
            )
            yield f"<g {data}><title>{_escaped(about)}</title>{_box(box.label, look, x, y)}</g>"
        if box.folded:
            mark = _box(f"+{box.folded:,}", Look(fill="white", ink=GREY), x, y + (_BOX + 7) * bool(box.label))
            yield f'<g data-open="{box.node + box.repeats - bool(box.label)}">{mark}</g>'
        elif can_close:
            yield f'<circle data-close="{box.node}" cx="{x:.1f}" cy="{y + 15:.0f}" r="5" fill="none"/>'


def _name(symbol: Symbol) -> str:
    """A grammar's rule is named by its non-terminal, and then the terminals that it adds."""
    terminals = " ".join(map(terminal_text, filter(None, symbol.rule)))
    return f"{symbol.name}: {terminals}" if terminals else symbol.name


def _escaped(words: str) -> str:
    return html.escape("".join(letter if letter.isprintable() else "\N{REPLACEMENT CHARACTER}" for letter in words))


def _text(words: str, x: float, y: float, ink: str, anchor: str = "middle") -> str:
    return f'<text x="{x:.1f}" y="{y + 4.5:.1f}" text-anchor="{anchor}" fill="{ink}">{_escaped(words)}</text>'


def _box(label: str, look: Look, x: float, y: float) -> str:
    width = (cell_len(label) + 1) * LETTER
    place = f'x="{x - width / 2:.1f}" y="{y - _BOX / 2:.0f}" width="{width:.1f}" height="{_BOX}" rx="5"'
    edge = f' stroke="{look.outline}" stroke-width="1.6"' * (look.outline != "none")
    edge += ' stroke-dasharray="4 2.5"' * look.is_dashed
    return f'<rect {place} fill="{look.fill}"{edge}/>{_text(label, x, y, look.ink)}'


def words(line: str) -> Drawing:
    return Drawing(_text(line, _MARGIN, _LINE / 2, INK, "start"), cell_len(line) * LETTER + 2 * _MARGIN, _LINE)


def key_to(looks: Sequence[Look]) -> Drawing:
    swatches = (Drawing(_box(look.label or " ", look, 12, _LINE / 2), 22, _LINE) for look in looks)
    return in_a_row([in_a_row([each, words(look.meaning)], 0) for each, look in zip(swatches, looks, strict=True)], 12)


def in_a_row(parts: Sequence[Drawing], gap: float = 30) -> Drawing:
    lefts = np.cumsum([0, *(part.width + gap for part in parts)])
    body = "".join(part.at(left, 0) for part, left in zip(parts, lefts, strict=False))
    return Drawing(body, max(lefts[-1] - gap, 0), max((part.height for part in parts), default=0))


def in_a_column(parts: Sequence[Drawing], gap: float = 6) -> Drawing:
    """Each part is centred."""
    parts = [part for part in parts if part.height]
    tops, width = np.cumsum([0, *(part.height + gap for part in parts)]), max(part.width for part in parts)
    body = "".join(part.at((width - part.width) / 2, top) for part, top in zip(parts, tops, strict=False))
    return Drawing(body, width, tops[-1] - gap)
