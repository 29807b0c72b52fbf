"""Training the swarm's seeds in the background, and what can be shown of them so far."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mcgui.core.capabilities import Has
from mcgui.core.errors import InputError
from mcgui.core.records import Array
from mcgui.gui.shared.jobs import Job, JobQueue
from mcgui.plots.model import Axis, Band, Layer, Level, Line, Plot
from mcgui.students.errors import ProgramError, ProgramStoppedError
from mcgui.students.programs import require_program
from mcgui.students.runs import ProgramRunOnPlane
from mcgui.sweeps.blocks import RunOptions
from mcgui.sweeps.plan import Contender, Sweep
from mcgui.sweeps.scheduler import Scheduler, worker_count
from mcgui.training.config import Config
from mcgui.training.path_recording import FrameSchedule, PathRecordingRun, RecordedPaths
from mcgui.training.run import Run, Weights

SEEDS = 100
MOST_EPISODES = 25_000  # Each seed's table is kept whole.
_MOST_WORKERS = 3  # Filming takes the GIL, and more of them would make the window wait for it.


class Heat(NamedTuple):
    """One episode of all the seeds that have made it, from the best to the worst."""

    episode: int
    seeds: Array
    positions: Array  # By seed and frame. A car stays where its episode ended.
    steps: Array
    returns: Array
    arrived: Array
    times: Array  # The step of each frame.
    diverged: int  # The seeds that never made this episode, since they had diverged.


class _FilmedAgentRun(PathRecordingRun, ProgramRunOnPlane):
    """The agent's process hands back the trail with the rest of the loop's state."""


class Seeds:
    def __init__(self, config: Config, start: Weights | None, give_way: Callable[[], Any] = bool) -> None:
        require_program(config)
        if start is not None and config.features and config.features.is_random:
            raise InputError("The loaded weights fit this seed's random features alone, so no other seed can use them.")
        self.origin, self.start, self._give_way = config, start, give_way
        self.first = min(config.run.seed, int(config.run.parameters()["seed"].limits["le"]) - SEEDS + 1)
        keys = {"run.seed": self.first, "run.runs": SEEDS, "run.episodes": min(config.run.budget, MOST_EPISODES)}
        self.config = config.changed(keys)
        self.script = FrameSchedule.of(self.config)
        self.films = [RecordedPaths(self.script) for _ in range(SEEDS)]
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
    def diverged(self) -> int:
        return sum(result.outcome == "diverged" for result in self._scheduler.results.copy().values())

    @property
    def progress(self) -> float:
        return self._scheduler.progress

    def filmed(self) -> int:
        return sum(len(film.paths) for film in self.films)

    def holds(self, config: Config, start: Weights | None) -> bool:
        """Whether this run is one of its seeds."""
        is_same = config.changed({"run.seed": self.origin.run.seed}) == self.origin and start is self.start
        return is_same and 0 <= config.run.seed - self.first < SEEDS

    def train(self, queue: JobQueue) -> None:
        """Begin, or go on with the seeds that a cancel left unfinished."""
        if self.is_training:
            return
        recipe = RunOptions(self._begin, stop_at_failure=True)
        scheduler = self._scheduler = Scheduler(self._sweep, self._scheduler.results, recipe)

        def run() -> None:
            try:
                scheduler.run(min(max(worker_count(None) - 2, 1), _MOST_WORKERS))
            except ProgramStoppedError:
                pass  # It was asked to stop.
            except ProgramError as fault:
                raise InputError(fault.summary) from None

        self._job = queue.start(run)

    def cancel(self) -> None:
        self._scheduler.cancelled.set()

    def _begin(self, config: Config, seed: int) -> Run:
        film = self.films[seed - self.first] = RecordedPaths(self.script)
        kind = _FilmedAgentRun if Has.OWN_CODE in config.offers else PathRecordingRun
        run = kind(config, seed, self.start, self.script, film)
        run.give_way = self._give_way
        return run

    def heat(self, index: int) -> Heat:
        """Of the filmed episode with this index."""
        films = {self.first + number: film for number, film in enumerate(self.films) if len(film.paths) > index}
        scores = {seed: -film.returns[index] if self.by_return else film.steps[index] for seed, film in films.items()}
        seeds = sorted(films, key=lambda seed: (scores[seed], not films[seed].arrived[index]))
        paths = [films[seed].paths[index] for seed in seeds]
        positions = np.empty((len(paths), max(map(len, paths), default=1)))
        for row, path in zip(positions, paths, strict=True):
            row[: len(path)], row[len(path) :] = path, path[-1]
        steps = np.array([films[seed].steps[index] for seed in seeds], int)
        returns = np.array([films[seed].returns[index] for seed in seeds])
        arrived = np.array([films[seed].arrived[index] for seed in seeds], bool)
        times = np.minimum(self.script.times[: positions.shape[1]], steps.max(initial=0))
        episode = int(self.script.episodes[index])
        results = self._scheduler.results.copy().values()
        diverged = sum(result.outcome == "diverged" and result.seed not in films for result in results)
        return Heat(episode, np.array(seeds, int), positions, steps, returns, arrived, times, diverged)

    def plot(self, index: int, seed: int | None) -> Plot:
        """The spread of the seeds in each filmed episode, and one seed's own curve."""
        scores = np.array([film.returns if self.by_return else film.steps for film in self.films])
        ranked, counts = np.sort(scores, axis=0), np.isfinite(scores).sum(axis=0)
        columns = np.flatnonzero(counts)
        episodes = self.script.episodes[columns]

        def quantile(share: float) -> Array:
            place = share * (counts[columns] - 1)
            low, high = ranked[np.floor(place).astype(int), columns], ranked[np.ceil(place).astype(int), columns]
            return low + (high - low) * (place % 1)

        layers: list[Layer] = [
            Band("all seeds", episodes, quantile(0), quantile(1), "muted", in_legend=True),
            Band("middle half", episodes, quantile(0.25), quantile(0.75), in_legend=True),
            Line("median", episodes, quantile(0.5), weight="thin"),
            Level("now", float(self.script.episodes[index]), "ink", upright=True, in_legend=False),
        ]
        if seed is not None:
            layers.append(Line(f"seed {seed}", episodes, scores[seed - self.first, columns], "car", "thin"))
        x = Axis("Episode", log=True, limits=(1, max(self.config.run.budget, 2)), whole=True, unit="episodes")
        y = Axis("Return") if self.by_return else Axis("Steps", log=True)
        method = f"{self.config.title()}, {self.config.variant}, {counts.max()} seeds from {self.first}"
        note = f"{self.diverged} diverged: each is left out from then on." if self.diverged else ""
        if not len(columns):
            return Plot("seeds", f"{y.label} per episode", x, y, note=note or "This fills in as the seeds are trained.")
        return Plot("seeds", f"{y.label} per episode", x, y, layers, note, method=method)
