"""A private copy of the user's files, made file by file as the program asks for them.

The program runs in a mirror of its own folder, so that even what a C library writes to a relative path stays apart.
Python's file functions also copy a file into the mirror before it is used, and send writes to absolute paths there.
"""

from __future__ import annotations

import builtins
import functools
import glob
import io
import os
import pathlib
import shutil
import site
import sys
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib.machinery import all_suffixes
from types import ModuleType
from typing import Any, Literal

from .imports import Finder, after_import, patch

LARGEST_COPY = 2**26  # Bytes. A larger file is read where it is, and copied only to be changed.
_SYSTEM: tuple[str, ...] = ("/dev", "/proc", "/sys", "/etc", "/usr", "/lib", "/System")
if os.name == "nt":  # There C:\dev is a user's folder.
    _SYSTEM = (os.environ.get("SYSTEMROOT", "C:\\Windows"),)
# Libraries keep their caches here, and would rebuild them in every run.
_CACHES = (
    *(".cache", ".config", ".matplotlib", ".keras", ".local", ".nv", "Library/Caches", "Library/Fonts"),
    *("AppData/Local/matplotlib", "AppData/Local/Microsoft/Windows/Fonts"),
)
CACHE_VARIABLE = "MCGUI_GUEST_CACHE"  # Names mcgui's own cache, which other processes write to during a run.
_WRITING_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_PATH_KEYWORDS = ("file", "path", "src", "dst", "f", "filename", "database")
# What a file function does with an argument. For "open" its mode tells, and "" is no path.
Use = Literal["look", "read", "write", "move", "open", ""]


def _folders(*paths: str) -> tuple[str, ...]:
    """Absolute paths that end in a separator, for use as prefixes."""
    return tuple(os.path.join(os.path.abspath(each), "") for each in paths)


