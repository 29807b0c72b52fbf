"""A Jupyter notebook's code cells as one Python text."""

import ast
import json
import re
import warnings
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from mcgui.students.errors import ProgramError

_LINE_MAGIC = re.compile(r"(\s*)(?:[\w, ]+=\s*)?(!|%|\?)\s*(\w*)\s*(.*)|(\s*)[\w.]+\?\??")
_TRANSPARENT_CELLS = ("time", "capture", "prun")  # Their code runs as usual.
_IGNORED_CELLS = ("bash", "sh", "shell", "script", "html", "javascript", "js", "markdown", "latex", "svg", "timeit")
_CHANGING_LINES = ("run", "load", "store", "reset", "cd")  # These would change what the code does.
_MCGUI_CALLS = ("check", "train", "sweep")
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
    return Notebook(_without_mcgui_calls("\n".join(lines) + "\n"), tuple(first_lines))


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


def _without_mcgui_calls(text: str) -> str:
    """A notebook's code without its own calls of mcgui's check, train and sweep, or what uses their results.

    A function that it checks is called instead. Every line stays where it was.
    """
    if "mcgui" not in text:
        return text
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text)
    except (SyntaxError, ValueError):
        return text
    lines = text.encode().split(b"\n")
    functions = {each.name for each in tree.body if isinstance(each, ast.FunctionDef)}
    callees = {spelling for name in _MCGUI_CALLS for spelling in _spellings(tree, name)} - functions
    for statement in reversed(list(_mcgui_statements(tree.body, callees, set()))):
        checks = _calls(ast.walk(statement), _spellings(tree, "check"))
        given = [ast.unparse(each) for call in checks for each in (*call.args, *(word.value for word in call.keywords))]
        code = next((f"({each})()" for each in given if each in functions or each.startswith("lambda:")), "pass")
        first, last = statement.lineno - 1, (statement.end_lineno or 0) - 1
        before, after = lines[first][: statement.col_offset], lines[last][statement.end_col_offset :]
        lines[first : last + 1] = [before + code.encode() + after, *[b""] * (last - first)]
    return b"\n".join(lines).decode()


def _spellings(tree: ast.Module, function: str) -> set[str]:
    """The names by which some code can call one of mcgui's functions, given its imports."""
    found = {f"mcgui.{function}"}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            found |= {f"{each.asname}.{function}" for each in node.names if each.name == "mcgui" and each.asname}
        elif isinstance(node, ast.ImportFrom) and node.module == "mcgui":
            found |= {each.asname or function for each in node.names if each.name in (function, "*")}
    return found


def _mcgui_statements(body: list[ast.stmt], callees: set[str], results: set[str]) -> Iterator[ast.stmt]:
    """The statements outside functions that call mcgui or read `results`, which gains the names that they assign."""
    for statement in (each for each in body if not isinstance(each, ast.FunctionDef | ast.ClassDef)):
        parts = list(ast.iter_child_nodes(statement))
        inner = [each for each in parts if isinstance(each, ast.stmt)]
        own = [node for part in parts if part not in inner for node in ast.walk(part)]
        if _calls(own, callees) or results & _names(own, ast.Load):
            results |= _names(ast.walk(statement), ast.Store)
            yield statement
        else:
            results -= _names(own, ast.Store)
            yield from _mcgui_statements(inner, callees, results)


def _calls(nodes: Iterable[ast.AST], callees: set[str]) -> list[ast.Call]:
    return [each for each in nodes if isinstance(each, ast.Call) and ast.unparse(each.func) in callees]


def _names(nodes: Iterable[ast.AST], use: type[ast.expr_context]) -> set[str]:
    return {each.id for each in nodes if isinstance(each, ast.Name) and isinstance(each.ctx, use)}


def _refused_line(lines: list[str]) -> int:
    """The number of the first line of a notebook cell that is not valid Python, such as a magic, or 0."""
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse("\n".join(lines))
    except SyntaxError as error:
        magics = (number for number, line in enumerate(lines, 1) if _LINE_MAGIC.fullmatch(line))
        return next((each for each in magics if each >= (error.lineno or 0)), 0)
    return 0
