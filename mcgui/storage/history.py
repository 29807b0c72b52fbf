"""Recent runs and comparisons, kept in the state folder by every open window.

An entry is a folder of ordinary saved files, with a description beside them. Each window holds a lock, which the
system frees when a process dies: a lock file that nobody holds marks a crash.
"""

import secrets
import shutil
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple, get_args

from filelock import FileLock
from pydantic import BaseModel

from mcgui import folders
from mcgui.storage.files import file_errors, write_bytes
from mcgui.storage.migrations import history_1

LATEST = 10  # This many of the latest entries always stay.
WORTHIEST = 20  # And this many more: those that would cost most to make again.
MOST_BYTES = 4 * 2**30
_DAY = 86_400
_PRECIOUS_SECONDS, _PRECIOUS_DAYS = 60, 30
_ABOUT = "about.json"

Kind = Literal["run", "comparison"]
Writer = Callable[[Path], object]


class About(BaseModel, frozen=True):
    """The description of an autosaved run or comparison, for the list of recent work."""

    kind: Kind
    title: str
    extent: str = ""  # How far the work has come, in words.
    share: float = 0.0  # The fraction of its budget that is done.
    seconds: float = 0.0  # The time that the work took.
    study: str = ""
    parts: tuple[str, ...] = ("",)  # Each has a file.
    shown: str = ""
    window: str = ""
    written: float = 0.0


class Entry(NamedTuple):
    """One autosaved run or comparison: its description and its files."""

    about: About
    files: Sequence[Path]

    @property
    def folder(self) -> Path:
        return self.files[0].parent

    @property
    def exists(self) -> bool:
        return all(file.exists() for file in self.files)

    @property
    def days_old(self) -> float:
        return max(time.time() - self.about.written, 0) / _DAY

    @property
    def worth(self) -> float:
        """A score that decides which autosaves are kept: training time plus a bonus for progress, decaying with age."""
        return (self.about.seconds + 5 * self.about.share) / (1 + self.days_old)

    @property
    def is_precious(self) -> bool:
        """Whether this autosave took so long, and is so recent, that only the user may delete it."""
        return self.about.seconds >= _PRECIOUS_SECONDS and self.days_old < _PRECIOUS_DAYS


class RecentWork:
    """One window's access to the autosaved runs and comparisons. One thread may write while others read."""

    def __init__(self) -> None:
        self._state = folders.state_folder()
        self.folder, self._window = self._state / "history", secrets.token_hex(8)
        self._alive = FileLock(self.folder / f"{self._window}.window", thread_local=False)

    def entries(self) -> list[Entry]:
        """All autosaves, the latest first."""
        return _latest_first([*self._own_entries(), *self._old_autosaves()])

    def write(self, about: About, writers: Mapping[str, Writer], extends: Entry | None = None) -> Entry:
        """Write an autosave, a file for each part of the document, in place of the earlier autosave `extends`."""
        about = about.model_copy(update={"parts": tuple(writers), "window": self._window, "written": time.time()})
        with file_errors(self.folder, "write to"):
            self.folder.mkdir(parents=True, exist_ok=True)
            self._alive.acquire()
            with FileLock(self.folder / "lock", timeout=60):
                replaces = extends is not None and _read_entry(extends.folder) == extends
                entry = _entry_in_folder(
                    extends.folder if extends and replaces else self.folder / secrets.token_hex(8), about
                )
                entry.folder.mkdir(exist_ok=True)
                try:
                    for file, write in zip(entry.files, writers.values(), strict=True):
                        write(file)
                    write_bytes(entry.folder / _ABOUT, about.model_dump_json().encode())
                    self.drop([each for each in self.surplus() if not each.is_precious])
                finally:
                    self._delete_leftovers()
        return entry

    def surplus(self) -> list[Entry]:
        """The autosaves that exceed the limits on their number and size."""
        entries = _latest_first(self._own_entries())
        older = sorted(entries[LATEST:], key=lambda entry: entry.worth, reverse=True)
        surplus, room = older[WORTHIEST:], MOST_BYTES
        others = sorted([*entries[1:LATEST], *older[:WORTHIEST]], key=lambda entry: entry.worth, reverse=True)
        for entry in [*entries[:1], *others]:
            with suppress(OSError):
                if (size := sum(file.stat().st_size for file in entry.files)) > room:
                    surplus.append(entry)
                else:
                    room -= size
        return surplus

    def drop(self, entries: Sequence[Entry]) -> None:
        for entry in entries:
            shutil.rmtree(entry.folder, ignore_errors=True)

    def claim_crashed(self) -> list[Entry]:
        """The last autosaved run and comparison of windows that crashed, oldest first. Each is reported only once."""
        dead = set()
        for path in self.folder.glob("*.window"):
            with suppress(OSError):
                FileLock(path, timeout=0).acquire().lock.release()
                dead.add(path.stem)
                path.unlink()
        found = [entry for entry in self._old_autosaves() if history_1.claim_crash(entry.folder, self._state)]
        found += [entry for entry in self._own_entries() if entry.about.window in dead]
        last_of_kind = {entry.about.kind: entry for entry in reversed(_latest_first(found))}
        return _latest_first(list(last_of_kind.values()))[::-1]

    def close(self) -> None:
        self._alive.release(force=True)
        with suppress(OSError):
            Path(self._alive.lock_file).unlink()

    def _own_entries(self) -> list[Entry]:
        return [entry for folder in self.folder.glob("*/") if (entry := _read_entry(folder))]

    def _old_autosaves(self) -> list[Entry]:
        return [Entry(About.model_validate(about), [path]) for path, about in history_1.autosaves(self._state)]

    def _delete_leftovers(self) -> None:
        """Delete the partial files and empty folders of failed writes. The lock ensures that none is under way."""
        for path in self.folder.glob("*/*.partial"):
            with suppress(OSError):
                path.unlink()
        for folder in self.folder.iterdir():
            with suppress(OSError):
                folder.rmdir()  # Only if it is empty.


def _entry_in_folder(folder: Path, about: About) -> Entry:
    return Entry(about, [folder / f"{about.kind}-{number}.mcgui" for number in range(len(about.parts))])


def _read_entry(folder: Path) -> Entry | None:
    """The autosave in a folder, or None. Files whose description is missing or damaged still count."""
    with suppress(OSError, ValueError):
        return _entry_in_folder(folder, About.model_validate_json((folder / _ABOUT).read_bytes()))
    for kind in get_args(Kind):
        with suppress(OSError):
            if files := sorted(folder.glob(f"{kind}-*.mcgui")):
                parts, written = tuple(file.stem for file in files), files[0].stat().st_mtime
                return Entry(About(kind=kind, title=f"A {kind}", parts=parts, shown=parts[0], written=written), files)
    return None


def _latest_first(entries: Sequence[Entry]) -> list[Entry]:
    return sorted(entries, key=lambda entry: entry.about.written, reverse=True)
