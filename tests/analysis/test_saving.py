"""A figure's quick way to its files, against matplotlib's own."""

import io
import unicodedata
from itertools import pairwise

import numpy as np
import pandas as pd
import pypdfium2
import pytest
from matplotlib.font_manager import findfont
from matplotlib.image import imread
from matplotlib.mathtext import MathTextParser
from scipy.ndimage import uniform_filter

from gpexp.analysis.figures.shared import style
from gpexp.analysis.figures.shared.saving import pdf_and_png, rendered
from gpexp.analysis.figures.shared.settling import settle
from gpexp.analysis.figures.shared.theme import THEME


def drawn(scale, values=(3e7, 2e9, 9e8)):
    with style.mpl.rc_context(THEME):
        figure, axes = style.grid(1, 2, sharey=True)
        for ax in axes:
            ax.plot([0, 1, 2], values)
            ax.set(yscale=scale, title=style.literal("fitness of Ωé"))
            if scale == "linear":  # Or their number would go by the panel's height, which the layout changes.
                ax.locator_params("y", nbins=4)
            style.over_generations(ax, "nodes")
        style.legend(figure, style.keys({"a line": {}}))
    return figure


def as_read(label):
    """The characters that matplotlib sets for it, each with whether it is raised."""
    if "$" not in label:
        return [(unicodedata.normalize("NFKC", each), "SUPERSCRIPT" in unicodedata.name(each)) for each in label]
    glyphs = MathTextParser("path").parse(label).glyphs
    return [(chr(glyph[2]), glyph[1] < glyphs[0][1]) for glyph in glyphs]


def ticks(figure):
    figure.draw_without_rendering()
    for axis in (each for ax in figure.axes for each in (ax.xaxis, ax.yaxis)):
        low, high = axis.get_view_interval()
        every = [*axis.get_major_ticks(), *axis.get_minor_ticks()]
        yield (
            axis.offsetText.get_text(),
            [(t.get_loc(), as_read(t.label1.get_text())) for t in every if low <= t.get_loc() <= high],
        )


@pytest.mark.parametrize(("scale", "values"), [("log", [2e-4, 3e-4, 5e-4]), ("symlog", [-2000, 0, 300])])
def test_powers_become_plain_text_that_reads_the_same(scale, values):
    settle(settled := drawn(scale, values))
    assert list(ticks(settled)) == list(ticks(drawn(scale, values)))
    assert "$" not in "".join(each.get_text() for each in settled.axes[0].get_yticklabels(which="both"))


@pytest.mark.parametrize("scale", ["linear", "log", "symlog"])
def test_settling_keeps_the_ticks_and_the_layout(scale):
    settled, usual = drawn(scale), drawn(scale)
    settle(settled)
    assert list(ticks(settled)) == list(ticks(usual))
    for ours, theirs in zip(settled.axes, usual.axes, strict=True):
        assert ours.get_position().bounds == pytest.approx(theirs.get_position().bounds, abs=0.005)
        for own, other in ((ours.xaxis.label, theirs.xaxis.label), (ours.yaxis.label, theirs.yaxis.label)):
            place, wanted = (each.get_window_extent().get_points() / each.figure.dpi for each in (own, other))
            assert place == pytest.approx(wanted, abs=0.03)


def test_the_png_shows_what_matplotlib_would_draw_and_the_pdf_keeps_its_text():
    pdf, png = pdf_and_png(figure := drawn("linear"))
    ours, usual = (imread(io.BytesIO(each))[:490, :1425, :3].mean(axis=2) for each in (png, rendered(figure, "png")))
    assert uniform_filter(usual, 9).min() < 0.7
    assert np.abs(uniform_filter(ours - usual, 9)).max() < 0.2
    assert {"fitness", "Ω", "generation"} <= set(pypdfium2.PdfDocument(pdf)[0].get_textpage().get_text_range().split())


def test_a_panel_that_long_names_have_narrowed_gets_fewer_ticks():
    with style.mpl.rc_context(THEME):
        figure, (first, *_) = style.grid(1, 2)
        first.plot([-0.6, 0.9], [0, 1])
        first.set_yticks([0], ["a variant with a very long name " * 2])
    settle(figure)
    figure.draw_without_rendering()
    boxes = [label.get_window_extent() for label in first.get_xticklabels()]
    assert min(right.x0 - left.x1 for left, right in pairwise(boxes)) > 0.1 * figure.dpi


def test_long_names_that_differ_at_the_end_stay_apart():
    names = [f"standard crossover with subtree mutation and elites, as is usual, tournament_size={n}" for n in (2, 7)]
    assert [label[-1] for label, _ in style.variants(pd.DataFrame({"variant": names}))] == ["2", "7"]


def test_a_figure_can_be_restyled_in_italics():
    title = drawn("linear").axes[0].title
    title.set_style("italic")
    assert "Oblique" in str(findfont(title.get_fontproperties()))
