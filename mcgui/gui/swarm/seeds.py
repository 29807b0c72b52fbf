"""Training the swarm's hundred seeds in the background, and their recorded episodes and curves so far."""

import threading
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QObject, Qt, QTimer

from mcgui.core.capabilities import Has
from mcgui.core.errors import InputError
from mcgui.core.records import Array
from mcgui.gui.shared.agent_jobs import in_window_words
from mcgui.gui.shared.jobs import Job, JobQueue
from mcgui.plots.model import Axis, Band, Layer, Level, Line, Plot
from mcgui.students.errors import ProgramError, ProgramStoppedError
from mcgui.students.programs import require_program
from mcgui.students.runs import ProgramRunOnPlane
from mcgui.students.script_runs import ScriptRun
from mcgui.sweeps.blocks import RunOptions
from mcgui.sweeps.plan import Contender, Sweep
from mcgui.sweeps.scheduler import Scheduler, worker_count
from mcgui.sweeps.statistics import quantiles
from mcgui.training.config import Config
from mcgui.training.path_recording import MOST_RECORDED, FrameSchedule, PathRecordingRun, RecordedPaths
from mcgui.training.run import Run, Weights

SEEDS = 100
MOST_EPISODES = 25_000  # Each seed's table is kept whole.
_MOST_PROGRAMS = 3  # At once. Recording their paths takes the GIL, and more would make the window wait for it.
_IDLE_MS = 1
_LONGEST_WAIT = 0.1  # Seconds. The window may itself be waiting for the thread.


class SwarmEpisode(NamedTuple):
    """One episode of all the swarm's seeds that have made it, ordered from the best to the worst."""

    number: int
    seeds: Array
    positions: Array  # By seed and frame. A car stays where its episode ended.
    steps: Array
    returns: Array
    arrived: Array
    times: Array  # The step of each frame.
    diverged: int  # The seeds that never made this episode, since they had diverged.


class _RecordingAgentRun(PathRecordingRun, ProgramRunOnPlane):
    """A run of a user's Agent that records the car's paths, for the swarm to play."""


class _RecordingScriptRun(PathRecordingRun, ScriptRun):
    """A run of a user's script that records the car's paths, for the swarm to play."""


