"""Runs the comparison that is on show, and keeps a frame of it up to date."""

import time
from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, QTimer, Signal

from mcgui.envs.base import ProblemSettings
from mcgui.gui.compare.frames import Frame, OnScreen, make_frame
from mcgui.gui.shared.jobs import Job, JobRunner, Result, explain_failure, raise_if_cancelled
from mcgui.gui.shared.refresh_rate import rest_after_drawing
from mcgui.sweeps.comparison import Comparison, problems_to_solve, undiscounted_optimum
from mcgui.sweeps.figures import draw_figure
from mcgui.sweeps.plan import FigureSpec
from mcgui.sweeps.plots import ClickablePlot
from mcgui.sweeps.scheduler import Scheduler, worker_count

_SHORTEST_REST = 0.1  # Seconds between frames while runs come in.
_WORK_PER_FRAME = 6  # Statistics get a sixth of one core, or up to half if the plots would lag.


class Controller(QObject):
    """Runs a comparison, and makes frames of it as its runs come in.

    It has three queues of jobs: one hands out runs, one makes frames, and one does the slow extras, which are the
    optimum and the figures of single runs. A timer decides when the next frame is due.
    """

    framed = Signal(object)
    ticked = Signal()
    ended = Signal()

    def __init__(self, jobs: JobRunner, parent: QObject) -> None:
        super().__init__(parent)
        self._runs, self._frames, self._extras = (
            jobs.queue(f"compare-{name}") for name in ("runs", "frames", "extras")
        )
        self._failed = jobs.failed
        self.scheduler: Scheduler | None = None
        self.on_screen = OnScreen()
        self._cars: list[ProblemSettings] = []
        self._optima: dict[ProblemSettings, Job[object]] = {}
        self._portraits: dict[Hashable, Job[ClickablePlot]] = {}
        self._framed: Any = None  # What the latest frame was made from.
        self._latest: Comparison | None = None
        self._frame_began = self._rest_until = self._run_began = self._share_at_start = 0.0
        self._last_gain = 0, 0.0  # How many runs had ended, and when the later ones got going.
        self._timer = QTimer(self, interval=25)
        self._timer.timeout.connect(self._tick)

    @property
    def running(self) -> bool:
        return self._runs.is_busy

    @property
    def settled(self) -> bool:
        """Whether the last frame that was given out is the final one."""
        return not self._timer.isActive()

    @property
    def seconds_left(self) -> float | None:
        assert self.scheduler
        gone, done = time.perf_counter() - self._run_began, self.scheduler.progress
        gained = done - self._share_at_start
        return gone * (1 - done) / gained if gained > 0 and gone > 0.5 else None

    @property
    def seconds_under_way(self) -> float:
        """For how long the runs that have not ended have been going. They cannot be kept."""
        stopping = self.scheduler is None or self.scheduler.cancelled.is_set()
        return time.perf_counter() - self._last_gain[1] if self.running and not stopping else 0.0

    def comparison(self) -> Comparison:
        """With all the runs that have ended."""
        assert self.scheduler
        return self.scheduler.so_far()

    def show(self, comparison: Comparison) -> None:
        self._let_go()
        self.scheduler = Scheduler(comparison.sweep, comparison.results)
        self._cars = list(problems_to_solve(comparison.sweep))
        self._timer.start()

    def run(self) -> None:
        """Make the runs that are missing."""
        if self.scheduler and not self.running:
            self.scheduler = Scheduler(self.scheduler.sweep, self.scheduler.results)
            self._run_began, self._share_at_start = time.perf_counter(), self.scheduler.progress
            self._last_gain = len(self.scheduler.results), self._run_began
            self._runs.start(partial(self.scheduler.run, worker_count(None)), self._runs_ended, self._runs_failed)
            self._timer.start()

    def cancel(self) -> None:
        if self.scheduler:
            self.scheduler.cancelled.set()

    def look_at(self, on_screen: OnScreen) -> None:
        self.on_screen, self._rest_until = on_screen, 0.0
        if self.scheduler:
            self._timer.start()

    def shut_down(self) -> None:
        self._let_go()
        self._timer.stop()

    def _let_go(self) -> None:
        self.cancel()
        for queue in (self._runs, self._frames, self._extras):
            queue.cancel()
        self._optima = {car: job for car, job in self._optima.items() if not job.cancelled()}
        self._portraits, self._framed, self._latest = {}, None, None
        self._rest_until = 0.0

    def _tick(self) -> None:
        assert self.scheduler
        ended = len(self.scheduler.results)
        if ended != self._last_gain[0] or self.scheduler.progress <= ended / self.scheduler.sweep.total_runs:
            self._last_gain = ended, time.perf_counter()
        if not self._frames.is_busy and not (self.running and time.perf_counter() < self._rest_until):
            self._frame_if_stale()
        self.ticked.emit()

    def _runs_ended(self, _: object = None) -> None:
        self._rest_until = 0.0
        self.ended.emit()

    def _runs_failed(self, error: BaseException) -> None:
        self._failed.emit(explain_failure(error))
        self._runs_ended()

    def _frame_made(self, frame: Frame) -> None:
        now = time.perf_counter()
        cost = now - self._frame_began
        self._rest_until = now + rest_after_drawing(
            cost, max(_SHORTEST_REST, cost), _WORK_PER_FRAME, ages_meanwhile=True
        )
        self.framed.emit(frame)

    def _frame_if_stale(self) -> None:
        assert self.scheduler
        if not self.running:  # The optimum waits its turn, so that the curves come first.
            for car in self._cars:
                if car not in self._optima:
                    self._optima[car] = self._start_extra(partial(undiscounted_optimum, car))
        solved = all(car in self._optima and self._optima[car].done() for car in self._cars)
        latest = self._latest
        if not latest or (len(latest.results), latest.with_optimum) != (len(self.scheduler.results), solved):
            latest = self._latest = self.scheduler.so_far(with_optimum=solved)
        portraits = {order: self._portrait(figure, latest) for order, figure in enumerate(self.on_screen.figures)}
        ready = {order: future.result for order, future in portraits.items() if future and future.done()}
        if (state := (latest, self.on_screen, list(ready))) != self._framed:
            self._framed, self._frame_began = state, time.perf_counter()
            self._frames.start(partial(make_frame, latest, self.on_screen, ready), self._frame_made)
        elif not self.running and solved and all(future.done() for future in portraits.values() if future):
            self._timer.stop()

    def _portrait(self, figure: FigureSpec, comparison: Comparison) -> Job[ClickablePlot] | None:
        """The best or the median run is known only once the runs have stopped coming."""
        if figure.run is None or (isinstance(figure.run, str) and self.running):
            return None
        key = repr(figure), isinstance(figure.run, str) and len(comparison.results)
        if key not in self._portraits:
            self._portraits[key] = self._start_extra(partial(draw_figure, comparison, figure, check=raise_if_cancelled))
        return self._portraits[key]

    def _start_extra(self, work: Callable[[], Result]) -> Job[Result]:
        """Start a slow job whose error, if any, is met again and reported by the frame that needs its result."""
        return self._extras.start(work, failed=lambda _: None)
