"""Autosaving the open run and comparison as they train, so that a crash loses a few seconds at most."""

import time
from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import QObject, Signal

from mcgui.gui.shared.documents import REAL_WORK_SECONDS, Document, SaveState
from mcgui.gui.shared.jobs import JobRunner, explain_failure
from mcgui.storage.history import About, RecentWork, Writer

_REST_WHEN_PAUSED, _REST_WHEN_RUNNING, _REST_AFTER_FAILURE, _LONGEST_REST = 0.3, 2.0, 5.0, 60.0  # Seconds.
_WORK_PER_SAVE = 25  # Training gets this many times as long as the last autosave took.


class _Copy(NamedTuple):
    """A snapshot of a run or comparison, which a background thread can autosave."""

    version: object
    about: About
    writers: Mapping[str, Writer]


class Autosaver(QObject):
    """Autosaves documents in background jobs. Any thread may give it a document that the thread owns."""

    trouble = Signal(str)  # Why saving fails; empty once it works again.

    def __init__(self, jobs: JobRunner) -> None:
        super().__init__(jobs)
        self.history = RecentWork()
        self._queue = jobs.queue("autosave", must_finish=True)
        self._failed: dict[SaveState, _Copy | None] = {}  # The copy is held only if it is real work.
        self._reported: SaveState | None = None  # Whose failure the user was last told of.

    def save(self, document: Document) -> None:
        """Autosave the document now, unless it is on disk already."""
        state = document.save_state
        began = state.autosaved_at = time.perf_counter()
        if not document.is_on_disk:
            copy = _Copy(document.version, document.about(), document.writers())
            state.autosave = self._queue.start(partial(self._write, state, copy, time.perf_counter() - began))

    def save_if_due(self, document: Document, running: bool) -> None:
        """Autosave the document if it is time to. Saves are rarer while training is `running`."""
        state, cost = document.save_state, document.save_state.autosave_seconds
        rest = max(_REST_WHEN_RUNNING, _WORK_PER_SAVE * cost) if running else max(_REST_WHEN_PAUSED, cost)
        if state in self._failed:
            rest = max(rest, _REST_AFTER_FAILURE)
        if not state.is_autosaving and time.perf_counter() > state.autosaved_at + min(rest, _LONGEST_REST):
            self.save(document)

    def unsaved_work(self) -> list[About]:
        """Wait for every autosave, retry the failed ones, and list the substantial work that is still not on disk."""

        def retry() -> list[About]:
            for state, copy in list(self._failed.items()):
                if copy and copy.version == state.safe_version:
                    del self._failed[state]
                elif copy:
                    self._write(state, copy, 0.0)
            return [copy.about for copy in self._failed.values() if copy]

        return self._queue.start(retry).result()

    def _write(self, state: SaveState, copy: _Copy, copying_seconds: float) -> None:
        """Write an autosave to disk, and tell the user when autosaving begins or ceases to fail."""
        began = time.perf_counter()
        try:
            if not state.entry_holding(copy.version):
                state.entry = self.history.write(copy.about, copy.writers, extends=state.entry)
                state.entry_version = copy.version
        except Exception as error:
            self._failed[state] = copy if copy.about.seconds >= REAL_WORK_SECONDS else None
            if state is not self._reported:
                self._reported = state
                self.trouble.emit(f"Automatic saving failed, so use File ▸ Save. {explain_failure(error)}")
        else:
            self._failed.pop(state, None)
            if self._reported and not any(self._failed.values()):
                self._reported = None
                self.trouble.emit("")
        state.autosaved_at = time.perf_counter()
        state.autosave_seconds = copying_seconds + state.autosaved_at - began
