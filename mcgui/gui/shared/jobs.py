"""Background jobs, which run off the window's thread, and how their failures reach the user.

Jobs wait in named queues, each with one thread, so that a slow job holds up only its own kind:

    trials = shell.jobs.queue("trials")
    trials.replace(try_remedies, show_remedy)  # Only the latest one counts.
    shell.jobs.files.start(write, say_saved)  # In order, and to the end, even when the window closes.
"""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from pathlib import Path
from typing import Generic, TypeVar

from PySide6.QtCore import QObject, Qt, Signal

from mcgui.core.errors import InputError
from mcgui.folders import state_folder
from mcgui.students.guests import Wait, stop_when, wait_of

Result = TypeVar("Result")
_this_thread = threading.local()


def log_path() -> Path:
    """The file in which the window logs unexpected errors."""
    return state_folder() / "mcgui.log"


def explain_failure(error: BaseException) -> str:
    """The message that the user sees for an error. Any error but bad input is a fault of ours, and is also logged."""
    if isinstance(error, InputError):
        return str(error)
    logging.getLogger("mcgui").error("Unexpected error", exc_info=error)
    return f"Something went wrong: {type(error).__name__}: {str(error)[:200]}. The details are in {log_path()}."


def is_cancelled() -> bool:
    """Whether the calling job was asked to stop."""
    return bool(_this_thread.stopping.is_set())


def raise_if_cancelled(_progress: float = 0.0) -> None:
    """End the calling job if it was asked to stop. Long jobs call this often, or pass it as a progress callback."""
    if is_cancelled():
        raise CancelledError


class Job(Future[Result], Generic[Result]):
    """A Future that can be cancelled even while it runs: it is then asked to stop, and its callbacks are not called."""

    def __init__(self) -> None:
        super().__init__()
        self.stopping, self.is_wanted = threading.Event(), True
        self.thread: threading.Thread | None = None

    def cancel(self) -> bool:
        """Cancel the job, and return whether that was before it began."""
        self.is_wanted = False
        self.stopping.set()
        return super().cancel()

    def run(self, work: Callable[[], Result]) -> None:
        """Do the work on this thread, and keep its result or its error."""
        if self.set_running_or_notify_cancel():
            self.thread, _this_thread.stopping = threading.current_thread(), self.stopping
            stop_when(lambda _: self.stopping.is_set())  # A user's agent may never return by itself.
            try:
                self.set_result(work())
            except BaseException as error:
                self.set_exception(error)


class JobQueue(QObject):
    """A queue that runs background jobs one at a time on one thread, and calls their callbacks on the GUI thread."""

    failed = Signal(str)
    _ended = Signal(object)

    def __init__(self, name: str, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self._thread = ThreadPoolExecutor(1, f"mcgui-{name}")
        # The callbacks stay here, since a Qt object that they refer to must be freed on the window's thread.
        self._callbacks: dict[Job, Callable[[], None]] = {}
        self._ended.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    @property
    def is_busy(self) -> bool:
        """Whether a job that is still wanted has yet to deliver its result."""
        return any(job.is_wanted for job in list(self._callbacks))

    @property
    def agent_wait(self) -> Wait | None:
        """How long the running job has waited for a user's agent, and at which line. None if it is not waiting."""
        return next((wait_of(job.thread) for job in list(self._callbacks) if job.running()), None)

    def start(
        self,
        work: Callable[[], Result],
        then: Callable[[Result], object] | None = None,
        failed: Callable[[BaseException], object] | None = None,
    ) -> Job[Result]:
        """Queue `work`. Its result goes to `then`, and its error to `failed`, or else to the window's notice."""
        job = Job[Result]()

        def deliver() -> None:
            if error := job.exception():
                failed(error) if failed else self.failed.emit(explain_failure(error))
            elif then:
                then(job.result())

        self._callbacks[job] = deliver
        job.add_done_callback(self._ended.emit)
        self._thread.submit(job.run, work)
        return job

    def replace(
        self,
        work: Callable[[], Result],
        then: Callable[[Result], object] | None = None,
        failed: Callable[[BaseException], object] | None = None,
    ) -> Job[Result]:
        """Cancel the earlier jobs, and start this one: the latest wins."""
        self.cancel()
        return self.start(work, then, failed)

    def cancel(self) -> None:
        """Cancel every job in the queue. None of their callbacks will be called."""
        for job in list(self._callbacks):
            job.cancel()

    def interrupt(self) -> None:
        """Ask every job to stop, but still deliver its error, which may name the line that an agent had reached."""
        for job in list(self._callbacks):
            job.stopping.set()

    def wait(self) -> None:
        """Block until the jobs started so far have ended."""
        self._thread.submit(bool).result()

    def shut_down(self) -> None:
        """Wait for the jobs that are left, and end the thread."""
        self._thread.shutdown()

    def _deliver(self, job: Job) -> None:
        deliver = self._callbacks.pop(job)
        if job.is_wanted:
            deliver()


class JobRunner(QObject):
    """Owns all of the window's job queues, reports their failures, and ends them when the window closes."""

    failed = Signal(str)  # A message for the user. Any thread may emit it.

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._queues: list[JobQueue] = []
        self._cancelled_at_close: list[JobQueue] = []
        self.files = self.queue("files", must_finish=True)  # For opening, saving and exporting the user's files.

    @property
    def is_busy(self) -> bool:
        return any(queue.is_busy for queue in self._queues)

    def queue(self, name: str, *, must_finish: bool = False) -> JobQueue:
        """A new queue. Closing the window cancels its jobs, unless they `must_finish`."""
        queue = JobQueue(name, self)
        queue.failed.connect(self.failed)
        self._queues.append(queue)
        if not must_finish:
            self._cancelled_at_close.append(queue)
        return queue

    def shut_down(self) -> None:
        """Cancel the jobs that may be cancelled, and wait for all to end."""
        for queue in self._cancelled_at_close:
            queue.cancel()
        for queue in self._queues:
            queue.shut_down()
