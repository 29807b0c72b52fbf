"""A few letters of any font, as a TrueType font. matplotlib's PDFs can embed no other kind."""

from pathlib import Path

from fontTools import subset
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.cu2quPen import Cu2QuPen
from fontTools.pens.ttGlyphPen import TTGlyphPen
from fontTools.ttLib import TTFont

_TOLERANCE = 0.001  # Of an em: how far a quadratic curve may stray from the cubic one.
_FOR_SHAPING = ("GDEF", "GPOS", "GSUB")
_KEPT = {"GlyphOrder", "OS/2", "cmap", "head", "hhea", "hmtx", *_FOR_SHAPING}


def write_true_type(source: str, face: int, letters: str, family: str, target: Path) -> None:
    """Writes these letters of a font as a TrueType file, with the rules that join them, as Devanagari needs."""
    with TTFont(source, fontNumber=face) as font:
        subsetter = subset.Subsetter(subset.Options(notdef_outline=True))
        subsetter.populate(text=letters)
        subsetter.subset(font)
        outlines, glyphs = font.getGlyphSet(), {}
        for name in font.getGlyphOrder():
            pen = TTGlyphPen(None)
            outlines[name].draw(Cu2QuPen(pen, _TOLERANCE * font["head"].unitsPerEm, reverse_direction=True))
            glyphs[name] = pen.glyph()
        for tag in set(font.keys()) - _KEPT:
            del font[tag]
        builder = FontBuilder(font=font)
        builder.isTTF, font.sfntVersion = True, "\0\1\0\0"
        builder.setupMaxp()
        builder.setupGlyf(glyphs)
        builder.setupHorizontalMetrics({name: (font["hmtx"][name][0], glyph.xMin) for name, glyph in glyphs.items()})
        builder.setupNameTable({"familyName": family, "styleName": "Regular", "psName": family})
        builder.setupPost(keepGlyphNames=False)
        builder.save(target)
