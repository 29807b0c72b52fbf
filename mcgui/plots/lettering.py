"""Fonts for exports: Inter, then whichever of the system's have the letters that it lacks."""

import functools
import logging
from contextlib import suppress

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font
from matplotlib.textpath import text_to_path

from mcgui.plots.palette import FONT_FAMILY, FONT_FILES

_USUAL = (FONT_FAMILY, "DejaVu Sans")

# It warns of each fallback font that has no semibold.
logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)
for _file in FONT_FILES:
    font_manager.fontManager.addfont(_file)


def text_width(text: str, size: float, weight: str = "normal") -> float:
    """In points, with the fonts now in force."""
    font = font_manager.FontProperties(size=size, weight=weight)
    return max(text_to_path.get_text_width_height_descent(line, font, False)[0] for line in text.split("\n"))


def fonts_for(text: str) -> tuple[list[str], bool]:
    """The families that draw this text, and whether all have TrueType outlines, the one kind that PDFs can embed."""
    families, true_type = list(_USUAL), True
    missing = {ord(letter) for letter in text if letter.isprintable()} - _usual_letters()
    while missing and _system_fonts():
        path, font = max(_system_fonts(), key=lambda each: sum(bool(each[1].get_char_index(c)) for c in missing))
        if not (found := {code for code in missing if font.get_char_index(code)}):
            break
        _register(path)
        families.append(font.family_name)
        missing, true_type = missing - found, true_type and _is_true_type(font)
    return families, true_type


@functools.cache
def _usual_letters() -> frozenset[int]:
    files = (font_manager.findfont(font_manager.FontProperties(family=[family])) for family in _USUAL)
    return frozenset(code for file in files for code in font_manager.get_font(file).get_charmap())


@functools.cache
def _register(path: str) -> None:
    """matplotlib's own list lacks the fonts that were installed after it was made."""
    font_manager.fontManager.addfont(path)


def _is_true_type(font: FT2Font) -> bool:
    return (font.get_sfnt_table("maxp") or {"version": (0, 0)})["version"][0] == 1


@functools.cache
def _system_fonts() -> list[tuple[str, FT2Font]]:
    """The best first: those that can be embedded, without serifs, and upright."""
    fonts = []
    for path in sorted(font_manager.findSystemFonts()):
        with suppress(OSError, RuntimeError):  # FreeType cannot read every file in a fonts folder.
            font = FT2Font(path)
            if font.scalable and "lastresort" not in font.family_name.replace(" ", "").lower():  # It draws boxes.
                fonts.append((path, font))
    return sorted(
        fonts,
        key=lambda each: (not _is_true_type(each[1]), "Serif" in each[1].family_name, each[1].style_name != "Regular"),
    )
