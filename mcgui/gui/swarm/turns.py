"""Taking turns with threads that mostly run Python. Otherwise each of a frame's calls to Qt waits for the GIL."""

import threading
import time

from PySide6.QtCore import QObject, Qt, QTimer

_IDLE_MS = 1
_LONGEST_WAIT = 0.1  # Seconds. The window may itself be waiting for the thread.


class Turns(QObject):
    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._idle, self._busy_at = threading.Event(), 0.0
        self._idle.set()
        self._timer = QTimer(self, interval=_IDLE_MS, timerType=Qt.TimerType.PreciseTimer, singleShot=True)
        self._timer.timeout.connect(self._end_if_idle)

    def take(self) -> None:
        """For the window, until it has nothing left to do."""
        self._idle.clear()
        self._busy_at = time.perf_counter()
        self._timer.start()

    def give_way(self) -> None:
        """For another thread."""
        self._idle.wait(_LONGEST_WAIT)

    def _end_if_idle(self) -> None:
        is_late = time.perf_counter() - self._busy_at > 2.5 * _IDLE_MS / 1000
        self.take() if is_late else self._idle.set()
