"""Telling programs from the modules that help them, without running anything."""

import ast
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from mcgui.students.errors import ProgramError
from mcgui.students.snapshots import imported_modules, is_program_file, parse, read_code

_GYM = {"gym", "gymnasium", "stable_baselines3"}


class _Outline(NamedTuple):
    """What a Python file's text shows of its purpose."""

    is_readable: bool = False
    imports: frozenset[str] = frozenset()
    names_agent: bool = False  # Whether it defines the name Agent.
    can_act: bool = False  # Whether it has a class with an agent's method.
    takes_task: bool = False  # Whether a function has an argument named task, as an agent's __init__ does.


class ProgramRoles:
    """Which of some Python files and notebooks are programs to mark, and which only help those."""

    def __init__(self, files: Iterable[Path], earlier: "ProgramRoles | None" = None) -> None:
        """The texts that `earlier` has read are not parsed again, even if their files have moved."""
        self._by_text: dict[str, _Outline] = earlier._by_text if earlier else {}
        self._outlines = {file: _outline(file, self._by_text) for file in files if is_program_file(file)}
        self._imported = {file.parent / name for file, each in self._outlines.items() for name in each.imports}
        self._script_folders = {file.parent for file, each in self._outlines.items() if each.imports & _GYM}

    def to_mark(self, files: Iterable[Path]) -> list[Path]:
        """Those of a student's files to mark: the agents and scripts, or else whatever was meant as one."""
        own = [each for each in files if each in self._outlines and not self.is_helper(each)]
        if not any(map(self._learns, own)):
            return own
        return [each for each in own if self._learns(each) or not self._outlines[each].is_readable]

    def is_helper(self, file: Path) -> bool:
        """Whether a file is a module that another imports, or only uses another file's agent."""
        if (outline := self._outlines.get(file)) is None:
            return False
        is_imported = self.is_imported(file)
        if self._is_agent(file):  # A base class that another file's agent builds on is no program of its own.
            return is_imported and not outline.names_agent
        return is_imported or file.stem == "__init__" or any(map(self._is_agent, self._imported_by(file)))

    def is_imported(self, path: Path) -> bool:
        """Whether a module or a folder, or a package that it lies in, is imported by a file beside it."""
        module = path.with_suffix("") if path.suffix == ".py" else path
        return not self._imported.isdisjoint([module, *path.parents])

    def _imported_by(self, file: Path) -> list[Path]:
        paths = (file.with_name(f"{name}.py") for name in self._outlines[file].imports)
        return [each for each in paths if each in self._outlines and each != file]

    def _is_agent(self, file: Path) -> bool:
        """Whether a file has an agent for mcgui. A script's own class named Agent is a part of that script."""
        outline = self._outlines[file]
        has_class = outline.names_agent or outline.can_act
        return has_class and (outline.takes_task or file.parent not in self._script_folders)

    def _learns(self, file: Path) -> bool:
        """Whether a file has an agent, or is a script that uses Gymnasium."""
        outline = self._outlines[file]
        uses_gym = any(self._outlines[each].imports & _GYM for each in (file, *self._imported_by(file)))
        return uses_gym or outline.names_agent or outline.can_act


def _outline(file: Path, by_text: dict[str, _Outline]) -> _Outline:
    """A file's outline, which is taken from `by_text` or added to it."""
    if not file.is_file():  # Reading a pipe would wait for ever.
        return _Outline()
    try:
        if (text := read_code(file)[0]) in by_text:
            return by_text[text]
        nodes = list(ast.walk(parse(text)))
    except (ProgramError, SyntaxError, ValueError, RecursionError, MemoryError):
        return _Outline()
    methods = (each for node in nodes if isinstance(node, ast.ClassDef) for each in node.body)
    by_text[text] = _Outline(
        is_readable=True,
        imports=frozenset(name.partition(".")[0] for node in nodes for name in imported_modules(node)),
        names_agent=any(map(_names_agent, nodes)),
        can_act=any(isinstance(each, ast.FunctionDef) and each.name in ("act", "agent_step") for each in methods),
        takes_task=any(isinstance(node, ast.arg) and node.arg == "task" for node in nodes),
    )
    return by_text[text]


def _names_agent(node: ast.AST) -> bool:
    if isinstance(node, ast.Assign):
        return any(isinstance(each, ast.Name) and each.id == "Agent" for each in node.targets)
    if isinstance(node, ast.ImportFrom):
        return any(each.asname == "Agent" for each in node.names)
    return isinstance(node, ast.ClassDef) and node.name == "Agent"
