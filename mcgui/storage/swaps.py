"""Moving many files of a folder as one change, which is made whole or not at all."""

import itertools
import json
import os
import shutil
import zlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from mcgui.core.errors import InputError
from mcgui.storage.files import file_errors, write_bytes

WORK = ".mcgui-work"
NEW, OLD, JOURNAL = f"{WORK}/new", f"{WORK}/old", f"{WORK}/moves.json"


class FileMove(NamedTuple):
    """One file's renaming within a folder."""

    source: str  # Both are within the folder.
    target: str
    checksum: str = ""  # Of a new file, which is taken back only if nobody has changed it.


def checksum(path: Path) -> str:
    """A file's size and CRC as text. Empty for a link, a folder, or a missing file."""
    with file_errors(path, "read"):
        if path.is_symlink() or not path.is_file():
            return ""
        with path.open("rb") as file:
            crc = 0
            while piece := file.read(2**20):
                crc = zlib.crc32(piece, crc)
            return f"{file.tell()}-{crc:08x}"


def is_within(name: str) -> bool:
    """Whether a name that was read from a file stays inside its folder, on any system."""
    path = PureWindowsPath(name)
    return bool(path.parts) and not path.anchor and ".." not in path.parts


def free_name(folder: Path, name: str, label: str = "edited") -> str:
    """A name that no file in the folder has, such as `summary-edited.csv` or `summary-edited-2.csv`."""
    stem, ending = os.path.splitext(name)  # noqa: PTH122  The name stays text, with its slashes.
    labels = itertools.chain([label], (f"{label}-{number}" for number in itertools.count(2)))
    return next(free for each in labels if not os.path.lexists(folder / (free := f"{stem}-{each}{ending}")))


def swap(folder: Path, moves: Sequence[FileMove]) -> None:
    """Rename several files of a folder as one change, first writing a journal from which it can be undone.

    The last must bring in a new file. Always call `undo_or_clean_up` afterwards.
    """
    write_bytes(folder / JOURNAL, json.dumps(moves).encode())
    for source, target, is_new in moves:
        with file_errors(folder / (target if is_new else source), "replace"):
            (folder / target).parent.mkdir(parents=True, exist_ok=True)
            (folder / source).replace(folder / target)


def undo_or_clean_up(folder: Path) -> None:
    """Undo a folder's `swap` if it was cut short, and delete its temporary files. This too is safe to cut short."""
    with file_errors(folder, "restore the results in"):
        moves = _read_journal(folder / JOURNAL)
        if moves and (folder / moves[-1].source).exists():
            for move in reversed(moves):
                _undo_move(folder, move)
        (folder / JOURNAL).unlink(missing_ok=True)
    shutil.rmtree(folder / WORK, ignore_errors=True)
    emptied = {parent for move in moves for name in move[:2] for parent in Path(name).parents[:-1]}
    for inner in sorted(emptied, reverse=True):
        with suppress(OSError):
            (folder / inner).rmdir()


def _read_journal(path: Path) -> list[FileMove]:
    """The moves that an earlier `swap` recorded, if any."""
    if not path.exists():
        return []
    with suppress(ValueError, TypeError):
        moves = [FileMove(*each) for each in json.loads(path.read_bytes())]
        if all(is_within(move.source) and is_within(move.target) for move in moves):
            return moves
    raise InputError(f"{path} is damaged. Take what you need from {path.parent}, and delete that folder.")


def _undo_move(folder: Path, move: FileMove) -> None:
    """Move a file back, unless it was never moved or the user has changed it since."""
    source, target = folder / move.source, folder / move.target
    if not os.path.lexists(target) or (move.checksum and (source.exists() or checksum(target) != move.checksum)):
        return
    if os.path.lexists(source):  # The user has put something there since the change was cut short.
        source.rename(folder / free_name(folder, move.source))
    source.parent.mkdir(parents=True, exist_ok=True)
    target.rename(source)
