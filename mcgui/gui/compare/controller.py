"""Training the open comparison, and preparing its plots and tables (a Frame) off the window's thread."""

import time
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import QObject, QTimer, Signal

from mcgui.core.errors import InputError
from mcgui.envs.base import ProblemSettings
from mcgui.gui.shared.agent_jobs import in_window_words
from mcgui.gui.shared.jobs import Job, JobRunner, Result, explain_failure, raise_if_cancelled
from mcgui.gui.shared.refresh_rate import rest_after_drawing
from mcgui.plots.model import Axis, Plot
from mcgui.sweeps.comparison import Comparison, problems_to_solve, undiscounted_optimum
from mcgui.sweeps.figures import draw_comparison, draw_figure
from mcgui.sweeps.plan import FigureSpec
from mcgui.sweeps.plots import ClickablePlot
from mcgui.sweeps.scheduler import Scheduler, worker_count
from mcgui.sweeps.summary import Column, findings, summary_columns

_LIVE_POINTS = 100  # Bold lines are slow to draw.
_SHORTEST_REST = 0.1  # Seconds between frames while runs come in.
_WORK_PER_FRAME = 6  # Statistics get a sixth of one core, or up to half if the plots would lag.


class OnScreen(NamedTuple):
    """The figures that Compare is showing and the table rows that are selected, which the next Frame must cover."""

    figures: tuple[FigureSpec, ...] = ()
    chosen: tuple[int, ...] = ()  # The cells that are selected in the table.


class Frame(NamedTuple):
    """All that Compare shows at one moment: a comparison's plots, its summary table and its findings."""

    comparison: Comparison
    on_screen: OnScreen
    drawings: Sequence[ClickablePlot]
    table: Sequence[Column]
    findings: str


def make_frame(
    comparison: Comparison, on_screen: OnScreen, run_figures: Mapping[int, Callable[[], ClickablePlot]]
) -> Frame:
    """Make a comparison's plots and table. `run_figures` gives, by index, the single-run figures that are ready."""
    drawings = []
    for order, figure in enumerate(on_screen.figures):
        if figure.run is None and len(on_screen.chosen) > 1:
            figure = figure.model_copy(update={"cells": on_screen.chosen})
        try:
            if figure.run is None:
                drawings.append(draw_comparison(comparison, figure, _LIVE_POINTS))
            else:
                drawings.append(run_figures[order]() if order in run_figures else _message("Running…"))
        except InputError as error:
            drawings.append(_message(str(error)))
    table = summary_columns(comparison, reference=next(iter(on_screen.chosen), None))
    return Frame(comparison, on_screen, drawings, table, in_window_words(" ".join(findings(comparison))))


def _message(text: str) -> ClickablePlot:
    """An empty plot that shows a message where a figure cannot be drawn."""
    return ClickablePlot(Plot("", "", Axis(""), Axis(""), note=text))


