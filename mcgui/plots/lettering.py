"""Fonts for exports: Inter, then whichever of the system's have the letters that it lacks."""

import atexit
import functools
import logging
import os
import re
import zlib
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font
from matplotlib.textpath import text_to_path

from mcgui.plots.palette import FONT_FAMILY, FONT_FILES

_USUAL = (FONT_FAMILY, "DejaVu Sans")
# Chinese, Japanese and Korean share characters but draw them differently, so a family has a face for each.
_REGIONS = {"JP": "[\u3040-\u30ff]", "KR": "[\uac00-\ud7af]", "SC": "."}


class _Face(NamedTuple):
    """One font of the system, and which of the wanted letters it has."""

    path: str
    number: int  # Within its file.
    family: str
    is_true_type: bool
    is_regular: bool
    letters: frozenset[str]  # Of those that were looked for.


@functools.cache
def _register(path: str) -> None:
    """Adds a font file to matplotlib, ahead of all others.

    matplotlib takes the first font of a name, which may be of a kind that it cannot embed.
    """
    fonts = font_manager.fontManager
    fonts.addfont(path)
    fonts.ttflist.sort(key=lambda entry: entry.fname != path)


# It warns of each fallback font that has no semibold.
logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)
for _file in FONT_FILES:
    _register(os.fspath(_file))


def text_width(text: str, size: float, weight: str = "normal") -> float:
    """The width of a text in points, with the fonts now in force."""
    font = font_manager.FontProperties(size=size, weight=weight)
    return max(text_to_path.get_text_width_height_descent(line, font, False)[0] for line in text.split("\n"))


def fonts_for(text: str, *, embedded: bool = False) -> list[str]:
    """The families that draw this text. If they are to be `embedded` in a PDF, all are TrueType."""
    families = list(_USUAL)
    missing = frozenset(filter(str.isprintable, text)) - _usual_letters()
    region = next((name for name, script in _REGIONS.items() if re.search(script, text)), "")

    def merit(face: _Face) -> tuple[int, ...]:
        words = face.family.split()
        is_plain = not {"Serif", "Mono"} & set(words)
        return len(face.letters & missing), is_plain, face.is_regular, region in words, face.is_true_type

    faces = _faces_with(missing) if missing else []
    while faces := [face for face in faces if face.letters & missing]:
        face = max(faces, key=merit)
        if embedded and not face.is_true_type:
            families.append(_true_type_copy(face, "".join(sorted(set(text)))))
        else:
            _register(face.path)
            families.append(face.family)
        missing -= face.letters
    return families


@functools.cache
def _usual_letters() -> frozenset[str]:
    """Every letter that the bundled fonts can draw."""
    files = (font_manager.findfont(font_manager.FontProperties(family=[family])) for family in _USUAL)
    return frozenset(chr(code) for file in files for code in font_manager.get_font(file).get_charmap())


@functools.lru_cache(16)
def _faces_with(letters: frozenset[str]) -> list[_Face]:
    """The system's fonts that have any of these letters.

    One font is open at a time: a system may have more of them than a process may have open files.
    """
    faces = []
    for path in sorted(font_manager.findSystemFonts()):
        with suppress(OSError, RuntimeError):  # FreeType cannot read every file in a fonts folder.
            for number in range(FT2Font(path).num_faces):
                font = FT2Font(path, face_index=number)
                found = frozenset(letter for letter in letters if font.get_char_index(ord(letter)))
                draws_boxes = "lastresort" in font.family_name.replace(" ", "").lower()
                if found and font.scalable and not draws_boxes:
                    is_true_type = (font.get_sfnt_table("maxp") or {"version": (0, 0)})["version"][0] == 1
                    faces.append(
                        _Face(path, number, font.family_name, is_true_type, font.style_name == "Regular", found)
                    )
    return faces


@functools.cache
def _true_type_copy(face: _Face, letters: str) -> str:
    """Converts these letters of a font to TrueType, and returns the copy's family name, which is its own."""
    from mcgui.plots.true_type import write_true_type

    family = f"{re.sub('[^A-Za-z0-9]', '', face.family)}-{zlib.crc32(letters.encode(errors='replace')):08x}"
    path = Path(_folder_of_copies(), f"{family}.ttf")
    write_true_type(face.path, face.number, letters, family, path)
    _register(os.fspath(path))
    return family


@functools.cache
def _folder_of_copies() -> str:
    """A temporary folder for converted fonts, removed at exit."""
    folder = TemporaryDirectory(prefix="mcgui-fonts-", ignore_cleanup_errors=True)
    atexit.register(folder.cleanup)
    return folder.name
