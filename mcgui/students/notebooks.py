"""A Jupyter notebook's code cells as one Python text."""

import ast
import json
import re
import warnings
from typing import NamedTuple

from mcgui.students.errors import ProgramError

_LINE_MAGIC = re.compile(r"(\s*)(?:[\w, ]+=\s*)?(!|%|\?)\s*(\w*)\s*(.*)|(\s*)[\w.]+\?\??")
_TRANSPARENT_CELLS = ("time", "capture", "prun")  # Their code runs as usual.
_IGNORED_CELLS = ("bash", "sh", "shell", "script", "html", "javascript", "js", "markdown", "latex", "svg", "timeit")
_CHANGING_LINES = ("run", "load", "store", "reset", "cd")  # These would change what the code does.
_PYLAB = "import numpy, matplotlib, pylab; from pylab import *"  # What %pylab imports.


class Notebook(NamedTuple):
    """A notebook's code as one script."""

    text: str
    first_lines: tuple[int, ...]  # The line of the text at which each code cell begins.


def notebook_as_script(content: str, path: str) -> Notebook:
    """The script for a notebook's JSON. Shell commands are never run, and harmless magics are passed over."""
    try:
        cells = [each["source"] for each in json.loads(content)["cells"] if each["cell_type"] == "code"]
        texts = ["".join(each) for each in cells]
    except (ValueError, LookupError, TypeError):
        raise ProgramError(
            "This is not a notebook as Jupyter 4 or later saves it. Open it there and save it.", path
        ) from None
    lines: list[str] = []
    first_lines = []
    for number, text in enumerate(texts, 1):
        first_lines.append(len(lines) + 1)
        lines += _python_lines(text.replace("\r\n", "\n"), path, number)
    return Notebook("\n".join(lines) + "\n", tuple(first_lines))


def _python_lines(cell: str, path: str, number: int) -> list[str]:
    """A cell as plain Python, with a line for each of its own so that errors can be placed."""
    # A later cell cannot hold such an import in one file, and every Python that runs it has those features.
    lines = re.sub(r"(?m)^from __future__ import (?!annotations).*", "", cell).split("\n")
    if magic := re.match(r"\s*%%(\w+)", cell):
        if magic[1] in _IGNORED_CELLS:
            return [""] * len(lines)
        if magic[1] not in _TRANSPARENT_CELLS:
            raise ProgramError(f"mcgui cannot run %%{magic[1]}. Write it as plain Python.", path, cell=number)
        lines[cell[: magic.end()].count("\n")] = ""
    # Only a line that Python refuses is a magic: others that begin with % may continue an expression or a text.
    while line := _refused_line(lines):
        if not (magic := _LINE_MAGIC.fullmatch(lines[line - 1])):
            break
        indent, sign, name, rest = magic[1] or magic[5] or "", *magic.group(2, 3, 4)
        if sign == "%" and name in _CHANGING_LINES:
            reason = f"mcgui cannot run %{name}. Write it as plain Python, such as an import."
            raise ProgramError(reason, path, line, lines[line - 1], cell=number)
        while lines[line - 1].endswith("\\") and line < len(lines):
            lines[line - 1], line = "", line + 1
        lines[line - 1] = indent + ({"%time": rest, "%pylab": _PYLAB}.get(f"{sign}{name}") or "pass")
    return lines


def _refused_line(lines: list[str]) -> int:
    """The number of the first line of a notebook cell that is not valid Python, such as a magic, or 0."""
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse("\n".join(lines))
    except SyntaxError as error:
        magics = (number for number, line in enumerate(lines, 1) if _LINE_MAGIC.fullmatch(line))
        return next((each for each in magics if each >= (error.lineno or 0)), 0)
    return 0