class Controller(QObject):
    """Trains a comparison's runs, and prepares its plots and tables (a Frame) as results come in.

    It has three queues of jobs: one hands out runs, one makes frames, and one does the slow extras, which are the
    optimum and the figures of single runs. A timer decides when the next frame is due.
    """

    frame_made = Signal(object)
    ticked = Signal()
    ended = Signal()

    def __init__(self, jobs: JobRunner, parent: QObject) -> None:
        super().__init__(parent)
        self._runs, self._frames = jobs.queue("compare-runs"), jobs.queue("compare-frames")
        self._extras, self._failed = jobs.queue("compare-extras"), jobs.failed
        self.scheduler: Scheduler | None = None
        self.on_screen = OnScreen()
        self._problems: list[ProblemSettings] = []
        self._optima: dict[ProblemSettings, Job[object]] = {}
        self._run_figures: dict[Hashable, Job[ClickablePlot]] = {}
        self._frame_inputs: tuple[Comparison, OnScreen, list[int]] | None = None
        self._latest: Comparison | None = None
        self._frame_began = self._rest_until = self._run_began = self._share_at_start = 0.0
        self._last_ended = 0, 0.0  # How many runs had ended, and when the later ones got going.
        self._timer = QTimer(self, interval=25)
        self._timer.timeout.connect(self._tick)

    @property
    def running(self) -> bool:
        return self._runs.is_busy

    @property
    def settled(self) -> bool:
        """Whether the latest Frame of plots and tables is final, with no more results to come."""
        return not self._timer.isActive()

    @property
    def seconds_left(self) -> float | None:
        assert self.scheduler
        gone, done = time.perf_counter() - self._run_began, self.scheduler.progress
        gained = done - self._share_at_start
        return gone * (1 - done) / gained if gained > 0 and gone > 0.5 else None

    @property
    def seconds_under_way(self) -> float:
        """How long the unfinished runs have been going, which is the work that stopping would lose."""
        stopping = self.scheduler is None or self.scheduler.cancelled.is_set()
        return time.perf_counter() - self._last_ended[1] if self.running and not stopping else 0.0

    def comparison(self) -> Comparison:
        """The comparison, with all the runs that have ended so far."""
        assert self.scheduler
        if self._latest and self._latest.with_optimum and len(self._latest.results) == len(self.scheduler.results):
            return self._latest  # A job has worked out its statistics already.
        return self.scheduler.so_far()

    def show(self, comparison: Comparison) -> None:
        self._cancel_all()
        self.scheduler = Scheduler(comparison.sweep, comparison.results)
        self._problems = list(problems_to_solve(comparison.sweep))
        self._timer.start()

    def run(self) -> None:
        """Start training the comparison's missing runs."""
        if self.scheduler and not self.running:
            self.scheduler = Scheduler(self.scheduler.sweep, self.scheduler.results)
            self._run_began, self._share_at_start = time.perf_counter(), self.scheduler.progress
            self._last_ended = len(self.scheduler.results), self._run_began
            self._runs.start(partial(self.scheduler.run, worker_count(None)), self._runs_ended, self._runs_failed)
            self._timer.start()

    def cancel(self) -> None:
        if self.scheduler:
            self.scheduler.cancelled.set()

    def set_on_screen(self, on_screen: OnScreen) -> None:
        self.on_screen, self._rest_until = on_screen, 0.0
        if self.scheduler:
            self._timer.start()

    def shut_down(self) -> None:
        self._cancel_all()
        self._timer.stop()

    def _cancel_all(self) -> None:
        self.cancel()
        for queue in (self._runs, self._frames, self._extras):
            queue.cancel()
        self._optima = {problem: job for problem, job in self._optima.items() if not job.cancelled()}
        self._run_figures, self._frame_inputs, self._latest = {}, None, None
        self._rest_until = 0.0

    def _tick(self) -> None:
        assert self.scheduler
        ended = len(self.scheduler.results)
        if ended != self._last_ended[0] or self.scheduler.progress <= ended / self.scheduler.total_runs:
            self._last_ended = ended, time.perf_counter()
        if not self._frames.is_busy and not (self.running and time.perf_counter() < self._rest_until):
            self._frame_if_stale()
        self.ticked.emit()

    def _runs_ended(self, _: object = None) -> None:
        self._rest_until = 0.0
        self.ended.emit()

    def _runs_failed(self, error: BaseException) -> None:
        self._failed.emit(explain_failure(error))
        self._runs_ended()

    def _pass_on_frame(self, frame: Frame) -> None:
        now = time.perf_counter()
        cost = now - self._frame_began
        rest = rest_after_drawing(cost, max(_SHORTEST_REST, cost), _WORK_PER_FRAME, ages_meanwhile=True)
        self._rest_until = now + rest
        self.frame_made.emit(frame)

    def _frame_if_stale(self) -> None:
        """Start a job that remakes Compare's plots if results have changed, or stop the timer if none will."""
        assert self.scheduler
        if not self.running:  # The optimum waits its turn, so that the curves come first.
            for problem in self._problems:
                if problem not in self._optima:
                    self._optima[problem] = self._start_extra(partial(undiscounted_optimum, problem))
        solved = all(problem in self._optima and self._optima[problem].done() for problem in self._problems)
        latest = self._latest
        if not latest or (len(latest.results), latest.with_optimum) != (len(self.scheduler.results), solved):
            latest = self._latest = self.scheduler.so_far(with_optimum=solved)
        run_figures = {order: self._run_figure(figure, latest) for order, figure in enumerate(self.on_screen.figures)}
        ready = {order: future.result for order, future in run_figures.items() if future and future.done()}
        if (state := (latest, self.on_screen, list(ready))) != self._frame_inputs:
            self._frame_inputs, self._frame_began = state, time.perf_counter()
            self._frames.start(partial(make_frame, latest, self.on_screen, ready), self._pass_on_frame)
        elif not self.running and solved and all(future.done() for future in run_figures.values() if future):
            self._timer.stop()

    def _run_figure(self, figure: FigureSpec, comparison: Comparison) -> Job[ClickablePlot] | None:
        """The job that draws a figure of a single run. The best or median run must wait until all have ended."""
        if figure.run is None or (isinstance(figure.run, str) and self.running):
            return None
        key = repr(figure), isinstance(figure.run, str) and len(comparison.results)
        if key not in self._run_figures:
            self._run_figures[key] = self._start_extra(
                partial(draw_figure, comparison, figure, check=raise_if_cancelled)
            )
        return self._run_figures[key]

    def _start_extra(self, work: Callable[[], Result]) -> Job[Result]:
        """Start a slow background job, such as finding the optimum. Its error is reported when its result is needed."""
        return self._extras.start(work, failed=lambda _: None)
