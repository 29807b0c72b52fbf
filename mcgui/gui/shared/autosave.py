"""Saving both workspaces' work to the history as it grows, so that a crash loses a few seconds at most."""

import time
from collections.abc import Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, Protocol

from PySide6.QtCore import QObject, Signal

from mcgui.gui.shared.jobs import JobRunner, explain_failure
from mcgui.storage.history import About, Entry, RecentWork, Writer

REAL_SECONDS = 2.0  # Work that took this long is never lost without a question.
_REST_WHEN_PAUSED, _REST_WHEN_RUNNING, _REST_AFTER_FAILURE, _LONGEST_REST = 0.3, 2.0, 5.0, 60.0
_WORK_PER_SAVE = 25


class Contents(NamedTuple):
    """A copy that another thread may write."""

    about: About
    writers: Mapping[str, Writer]


@dataclass(eq=False)
class Slot:
    """Where one run or comparison is kept, and which version of it."""

    entry: Entry | None = None
    kept: Any = None  # The version in `entry`.
    elsewhere: Any = None  # A version that needs no keeping: it is in the user's file, or part of a later one.
    writing: Future[None] | None = None
    ended: float = field(default_factory=time.perf_counter)
    cost: float = 0.0

    def holds(self, version: Any) -> bool:
        return version == self.kept and self.entry is not None and self.entry.exists


class Work(Protocol):
    @property
    def slot(self) -> Slot: ...

    @property
    def version(self) -> Any:
        """It differs after any change that is worth saving. None while there is nothing to keep."""

    @property
    def seconds(self) -> float: ...

    def contents(self) -> Contents: ...


def is_safe(work: Work) -> bool:
    version = work.version
    return version is None or version == work.slot.elsewhere or work.slot.holds(version)


class Keeper(QObject):
    """Any thread may offer the work that it owns."""

    trouble = Signal(str)  # Why saving fails; empty once it works again.

    def __init__(self, jobs: JobRunner) -> None:
        super().__init__(jobs)
        self.history = RecentWork()
        self._queue = jobs.queue("autosave", must_finish=True)
        self._failed: dict[Slot, tuple[Any, Contents | None]] = {}
        self._failing: Slot | None = None

    def is_due(self, slot: Slot, running: bool) -> bool:
        """While the work goes on, saving leaves it nearly all the time."""
        rest = max(_REST_WHEN_RUNNING, _WORK_PER_SAVE * slot.cost) if running else max(_REST_WHEN_PAUSED, slot.cost)
        if slot in self._failed:
            rest = max(rest, _REST_AFTER_FAILURE)
        idle = slot.writing is None or slot.writing.done()
        return idle and time.perf_counter() > slot.ended + min(rest, _LONGEST_REST)

    def keep(self, work: Work) -> None:
        slot = work.slot
        began = slot.ended = time.perf_counter()
        if not is_safe(work):
            contents = work.contents()
            slot.writing = self._queue.start(
                partial(self._write, slot, work.version, contents, time.perf_counter() - began)
            )

    def unkept(self) -> list[About]:
        """Wait for every save, try the failed ones again, and return the real work that is still nowhere on disk."""

        def retry() -> list[About]:
            for slot, (version, contents) in list(self._failed.items()):
                if version == slot.elsewhere:
                    del self._failed[slot]
                elif contents:
                    self._write(slot, version, contents, 0.0)
            return [contents.about for _, contents in self._failed.values() if contents]

        return self._queue.start(retry).result()

    def _write(self, slot: Slot, version: Any, contents: Contents, gathering: float) -> None:
        began = time.perf_counter()
        try:
            if not slot.holds(version):
                slot.entry, slot.kept = self.history.write(*contents, extends=slot.entry), version
        except Exception as error:
            self._failed[slot] = version, contents if contents.about.seconds >= REAL_SECONDS else None
            if slot is not self._failing:
                self._failing = slot
                message = f"Automatic saving failed, so use File ▸ Save. {explain_failure(error)}"
                self.trouble.emit(message)
        else:
            self._failed.pop(slot, None)
            if self._failing and not any(held for _, held in self._failed.values()):
                self._failing = None
                self.trouble.emit("")
        slot.ended = time.perf_counter()
        slot.cost = gathering + slot.ended - began
