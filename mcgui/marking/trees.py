"""A folder or a zip as a tree of files on disk. Zips are unpacked within limits, into a folder of mcgui's own."""

import errno
import itertools
import os
import re
import shutil
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from mcgui.core.errors import InputError
from mcgui.storage.exports import LIST
from mcgui.storage.files import file_errors
from mcgui.students.snapshots import is_program_file

MAX_FILES, MAX_BYTES = 50_000, 2**31  # Of a class.
MAX_INNER_FILES, MAX_INNER_BYTES = 2_000, 2**28  # Of one student's zip, with the zips inside it.
MAX_FILE_BYTES = 2**27  # A larger file, such as a video, stays in its zip.
MAX_NESTED_ZIPS, _MAX_FOLDER_DEPTH = 4, 30
_CLUTTER = {"__macosx", "__pycache__", "site-packages", "node_modules", "thumbs.db", "desktop.ini"}
_NOT_ON_WINDOWS = re.compile(r'[<>:"|?*\x00-\x1f]|[ .]$|^(con|prn|aux|nul|com\d|lpt\d) *(\.|$)', re.IGNORECASE)
_DAMAGE = zipfile.BadZipFile, zlib.error, EOFError, ValueError, OSError, NotImplementedError
_COMPRESSIONS = zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2


@dataclass(eq=False)
class FileNode:
    """A file, folder or unpacked zip among the submissions. `name` is as it was handed in, not as it is on disk."""

    name: str
    path: Path
    origin: Path  # Its path as the user sees it, with zips as folders, such as class.zip/ann/agent.py.
    parent: "FileNode | None" = None
    is_folder: bool = False
    children: list["FileNode"] = field(default_factory=list)
    problem: str = ""  # Why it could not be opened.

    def add(self, name: str, path: Path, *, is_folder: bool) -> "FileNode":
        origin = self.origin / f"./{name}"  # Or Windows would take a zip's folder "C:" for a drive.
        self.children.append(FileNode(_as_text(name), path, origin, self, is_folder))
        return self.children[-1]

    def files(self) -> Iterator["FileNode"]:
        """The files in this folder at any depth, or this entry itself if it is a file."""
        if not self.is_folder:
            yield self
        for child in self.children:
            yield from child.files()

    def name_within(self, folder: "FileNode | None") -> str:
        """This entry's path relative to `folder`, with slashes between the names."""
        return self.name if self.parent in (folder, None) else f"{self.parent.name_within(folder)}/{self.name}"


class _ZipError(Exception):
    """A zip cannot be opened. The message is a clause that says why, such as "it is damaged"."""


class _ClassTooLargeError(Exception):
    """The whole class is past a limit, which is no one student's fault."""


@dataclass
class _Allowance:
    """How many more files and bytes may be unpacked from a zip of submissions."""

    most_files: int
    most_bytes: int
    error: type[Exception] = _ZipError
    files: int = 0
    size: int = 0

    def take(self, files: int, size: int) -> None:
        if self.files + files > self.most_files:
            raise self.error(f"it holds more than {self.most_files:,} files")
        if self.size + size > self.most_bytes:
            raise self.error(f"it unpacks to more than {self.most_bytes // 2**20:,} MB")
        self.files, self.size = self.files + files, self.size + size


def is_zip(name: str | os.PathLike[str]) -> bool:
    return Path(name).suffix.lower() == ".zip"


