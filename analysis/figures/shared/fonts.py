"""The figures' font, and finding another for a letter that it lacks."""

import contextlib
import functools
import io
from pathlib import Path

import matplotlib as mpl
from fontTools import subset
from matplotlib import font_manager

from gpexp.store import files

USUAL = "DejaVu Sans"
_COMMON_LETTERS = "".join(map(chr, range(32, 127))) + "±·×÷α–’…₂∈−⁻⁰¹²³⁴⁵⁶⁷⁸⁹"
_FACES = {
    "DejaVuSans": (400, "normal"),
    "DejaVuSans-Bold": (700, "normal"),
    "DejaVuSans-Oblique": (400, "oblique"),
    "DejaVuSans-BoldOblique": (700, "oblique"),
}
"""The slanted ones are only for those who restyle a figure, and stay whole."""


def lean_family() -> str:
    """The name of the usual font cut down to the common letters. The cut is made once, and kept in matplotlib's cache.

    Each PDF embeds the glyphs that it uses, and picking those from 6,000 would take as long as all the drawing.
    """
    family, version = f"{USUAL} Lean", files.checksum(f"{mpl.__version__}{_COMMON_LETTERS}".encode())[:8]
    for name, (weight, style) in _FACES.items():
        whole = Path(mpl.get_data_path(), "fonts", "ttf", f"{name}.ttf")
        path = Path(mpl.get_cachedir(), f"gpexp-{name}-{version}.ttf") if style == "normal" else whole
        if not path.exists():
            files.write(path, _cut_down(whole))
        entry = font_manager.FontEntry(fname=str(path), name=family, style=style, weight=weight, size="scalable")
        font_manager.fontManager.ttflist.append(entry)
    return family


def _cut_down(path: Path) -> bytes:
    """It has no ligatures, as for the "fi" of "fitness" a PDF would embed the font a second time."""
    options = subset.Options(hinting=False, legacy_kern=True, notdef_outline=True)
    options.drop_tables += ["GSUB", "GPOS", "GDEF", "MATH", "FFTM"]
    cutter, buffer = subset.Subsetter(options), io.BytesIO()
    cutter.populate(text=_COMMON_LETTERS)
    with subset.load_font(path, options) as font:
        cutter.subset(font)
        font["cmap"].tables = [font["cmap"].getcmap(3, 1)]  # Unicode, which the others repeat
        font.save(buffer)
    return buffer.getvalue()


@functools.cache
def family_with(letter: str) -> str | None:
    """The usual family if that will do. A font of placeholders, which has a box for every letter, does not count."""
    usable = (each for each in font_manager.fontManager.ttflist if each.style == "normal" and "Last" not in each.name)
    ranked = {
        (each.weight != 400, each.name != USUAL, "Sans" not in each.name, each.name, each.weight) for each in usable
    }
    for *_, name, weight in sorted(ranked):
        with contextlib.suppress(OSError, RuntimeError, ValueError):
            wanted = font_manager.FontProperties(family=[name], weight=weight)
            path = font_manager.findfont(wanted, fallback_to_default=False, rebuild_if_missing=False)
            if (font := font_manager.get_font(path)).scalable and font.get_char_index(ord(letter)):
                return name
    return None
