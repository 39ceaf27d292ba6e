"""A figure as the bytes of a file."""

import io
import threading

import matplotlib as mpl
import numpy as np
import png
import pypdfium2
from matplotlib.backends.backend_agg import FigureCanvasAgg, RendererAgg
from matplotlib.figure import Figure

from gpexp.analysis.figures.shared.theme import THEME

DPI = 150
_POINTS_PER_INCH, _PIXELS_PER_METRE = 72, round(DPI / 0.0254)
_one_at_a_time = threading.Lock()
"""PDFium may not be called from two threads at once."""


def rendered(figure: Figure, form: str) -> bytes:
    buffer = io.BytesIO()
    with mpl.rc_context(THEME):
        figure.savefig(buffer, format=form, dpi=DPI, metadata={"CreationDate": None} if form == "pdf" else None)
    return buffer.getvalue()


def pdf_and_png(figure: Figure) -> tuple[bytes, bytes]:
    """The PNG is a picture of the PDF, which takes a fraction of the time of a second drawing."""
    _settle_layout(figure)
    pdf, picture = rendered(figure, "pdf"), io.BytesIO()
    with _one_at_a_time, pypdfium2.PdfDocument(pdf) as document:
        pixels = document[0].render(DPI / _POINTS_PER_INCH, rev_byteorder=True).to_numpy()
        height, width, _ = pixels.shape
        writer = png.Writer(
            width,
            height,
            greyscale=False,
            compression=3,
            x_pixels_per_unit=_PIXELS_PER_METRE,
            y_pixels_per_unit=_PIXELS_PER_METRE,
            unit_is_meter=True,
        )
        writer.write_packed(picture, (row.tobytes() for row in pixels))
    return pdf, picture.getvalue()


class _Measuring(FigureCanvasAgg):
    """matplotlib remembers the sizes of texts by renderer, so all figures are measured with one."""

    _shared = RendererAgg(1, 1, DPI)

    def get_renderer(self) -> RendererAgg:
        return self._shared


def _settle_layout(figure: Figure) -> None:
    """While a figure has a layout engine, saving it takes a trial drawing too."""
    _Measuring(figure)
    figure.set_dpi(DPI)
    with mpl.rc_context(THEME):
        if engine := figure.get_layout_engine():
            engine.execute(figure)
        figure.set_layout_engine(None)
    # The solver's last digits depend on where things lie in memory, and can move a line by a pixel.
    for ax in figure.axes:
        ax.set_position(tuple(np.round(ax.get_position(original=True).bounds, 7)))