class TreeReader:
    """Reads folders and zips. `work` is an empty folder to unpack into, and `skipped` are paths to leave out.

    `raise_if_cancelled` is called often.
    """

    def __init__(
        self, work: Path, skipped: Collection[Path] = (), raise_if_cancelled: Callable[[], object] = tuple
    ) -> None:
        self._work, self._skipped = work, {each.resolve() for each in skipped}
        self._raise_if_cancelled = raise_if_cancelled
        self._numbers, self._class_allowance = itertools.count(), _Allowance(MAX_FILES, MAX_BYTES, _ClassTooLargeError)

    def read(self, place: Path) -> FileNode:
        """The tree of a place that the user named. A fault of a zip inside it is only that entry's `problem`."""
        if not place.exists():
            raise InputError(f"There is no file or folder {place}.")
        name = Path(os.path.abspath(place)).name  # noqa: PTH100  A link keeps its name, and "." gets one.
        root = FileNode(_as_text(name), place, place, is_folder=place.is_dir())
        try:
            if root.is_folder:
                with file_errors(place, "read"):
                    self._list(root, [place.resolve()])
            elif is_zip(place):
                self._unpack(root, None)
            # A zip that is all there is may hold the whole class, so it has the class's limits.
            inner, depth = root, 1
            while len(inner.children) == 1 and depth < MAX_NESTED_ZIPS:
                (inner,) = inner.children
                if is_zip(inner.name) and not inner.is_folder and "_assignsubmission_" not in inner.name_within(None):
                    depth += 1
                    self._open_inner(inner, None, depth)
            self._open_zips_in(inner, None, depth)
        except (_ZipError, _ClassTooLargeError) as error:
            raise InputError(f"Cannot mark {place}: {error}.") from None
        return root

    def new_folder(self) -> Path:
        """An empty folder with a short name, since Windows limits the length of a path."""
        folder = self._work / str(next(self._numbers))
        with file_errors(folder, "make"):
            folder.mkdir()
        return folder

    def _list(self, folder: FileNode, above: list[Path]) -> None:
        """Add a real folder's contents to its entry. `above` keeps a link from leading round in a circle."""
        self._raise_if_cancelled()
        for path in sorted(folder.path.iterdir()):
            if _is_clutter(path.name) or (real := Path(os.path.realpath(path))) in self._skipped or real in above:
                continue
            self._class_allowance.take(1, 0)
            entry = folder.add(path.name, path, is_folder=os.path.isdir(path))  # noqa: PTH112
            try:
                if entry.is_folder and _is_generated([each.name for each in path.iterdir()]):
                    folder.children.pop()
                elif entry.is_folder and len(above) < _MAX_FOLDER_DEPTH:
                    self._list(entry, [*above, real])
            except OSError as error:
                entry.is_folder, entry.problem = False, f"it cannot be read: {error.strerror}"

    def _open_zips_in(self, folder: FileNode, allowance: _Allowance | None, depth: int) -> None:
        """Unpack the zips in a folder, and those in them. Each outermost one has an allowance of its own."""
        for entry in [each for each in folder.files() if is_zip(each.name) and not each.problem]:
            own = allowance or _Allowance(MAX_INNER_FILES, MAX_INNER_BYTES)
            if self._open_inner(entry, own, depth + 1):
                self._open_zips_in(entry, own, depth + 1)

    def _open_inner(self, entry: FileNode, allowance: _Allowance | None, depth: int) -> bool:
        """Unpack a zip that lies among the submissions, or record why not. The result says whether it was unpacked."""
        try:
            if depth > MAX_NESTED_ZIPS:
                raise _ZipError(f"zips are opened only {MAX_NESTED_ZIPS} deep")
            self._unpack(entry, allowance)
        except _ZipError as error:
            entry.problem, entry.is_folder, entry.children = str(error), False, []
        return entry.is_folder

    def _unpack(self, entry: FileNode, allowance: _Allowance | None) -> None:
        """Turn a zip's entry into a folder's. Its limits are tested first, by the sizes that it declares."""
        try:
            with zipfile.ZipFile(entry.path) as archive:
                members = _wanted_members(archive)
                if any(member.flag_bits & 1 for _, member in members):
                    raise _ZipError("it needs a password")
                if any(member.compress_type not in _COMPRESSIONS for _, member in members):
                    raise _ZipError("it has an unusual compression, such as Deflate64 or LZMA")
                size = sum(member.file_size for _, member in members if not _is_too_large(member))
                for each in filter(None, (allowance, self._class_allowance)):
                    each.take(len(members), size)
                entry.path, entry.is_folder = self.new_folder(), True
                folders: dict[tuple[str, ...], FileNode] = {(): entry}
                for names, member in members:
                    self._raise_if_cancelled()
                    self._write(archive, member, names, folders)
        except _DAMAGE as error:
            if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):  # That is for a wrong offset.
                raise InputError(f"Cannot unpack {entry.name}: {error.strerror}.") from None
            raise _ZipError("it is damaged, or is not a zip") from None

    def _write(
        self,
        archive: zipfile.ZipFile,
        member: zipfile.ZipInfo,
        names: tuple[str, ...],
        folders: dict[tuple[str, ...], FileNode],
    ) -> None:
        """Extract one member of a zip, and the folders that lead to it. A link is written as a plain file."""
        for end in range(1, len(names) + 1):
            parent, name = folders[names[: end - 1]], names[end - 1]
            if end == len(names) and not member.filename.endswith(("/", "\\")):
                entry = parent.add(name, self.free_path(parent.path, name), is_folder=False)
                if _is_too_large(member):
                    entry.problem = f"it is larger than {MAX_FILE_BYTES // 2**20} MB"
                    return
                with archive.open(member) as packed, entry.path.open("xb") as file:
                    shutil.copyfileobj(packed, file)
            elif names[:end] not in folders:
                path = self.free_path(parent.path, name, longest=32)
                path.mkdir()
                folders[names[:end]] = parent.add(name, path, is_folder=True)

    def free_path(self, folder: Path, name: str, longest: int = 80) -> Path:
        """A new path in a folder. It has this name if every system allows that, and otherwise a number."""
        if len(name.encode()) <= longest and not _NOT_ON_WINDOWS.search(name) and not (folder / name).exists():
            return folder / name
        ending = re.search(r"\.[A-Za-z]{1,5}$|$", name)
        return self.free_path(folder, f"{next(self._numbers)}{ending and ending[0]}")


