"""Runs the comparison that is on show, and keeps a frame of it up to date."""

import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, QTimer, Signal

from mcgui.agents.processes import stop_when
from mcgui.envs.base import ProblemSettings
from mcgui.gui.compare.frames import Frame, OnScreen, make_frame
from mcgui.gui.freshness import rest_after_drawing
from mcgui.gui.tasks import explain_failure
from mcgui.sweeps.judging.comparison import Comparison, problems_to_solve, solve
from mcgui.sweeps.outcomes import worker_count
from mcgui.sweeps.plan import Figure
from mcgui.sweeps.plots.figures import draw_figure
from mcgui.sweeps.scheduler import Sweeping

_SHORTEST_REST = 0.1  # Seconds between frames while runs come in.
_WORK_PER_FRAME = 6  # Statistics get a sixth of one core, or up to half if the plots would lag.


class Controller(QObject):
    """Three threads: one hands out runs, one makes frames, and one does the slow extras, the optimum and single runs.

    A timer collects what they have finished. They never touch Qt.
    """

    framed = Signal(object)
    ticked = Signal()
    ended = Signal()
    failed = Signal(str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._closed = False
        self._runner, self._framer, self._extras = (
            ThreadPoolExecutor(1, f"mcgui-compare-{job}", stop_when, (lambda _: self._closed,))
            for job in ("runs", "frames", "extras")
        )
        self.sweeping: Sweeping | None = None
        self.on_screen = OnScreen()
        self._cars: list[ProblemSettings] = []
        self._running: Future[Comparison] | None = None
        self._framing: Future[Frame] | None = None
        self._optima: dict[Hashable, Future[Any]] = {}
        self._portraits: dict[Hashable, Future[Any]] = {}
        self._replaced = threading.Event()
        self._framed: Any = None  # What the latest frame was made from.
        self._latest: Comparison | None = None
        self._frame_began = self._rest_until = self._run_began = self._share_at_start = 0.0
        self._last_gain = 0, 0.0  # How many runs had ended, and when the later ones got going.
        self._timer = QTimer(self, interval=25)
        self._timer.timeout.connect(self._tick)

    @property
    def running(self) -> bool:
        return self._running is not None

    @property
    def settled(self) -> bool:
        """Whether the last frame that was given out is the final one."""
        return not self._timer.isActive()

    @property
    def seconds_left(self) -> float | None:
        assert self.sweeping
        gone, done = time.perf_counter() - self._run_began, self.sweeping.progress
        gained = done - self._share_at_start
        return gone * (1 - done) / gained if gained > 0 and gone > 0.5 else None

    @property
    def seconds_under_way(self) -> float:
        """For how long the runs that have not ended have been going. They cannot be kept."""
        stopping = self.sweeping is None or self.sweeping.cancelled.is_set()
        return time.perf_counter() - self._last_gain[1] if self.running and not stopping else 0.0

    def comparison(self) -> Comparison:
        """With all the runs that have ended."""
        assert self.sweeping
        return self.sweeping.so_far()

    def show(self, comparison: Comparison) -> None:
        self._let_go()
        self.sweeping = Sweeping(comparison.sweep, comparison.results)
        self._cars = list(problems_to_solve(comparison.sweep))
        self._timer.start()

    def run(self) -> None:
        """Make the runs that are missing."""
        if self.sweeping and not self.running:
            self.sweeping = Sweeping(self.sweeping.sweep, self.sweeping.results)
            self._run_began, self._share_at_start = time.perf_counter(), self.sweeping.progress
            self._last_gain = len(self.sweeping.results), self._run_began
            self._running = self._runner.submit(self.sweeping.run, worker_count(None))
            self._timer.start()

    def cancel(self) -> None:
        if self.sweeping:
            self.sweeping.cancelled.set()

    def look_at(self, on_screen: OnScreen) -> None:
        self.on_screen, self._rest_until = on_screen, 0.0
        if self.sweeping:
            self._timer.start()

    def shut_down(self) -> None:
        self._closed = True
        self._let_go()
        self._timer.stop()
        for pool in (self._runner, self._framer, self._extras):
            pool.shutdown(cancel_futures=True)

    def _let_go(self) -> None:
        self.cancel()
        self._replaced.set()
        for future in (*self._optima.values(), *self._portraits.values()):
            future.cancel()
        self._optima = {car: future for car, future in self._optima.items() if not future.cancelled()}
        self._portraits, self._replaced = {}, threading.Event()
        self._running = self._framing = self._framed = self._latest = None
        self._rest_until = 0.0

    def _tick(self) -> None:
        assert self.sweeping
        ended = len(self.sweeping.results)
        if ended != self._last_gain[0] or self.sweeping.progress <= ended / self.sweeping.sweep.total_runs:
            self._last_gain = ended, time.perf_counter()
        if self._running and self._running.done():
            run, self._running, self._rest_until = self._running, None, 0.0
            self._result(run)
            self.ended.emit()
        if self._framing and self._framing.done():
            framing, self._framing, now = self._framing, None, time.perf_counter()
            cost = now - self._frame_began
            shortest = max(_SHORTEST_REST, cost)
            self._rest_until = now + rest_after_drawing(cost, shortest, _WORK_PER_FRAME, ages_meanwhile=True)
            if frame := self._result(framing):
                self.framed.emit(frame)
        elif not self._framing and not (self.running and time.perf_counter() < self._rest_until):
            self._frame_if_stale()
        self.ticked.emit()

    def _result(self, future: Future[Any]) -> Any:
        if error := future.exception():
            self.failed.emit(explain_failure(error))
        return None if error else future.result()

    def _frame_if_stale(self) -> None:
        assert self.sweeping
        if not self.running:  # The optimum waits its turn, so that the curves come first.
            for car in self._cars:
                self._later(self._optima, car, partial(solve, car))
        solved = all(car in self._optima and self._optima[car].done() for car in self._cars)
        latest = self._latest
        if not latest or (len(latest.results), latest.with_optimum) != (len(self.sweeping.results), solved):
            latest = self._latest = self.sweeping.so_far(with_optimum=solved)
        portraits = {order: self._portrait(figure, latest) for order, figure in enumerate(self.on_screen.figures)}
        ready = {order: future.result for order, future in portraits.items() if future and future.done()}
        if (state := (latest, self.on_screen, list(ready))) != self._framed:
            self._framed, self._frame_began = state, time.perf_counter()
            self._framing = self._framer.submit(make_frame, latest, self.on_screen, ready)
        elif not self.running and solved and all(future.done() for future in portraits.values() if future):
            self._timer.stop()

    def _portrait(self, figure: Figure, comparison: Comparison) -> Future[Any] | None:
        """The best or the median run is known only once the runs have stopped coming."""
        if figure.run is None or (isinstance(figure.run, str) and self.running):
            return None
        replaced = self._replaced

        def check() -> None:
            if replaced.is_set():
                raise CancelledError

        key = repr(figure), isinstance(figure.run, str) and len(comparison.results)
        return self._later(self._portraits, key, partial(draw_figure, comparison, figure, check=check))

    def _later(self, known: dict[Hashable, Future[Any]], key: Hashable, job: Callable[[], Any]) -> Future[Any]:
        if key not in known:
            known[key] = self._extras.submit(job)
        return known[key]
