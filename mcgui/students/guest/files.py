"""A private copy of the user's files, made file by file as the program asks for them.

The program runs in a mirror of its own folder, so that even what a C library writes to a relative path stays apart.
Python's file functions also copy a file into the mirror before it is used, and send writes to absolute paths there.
"""

from __future__ import annotations

import builtins
import functools
import io
import os
import pathlib  # noqa: F401  Like shutil, it must meet the real functions when it is imported.
import shutil
import site
import sys
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from .imports import Finder, after_import, patch

LARGEST_COPY = 2**26  # Bytes. A larger file is read where it is, and copied only to be changed.
_SYSTEM = ("/dev", "/proc", "/sys", "/etc", "/usr", "/lib")
# Libraries keep their caches here, and would rebuild them in every run.
_CACHES = (".cache", ".config", ".matplotlib", ".keras", ".local", ".nv", "Library/Caches")
_WRITING_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC


def _folders(*paths: str) -> tuple[str, ...]:
    return tuple(os.path.join(os.path.abspath(each), "") for each in paths)


_LIBRARIES = _folders(
    *_SYSTEM,
    *(os.path.join(os.path.expanduser("~"), each) for each in _CACHES),
    *site.getsitepackages(),
    site.getusersitepackages(),
    os.path.dirname(os.__file__),
    os.path.join(os.path.dirname(__file__), "..", ".."),  # mcgui itself.
)


def is_users(path: str) -> bool:
    """Whether an absolute path is the user's own, and not a library's or the system's."""
    if mirror and path.startswith(mirror.root):
        return True
    return os.path.isabs(path) and not path.startswith(_LIBRARIES) and "site-packages" not in path


def original(path: str) -> str:
    """The path that the user knows, for one that may lie in the mirror."""
    if not (mirror and path.startswith(mirror.root)):
        return path
    rest = path[len(mirror.root) :]
    return f"{rest[1]}:{rest[2:] or os.sep}" if os.name == "nt" and rest[2:3] in ("", os.sep) else rest or os.sep


def mirrored(root: str, path: str) -> str:
    """Where an absolute path lies in the mirror at `root`."""
    drive, rest = os.path.splitdrive(path)
    return os.path.normpath(os.sep.join([root, drive.replace(":", ""), rest]))


class FileChangedError(Exception):
    """The program asked for a file that was saved after the program was named."""


