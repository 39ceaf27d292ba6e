"""A schema, by itself or laid over a program."""

from dataclasses import replace

import numpy as np

from gpexp.analysis.drawing.svg import GREY, INK, Drawing, Look, Marked, Room, in_a_column, in_a_row, key_to
from gpexp.common.arrays import Ints
from gpexp.errors import located, shorten
from gpexp.programs.notation.reading import checked, is_infix, read, read_printed
from gpexp.programs.symbols import ANY_NODE, ANY_SUBTREE, Symbols
from gpexp.programs.trees import Trees
from gpexp.schemata.fragments import Fragments
from gpexp.schemata.matching import laid_over
from gpexp.schemata.notation import Schema, components_in
from gpexp.schemata.patterns import Patterns

SYMBOL, NODE, SUBTREE, COVERED, DIFFERS, OUTSIDE = range(6)
"""What a schema makes of a program's node: keeps it, has `=` or `#` there, has a `#` above it, wants another symbol
there, or says nothing of it."""
_WILDCARD = Look(fill="#fdf0cf", outline="#b57c00")
_LOOKS = {
    SYMBOL: Look("fixed by the schema", "#0072b2", "white"),
    NODE: _WILDCARD._replace(meaning="any one node", label=ANY_NODE),
    SUBTREE: _WILDCARD._replace(meaning="any subtree", label=ANY_SUBTREE, is_dashed=True),
    COVERED: Look(fill="#f6f7f9", ink="#8a939e", is_minor=True),
    DIFFERS: Look("differs from it", "#b33c00", "white", INK),
    OUTSIDE: Look(ink=GREY),
}
_MOST_WANTED = 6


def overlay(schema: Patterns, program: Trees) -> Ints:
    """What the schema makes of each of a program's nodes."""
    laid = laid_over(schema, program)
    place, is_placed = laid.place, laid.place >= 0
    in_subtree = is_placed & schema.is_subtree[place]
    cases = {
        OUTSIDE: ~is_placed,
        DIFFERS: laid.differs,
        COVERED: in_subtree & (np.diff(place, prepend=-1) == 0),
        SUBTREE: in_subtree,
        SYMBOL: schema.is_defining[place],
    }
    return np.select(list(cases.values()), list(cases), NODE)


def over_program(schema: Schema, program: Trees) -> Marked:
    """A schema that may lie anywhere, or goes by behaviour, marks the root of each match."""
    if isinstance(schema, Patterns):
        marks = overlay(schema, program)
        differences = np.flatnonzero(marks == DIFFERS)[:1].tolist()
        # A program that does not match keeps its own symbols.
        looks = {mark: look._replace(label="") for mark, look in _LOOKS.items()} if differences else _LOOKS
        return Marked(program, marks, looks, differences)
    anchors = np.any(schema.anchors(program), axis=0) if isinstance(schema, Fragments) else schema.anchors(program)
    looks = {0: Look(), 1: _LOOKS[SYMBOL]._replace(meaning="the root of a match")}
    return Marked(program, anchors.astype(np.int64), looks, np.flatnonzero(anchors)[:_MOST_WANTED].tolist())


def as_typed(text: str) -> Marked:
    """A program or a pattern, with whatever symbols its text has. No set says otherwise, so `f^3` is a run length."""
    with located(f'"{shorten(text)}"'):
        runs = checked(read_printed(text) if text.startswith("(") and not is_infix(text) else read(text))
    symbols = Symbols(dict.fromkeys(symbol for symbol, _ in runs))
    codes = np.repeat([symbols.codes[symbol] for symbol, _ in runs], [repeats for _, repeats in runs])
    kinds = {ANY_NODE: NODE, ANY_SUBTREE: SUBTREE}
    marks = np.array([kinds.get(symbol.name.partition(":")[0], SYMBOL) for symbol in symbols])[codes]
    tree = Trees.of(symbols, [codes])
    return replace(Marked.plain(tree), marks=marks, looks=_LOOKS) if marks.any() else Marked.plain(tree)


def draw(*trees: str) -> Drawing:
    """Draw programs or schemata side by side. The result shows in Jupyter, and its `save` writes an SVG file.

    Parameters
    ----------
    trees
        The text of each. A schema in braces is drawn as its components.

    Examples
    --------
    >>> gpexp.draw("(AND (OR = =) #)", "(AND (OR x1 x2) x1)").save("schema.svg")
    """
    marked = [as_typed(part) for text in trees or [""] for part in components_in(text) or [text]]
    room = Room(max(Room().letters / len(marked), 30))
    key = key_to(list(dict.fromkeys(look for each in marked for look in each.explained)))
    return in_a_column([in_a_row([each.drawn(room) for each in marked]), key])
