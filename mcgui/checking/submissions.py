"""Finding the agents in a folder, without running anything."""

import ast
import os
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path

from mcgui.core.errors import InputError
from mcgui.students.errors import ProgramError
from mcgui.students.snapshots import read_code

MAX_FILES = 10_000
_NOT_WORK = ("__MACOSX", "__pycache__", "site-packages", "node_modules")


def find_submissions(places: Iterable[str | os.PathLike[str]]) -> list[Path]:
    """A file that is named is always one. In folders, helper modules and what tools leave behind are not."""
    found: dict[Path, Path] = {}
    for place in (Path(each).expanduser() for each in places):
        if not place.exists():
            raise InputError(f"There is no file or folder {place}.")
        files = _submissions_in(place) if place.is_dir() else [place]
        if not files:
            raise InputError(f"{place} holds no .py or .ipynb file. Unpack any archives in it first.")
        for file in files:
            found.setdefault(file.resolve(), file)
    return list(found.values())


def _submissions_in(folder: Path) -> list[Path]:
    """A student whose file holds no program, or cannot be read, still gets a row that says so."""

    def student(file: Path) -> str:
        return file.stem if file.parent == folder else file.relative_to(folder).parts[0]

    agents = list(_agents_in(folder))
    notebooks = {student(each): each for each in sorted(_files_in(folder, ".ipynb"))}
    agents += [notebooks[each] for each in notebooks.keys() - map(student, agents)]
    return sorted(agents, key=lambda each: [part.casefold() for part in each.parts])


def _agents_in(folder: Path) -> Iterator[Path]:
    files = sorted(_files_in(folder, ".py"))
    trees = {file: _parsed(file) for file in files}
    agents = {file for file, tree in trees.items() if tree and _has_agent(tree)}
    imported = {(file.parent, name) for file, tree in trees.items() if tree for name in _imports(tree)}
    # A script's own class named Agent is a part of that script.
    scripts = {file.parent for file, tree in trees.items() if tree and {"gym", "gymnasium"} & set(_imports(tree))}
    agents = {file for file in agents if file.parent not in scripts or _takes_task(trees[file])}
    students = {file.relative_to(folder).parts[0] for file in agents if file.parent != folder}
    for file, tree in trees.items():
        is_imported = any((each.parent, each.stem) in imported for each in (file, *file.parents))
        if file in agents:
            # A base class that another file's agent builds on is no submission of its own.
            if not is_imported or (tree and _names_agent(tree)):
                yield file
        elif not is_imported and file.relative_to(folder).parts[0] not in students:
            uses_an_agent = tree and any(file.with_name(f"{name}.py") in agents for name in _imports(tree))
            if not uses_an_agent and file.stem != "__init__":
                yield file
        elif not tree and not is_imported:
            yield file


def _files_in(folder: Path, suffix: str) -> Iterator[Path]:
    count = 0
    for parent, folders, names in os.walk(folder):
        folders[:] = [
            each
            for each in folders
            if not (each.startswith(".") or each in _NOT_WORK or Path(parent, each, "pyvenv.cfg").exists())
        ]
        for file in (Path(parent, each) for each in names if not each.startswith(".")):
            if file.suffix.lower() == suffix and file.is_file():
                if (count := count + 1) > MAX_FILES:
                    raise InputError(f"{folder} holds more than {MAX_FILES:,} {suffix} files. Name a smaller folder.")
                yield file


def _parsed(file: Path) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(read_code(file)[0])
    except (ProgramError, SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _names_agent(tree: ast.Module) -> bool:
    return any(
        (isinstance(node, ast.ClassDef) and node.name == "Agent")
        or (isinstance(node, ast.Assign) and any(getattr(each, "id", "") == "Agent" for each in node.targets))
        or (isinstance(node, ast.ImportFrom) and any(each.asname == "Agent" for each in node.names))
        for node in ast.walk(tree)
    )


def _takes_task(tree: ast.Module | None) -> bool:
    return any(isinstance(node, ast.arg) and node.arg == "task" for node in ast.walk(tree or ast.Pass()))


def _has_agent(tree: ast.Module) -> bool:
    methods = (each for node in tree.body if isinstance(node, ast.ClassDef) for each in node.body)
    return _names_agent(tree) or any(isinstance(each, ast.FunctionDef) and each.name == "act" for each in methods)


def _imports(tree: ast.Module) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (each.name.partition(".")[0] for each in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield node.module.partition(".")[0]
