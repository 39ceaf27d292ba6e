"""Finding an installed font for a letter that the usual one lacks."""

import contextlib
import functools

from matplotlib import font_manager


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
