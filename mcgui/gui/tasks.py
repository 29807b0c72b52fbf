"""Slow jobs, such as writing files, off the window's thread; and how any failure reaches the user."""

import logging
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Qt, Signal

from mcgui.core.errors import InputError
from mcgui.core.folders import state_folder


def log_path() -> Path:
    return state_folder() / "mcgui.log"


def explain_failure(error: BaseException) -> str:
    """Bad input speaks for itself. Anything else is a fault of ours, and goes to the log."""
    if isinstance(error, InputError):
        return str(error)
    logging.getLogger("mcgui").error("Unexpected error", exc_info=error)
    return f"Something went wrong: {type(error).__name__}: {str(error)[:200]}. The details are in {log_path()}."


class Tasks(QObject):
    """Jobs run one at a time, in order. Their results and failures come back on the window's thread."""

    failed = Signal(str)
    _done = Signal(object, object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.pending = 0
        self._pool = ThreadPoolExecutor(1, "mcgui-task")
        self._done.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    def start(self, job: Callable[[], Any], then: Callable[[Any], Any] | None = None) -> None:
        self.pending += 1
        self._pool.submit(job).add_done_callback(lambda future: self._done.emit(future, then))

    def wait(self) -> None:
        """Until the jobs so far have ended."""
        self._pool.submit(bool).result()

    def finish(self) -> None:
        """Wait, so that closing the window never cuts a save short."""
        self._pool.shutdown()

    def _deliver(self, future: Future[Any], then: Callable[[Any], Any] | None) -> None:
        self.pending -= 1
        if (error := future.exception()) is None:
            if then:
                then(future.result())
        elif not isinstance(error, CancelledError):
            self.failed.emit(explain_failure(error))