class Mirror:
    """The private copy. `snapshot` maps the program's known files to their copies, or to None if absent."""

    def __init__(self, sandbox: str, snapshot: dict[str, str | None], named_at: float) -> None:
        self.sandbox, self.root = sandbox, os.path.join(sandbox, "disk")
        self.other_reads: set[str] = set()  # The user's files that were read and are not in the snapshot.
        self.open_files: weakref.WeakSet[io.IOBase] = weakref.WeakSet()
        self.read_only = False
        self._snapshot, self._named_at = snapshot, named_at
        self._fetched: set[str] = set()  # From now on, only the mirror counts for these.
        self._removed: tuple[str, ...] = ()  # Folders whose original contents must not come back.
        self._copies: dict[str, tuple[int, int]] = {}  # The size and time of each file as it was copied.
        self._library_path = set(sys.path)
        for path in snapshot:  # A C library cannot ask for them.
            self.fetch(path)

    def fetch(self, path: str, *, to_write: bool = False) -> bool:
        """Copy a file or make a folder in the mirror, once. False if it is a large file that stays where it is."""
        if path in self._fetched or path.startswith(self._removed):
            return True
        if (parent := os.path.dirname(path)) != path:
            self.fetch(parent)
        source, copy = self._snapshot.get(path, path), mirrored(self.root, path)
        if source and os.path.isdir(source):
            os.makedirs(copy, exist_ok=True)
        elif source and os.path.isfile(source) and not os.path.exists(copy):
            if os.path.getsize(source) > LARGEST_COPY and not to_write:
                return False
            shutil.copy2(source, copy)
            self._copies[copy] = _stamp(copy)
        self._fetched.add(path)
        return True

    def redirect(self, given: str, use: str) -> str:
        """The path to use in place of the one that the program gave. `use` is "look", "read" or "write"."""
        absolute = os.path.abspath(given)
        path = original(absolute)
        inside = path != absolute
        if not inside and (absolute.startswith(self.sandbox) or not is_users(path)):
            return given
        if use == "write" and self.read_only:
            raise PermissionError(f"mcgui was only looking at the values, so {path} is not written.")
        if use == "read":
            self._note_read(path)
        if not (inside or use == "write" or path in self._fetched) or not self.fetch(path, to_write=use == "write"):
            return path
        return given if inside else mirrored(self.root, path)

    def entries(self, folder: str) -> list[os.DirEntry[str]]:
        """What the program would find in a folder: the mirror's entries, and the user's that it has not fetched."""
        used = self.redirect(folder, "look")
        found, path = list(os.scandir(used)), original(os.path.abspath(used))
        if path in self._fetched and os.path.isdir(path) and not os.path.join(path, "").startswith(self._removed):
            names = {each.name for each in found}
            found += [each for each in os.scandir(path) if each.name not in names and each.path not in self._fetched]
        return found

    def replace(self, copy: str, text: str) -> None:
        """Give a file of the mirror another text, which does not count as written by the program."""
        with open(copy, "w", encoding="utf-8") as file:
            file.write(text)
        self._copies[copy] = _stamp(copy)

    def note_removed(self, folder: str) -> None:
        self._removed += _folders(original(os.path.abspath(folder)))

    def prepare_import(self, name: str) -> None:
        """Fetch the module or package of this name from each of the user's folders on the search path."""
        package, _, last = name.rpartition(".")
        if not package:
            sys.path[:] = [self._mirrored_entry(each) for each in sys.path]
        for folder in sys.modules[package].__path__ if package else sys.path:
            if isinstance(folder, str) and os.path.abspath(folder).startswith(self.root):
                for file in (f"{last}.py", os.path.join(last, "__init__.py")):
                    self.redirect(os.path.join(folder, file), "read")
                sys.path_importer_cache.pop(folder or os.getcwd(), None)  # It remembers the folder's listing.

    def written(self) -> list[tuple[str, str]]:
        """Each file that the program made or changed: the path that it meant, and where the file is."""
        for file in list(self.open_files):
            with suppress(ValueError, OSError):
                file.flush()
        paths = [
            os.path.join(folder, name)
            for folder, _, names in unredirected(lambda: list(os.walk(self.root)))
            for name in names
            if "__pycache__" not in folder
        ]
        return [(original(each), each) for each in paths if self._copies.get(each) != _stamp(each)]

    def _mirrored_entry(self, entry: str) -> str:
        if entry in self._library_path or not isinstance(entry, str) or not is_users(os.path.abspath(entry)):
            return entry
        self.fetch(path := original(os.path.abspath(entry)))
        return mirrored(self.root, path)

    def _note_read(self, path: str) -> None:
        copy = mirrored(self.root, path)
        is_programs_own = os.path.exists(copy) and self._copies.get(copy) != _stamp(copy)
        if path in self._snapshot or path in self.other_reads or is_programs_own or not os.path.isfile(path):
            return
        status = os.stat(path)
        if self._named_at < max(status.st_mtime, status.st_ctime) <= time.time():
            raise FileChangedError(f"{path} was saved after this work began, and two versions are never mixed.")
        self.other_reads.add(path)


mirror: Mirror | None = None
_inside = threading.local()  # Set while the mirror itself uses the file functions.


def unredirected(function: Callable[[], Any]) -> Any:
    """Call a function with Python's file functions as they usually are."""
    before, _inside.busy = getattr(_inside, "busy", False), True
    try:
        return function()
    finally:
        _inside.busy = before


