"""Laying a figure out once and for all.

matplotlib would choose and measure each panel's ticks five times on the way to a file: a third of all its work.
"""

import re
from copy import copy

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg, RendererAgg
from matplotlib.figure import Figure
from matplotlib.ticker import FixedFormatter, FixedLocator
from matplotlib.transforms import Bbox, ScaledTranslation

from gpexp.analysis.figures.shared.theme import DPI, THEME

_RENDERER = RendererAgg(1, 1, DPI)
"""matplotlib remembers the sizes of texts by renderer, so all figures are measured with one."""
_POWER = re.compile(r"\$\\mathdefault\{(-?)(?:([\d.]+)\\times)?(\d+)(?:\^\{(-?\d+)\})?\}\$")
"""A tick label of a logarithmic axis: its sign, factor, base and exponent."""
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


class _Measuring(FigureCanvasAgg):
    def get_renderer(self) -> RendererAgg:
        return _RENDERER


def settle(figure: Figure) -> None:
    """After this the figure can be saved, but not restyled."""
    _Measuring(figure)
    figure.set_dpi(DPI)
    with mpl.rc_context(THEME):
        # A colour bar has a locator.
        panels = [ax for ax in figure.axes if ax.axison and ax.get_visible() and ax.get_axes_locator() is None]
        before = [(ax, ax.xaxis.get_tick_space(), copy(ax.xaxis.major), copy(ax.xaxis.minor)) for ax in panels]
        for ax in panels:
            _fix_ticks(ax.xaxis)
            _fix_ticks(ax.yaxis)
            _fix_margins(ax)
        if engine := figure.get_layout_engine():
            engine.execute(figure)
            narrowed = [(ax, ticks) for ax, room, *ticks in before if ax.xaxis.get_tick_space() < room]
            for ax, (major, minor) in narrowed:  # Their ticks have to be chosen again, and may then stick out further.
                vars(ax.xaxis.major).update(vars(major))
                vars(ax.xaxis.minor).update(vars(minor))
                del ax.get_tightbbox
            if narrowed:
                engine.execute(figure)
        figure.set_layout_engine(None)
    FigureCanvasAgg(figure)
    # The solver's last digits depend on where things lie in memory, and can move a line by a pixel.
    for ax in figure.axes:
        ax.set_position(tuple(np.round(ax.get_position(original=True).bounds, 7)))


def _fix_ticks(axis: Axis) -> None:
    """Keep those that are in view, with their labels."""
    low, high = np.sort(axis.get_transform().transform(axis.get_view_interval()))
    for ticker, places in ((axis.major, axis.get_majorticklocs()), (axis.minor, axis.get_minorticklocs())):
        if len(places) and ticker.formatter is not None:
            labels, is_major = np.array(ticker.formatter.format_ticks(list(places))), ticker is axis.major
            in_view = np.abs(axis.get_transform().transform(places) - (low + high) / 2) < (high - low) * (0.5 + 1e-10)
            fixed = FixedFormatter(list(map(_as_plain_text, labels[in_view])))
            fixed.set_offset_string(ticker.formatter.get_offset())
            (axis.set_major_locator if is_major else axis.set_minor_locator)(FixedLocator(np.array(places)[in_view]))
            (axis.set_major_formatter if is_major else axis.set_minor_formatter)(fixed)


def _as_plain_text(label: str) -> str:
    """To load the parser and the fonts of mathematics would take as long as two figures do."""
    if (power := _POWER.fullmatch(label)) is None:
        return str(label)
    sign, factor, base, exponent = power.groups("")
    return f"{sign and '−'}{factor}{factor and '×'}{base}{exponent.translate(_RAISED)}"


def _fix_margins(ax: Axes) -> None:
    """With its ticks fixed, a panel's texts reach as far beyond it wherever it is put, so they are measured once."""
    whole = ax.get_tightbbox(_RENDERER, for_layout_only=True) or ax.bbox
    margins, inches = whole.get_points() - ax.bbox.get_points(), ax.figure.dpi_scale_trans
    ax.get_tightbbox = lambda *_, **__: Bbox(ax.bbox.get_points() + margins)  # type: ignore[method-assign]
    below, left = ax.xaxis.label.get_position()[1] - ax.bbox.y0, ax.yaxis.label.get_position()[0] - ax.bbox.x0
    ax.xaxis.set_label_coords(0.5, 0, ax.transAxes + ScaledTranslation(0, below / DPI, inches))
    ax.yaxis.set_label_coords(0, 0.5, ax.transAxes + ScaledTranslation(left / DPI, 0, inches))
