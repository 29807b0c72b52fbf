"""The life of a run or a comparison in the window: reading, editing, undoing and saving it. It needs no Qt."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field
from pathlib import Path
from typing import Generic, NamedTuple, Self, TypeVar

from mcgui.core.errors import InputError
from mcgui.storage.history import About, Entry, Writer

REAL_WORK_SECONDS = 2.0  # Work that took this long is never lost without a question.
MOST_UNDOS = 100
UNDO_BYTES = 200 * 2**20  # The latest is held whatever its size.


@dataclass(eq=False)
class SaveState:
    """Where one document is on disk, and which version of it is there."""

    entry: Entry | None = None  # Its place in the recent work.
    entry_version: object = None
    safe_version: object = None  # One that needs no autosave: it is in the user's file, or part of a later document.
    paths: Mapping[str, Path] = field(default_factory=dict)  # Where Save may write each part without asking.
    autosave: Future[None] | None = None  # The latest job.
    autosaved_at: float = field(default_factory=time.perf_counter)
    autosave_seconds: float = 0.0

    @property
    def is_autosaving(self) -> bool:
        return self.autosave is not None and not self.autosave.done()

    def entry_holding(self, version: object) -> Entry | None:
        """The document's autosave, if that still exists on disk and holds this version of the document."""
        return self.entry if version == self.entry_version and self.entry and self.entry.exists else None


@dataclass(kw_only=True)
class Document(ABC):
    """What a workspace has open: a run or a comparison. It has one or more named parts, and a file holds one."""

    save_state: SaveState = field(default_factory=SaveState)
    shown: str = ""  # The part on screen.

    @property
    @abstractmethod
    def version(self) -> object:
        """A value that differs after any change that is worth saving. None while there is nothing to save."""

    @property
    @abstractmethod
    def seconds(self) -> float:
        """How long the document's training took."""

    @abstractmethod
    def size(self) -> int:
        """About how many bytes of memory the document holds."""

    @abstractmethod
    def about(self) -> About:
        """The document's description in File ▸ Open recent."""

    @abstractmethod
    def writers(self) -> Mapping[str, Writer]:
        """For each part, a function that writes it to a file as it is now. Another thread may call them."""

    @abstractmethod
    def holds_work_of(self, original: Self) -> bool:
        """Whether this edited copy still has all of the training that the original has."""

    @classmethod
    @abstractmethod
    def from_file(cls, path: Path) -> Self:
        """Read a file that the user has named: a saved document, or settings to make a new one from."""

    @classmethod
    @abstractmethod
    def read_entry(cls, entry: Entry) -> Self:
        """Read a document from the files of an autosave."""

    @classmethod
    def from_history(cls, entry: Entry) -> Self:
        """Open an autosaved document, whose entry later autosaves then replace."""
        if not entry.exists:
            raise InputError(f"{entry.about.title} is no longer in the history.")
        document = cls.read_entry(entry)
        document.save_state = SaveState(entry, document.version)
        return document

    @property
    def saved_path(self) -> Path | None:
        """The file that Save may write the shown part to without asking."""
        return self.save_state.paths.get(self.shown)

    @property
    def is_placeholder(self) -> bool:
        """Whether the document only stands in for one that is loading, so that Undo should never bring it back."""
        return False

    @property
    def fits_one_file(self) -> bool:
        """Whether saving the part on screen as one file would save all of the document's work."""
        return True

    @property
    def is_on_disk(self) -> bool:
        """Whether all of the document's work is saved, in the user's own file or in an autosave."""
        version, state = self.version, self.save_state
        return version is None or version == state.safe_version or state.entry_holding(version) is not None

    def saver(self, path: Path) -> Callable[[], None]:
        """A job that saves the shown part, as it is now, to the user's file."""
        state, part, write = self.save_state, self.shown, self.writers()[self.shown]
        whole_version = self.version if self.fits_one_file else None

        def save() -> None:
            write(path)
            state.paths = {name: other for name, other in state.paths.items() if other != path} | {part: path}
            state.safe_version = whole_version or state.safe_version

        return save

    def reader(self) -> Callable[[], Self] | None:
        """A function that reads this very version back from disk, or None if it is not there."""
        entry, kind = self.save_state.entry_holding(self.version), type(self)
        return (lambda: kind.from_history(entry)) if entry else None