def enter(sandbox: str, folder: str, snapshot: dict[str, str | None], named_at: float) -> None:
    """From now on the user's files are mirrored, and the working folder is the mirror of `folder`."""
    global mirror
    sys.path[:] = [each for each in sys.path if os.path.abspath(each) != folder]
    new = Mirror(sandbox, snapshot, named_at)
    new.fetch(folder)
    os.chdir(mirrored(new.root, folder))
    mirror = new
    sys.meta_path.insert(0, Finder(lambda name: unredirected(lambda: new.prepare_import(name))))
    after_import("torch", lambda torch: patch(torch, save=_Redirected(torch.save, "", "write")))


class _Redirected:
    """A file function whose paths go through the mirror. `uses` has the use of each of its first arguments."""

    def __init__(self, function: Callable[..., Any], *uses: str) -> None:
        functools.update_wrapper(self, function)
        self._function, self._uses = function, uses

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        if mirror is None or getattr(_inside, "busy", False) or keywords.get("dir_fd") is not None:
            return self._function(*arguments, **keywords)
        return unredirected(functools.partial(self._call, mirror, list(arguments), keywords))

    def __reduce__(self) -> str:
        return self._function.__name__

    def _call(self, mirror: Mirror, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        name = self._function.__name__
        if not arguments:
            arguments = [keywords.pop("file", None) or keywords.pop("path", None) or "."]
        if name in ("listdir", "scandir") and isinstance(arguments[0], (str, os.PathLike)):
            entries = mirror.entries(os.fspath(arguments[0]))
            return [each.name for each in entries] if name == "listdir" else _Listing(entries)
        for index, (use, given) in enumerate(zip(self._uses, arguments)):
            if use == "open":
                mode = arguments[1] if len(arguments) > 1 else keywords.get("mode", keywords.get("flags", "r"))
                use = (
                    "write" if (set(mode) & set("wax+") if isinstance(mode, str) else mode & _WRITING_FLAGS) else "read"
                )
            if use and isinstance(given, (str, bytes, os.PathLike)):
                used = mirror.redirect(os.fsdecode(given), use)
                arguments[index] = given if used == os.fsdecode(given) else used
        result = self._function(*arguments, **keywords)
        if name == "rmdir":
            mirror.note_removed(os.fsdecode(arguments[0]))
        elif isinstance(result, io.IOBase) and result.writable():
            mirror.open_files.add(result)
        return result


class _Listing:
    """What `os.scandir` returns: an iterator that is also a context manager."""

    def __init__(self, entries: list[os.DirEntry[str]]) -> None:
        self._entries = iter(entries)

    def __iter__(self) -> Iterator[os.DirEntry[str]]:
        return self

    def __next__(self) -> os.DirEntry[str]:
        return next(self._entries)

    def __enter__(self) -> _Listing:
        return self

    def close(self, *_: object) -> None:
        """Nothing is open."""

    __exit__ = close


def intercept() -> None:
    """Replace Python's file functions by ones that go through the mirror, once there is one."""
    patch(builtins, open=_Redirected(io.open, "open"))
    patch(io, open=builtins.open)
    uses = {
        ("open",): ["open"],
        ("look",): ["stat", "lstat", "access", "listdir", "scandir", "chdir"],
        ("write",): ["mkdir", "rmdir", "remove", "unlink", "truncate", "chmod", "utime"],
        ("write", "write"): ["rename", "replace", "link"],
        ("", "write"): ["symlink"],
    }
    for use, names in uses.items():
        patch(os, **{name: _Redirected(getattr(os, name), *use) for name in names})
    if os.name == "nt":  # These do not call os.stat there.
        patch(os.path, **{name: _Redirected(getattr(os.path, name), "look") for name in ("exists", "isfile", "isdir")})


def _stamp(path: str) -> tuple[int, int]:
    status = os.stat(path)
    return status.st_size, status.st_mtime_ns
