"""Taking the marker's paths out of what a student will read."""

import os
import re
import sys
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from mcgui.checking.results import Check
from mcgui.students.snapshots import temporary_folder

_SLASH = r"[\\/]+"  # Either kind, and doubled in a path's `repr` on Windows.


def without_paths(check: Check, program: Path, others: Iterable[Path]) -> Check:
    """A check's result with the marker's folders taken out of all its texts, so that a student may read it."""
    own = [Path(os.path.abspath(program)).parent, program.resolve().parent]  # noqa: PTH100  Links stay.
    usual = [Path.home(), Path.cwd(), temporary_folder(), Path(__file__).parents[1], Path(sys.prefix)]
    known = [each.absolute() for each in (*own, *others, *usual, *map(Path, sys.path))]
    hidden = {folder for each in known for folder in (each, *each.parents) if folder.name}
    # A program runs in a mirror of the disk, where a path on Windows has no colon.
    mirror = rf"{_pattern([temporary_folder()])}{_SLASH}\d+{_SLASH}disk(?:\\+(?=[A-Za-z]\\))?"
    changes = [(mirror, ""), (_pattern(own) + _SLASH, ""), (rf"(?<![\w.]){_pattern(hidden)}(?!\w)", "…")]

    def hide(text: str) -> str:
        for pattern, replacement in changes if "/" in text or "\\" in text else ():
            text = re.sub(pattern, replacement, text, flags=re.IGNORECASE)
        return text.encode(errors="replace").decode()

    return replace(
        check,
        message=hide(check.message),
        result=hide(check.result),
        review=hide(check.review),
        traceback=hide(check.traceback),
        printed=hide(check.printed),
    )


def _pattern(folders: Iterable[Path]) -> str:
    """A regular expression for any of some folders, which prefers the longest."""
    texts = sorted(map(str, folders), key=len, reverse=True)
    each = (_SLASH.join(map(re.escape, re.split(_SLASH, text))).replace(":", ":?") for text in texts)
    return f"(?:{'|'.join(each)})"
