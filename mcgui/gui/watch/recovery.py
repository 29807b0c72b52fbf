"""Keeping the watched run on disk, so that a crash or a kill loses a few seconds at most."""

import logging
import secrets
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from mcgui.core.errors import InputError
from mcgui.core.folders import state_folder
from mcgui.gui.watch.pace import Mode
from mcgui.gui.watch.session import Session
from mcgui.storage.saved_runs import SUFFIX, capture, write_run

_REST_WHEN_PAUSED, _REST_WHEN_RUNNING = 0.3, 2.0
_WORK_PER_SAVE = 25


def last_run_path() -> Path:
    return state_folder() / f"last-run{SUFFIX}"


def _folder() -> Path:
    return state_folder() / "recovery"


def claim_abandoned_run() -> Path | None:
    """Make the run of a copy of the app that died the last run. The system frees a dead process's lock."""
    with suppress(OSError):
        for path in sorted(_folder().glob(f"*/run{SUFFIX}"), key=lambda path: path.stat().st_mtime, reverse=True):
            with suppress(OSError):
                with FileLock(path.with_name("lock"), timeout=0):
                    path.replace(last_run_path())
                _remove(path.parent)
                return last_run_path()
    return None


def _remove(folder: Path) -> None:
    with suppress(OSError):
        for path in folder.iterdir():
            path.unlink()
        folder.rmdir()


class Recovery:
    """Each copy of the app has a folder, which it keeps locked. Call its methods from the worker's thread."""

    def __init__(self) -> None:
        self._path = _folder() / secrets.token_hex(8) / f"run{SUFFIX}"
        self._lock = FileLock(self._path.with_name("lock"), thread_local=False)
        self._pool = ThreadPoolExecutor(1, "mcgui-recovery")
        self._writing: Future[None] | None = None
        self._revision, self._finished_at, self._cost = 0, time.perf_counter(), 0.0

    def is_behind(self, session: Session) -> bool:
        return session.revision != self._revision and session.timeline.head > 0 and session.ready

    def keep_up(self, session: Session) -> None:
        rest = (
            _REST_WHEN_PAUSED if session.mode is Mode.PAUSED else max(_REST_WHEN_RUNNING, _WORK_PER_SAVE * self._cost)
        )
        idle = self._writing is None or self._writing.done()
        if idle and self.is_behind(session) and time.perf_counter() > self._finished_at + rest:
            self._save(session)

    def finish(self, session: Session) -> None:
        """After a clean exit the run is not offered back, but it can still be reopened from the menu."""
        if self.is_behind(session):
            self._save(session)
        self._pool.shutdown()
        with suppress(OSError):
            self._path.replace(last_run_path())
        self._lock.release(force=True)
        _remove(self._path.parent)

    def _save(self, session: Session) -> None:
        began, self._revision = time.perf_counter(), session.revision
        self._writing = self._pool.submit(self._write, capture(session.timeline, session.document.branches), began)

    def _write(self, contents: dict[str, Any], began: float) -> None:
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._lock.acquire()
            write_run(self._path, contents)
        except (OSError, InputError) as error:
            logging.getLogger("mcgui").warning("The run could not be kept for recovery: %s", error)
        self._finished_at = time.perf_counter()
        self._cost = self._finished_at - began