_libraries = _folders(
    *_SYSTEM,
    *(os.path.join(os.path.expanduser("~"), each) for each in _CACHES),
    *filter(None, map(os.environ.get, ("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "MPLCONFIGDIR", CACHE_VARIABLE))),
    *site.getsitepackages(),
    site.getusersitepackages(),
    os.path.dirname(os.__file__),
    sys.prefix,
    sys.base_prefix,
    os.path.join(os.path.dirname(__file__), "..", ".."),  # mcgui itself.
)


def is_users(path: str) -> bool:
    """Whether an absolute path is the user's own, and not a library's or the system's."""
    if mirror and path.startswith(mirror.root):
        return True
    is_device = path.startswith("\\\\.\\")  # Such as Windows' nul.
    is_library = os.path.join(path, "").startswith(_libraries) or "site-packages" in path
    return os.path.isabs(path) and not (is_library or is_device)


def original(path: str) -> str:
    """The user's real path for a path that may lie in the program's private copy of the files."""
    if not (mirror and path.startswith(mirror.root)):
        return path
    rest = path[len(mirror.root) :]
    if os.name != "nt":
        return rest or os.sep
    drive, _, rest = rest[1:].partition(os.sep)
    return f"{drive}:\\{rest}" if len(drive) == 1 else f"\\\\{drive}\\{rest}"  # A network share begins with its server.


def mirrored(root: str, path: str) -> str:
    """The path that an absolute path has in the program's private copy of the files, which is at `root`."""
    drive, rest = os.path.splitdrive(path)
    return os.path.normpath(os.sep.join([root, drive.replace(":", ""), rest]))


class FileChangedError(Exception):
    """The program asked for a file that was saved after the program was named."""


class Mirror:
    """The private copy of the user's files in which a program reads and writes, so that the originals never change."""

    def __init__(self, sandbox: str, snapshot: dict[str, str | None], named_at: float) -> None:
        self.sandbox, self.root = sandbox, os.path.join(sandbox, "disk")
        self.other_reads: set[str] = set()  # The user's files that were read and are not in the snapshot.
        self._snapshot, self._named_at = snapshot, named_at
        self._fetched: set[str] = set()  # From now on, only the mirror counts for these.
        self._removed: tuple[str, ...] = ()  # Folders whose original contents must not come back.
        self._copies: dict[str, tuple[int, int]] = {}  # The size and time of each file as it was copied.
        # Packages that pip has installed may need compiled files beside them, so they are imported where they are.
        self._installed = {each for each in sys.path if glob.glob(os.path.join(glob.escape(each), "*.dist-info"))}
        for path in snapshot:  # A C library cannot ask for them.
            self.fetch(path)

    def fetch(self, path: str, *, to_write: bool = False) -> bool:
        """Copy one of the user's files or folders into the private copy. False if it is too large to copy."""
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

    def redirect(self, given: str, use: Use) -> str:
        """The path in the private copy of the user's files to use in place of the one that the program gave."""
        absolute = os.path.abspath(given)
        path = original(absolute)
        inside = path != absolute
        if not inside and (absolute.startswith(self.sandbox) or not is_users(path)):
            return given
        writes = use in ("write", "move")
        if writes and read_only:
            raise PermissionError(f"mcgui was only looking at the values, so {path} is not written.")
        if use == "read":
            flush_open_files()  # mcgui holds on to a returned function's variables, so its files stay open.
            self._note_read(path)
        if use == "move" and os.path.isdir(path):
            for folder, _, names in os.walk(path):
                for name in ("", *names):
                    self.fetch(os.path.normpath(os.path.join(folder, name)), to_write=True)
        # A folder is always the mirror's, since what is in it can be changed through a descriptor or by `chdir`.
        is_mirrored = inside or writes or path in self._fetched or path.startswith(self._removed) or os.path.isdir(path)
        copy = mirrored(self.root, path)
        if not ((is_mirrored or os.path.lexists(copy)) and self.fetch(path, to_write=writes)):
            return path
        return given if inside and os.pardir not in given else copy

    def entries(self, folder: str) -> list[_Entry]:
        """A folder's listing as the program should see it: the private copy's files, and the user's not yet copied."""
        used = self.redirect(folder, "look")
        found, path = list(os.scandir(used)), original(os.path.abspath(used))
        if path in self._fetched and os.path.isdir(path) and not os.path.join(path, "").startswith(self._removed):
            names = {each.name for each in found}
            found += [each for each in os.scandir(path) if each.name not in names and each.path not in self._fetched]
        return [_Entry(folder, each) for each in sorted(found, key=lambda each: each.name)]

    def replace(self, copy: str, text: str) -> None:
        """Change the text of a file in the private copy, without counting that as written by the program."""
        with open(copy, "w", encoding="utf-8") as file:
            file.write(text)
        self._copies[copy] = _stamp(copy)

    def note_removed(self, folder: str) -> None:
        """Record that the program has removed or renamed this folder."""
        self._removed += _folders(original(os.path.abspath(folder)))

    def prepare_import(self, name: str) -> None:
        """Copy the user's module or package of this name into the private copy, just before it is imported."""
        package, _, last = name.rpartition(".")
        if not package:
            sys.path[:] = [self._mirrored_entry(each) for each in sys.path]
        for folder in sys.modules[package].__path__ if package else sys.path:
            if isinstance(folder, str) and os.path.abspath(folder).startswith(self.root):
                for file in (*(last + suffix for suffix in all_suffixes()), os.path.join(last, "__init__.py")):
                    self.redirect(os.path.join(folder, file), "read")
                sys.path_importer_cache.pop(folder or os.getcwd(), None)  # It remembers the folder's listing.

    def written(self) -> list[tuple[str, str]]:
        """Each file that the user's program made or changed: the path that it gave, and where the file really is."""
        flush_open_files()
        paths = [
            os.path.join(folder, name)
            for folder, _, names in unredirected(lambda: list(os.walk(self.root)))
            for name in names
            if "__pycache__" not in folder
        ]
        return [(original(each), each) for each in paths if self._copies.get(each) != _stamp(each)]

    def _mirrored_entry(self, entry: str) -> str:
        """An entry of `sys.path`, redirected into the private copy of the files if it is a folder of the user's."""
        if not isinstance(entry, str) or entry in self._installed or not is_users(os.path.abspath(entry)):
            return entry
        self.fetch(path := original(os.path.abspath(entry)))
        return mirrored(self.root, path)

    def _note_read(self, path: str) -> None:
        """Record that the program reads another of the user's files, and refuse one that has changed meanwhile."""
        copy = mirrored(self.root, path)
        is_programs_own = os.path.exists(copy) and self._copies.get(copy) != _stamp(copy)
        if path in self._snapshot or path in self.other_reads or is_programs_own or not os.path.isfile(path):
            return
        status = os.stat(path)
        if self._named_at < max(status.st_mtime, status.st_ctime) <= time.time():
            raise FileChangedError(f"{path} was saved after this work began, and two versions are never mixed.")
        self.other_reads.add(path)


mirror: Mirror | None = None
read_only = False  # True while the program is only being asked for its values.
open_files: weakref.WeakSet[io.IOBase] = weakref.WeakSet()  # Those that the program has opened to write.
_inside = threading.local()  # Set while the mirror itself uses the file functions.


def flush_open_files() -> None:
    for file in list(open_files):
        with suppress(ValueError, OSError, RuntimeError):  # It is closed, or in the middle of a write.
            file.flush()


def unredirected(function: Callable[[], Any]) -> Any:
    """Call a function with file access not redirected to the program's private copy of the user's files."""
    before, _inside.busy = getattr(_inside, "busy", False), True
    try:
        return function()
    finally:
        _inside.busy = before


def enter(new: Mirror, folder: str) -> None:
    """Start redirecting the program's file access to the private copy `new`, and change to its copy of `folder`."""
    global mirror, _libraries
    _libraries = tuple(each for each in _libraries if not os.path.join(folder, "").startswith(each))  # As in /usr/src.
    sys.path[:] = [each for each in sys.path if os.path.abspath(each) != folder]
    new.fetch(folder)
    os.chdir(mirrored(new.root, folder))
    mirror = new
    sys.meta_path.insert(0, Finder(lambda name: unredirected(lambda: new.prepare_import(name))))
    # These open their files in C.
    after_import("torch", lambda torch: patch(torch, save=_Redirected(torch.save, "", "write")))
    after_import("sqlite3", lambda sqlite: patch(sqlite, connect=_Redirected(sqlite.connect, "write")))
    after_import("cv2", lambda cv2: patch(cv2, imwrite=_Redirected(cv2.imwrite, "write")))


class _Redirected:
    """A wrapper of a file function, such as `open`, that redirects paths to a private copy of the user's files."""

    def __init__(self, function: Callable[..., Any], *uses: Use) -> None:
        functools.update_wrapper(self, function)
        self._function, self._uses = function, uses

    def __call__(self, *given: Any, **keywords: Any) -> Any:
        used, name = mirror, self._function.__name__
        if used is None or getattr(_inside, "busy", False) or keywords.get("dir_fd") is not None:
            return self._function(*given, **keywords)
        arguments = [*given, *(keywords.pop(each) for each in _PATH_KEYWORDS if each in keywords)]
        if name in ("listdir", "scandir") and isinstance(folder := (arguments or [None])[0] or ".", (str, os.PathLike)):
            entries = unredirected(lambda: used.entries(os.fspath(folder)))
            return [each.name for each in entries] if name == "listdir" else _Listing(entries)
        unredirected(lambda: self._redirect(used, arguments, keywords))
        is_folder = self._uses[0] == "move" and unredirected(lambda: os.path.isdir(arguments[0]))
        result = self._function(*arguments, **keywords)
        if name == "rmdir" or is_folder:
            used.note_removed(os.fsdecode(arguments[0]))
        elif isinstance(result, io.IOBase) and result.writable():
            open_files.add(result)
        return result

    def __reduce__(self) -> str:
        return self._function.__name__

    def _redirect(self, mirror: Mirror, arguments: list[Any], keywords: dict[str, Any]) -> None:
        """Replace the paths among a file function's arguments with their places in the private copy."""
        for index, (use, given) in enumerate(zip(self._uses, arguments)):
            if not (use and isinstance(given, (str, bytes, os.PathLike))):
                continue
            if use == "open":
                mode = keywords.get("flags", arguments[1] if len(arguments) > 1 else keywords.get("mode", "r"))
                writes = set(mode) & set("wax+") if isinstance(mode, str) else mode & _WRITING_FLAGS
                use, given = ("write", os.devnull if read_only else given) if writes else ("read", given)
            used = mirror.redirect(os.fsdecode(given), use)
            arguments[index] = given if used == os.fsdecode(given) else used


class _Entry:
    """An entry of `os.scandir`, whose path begins with the folder as the program named it."""

    def __init__(self, folder: str, entry: os.DirEntry[str]) -> None:
        self._entry, self.name, self.path = entry, entry.name, os.path.join(folder, entry.name)

    def __fspath__(self) -> str:
        return self.path

    def __getattr__(self, name: str) -> object:
        return getattr(self._entry, name)


class _Listing:
    """The replacement for the result of `os.scandir`: an iterator that is also a context manager."""

    def __init__(self, entries: list[_Entry]) -> None:
        self._entries = iter(entries)

    def __iter__(self) -> Iterator[_Entry]:
        return self

    def __next__(self) -> _Entry:
        return next(self._entries)

    def __enter__(self) -> _Listing:
        return self

    def close(self, *_: object) -> None:
        """Do nothing, since the listing holds nothing open."""

    __exit__ = close


def intercept() -> None:
    """Patch Python's file functions so that a user's program works in a private copy of the user's files."""
    uses: dict[tuple[Use, ...], list[Callable[..., Any]]] = {
        ("open",): [builtins.open, os.open],
        ("look",): [os.stat, os.lstat, os.access, os.listdir, os.scandir, os.chdir],
        ("write",): [os.mkdir, os.rmdir, os.remove, os.unlink, os.truncate, os.chmod, os.utime],
        ("write", "write"): [os.link, os.symlink],
        ("move", "write"): [os.rename, os.replace],
    }
    if os.name == "nt":  # These go straight to the system there.
        uses["look",] += [os.path.exists, os.path.isfile, os.path.isdir]
        uses["read", "write"] = [shutil.copy2]
    new = {id(each): _Redirected(each, *use) for use, functions in uses.items() for each in functions}
    # Modules that are already imported may hold them under other names, and so do classes of pathlib and glob.
    modules = [each for name, each in sys.modules.items() if name not in ("posix", "nt", "_io")]
    classes = [each for module in (pathlib, glob) for each in vars(module).values() if isinstance(each, type)]
    for owner in (*(each for each in modules if type(each) is ModuleType), *classes):
        for name, member in list(vars(owner).items()):
            if found := new.get(id(member.__func__ if isinstance(member, staticmethod) else member)):
                setattr(owner, name, found)


def _stamp(path: str) -> tuple[int, int]:
    """A file's size and the time of its last change."""
    status = os.stat(path)
    return status.st_size, status.st_mtime_ns
