"""Turning a user's training function into a script, so that it can be checked in a process of its own.

The script has the text of the functions and classes that the user wrote, and a copy of the variables that they use.
"""

import ast
import inspect
import io
import linecache
import pickle
import re
import symtable
import sys
import textwrap
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from types import FunctionType, ModuleType

import cloudpickle

from mcgui.core.errors import InputError
from mcgui.students.guest.undo import Undo

_VARIABLES = "variables.bin"
_OPENING = f"""\
import numpy.random.bit_generator as _bits, pickle, sys
sys.path += {{folders!r}}
_copies = pickle.Unpickler(open({_VARIABLES!r}, "rb"))
_copies.persistent_load = globals().get
def _next_copy():  # Rebuilding a generator draws a seed, which would give the car other starts than in marking.
    usual, _bits.randbits = _bits.randbits, int
    copy, _bits.randbits = _copies.load(), usual
    return copy"""


class FunctionScript:
    """Writes a function's script into a folder, and knows where each of its lines came from."""

    def __init__(self, function: Callable[[], object], folder: Path) -> None:
        inner = function.func if isinstance(function, partial) else function
        self.name = inner.__name__.strip("<>") if inspect.isroutine(inner) else type(inner).__name__
        try:
            inspect.signature(function).bind()
        except TypeError:
            raise InputError(f"{self.name} needs arguments. Give them, as in lambda: {self.name}(500).") from None
        self.path, self._modules = folder / "function.py", {"__main__", inner.__module__}
        self._lines = _OPENING.format(folders=[str(Path(each).absolute()) for each in sys.path]).split("\n")
        self._places: dict[int, tuple[int, str]] = {}  # For the script's lines: the line in a cell or file, and whose.
        self._defined: set[str] = set()
        with (folder / _VARIABLES).open("wb") as file:
            self._copies = self._pickler(file)
            self._define("_function", function)
        self.path.write_text("\n".join([*self._lines, "_function()\n"]), "utf-8")

    def line(self, line: int | None) -> int | None:
        """A line of the script, as a line of the user's own cell or file."""
        return self._places[line][0] if line in self._places else None

    def reworded(self, text: str) -> str:
        """A message about the script, with the user's own places."""

        def place(match: re.Match[str]) -> str:
            line, owner = self._places.get(int(match[2]), (0, ""))
            return f"line {line} (in {owner})" if line else self.name

        text = re.sub(r'.*function\.py", line \d+, in <module>\n.*\n', "", text)
        return re.sub(
            r'(File ".*function\.py", |function\.py, |(?<=See ))line (\d+)(, in \S+$)?', place, text, flags=re.M
        ).replace("function.py", self.name)

    def _define(self, name: str, value: object) -> None:
        """Add to the generated script the lines that define a global name, after all that its value needs."""
        if name in self._defined:
            return
        self._defined.add(name)
        if isinstance(value, ModuleType):
            self._lines.append(f"import {value.__name__} as {name}")
        elif type(value) in (int, float, bool, str) and str(value) not in ("inf", "-inf", "nan"):
            self._lines.append(f"{name} = {value!r}")
        elif (source := self._source(value)) and source[0].name == name:
            node, lines, scope = source
            first = min(each.lineno for each in (node, *node.decorator_list))
            text = textwrap.dedent("".join(lines[first - 1 : node.end_lineno])).rstrip("\n")
            text = re.sub(r"(?m)^    nonlocal ", "    global ", text)  # What enclosed it is global now.
            for each in _global_names(symtable.symtable(text, name, "exec")):
                if each in scope:
                    self._define(each, scope[each])
            for number, line in enumerate(text.split("\n"), first):
                self._lines.append(line)
                self._places[len(self._lines)] = number, name
        else:
            try:
                self._pickler(io.BytesIO()).dump(value)  # This defines the user's classes and functions in it.
                self._copies.dump(value)
            except (TypeError, ValueError, RuntimeError, pickle.PicklingError) as error:
                raise InputError(
                    f"{self.name} uses {name}, which cannot be copied ({error}). Make it inside."
                ) from None
            self._lines.append(f"{name} = _next_copy()")

    def _pickler(self, file: io.BufferedIOBase) -> cloudpickle.Pickler:
        """A pickler that leaves the user's own classes and functions to the script's text."""

        def name_of(value: object) -> str | None:
            if source := self._source(value):
                self._define(source[0].name, value)
            return source[0].name if source else None

        return type("Pickler", (cloudpickle.Pickler,), {"persistent_id": staticmethod(name_of)})(file)

    def _source(self, value: object) -> tuple[ast.FunctionDef | ast.ClassDef, list[str], Mapping[str, object]] | None:
        """The definition of a user's function or class, its cell's or file's lines, and the variables that it sees."""
        if not callable(value) or inspect.ismethod(value):
            return None
        value = inspect.unwrap(value)
        if not isinstance(value, type | FunctionType) or value.__module__ not in self._modules:
            return None
        # A class in a notebook does not know its cell, but its methods do.
        members = vars(value).values() if isinstance(value, type) else [value]
        methods = [inspect.unwrap(each) for each in members if isinstance(each, FunctionType | staticmethod)]
        for method in methods:
            lines, line = linecache.getlines(method.__code__.co_filename), method.__code__.co_firstlineno
            for node in ast.walk(ast.parse("".join(lines))):
                if not (isinstance(node, ast.FunctionDef | ast.ClassDef) and node.name == value.__name__):
                    continue
                if node.lineno - len(node.decorator_list) <= line <= (node.end_lineno or 0):
                    enclosed = (inspect.getclosurevars(each).nonlocals for each in methods)
                    return (
                        node,
                        lines,
                        method.__globals__ | {key: cell for each in enclosed for key, cell in each.items()},
                    )
        return None


@contextmanager
def globals_restored(kind: type) -> Iterator[None]:
    """A context after which the global variables that the methods of a user's class name are as they were."""
    methods = [each for owner in kind.__mro__ for each in vars(owner).values() if isinstance(each, FunctionType)]
    places = [(each.__globals__, name) for each in methods for name in each.__code__.co_names]
    before = [(scope, name, scope[name]) for scope, name in places if name in scope]
    undo = Undo(value for _, _, value in before if not isinstance(value, ModuleType))
    try:
        yield
    finally:
        undo()
        for scope, name, value in before:
            scope[name] = value


def _global_names(table: symtable.SymbolTable) -> Iterator[str]:
    """The global names that some code reads or sets, apart from Python's own, such as `__name__`."""
    yield from (each.get_name() for each in table.get_symbols() if each.is_global() and each.get_name()[:2] != "__")
    for child in table.get_children():
        yield from _global_names(child)
