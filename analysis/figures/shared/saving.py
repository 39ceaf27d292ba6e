"""A figure as the bytes of a file."""

import io
import threading

import matplotlib as mpl
import png
import pypdfium2
from matplotlib.figure import Figure

from gpexp.analysis.figures.shared.settling import settle
from gpexp.analysis.figures.shared.theme import DPI, THEME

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
    settle(figure)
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
