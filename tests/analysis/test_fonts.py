"""Users' names in figures, whichever fonts the machine has."""

import warnings

import pandas as pd
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager
from matplotlib.text import Text

import gpexp
from gpexp.analysis.figures.shared import style, theme
from gpexp.analysis.figures.shared.theme import rendered

LETTER = "木"


def font_with_the_letter(path):
    pen = TTGlyphPen(None)
    pen.moveTo((100, 0))
    pen.lineTo((500, 800))
    pen.lineTo((900, 0))
    pen.closePath()
    builder = FontBuilder(1000)
    builder.setupGlyphOrder([".notdef", "tree"])
    builder.setupCharacterMap({ord(LETTER): "tree"})
    builder.setupGlyf({".notdef": TTGlyphPen(None).glyph(), "tree": pen.glyph()})
    builder.setupHorizontalMetrics({".notdef": (1000, 0), "tree": (1000, 100)})
    builder.setupHorizontalHeader(ascent=800, descent=-200)
    builder.setupNameTable({"familyName": "One Letter", "styleName": "Regular", "psName": "OneLetter"})
    builder.setupOS2()
    builder.setupPost()
    builder.save(path)
    return path


@pytest.fixture(params=[True, False], ids=["with a font", "with none"])
def has_font(request, monkeypatch, tmp_path):
    """Leaves matplotlib its own usual font, and perhaps one that has the letter."""
    usual = [each for each in font_manager.fontManager.ttflist if each.name.startswith(theme.USUAL)]
    monkeypatch.setattr(font_manager.fontManager, "ttflist", usual)
    if request.param:
        font_manager.fontManager.addfont(font_with_the_letter(tmp_path / "one.ttf"))
    theme.family_with.cache_clear()
    yield request.param
    theme.family_with.cache_clear()


@pytest.mark.parametrize("name", ["bloat", "size", "children"], ids=["on a tick", "in a legend", "in a title"])
def test_a_letter_is_drawn_or_named_and_never_a_box(study, has_font, name):
    results = study(problem="xor", runs=1, generations=2, variant=[{"name": LETTER}, {"name": "other"}])
    figure = getattr(gpexp.figures, name)(results.figure_data(name))
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Glyph")
        pdf = rendered(figure, "pdf")
    assert (LETTER if has_font else "[U+6728]") in {each.get_text().strip() for each in figure.findobj(Text)}
    assert (b"OneLetter" in pdf) == has_font


def test_long_names_that_differ_at_the_end_stay_apart():
    names = [f"standard crossover with subtree mutation and elites, as is usual, tournament_size={n}" for n in (2, 7)]
    assert [label[-1] for label, _ in style.variants(pd.DataFrame({"variant": names}))] == ["2", "7"]
