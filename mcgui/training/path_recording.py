"""Recording the car's positions in chosen episodes, in bounded memory, to play several seeds back together."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mcgui.core.records import Array
from mcgui.learners.parts.online import TRAIL_LENGTH
from mcgui.training.budgets import FOREVER
from mcgui.training.config import Config
from mcgui.training.online import OnlineRun
from mcgui.training.run import Weights

MOST_RECORDED = 500  # Episodes.
_FIRST_RECORDED = 100  # These are all recorded, since most changes then.
EXACT_STEPS = 400  # Of an episode. After them, frames lie further and further apart.
_FRAMES_PER_DOUBLING = 55


class FrameSchedule(NamedTuple):
    """The episodes and steps at which cars' positions are recorded, which are the same for every seed."""

    episodes: Array  # Counted from 1.
    times: Array  # The step of each frame.

    @staticmethod
    def of(config: Config) -> "FrameSchedule":
        last, longest = config.run.budget, config.longest_episode
        episodes = np.arange(1, min(last, MOST_RECORDED) + 1)
        if last > MOST_RECORDED:
            episodes[_FIRST_RECORDED - 1 :] = np.linspace(
                _FIRST_RECORDED, last, MOST_RECORDED - _FIRST_RECORDED + 1
            ).round()
        times = [0]
        while times[-1] < longest:
            times.append(min(times[-1] + 1 + max(times[-1] - EXACT_STEPS, 0) // _FRAMES_PER_DOUBLING, longest))
        return FrameSchedule(episodes, np.array(times))


class RecordedPaths:
    """One seed's recorded positions, steps and returns, by episode.

    One thread adds to it while others read: an episode counts once it is in `paths`.
    """

    def __init__(self, schedule: FrameSchedule) -> None:
        self.paths: list[Array] = []  # The position in each frame before the episode's end, and then at its end.
        self.steps, self.returns = np.full((2, len(schedule.episodes)), np.nan)
        self.arrived = np.zeros(len(schedule.episodes), bool)


class PathRecordingRun(OnlineRun):
    """An online run that also records its car's path in the scheduled episodes.

    It stops to read the trail before that is written over. Where a run stops never changes it.
    """

    give_way: Callable[[], object] = bool  # Called at each stop, so that another thread can have the GIL.

    def __init__(
        self, config: Config, seed: int, start: Weights | None, schedule: FrameSchedule, recorded: RecordedPaths
    ) -> None:
        super().__init__(config, seed, start)
        self._schedule, self._recorded, self._episodes = schedule, recorded, [*schedule.episodes.tolist(), FOREVER]
        self._path, self._frames = np.zeros(len(schedule.times) + 1, np.float16), 0

    def _advance_to(self, last_step: int, last_row: int) -> None:
        while True:
            self.give_way()
            episode = self._episodes[len(self._recorded.paths)]
            if self.row_count < episode - 1:
                super()._advance_to(last_step, min(last_row, episode - 1))
            else:
                super()._advance_to(min(last_step, self.step + TRAIL_LENGTH - 1), min(last_row, episode))
                self._record_frames()
            if self.step >= last_step or self.row_count >= last_row or self.outcome:
                return

    def _record_frames(self) -> None:
        """Copy the scheduled positions from the trail, and store the path if the episode has ended."""
        positions, times = self.machine.trail.states[:, 0], self._schedule.times
        time, ended = self.time, not self.under_way
        first, last = self._frames, int(times.searchsorted(time))
        self._path[first:last] = positions[times[first:last] % TRAIL_LENGTH]
        self._frames = 0 if ended else last
        if ended:
            recorded, clock, index = self._recorded, self.machine.clock, len(self._recorded.paths)
            self._path[last] = positions[time % TRAIL_LENGTH]
            recorded.steps[index], recorded.returns[index] = time, clock["episode_return"]
            recorded.arrived[index] = clock["terminated"]
            recorded.paths.append(self._path[: last + 1].copy())
