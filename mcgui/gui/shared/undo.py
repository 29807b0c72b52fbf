"""What Undo and Redo bring back, in either workspace."""

from collections.abc import Callable
from typing import Generic, NamedTuple, Protocol, Self, TypeVar

from mcgui.core.errors import InputError
from mcgui.gui.shared.autosave import REAL_SECONDS, Work, is_safe

MOST_UNDOS = 100
UNDO_BYTES = 200 * 2**20  # The latest is held whatever its size.


class Undoable(Work, Protocol):
    def size(self) -> int:
        """About how many bytes it holds."""

    def reader(self) -> Callable[[], Self] | None:
        """What reads this very version back, if it is on disk."""


Document = TypeVar("Document", bound=Undoable)


class _Step(NamedTuple, Generic[Document]):
    get: Callable[[], Document]
    held: Document | None = None  # None once it has left memory.
    size: int = 0


class UndoStack(Generic[Document]):
    """Past its memory it reads documents back from disk. It never lets go of real work that is not there."""

    def __init__(self) -> None:
        self._earlier: list[_Step[Document]] = []
        self._undone: list[_Step[Document]] = []

    def put(self, document: Document) -> None:
        """What was undone can no longer be redone, but if it has work in it, it stays within reach of Undo."""
        worked = [step for step in self._undone if step.held is None or step.held.version is not None]
        steps, self._undone = [*self._earlier, *worked, _holding(document)], []
        self._earlier = [step for step in steps[:-MOST_UNDOS] if _is_needed(step)] + steps[-MOST_UNDOS:]
        self._free_memory()

    def exchange(self, current: Document, *, redo: bool) -> Document:
        source, keep = (self._undone, self._earlier) if redo else (self._earlier, self._undone)
        if not source:
            raise InputError(f"There is nothing to {'redo' if redo else 'undo'}. Older work is in File ▸ Open recent.")
        document = source.pop().get()
        keep.append(_holding(current))
        self._free_memory()
        return document

    def _free_memory(self) -> None:
        for steps in (self._earlier, self._undone):
            for step in steps[:-1]:
                if step.size and step.held and sum(each.size for each in steps) > UNDO_BYTES:
                    index = next(index for index, each in enumerate(steps) if each is step)
                    if reader := step.held.reader():
                        steps[index] = _Step(reader)
                    elif not _is_needed(step):
                        del steps[index]


def _holding(document: Document) -> _Step[Document]:
    return _Step(lambda: document, document, document.size())


def _is_needed(step: _Step[Document]) -> bool:
    """Whether it is still being written, or is real work that could not be."""
    if step.held is None:
        return False
    writing = step.held.slot.writing
    return (writing is not None and not writing.done()) or (
        step.held.seconds >= REAL_SECONDS and not is_safe(step.held)
    )