def _wanted_members(archive: zipfile.ZipFile) -> list[tuple[tuple[str, ...], zipfile.ZipInfo]]:
    """The members of a zip that are not clutter, each with the names of its folders and its own."""
    named = [(_names_of(each), each) for each in archive.infolist()]
    contents: dict[tuple[str, ...], list[str]] = {}
    for names, _ in named:
        contents.setdefault(names[:-1], []).extend(names[-1:])
    generated = {folder for folder, names in contents.items() if _is_generated(names)}
    wanted = []
    for names, member in named:
        ends = (i for i, name in enumerate(names) if _is_clutter(name) or names[: i + 1] in generated)
        if (end := next(ends, None)) is None:
            wanted.append((names, member))
        elif end:  # A student whose folder holds only clutter still has that folder.
            wanted.append((names[:end], zipfile.ZipInfo("/")))
    folders = {names: member for names, member in wanted if member.filename == "/"}
    return [each for each in wanted if each[1].filename != "/"] + list(folders.items())


def _names_of(member: zipfile.ZipInfo) -> tuple[str, ...]:
    """The path of a zip's member as a list of names, without any part that would lead out of the zip."""
    text = member.filename
    if not member.flag_bits & 0x800:  # Python has then read it as cp437, but macOS and Linux write UTF-8.
        with suppress(UnicodeError):
            text = text.encode("cp437").decode()
    names = [each for each in re.split(r"[/\\]", _as_text(text)) if each.strip(".")]
    return (*names[:-1][:_MAX_FOLDER_DEPTH], *names[-1:])


def _as_text(name: str) -> str:
    """A file's name with its accents composed, and without bytes that are not text."""
    return unicodedata.normalize("NFC", name.encode(errors="replace").decode())


def _is_clutter(name: str) -> bool:
    """Whether a name is hidden, or is one that tools leave behind."""
    is_student = "_assignsubmission_" in name and not name.startswith("._")  # One with no first name may have a dot.
    return (name.startswith((".", "~$")) and not is_student) or name.lower() in _CLUTTER


def _is_generated(names: Collection[str]) -> bool:
    """Whether a folder with these files is a virtual environment or mcgui's results, and not also a student's."""
    return ("pyvenv.cfg" in names or LIST in names) and not any(map(is_program_file, names))


def _is_too_large(member: zipfile.ZipInfo) -> bool:
    return member.file_size > MAX_FILE_BYTES and not is_zip(member.filename)
