"""Noticing that a file has been saved. It polls, since change events are lost when an editor replaces the file."""

import time
from contextlib import suppress
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtWidgets import QWidget

from mcgui.gui.shared.jobs import JobQueue
from mcgui.students import programs
from mcgui.students.snapshots import Snapshot

_POLL_MILLISECONDS = 80
_POLLS_WHEN_EMPTY = 25  # An editor may empty or remove a file well before it writes the new text.
Stamp = tuple[int, int, int] | None  # A file's size, time and inode, or None if it is missing.


class FileWatcher(QObject):
    """Emits `saved` when a program, or a file that it uses, has changed and then settled."""

    saved = Signal(Path)

    def __init__(self, owner: QWidget, queue: JobQueue) -> None:
        super().__init__(owner)
        self.path: Path | None = None
        self._owner, self._queue = owner, queue
        self._files: list[Path] = []
        self._loaded = self._seen = self._stamps()
        self._steady_polls = self._followed_at = 0
        self._timer = QTimer(self, interval=_POLL_MILLISECONDS)
        self._timer.timeout.connect(self._poll)

    def follow(self, path: Path | None) -> None:
        """Watch this file for changes from now on, or with None stop watching."""
        self.path, self._files = path, [path] if path else []
        self._followed_at = time.time_ns()
        self._loaded = self._seen = self._stamps()
        self._timer.start() if path else self._timer.stop()
        if path:  # Its failure is ignored, since loading the program reports it.
            self._queue.start(lambda: _used_by(path), lambda used: self._add(used) if path == self.path else None, id)

    def _add(self, paths: set[Path]) -> None:
        """Watch these files too. One that was saved while they were being found counts as changed."""
        for path in paths - {*self._files}:
            is_new = (stamp := _stamp(path)) and self._followed_at < stamp[1] <= time.time_ns()
            self._files, self._loaded = [*self._files, path], [*self._loaded, None if is_new else stamp]

    def _stamps(self) -> list[Stamp]:
        return [_stamp(each) for each in self._files]

    def _poll(self) -> None:
        """Look at the files, and emit `saved` if they have changed and are now steady."""
        self._add(_read_by_runs(self.path))
        before, self._seen = self._seen, self._stamps()
        self._steady_polls = self._steady_polls + 1 if self._seen == before else 0
        has_text = self._seen[0] and self._seen[0][0]
        is_steady = self._steady_polls >= (1 if has_text else _POLLS_WHEN_EMPTY)
        if self._seen != self._loaded and is_steady and self._owner.isVisible():
            self.follow(self.path)
            self.saved.emit(self.path)


def _stamp(path: Path) -> Stamp:
    """A file's size, time and inode, which change when it is saved."""
    with suppress(OSError):
        status = path.stat()
        return status.st_size, status.st_mtime_ns, status.st_ino
    return None


def _used_by(path: Path) -> set[Path]:
    """The paths of the modules and data files that a user's program names in its text, to watch for changes."""
    return {Path(each) for each in Snapshot(path).copies if not Path(each).is_dir()}


def _read_by_runs(path: Path | None) -> set[Path]:
    """The paths of the files that a user's program has read while running, to watch for changes."""
    snapshots = (each.snapshot for each in list(programs.named.values()))
    latest = max(
        (each for each in snapshots if each and each.path == path), key=lambda each: each.taken_at, default=None
    )
    return set(latest.files) if latest else set()
