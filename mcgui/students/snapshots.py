"""A program's files as they were when the user named it. Saving them again does not change work under way."""

import ast
import atexit
import bisect
import functools
import hashlib
import os
import shutil
import tempfile
import threading
import time
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from importlib.util import decode_source
from pathlib import Path

from mcgui.students.errors import ProgramError
from mcgui.students.guest.files import LARGEST_COPY
from mcgui.students.notebooks import notebook_as_script

SUFFIXES = (".py", ".ipynb")
MAX_BYTES = {".py": 2**22, ".ipynb": 2**27}  # A notebook holds its pictures too.
_LONGEST_PATH = 260
_folders: dict[int, Path] = {}  # By process, since a fork of the host may end before the host, or after it.
_making = threading.Lock()


def temporary_folder() -> Path:
    """The folder of this process's snapshots and guests' files. If the process is killed, its launchers remove it."""
    with _making:
        if (host := os.getpid()) not in _folders:
            folder = _folders[host] = Path(tempfile.mkdtemp(prefix="mcgui-")).resolve()  # As `getcwd` will give it.
            atexit.register(lambda: shutil.rmtree(folder, ignore_errors=True) if os.getpid() == host else None)
        _folders[host].mkdir(0o700, exist_ok=True)  # The system clears out old temporary files.
        return _folders[host]


def is_program_file(source: object) -> bool:
    return isinstance(source, str | os.PathLike) and Path(source).suffix.lower() in SUFFIXES


def read_code(path: Path) -> tuple[str, tuple[int, ...]]:
    """A file's Python text, and for a notebook the line at which each code cell begins. Nothing is run."""
    suffix = path.suffix.lower()
    limit = MAX_BYTES.get(suffix, MAX_BYTES[".py"])
    try:
        with path.open("rb") as stream:
            content = stream.read(limit + 1)
    except OSError as error:
        raise ProgramError(f"Cannot read {path}: {error.strerror or error}.") from None
    if len(content) > limit:
        raise ProgramError(f"Such a file may have {limit // 2**20} MB at most.", str(path))
    try:
        text = decode_source(content)
    except (SyntaxError, UnicodeError):
        reason = "Python reads UTF-8, and this file is in another encoding, such as UTF-16 or ANSI. Save it as UTF-8."
        raise ProgramError(reason, str(path)) from None
    return notebook_as_script(text, str(path)) if suffix == ".ipynb" else (text, ())


