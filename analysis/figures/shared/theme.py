"""matplotlib's settings for every figure, with a font for each letter that is drawn."""

import contextlib
import functools
import io
from typing import Any

import matplotlib as mpl
import pandas as pd
from matplotlib import font_manager
from matplotlib.figure import Figure
from pandas.api.types import is_numeric_dtype

USUAL = "DejaVu Sans"


@functools.cache
def family_with(letter: str) -> str | None:
    """A font family that has this letter, the usual family if possible. Fonts of placeholder boxes do not count."""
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


DPI = 150
THEME: dict[Any, Any] = {
    "font.family": [USUAL],
    **dict.fromkeys(["font.size", "axes.labelsize", "axes.titlesize", "legend.title_fontsize"], 10.08),
    **dict.fromkeys(["xtick.labelsize", "ytick.labelsize", "legend.fontsize"], 9.24),
    **dict.fromkeys(["text.color", "axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color"], "0.15"),
    **dict.fromkeys(["axes.linewidth", "xtick.major.width", "ytick.major.width"], 1),
    **dict.fromkeys(["grid.linewidth", "patch.linewidth", "xtick.minor.width", "ytick.minor.width"], 0.8),
    **dict.fromkeys(["xtick.major.size", "ytick.major.size", "lines.markersize"], 4.8),
    **dict.fromkeys(["xtick.minor.size", "ytick.minor.size"], 3.2),
    **dict.fromkeys(["figure.facecolor", "axes.facecolor", "patch.edgecolor"], "white"),
    "patch.force_edgecolor": True,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#E8E8E8",
    "grid.linestyle": "-",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-6, 7),
    "lines.linewidth": 1.5,
    "lines.solid_capstyle": "round",
    "legend.frameon": False,
    "legend.handlelength": 3,
    # Neither is a multiple of half a pixel, where the layout's rounding error would decide which way an edge snaps.
    "figure.constrained_layout.h_pad": 0.082,
    "figure.constrained_layout.w_pad": 0.068,
    "pdf.fonttype": 42,
    "text.usetex": False,
}


def theme_for(data: pd.DataFrame) -> dict[Any, Any]:
    """The theme, with a font for each letter of the table's texts. A figure's texts take their fonts as they are made,
    so all must be known before the drawing starts.
    """
    texts = (str(value) for name in data if not is_numeric_dtype(data[name]) for value in data[name].unique())
    letters = {letter for text in texts if not text.isascii() for letter in text if not letter.isascii()}
    families = filter(None, map(family_with, sorted(letters)))
    return THEME | {"font.family": list(dict.fromkeys([*THEME["font.family"], *families]))}


def rendered(figure: Figure, form: str) -> bytes:
    """The bytes of a PNG or a PDF."""
    buffer = io.BytesIO()
    with mpl.rc_context(THEME):
        figure.savefig(buffer, format=form, dpi=DPI, metadata={"CreationDate": None} if form == "pdf" else None)
    return buffer.getvalue()


def drawable(text: str) -> str:
    """The text, with each letter that no font has given by its code point."""
    return "".join(each if each.isascii() or family_with(each) else f"[U+{ord(each):04X}]" for each in text)
