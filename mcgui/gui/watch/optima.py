"""The optimum of each problem that the watched run has met."""

from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any

from mcgui.analysis.optimum import Optimum, find_optimum
from mcgui.core.capabilities import Has
from mcgui.gui.shared.jobs import JobQueue
from mcgui.plots.edits import MOST_PROBLEMS
from mcgui.training.config import Config


def _problem(config: Config) -> tuple[Any, float]:
    return config.env, config.learner.discount


class Optima:
    """Finds optima as jobs, and calls `found` after each."""

    def __init__(self, queue: JobQueue, found: Callable[[], Any]) -> None:
        self._queue, self._found = queue, found
        self._asked: dict[Any, Future[Optimum]] = {}  # By problem, with the one asked for longest ago first.

    def of(self, config: Config) -> Optimum | None:
        """None until it is ready. A new problem goes before any that have not been begun."""
        if _problem(config) not in self._asked:
            self._asked = {problem: future for problem, future in self._asked.items() if not future.cancel()}
        return self.earlier(config)

    def earlier(self, config: Config) -> Optimum | None:
        """The same, for a problem that can wait its turn."""
        if Has.MODEL not in config.offers:
            return None
        problem = _problem(config)
        if (future := self._asked.pop(problem, None)) is None:
            future = self._queue.start(partial(find_optimum, *problem))
            future.add_done_callback(lambda _: self._found())
        self._asked = dict([*self._asked.items(), (problem, future)][-MOST_PROBLEMS - 1 :])
        return future.result() if future.done() else None
