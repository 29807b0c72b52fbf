"""Loading and checking users' agents. That may never end, so it has a queue of its own, and can be stopped."""

import re
from collections.abc import Callable

from mcgui.core.errors import InputError
from mcgui.gui.shared.jobs import JobRunner, Result, explain_failure
from mcgui.students.guest.advice import Advice


def in_window_words(message: str) -> str:
    """A message about a user's program, with the window's controls named in place of the command line's options."""
    for advice in Advice:
        message = message.replace(*advice.value)
    return re.sub(r"(?<=mark of )-", "−", message)


class AgentJobs:
    """The queue of background jobs that load or check a user's agent. A new job cancels the one before."""

    def __init__(self, jobs: JobRunner) -> None:
        self.queue, self._doing = jobs.queue("agent"), ""

    @property
    def doing(self) -> str:
        """A word for what is being done with the user's agent, such as "Loading". Empty while nothing is."""
        return self._doing if self.queue.is_busy else ""

    def start(
        self,
        doing: str,
        work: Callable[[], Result],
        then: Callable[[Result], object],
        refused: Callable[[InputError], object],
    ) -> None:
        """Start a background job on a user's agent, cancelling the last. An error in the agent goes to `refused`."""

        def failed(error: BaseException) -> None:
            refused(error) if isinstance(error, InputError) else self.queue.failed.emit(explain_failure(error))

        self._doing = doing
        self.queue.replace(work, then, failed)
