"""Recording the car's positions in chosen episodes, in bounded memory, to play several seeds back together."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mcgui.core.capabilities import Has
from mcgui.core.records import Array
from mcgui.learners.parts.online import TRAIL_LENGTH
from mcgui.training.config import Config
from mcgui.training.loop import PathBuffer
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
    """An online run that also records its car's path in the scheduled episodes."""

    give_way: Callable[[], object] = bool  # Called at each of a program's stops, so that another thread has the GIL.

    def __init__(
        self, config: Config, seed: int, start: Weights | None, schedule: FrameSchedule, recorded: RecordedPaths
    ) -> None:
        super().__init__(config, seed, start)
        self._recorded, self._paths = recorded, PathBuffer.new(schedule.episodes.tolist(), schedule.times.tolist())

    def _advance_to(self, last_step: int, last_row: int) -> None:
        if Has.OWN_CODE not in self.offers:
            super()._advance_to(last_step, last_row)
            self._hand_over()
            return
        # A program's loop is in another process, so it stops here before its trail is written over.
        while True:
            self.give_way()
            episode = int(self._paths.episodes[len(self._recorded.paths)])
            if self.row_count < episode - 1:
                super()._advance_to(last_step, min(last_row, episode - 1))
            else:
                super()._advance_to(min(last_step, self.step + TRAIL_LENGTH - 1), min(last_row, episode))
                self._paths.copy_from_trail(self.machine)
                self._hand_over()
            if self.step >= last_step or self.row_count >= last_row or self.outcome:
                return

    def _hand_over(self) -> None:
        """Pass the paths of the episodes that have ended since the last call to the swarm's recording."""
        recorded, buffer = self._recorded, self._paths
        new = slice(len(recorded.paths), int(buffer.filled["paths"]))
        rows, bounds = self.log[buffer.episodes[new] - 1], buffer.bounds[new.start : new.stop + 1]
        recorded.steps[new], recorded.returns[new] = rows["steps"], rows["return"]
        recorded.arrived[new] = rows["reached_goal"]
        positions = buffer.positions[bounds[0] : bounds[-1]].astype(np.float16)
        recorded.paths += [positions[first:last] for first, last in pairwise((bounds - bounds[0]).tolist())]
