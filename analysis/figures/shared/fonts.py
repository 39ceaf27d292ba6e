"""Finding a font for a letter that the usual one lacks, and embedding fonts in a PDF."""

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

from fontTools import subset
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.text import Text

_UNUSED_TABLES = {"GSUB", "GPOS", "GDEF", "MATH", "kern", "post"}
_glyph_orders: dict[tuple[str, int], list[str]] = {}


@functools.cache
def family_with(letter: str) -> str | None:
    """The usual family if that will do. A font of placeholders, which has a box for every letter, does not count."""
    usable = (each for each in font_manager.fontManager.ttflist if each.style == "normal" and "Last" not in each.name)
    for name in sorted(
        {each.name for each in usable}, key=lambda name: (name != "DejaVu Sans", "Sans" not in name, name)
    ):
        with contextlib.suppress(OSError, RuntimeError, ValueError):
            path = font_manager.findfont(font_manager.FontProperties(family=[name]), fallback_to_default=False)
            if (font := font_manager.get_font(path)).scalable and font.get_char_index(ord(letter)):
                return name
    return None


def without_ligatures(figure: Figure) -> None:
    """For the "fi" of "fitness", a PDF would embed its font a second time. Older matplotlib joins no letters."""
    if hasattr(Text, "set_fontfeatures"):
        for text in figure.findobj(Text):
            text.set_fontfeatures(["-liga"])


@contextlib.contextmanager
def lean_embedding() -> Iterator[None]:
    """A PDF places each glyph itself and knows it by number, so its font needs no tables of layout or of names.
    Reading those for each figure would take as long as all the drawing.
    """
    usual = subset.load_font

    def load_font(path: object, options: subset.Options, **more: Any) -> Any:
        font, key = usual(path, options, **more), (str(path), options.font_number)
        if "glyf" in font:
            if key not in _glyph_orders:
                _glyph_orders[key] = font.getGlyphOrder()
            font.setGlyphOrder(list(_glyph_orders[key]))
        for table in _UNUSED_TABLES.intersection(font.keys()):
            del font[table]
        return font

    subset.load_font = load_font
    try:
        yield
    finally:
        subset.load_font = usual