AnyDocument = TypeVar("AnyDocument", bound=Document)


class _Stacked(NamedTuple, Generic[AnyDocument]):
    """A document on the undo stack: in memory, or to be read from disk."""

    get: Callable[[], AnyDocument]
    in_memory: AnyDocument | None = None
    size: int = 0

    @staticmethod
    def of(document: AnyDocument) -> "_Stacked[AnyDocument]":
        return _Stacked(lambda: document, document, document.size())

    @property
    def must_stay(self) -> bool:
        """Whether the document must stay in memory: it is being autosaved, or took long to train and was never saved.

        One whose autosave was written, and then dropped under the limits on recent work, need not. Otherwise memory
        would grow without bound once the recent work is full.
        """
        if not (document := self.in_memory):
            return False
        state = document.save_state
        was_saved = document.version in (None, state.safe_version, state.entry_version)
        return state.is_autosaving or (document.seconds >= REAL_WORK_SECONDS and not was_saved)


class OpenDocument(Generic[AnyDocument]):
    """A workspace's current document, and those that Undo and Redo bring back. Each is autosaved as it leaves.

    Past its memory it reads documents back from disk. It never lets go of real work that could not be saved.
    """

    def __init__(self, document: AnyDocument, autosave: Callable[[AnyDocument], object]) -> None:
        self.current, self._autosave = document, autosave
        self._earlier: list[_Stacked[AnyDocument]] = []
        self._undone: list[_Stacked[AnyDocument]] = []

    def open(self, document: AnyDocument) -> None:
        """Make another document the current one. Undone documents that hold work move from Redo to Undo."""
        if not self.current.is_placeholder:
            self._autosave(self.current)
            worked = [each for each in self._undone if each.in_memory is None or each.in_memory.version is not None]
            stack, self._undone = [*self._earlier, *worked, _Stacked.of(self.current)], []
            self._earlier = [each for each in stack[:-MOST_UNDOS] if each.must_stay] + stack[-MOST_UNDOS:]
            self._free_memory()
        self.current = document

    def edit(self, edited: AnyDocument) -> bool:
        """Open an edited copy of the current document, and return whether the copy holds all of its work.

        If so, the copy takes over its file and its autosave. If not, each is kept on disk in its own right.
        """
        original, edited.save_state = self.current, SaveState()
        if is_whole := edited.holds_work_of(original):
            edited.save_state, original.save_state = original.save_state, SaveState(safe_version=original.version)
        self.open(edited)
        return is_whole

    def undo(self, *, redo: bool = False) -> None:
        """Bring back the document that was last replaced, or with `redo` the one that was last undone."""
        self._autosave(self.current)
        source, target = (self._undone, self._earlier) if redo else (self._earlier, self._undone)
        if not source:
            raise InputError(f"There is nothing to {'redo' if redo else 'undo'}. Older work is in File ▸ Open recent.")
        document = source.pop().get()
        target.append(_Stacked.of(self.current))
        self.current = document
        self._free_memory()

    def _free_memory(self) -> None:
        """Let the oldest documents leave memory, until each stack is within `UNDO_BYTES`."""
        for stack in (self._earlier, self._undone):
            for old in stack[:-1]:
                if old.size and old.in_memory and sum(each.size for each in stack) > UNDO_BYTES:
                    index = next(index for index, each in enumerate(stack) if each is old)
                    if reader := old.in_memory.reader():
                        stack[index] = _Stacked(reader)
                    elif not old.must_stay:
                        del stack[index]
