import io
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.boundsPen import BoundsPen
from fontTools.pens.t2CharStringPen import T2CharStringPen
from fontTools.ttLib import TTFont
from matplotlib import font_manager
from PIL import Image

from mcgui.plots import lettering
from mcgui.plots.figure import render
from mcgui.plots.true_type import write_true_type
from tests.plots.samples import curves

LETTERS = "\u0915\u0937"  # Which this font joins into one glyph.


@pytest.fixture
def cff_font(tmp_path, monkeypatch):
    """The system's only font. Each glyph is an arch, wider than the last."""
    names, strings = [".notdef", "ka", "ssa", "joined", "unused"], {}
    for order, name in enumerate(names, 1):
        pen = T2CharStringPen(300 * order, None)
        pen.moveTo((50, 0))
        pen.curveTo((50, 900), (250 * order, 900), (250 * order, 0))
        pen.closePath()
        strings[name] = pen.getCharString()
    builder = FontBuilder(1000, isTTF=False)
    builder.setupGlyphOrder(names)
    builder.setupCharacterMap({0x915: "ka", 0x937: "ssa", 0x5B66: "unused"})
    builder.setupCFF("Arches", {}, strings, {})
    builder.setupHorizontalMetrics({name: (300 * order, 50) for order, name in enumerate(names, 1)})
    builder.setupHorizontalHeader(ascent=800, descent=-200)
    builder.setupNameTable({"familyName": "Arches", "styleName": "Regular"})
    builder.setupOS2()
    builder.setupPost()
    builder.addOpenTypeFeatures("feature ccmp { sub ka ssa by joined; } ccmp;")
    builder.save(path := tmp_path / "arches.otf")
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: [str(path)])
    lettering._faces_with.cache_clear()
    yield path
    lettering._faces_with.cache_clear()


def test_a_copy_keeps_the_shapes_widths_and_joins_of_its_letters(cff_font, tmp_path):
    write_true_type(str(cff_font), 0, LETTERS, "Copy", tmp_path / "copy.ttf")
    with TTFont(tmp_path / "copy.ttf") as font:
        glyphs = font.getGlyphSet()
        assert "CFF " not in font and "GSUB" in font
        assert [glyphs[name].width for name in font.getGlyphOrder()] == [300, 600, 900, 1200]
        glyphs[font.getGlyphOrder()[-1]].draw(pen := BoundsPen(glyphs))
        assert pen.bounds == pytest.approx((50, 0, 1000, 675), abs=2)


@pytest.mark.filterwarnings("error:Glyph")
def test_a_cff_font_is_embedded_as_truetype(cff_font):
    plot = replace(curves(), title=LETTERS * 6)
    pdf = render(plot, "pdf")
    assert b"Arches" in pdf and b"/Type3" not in pdf and b"Arches'" in render(plot, "svg")
    if shutil.which("pdftoppm"):
        drawn = subprocess.run(["pdftoppm", "-png", "-r", "200"], input=pdf, capture_output=True, check=True)
        titles = [
            Image.open(io.BytesIO(png)).convert("L").crop((0, 0, 900, 55))
            for png in (drawn.stdout, render(plot, "png"))
        ]
        from_pdf, from_png = (np.count_nonzero(np.asarray(title) < 128) for title in titles)
        assert not drawn.stderr and from_pdf == pytest.approx(from_png, rel=0.1) and from_png > 1000
