"""Finding, in the background, the near-optimal policy of each version of the watched run's problem."""

from collections.abc import Callable, Hashable
from concurrent.futures import Future
from functools import partial

from mcgui.analysis.optimum import Optimum, find_optimum
from mcgui.core.capabilities import Has
from mcgui.gui.shared.jobs import JobQueue
from mcgui.plots.edits import MOST_PROBLEMS
from mcgui.students.programs import program_of
from mcgui.training.config import Config

_Problem = tuple[Hashable, float]  # A problem's settings, and the discount.


def _problem(config: Config) -> _Problem:
    """What an optimum depends on: the problem's settings and the discount."""
    return config.env, config.learner.discount


class Optima:
    """The near-optimal policies of the problems that a run meets. Jobs find them, and call `found` after each."""

    def __init__(self, queue: JobQueue, found: Callable[[], object]) -> None:
        self._queue, self._found = queue, found
        self._asked: dict[_Problem, Future[Optimum]] = {}  # By problem, with the one asked for longest ago first.

    def of(self, config: Config) -> Optimum | None:
        """The near-optimal policy of the present problem, or None until a background job has found it."""
        if _problem(config) not in self._asked:
            self._asked = {problem: future for problem, future in self._asked.items() if not future.cancel()}
        return self.earlier(config)

    def earlier(self, config: Config) -> Optimum | None:
        """The near-optimal policy of the problem as it was before an edit, or None until a job has found it."""
        program = program_of(config)  # A check's run takes the car along a route of its own, where no optimum holds.
        if Has.MODEL not in config.offers or (program and program.route):
            return None
        problem = _problem(config)
        if (future := self._asked.pop(problem, None)) is None:
            future = self._queue.start(partial(find_optimum, config.env, config.learner.discount))
            future.add_done_callback(lambda _: self._found())
        self._asked = dict([*self._asked.items(), (problem, future)][-MOST_PROBLEMS - 1 :])
        return future.result() if future.done() else None
