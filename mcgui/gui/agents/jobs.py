"""Loading and checking agents. That may never end, so it has a thread of its own, and can be stopped."""

import threading
from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QObject

from mcgui.agents.processes import Wait, keep_warm, stop_when, wait_of
from mcgui.core.errors import InputError
from mcgui.gui.tasks import Tasks
from mcgui.gui.workspace import Shell


class AgentJobs:
    """A new job stops the one before it, whose result is dropped."""

    def __init__(self, shell: Shell, parent: QObject) -> None:
        self._tasks = Tasks(parent)
        self._tasks.failed.connect(shell.tasks.failed)
        self._thread: threading.Thread | None = None
        self._latest, self._stopped, self._doing = 0, False, ""

    @property
    def doing(self) -> str:
        """Empty while there is no job."""
        return self._doing if self._tasks.pending else ""

    @property
    def wait(self) -> Wait | None:
        return wait_of(self._thread)

    def start(
        self, doing: str, job: Callable[[], Any], then: Callable[[Any], Any], failed: Callable[[InputError], Any]
    ) -> None:
        self.drop()
        number, self._stopped, self._doing = self._latest, False, doing

        def work() -> Any:
            self._thread = threading.current_thread()
            stop_when(lambda _: self._stopped or number != self._latest)
            try:
                return job() if number == self._latest else None
            except InputError as error:
                return error
            finally:
                keep_warm()

        def ended(result: Any) -> None:
            if number == self._latest:
                failed(result) if isinstance(result, InputError) else then(result)

        self._tasks.start(work, ended)

    def stop(self) -> None:
        """The job fails, with the line that it had reached."""
        self._stopped = True

    def drop(self) -> None:
        self._latest, self._doing = self._latest + 1, ""

    def finish(self) -> None:
        self.drop()
        self._tasks.finish()
