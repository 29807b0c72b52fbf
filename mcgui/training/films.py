"""Where a run's car was in its episodes, in bounded memory, to be played back beside other seeds'."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mcgui.core.records import Array
from mcgui.learners.parts.online import TRAIL_LENGTH
from mcgui.training.budgets import FOREVER
from mcgui.training.config import Config
from mcgui.training.online import OnlineRun
from mcgui.training.run import Weights

MOST_FILMED = 500  # Episodes.
_FIRST_FILMED = 100  # These are filmed in any case, since most changes then.
EXACT_STEPS = 400  # Of an episode. After them, frames lie further and further apart.
_FRAMES_PER_DOUBLING = 55


class Script(NamedTuple):
    """What to film. It is the same for all seeds, so that a frame shows them all at one step."""

    episodes: Array  # Counted from 1.
    times: Array  # The step of each frame.

    @staticmethod
    def of(config: Config) -> "Script":
        last, longest = config.run.budget, config.longest_episode
        episodes = np.arange(1, min(last, MOST_FILMED) + 1)
        if last > MOST_FILMED:
            episodes[_FIRST_FILMED - 1 :] = np.linspace(_FIRST_FILMED, last, MOST_FILMED - _FIRST_FILMED + 1).round()
        times = [0]
        while times[-1] < longest:
            times.append(min(times[-1] + 1 + max(times[-1] - EXACT_STEPS, 0) // _FRAMES_PER_DOUBLING, longest))
        return Script(episodes, np.array(times))


class Film:
    """One thread adds to it while others read: an episode counts once it is in `paths`."""

    def __init__(self, script: Script) -> None:
        self.paths: list[Array] = []  # The position in each frame before the episode's end, and then at its end.
        self.steps, self.returns = np.full((2, len(script.episodes)), np.nan)
        self.arrived = np.zeros(len(script.episodes), bool)


class FilmedRun(OnlineRun):
    """It stops to read the trail before that is written over. Where a run stops never changes it."""

    give_way: Callable[[], Any] = bool  # Called at each stop.

    def __init__(self, config: Config, seed: int, start: Weights | None, script: Script, film: Film) -> None:
        super().__init__(config, seed, start)
        self._script, self._film, self._episodes = script, film, [*script.episodes.tolist(), FOREVER]
        self._path, self._frames = np.zeros(len(script.times) + 1, np.float16), 0

    def _advance_to(self, last_step: int, last_row: int) -> None:
        while True:
            self.give_way()
            episode = self._episodes[len(self._film.paths)]
            if self.row_count < episode - 1:
                super()._advance_to(last_step, min(last_row, episode - 1))
            else:
                super()._advance_to(min(last_step, self.step + TRAIL_LENGTH - 1), min(last_row, episode))
                self._shoot()
            if self.step >= last_step or self.row_count >= last_row or self.outcome:
                return

    def _shoot(self) -> None:
        positions, times, time, ended = (
            self.machine.trail.states[:, 0],
            self._script.times,
            self.time,
            not self.under_way,
        )
        first, last = self._frames, int(times.searchsorted(time))
        self._path[first:last] = positions[times[first:last] % TRAIL_LENGTH]
        self._frames = 0 if ended else last
        if ended:
            film, clock, index = self._film, self.machine.clock, len(self._film.paths)
            self._path[last] = positions[time % TRAIL_LENGTH]
            film.steps[index], film.returns[index] = time, clock["episode_return"]
            film.arrived[index] = clock["terminated"]
            film.paths.append(self._path[: last + 1].copy())