class Snapshot:
    """A frozen copy of a user's program: its file, the local modules that it imports, and the data files it names."""

    def __init__(self, file: str | os.PathLike[str]) -> None:
        self.taken_at = time.time()
        self.path = Path(os.path.abspath(Path(file).expanduser()))  # noqa: PTH100  Links stay, and ".." goes.
        self.text, self._cells = read_code(self.path)
        try:
            self.trees = {self.path: parse(self.text)}  # Of all its Python files, its own first.
        except (SyntaxError, ValueError) as error:
            line, source = getattr(error, "lineno", None), (getattr(error, "text", None) or "").strip()
            reason = f"{type(error).__name__}: {getattr(error, 'msg', error)}"
            raise self.placed(ProgramError(reason, str(self.path), line, source)) from None
        self.copies: dict[str, str | None] = {}  # Each file's copy. A folder is itself, and a missing file is None.
        self._adding = threading.Lock()
        self._keep(self.path, self.text.encode())
        self._search(self.trees[self.path], self.path.parent)

    @property
    def files(self) -> list[Path]:
        """The paths of the user's files that belong to the program, for watching them for changes."""
        return [Path(path) for path, copy in list(self.copies.items()) if copy and not Path(copy).is_dir()]

    @property
    def is_notebook(self) -> bool:
        return self.path.suffix.lower() == ".ipynb"

    def nodes(self) -> Iterator[ast.AST]:
        """Every node of the syntax trees of all its Python files."""
        return (node for tree in self.trees.values() for node in nodes_of(tree))

    def imports(self, package: str) -> bool:
        return any(name.partition(".")[0] == package for node in self.nodes() for name in imported_modules(node))

    def digest(self, *settings: str) -> str:
        """A hash of the files' contents, and of whatever else decides what the program does."""
        others = sorted(each for each in self.files if each != self.path)
        parts = [self.text, *(f"{each.name} {self._version(each)}" for each in others), *settings]
        return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:16]

    def versions(self) -> dict[str, str]:
        """A hash (or size and time) of each file's contents, by its path relative to the program's folder."""
        folder = self.path.parent
        return {
            os.path.relpath(path, folder) if path.drive == folder.drive else str(path): self._version(path)
            for path in self.files
        }

    def add(self, paths: Iterable[str]) -> None:
        """Add to the program's frozen copy the files that a run has read, unless they have changed since."""
        with self._adding:
            for path in map(Path, set(paths) - self.copies.keys()):
                with suppress(OSError):
                    if not self.taken_at < path.stat().st_ctime <= time.time():
                        self._keep(path)

    def placed(self, error: ProgramError) -> ProgramError:
        """The error with its line number converted to a cell and a line within it, if the program is a notebook."""
        if not (self._cells and error.line and error.file == str(self.path)) or error.cell:
            return error
        cell = bisect.bisect_right(self._cells, error.line)
        return replace(error, cell=cell, line=error.line - self._cells[cell - 1] + 1, traceback=f"    {error.source}")

    def _version(self, path: Path) -> str:
        """The hash of a file's contents, or for a large file its size and time."""
        copy = Path(self.copies[str(path)] or "")
        return repr((copy.stat().st_size, copy.stat().st_mtime_ns)) if copy == path else copy.name

    def _keep(self, path: Path, content: bytes | None = None) -> None:
        """Store a copy of one of the program's files under its hash, so that unchanged data is copied only once."""
        copy = path
        if not (path.is_dir() or (content is None and path.stat().st_size > LARGEST_COPY)):
            content = path.read_bytes() if content is None else content
            copy = temporary_folder() / hashlib.sha256(content).hexdigest()
            with _making:
                if not copy.exists():
                    copy.write_bytes(content)
                    copy.chmod(path.stat().st_mode | 0o600)  # It may be a command that the program runs.
        self.copies = self.copies | {str(path): str(copy)}  # Other threads may be reading the old one.

    def _search(self, tree: ast.Module, folder: Path) -> None:
        """Add to the program's frozen copy the local modules that a file imports, and the files that its text names."""
        bases = dict.fromkeys([self.path.parent, folder, *_added_to_path(tree, folder)])
        for node in nodes_of(tree):
            for name in imported_modules(node):
                for base in bases:
                    self._take_module(base, name.split("."))
            if isinstance(node, ast.Constant) and isinstance(node.value, str) and 0 < len(node.value) < _LONGEST_PATH:
                self._take_named_file(node.value)

    def _take_module(self, folder: Path, parts: list[str]) -> None:
        """Add to the program's frozen copy the module with this dotted name, and its packages, if they are local."""
        for part in filter(None, parts):
            for path in (folder / f"{part}.py", folder / part / "__init__.py"):
                if path not in self.trees and path.is_file():
                    self._keep(path)
                    self.trees[path] = ast.Module([], [])
                    with suppress(SyntaxError, ValueError):  # The program reports it, if it does import it.
                        self.trees[path] = parse(decode_source(Path(self.copies[str(path)] or path).read_bytes()))
                    self._search(self.trees[path], path.parent)
            folder /= part

    def _take_named_file(self, text: str) -> None:
        """Add to the program's frozen copy the file or folder that a string in its source names by a relative path."""
        with suppress(OSError, ValueError):  # Most texts are no path.
            path = Path(os.path.normpath(self.path.parent / text))
            if str(path) in self.copies or Path(text).is_absolute() or "\n" in text:
                return
            if path.is_file() and path.suffix == ".py":  # Another Python may run it, and cannot ask for its modules.
                self._keep(path)
                own_trees = dict(self.trees)
                with suppress(SyntaxError):
                    self._search(parse(decode_source(path.read_bytes())), path.parent)
                self.trees = own_trees
            elif path.is_file() or path.is_dir():
                self._keep(path)
            elif path.suffix[1:].isalnum() and " " not in path.suffix:
                self.copies[str(path)] = None  # It stays missing, even if it is made while runs are under way.


@functools.lru_cache(8)
def parse(text: str) -> ast.Module:
    """The syntax tree of a Python text. Watching, loading and checking a program share it, so nobody may change it."""
    with warnings.catch_warnings(action="ignore"):  # Such as that of "\l" in a plot's label.
        return ast.parse(text)


@functools.lru_cache(16)
def nodes_of(tree: ast.Module) -> tuple[ast.AST, ...]:
    """All the nodes of a file's syntax tree. A program is searched many times, and walking its tree is slow."""
    return tuple(ast.walk(tree))


def _added_to_path(tree: ast.Module, folder: Path) -> Iterator[Path]:
    """The folders near a file that its calls such as `sys.path.insert(0, ROOT / "src")` may mean."""
    for node in nodes_of(tree):
        match node:
            case ast.Call(ast.Attribute(ast.Attribute(ast.Name("sys"), "path"), "append" | "insert")):
                texts = [each.value for each in ast.walk(node) if isinstance(each, ast.Constant)]
                for text in (each for each in texts if isinstance(each, str) and not Path(each).is_absolute()):
                    places = (Path(os.path.normpath(each / text)) for each in (folder, folder.parent))
                    yield from [each for each in places if os.path.isdir(each)][:1]  # noqa: PTH112  It never raises.


def imported_modules(node: ast.AST) -> list[str]:
    """The dotted names of the modules that a statement may import."""
    if isinstance(node, ast.Import):
        return [each.name for each in node.names]
    return [f"{node.module or ''}.{each.name}" for each in node.names] if isinstance(node, ast.ImportFrom) else []