class Seeds:
    """The swarm's hundred runs of one configuration: their training in the background, and their recorded paths."""

    def __init__(
        self, config: Config, start: Weights | None, give_way: Callable[[], object] = bool, watched: int = 0
    ) -> None:
        """A script whose length is unknown makes as many episodes as were `watched`, and at least some hundreds."""
        require_program(config)
        if start is not None and config.features and config.features.is_random:
            raise InputError("The loaded weights fit only this seed's random features, so no other seed can use them.")
        self.origin, self.start, self._give_way = config, start, give_way
        self.first = min(config.run.seed, int(config.run.parameters()["seed"].limits["le"]) - SEEDS + 1)
        episodes = max(watched, MOST_RECORDED) if config.run.is_open else config.run.budget
        keys = {"run.seed": self.first, "run.runs": SEEDS, "run.episodes": min(episodes, MOST_EPISODES)}
        self.config = config.changed(keys)
        self.schedule = FrameSchedule.of(self.config)
        self.recordings = [RecordedPaths(self.schedule) for _ in range(SEEDS)]
        self.by_return = Has.JUDGED_BY_RETURN in config.offers
        self._sweep = Sweep((Contender(config.title(), self.config),), {})
        self._scheduler = Scheduler(self._sweep)
        self._job: Job[None] | None = None

    @property
    def is_training(self) -> bool:
        return self._job is not None and not self._job.done()

    @property
    def finished(self) -> int:
        return len(self._scheduler.results)

    @property
    def wanted(self) -> int:
        """How many seeds will be trained: only one, if a program's runs would not be independent."""
        return self._scheduler.total_runs

    @property
    def diverged(self) -> int:
        return sum(result.outcome == "diverged" for result in self._scheduler.results.copy().values())

    @property
    def progress(self) -> float:
        return self._scheduler.progress

    @property
    def episodes(self) -> Array:
        """The numbers of the episodes that are recorded. A script may come to its own end before the last."""
        if Has.SCRIPT in self.config.offers and self.finished:
            return self.schedule.episodes[: max(1, *(len(each.paths) for each in self.recordings))]
        return self.schedule.episodes

    def recorded_count(self) -> int:
        """How many episodes have been recorded so far, over all seeds."""
        return sum(len(recording.paths) for recording in self.recordings)

    def holds(self, config: Config, start: Weights | None) -> bool:
        """Whether a run with this configuration and these initial weights is one of the swarm's hundred."""
        is_same = config.changed({"run.seed": self.origin.run.seed}) == self.origin and start is self.start
        return is_same and 0 <= config.run.seed - self.first < SEEDS

    def train(self, queue: JobQueue) -> None:
        """Start training, or go on with the seeds that a cancel left unfinished."""
        if self.is_training:
            return
        options = RunOptions(self._new_run, stop_at_failure=True)
        scheduler = self._scheduler = Scheduler(self._sweep, self._scheduler.results, options)
        spare = worker_count(None) - 1  # One core is the window's.
        workers = min(spare - 1, _MOST_PROGRAMS) if Has.OWN_CODE in self.config.offers else spare

        def run() -> None:
            try:
                scheduler.run(max(workers, 1))
            except ProgramStoppedError:
                pass  # It was asked to stop.
            except ProgramError as fault:
                raise InputError(fault.summary) from None

        self._job = queue.start(run)

    def cancel(self) -> None:
        self._scheduler.cancelled.set()

    def _new_run(self, config: Config, seed: int) -> Run:
        recording = self.recordings[seed - self.first] = RecordedPaths(self.schedule)
        kind = _RecordingAgentRun if Has.OWN_CODE in config.offers else PathRecordingRun
        run = (_RecordingScriptRun if Has.SCRIPT in config.offers else kind)(
            config, seed, self.start, self.schedule, recording
        )
        run.give_way = self._give_way
        return run

    def episode_at(self, index: int) -> SwarmEpisode:
        """One recorded episode, by its index among those recorded, for all the swarm's seeds that have made it."""
        made = {seed: each for seed, each in enumerate(self.recordings, self.first) if len(each.paths) > index}
        scores = {seed: -each.returns[index] if self.by_return else each.steps[index] for seed, each in made.items()}
        seeds = sorted(made, key=lambda seed: (scores[seed], not made[seed].arrived[index]))
        paths = [made[seed].paths[index] for seed in seeds]
        positions = np.empty((len(paths), max(map(len, paths), default=1)))
        for row, path in zip(positions, paths, strict=True):
            row[: len(path)], row[len(path) :] = path, path[-1]
        steps = np.array([made[seed].steps[index] for seed in seeds], int)
        returns = np.array([made[seed].returns[index] for seed in seeds])
        arrived = np.array([made[seed].arrived[index] for seed in seeds], bool)
        times = np.minimum(self.schedule.times[: positions.shape[1]], steps.max(initial=0))
        episode = int(self.schedule.episodes[index])
        results = self._scheduler.results.copy().values()
        diverged = sum(result.outcome == "diverged" and result.seed not in made for result in results)
        return SwarmEpisode(episode, np.array(seeds, int), positions, steps, returns, arrived, times, diverged)

    def plot(self, index: int, seed: int | None) -> Plot:
        """A plot of the seeds' spread by episode, with the episode at `index` marked and one seed's own curve."""
        scores = np.array([recording.returns if self.by_return else recording.steps for recording in self.recordings])
        counts = np.isfinite(scores).sum(axis=0)
        columns = np.flatnonzero(counts)
        episodes = self.schedule.episodes[columns]
        lowest, low, median, high, highest = quantiles(scores[:, columns], (0, 0.25, 0.5, 0.75, 1))
        layers: list[Layer] = [
            Band("all seeds", episodes, lowest, highest, "muted", in_legend=True),
            Band("middle half", episodes, low, high, in_legend=True),
            Line("median", episodes, median, weight="thin"),
            Level("now", float(self.schedule.episodes[index]), "ink", upright=True, in_legend=False),
        ]
        if seed is not None:
            layers.append(Line(f"seed {seed}", episodes, scores[seed - self.first, columns], "car", "thin"))
        x = Axis("Episode", log=True, limits=(1, max(self.episodes[-1], 2)), whole=True, unit="episodes")
        y = Axis("Return") if self.by_return else Axis("Steps", log=True)
        method = f"{self.config.title()}, {self.config.variant}, {counts.max()} seeds from {self.first}"
        note = f"{self.diverged} diverged: each is left out from then on." if self.diverged else ""
        note = in_window_words(" ".join(self._scheduler.warnings.values())) or note
        if not len(columns):
            return Plot("seeds", f"{y.label} per episode", x, y, note=note or "This fills in as the seeds are trained.")
        return Plot("seeds", f"{y.label} per episode", x, y, layers, note, method=method)


class WindowPriority(QObject):
    """Pauses the threads that run programs while the window is busy, or each of its calls to Qt waits for the GIL."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._idle, self._busy_at = threading.Event(), 0.0
        self._idle.set()
        self._timer = QTimer(self, interval=_IDLE_MS, timerType=Qt.TimerType.PreciseTimer, singleShot=True)
        self._timer.timeout.connect(self._end_if_idle)

    def claim(self) -> None:
        """Make the training threads wait until the window has nothing left to do."""
        self._idle.clear()
        self._busy_at = time.perf_counter()
        self._timer.start()

    def give_way(self) -> None:
        """Block the calling thread while the window is busy, until a tenth of a second after its last claim."""
        self._idle.wait(self._busy_at + _LONGEST_WAIT - time.perf_counter())

    def _end_if_idle(self) -> None:
        """Release the threads if the timer fired on time, which shows that the window had no other work."""
        is_late = time.perf_counter() - self._busy_at > 2.5 * _IDLE_MS / 1000
        self.claim() if is_late else self._idle.set()
