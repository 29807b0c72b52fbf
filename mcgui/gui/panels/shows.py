"""What happens on the hill from one frame to the next: a replay, or a race that the user drives in."""

import random
import time
from typing import NamedTuple

import numpy as np

from mcgui.core.capabilities import Has
from mcgui.core.space import State
from mcgui.envs.car import COAST, Car
from mcgui.envs.continuous_car import ThrottleCar
from mcgui.gui.panels.landscape import Pose
from mcgui.training.evaluation import Drive
from mcgui.training.run import Run

NATURAL_SPEED = 50  # Steps a second.
HUMAN_SPEED = 30
NOTCHES = 10  # Of a throttle that is driven by keyboard.
_LINGER = 0.7  # Seconds at the flag.


class Rival(NamedTuple):
    name: str
    colour: str
    drive: Drive


def shown_steps(run: Run, usually: int) -> int:
    """Where a drive that is to be shown is cut off. One that is judged by its return may rightly be slow."""
    return run.drive_limit if Has.JUDGED_BY_RETURN in run.offers else usually


def steps_since(began: float) -> float:
    return (time.perf_counter() - began) * NATURAL_SPEED


def playing_time(drive: Drive, second: Rival | None) -> float:
    """In steps. A second learner is waited for if it arrives."""
    return max(drive.steps, second.drive.steps if second and second.drive.reached_goal else 0) + _LINGER * NATURAL_SPEED


def pose_at(drive: Drive, time: float) -> Pose:
    """Between two steps, the position is between theirs."""
    step = min(int(time), drive.steps)
    position, velocity, action = drive.path[step]
    if step < drive.steps:
        position += (drive.path[step + 1, 0] - position) * (time - step)
    else:  # Nothing is chosen there yet, so it shows the action that led there.
        action = drive.path[step - 1, 2] if step else np.nan
    throttle = np.nan_to_num(action if drive.ranged else action - COAST)
    chances = () if drive.chances is None else tuple(drive.chances[step].tolist())
    return Pose(position, velocity, float(throttle), drive.ranged, chances)


def result_of(drive: Drive) -> str:
    if drive.judged_by_return and drive.reached_goal:
        return f"return {_written(drive.episode_return)}"
    return f"{drive.steps:,} steps" if drive.reached_goal else "did not arrive"


def _written(episode_return: float) -> str:
    return f"{episode_return:z.1f}".replace("-", "−")


class Replay:
    judged = False  # Whether the title is whole without a result.
    began = 0.0  # As in its scene.

    def __init__(
        self, drive: Drive, title: str, rivals: list[Rival], name: str = "", second: Rival | None = None
    ) -> None:
        """`rivals` are ghosts. The `second` car is a learner too."""
        self.drive, self.title, self.rivals, self.name, self.time = drive, title, rivals, name, 0.0
        self.second = second

    @property
    def pose(self) -> Pose:
        return pose_at(self.drive, self.time)

    @property
    def arrived(self) -> bool:
        return self.drive.reached_goal and self.time >= self.drive.steps

    @property
    def over(self) -> bool:
        return self.time >= playing_time(self.drive, self.second)

    @property
    def caption(self) -> str:
        has_result = self.time >= self.drive.steps and not (self.second or self.judged)
        return f"{self.title}: {result_of(self.drive)}" if has_result else self.title

    @property
    def tag(self) -> str:
        """Beside a second learner, each car carries its own result."""
        return f"{self.name}: {result_of(self.drive)}" if self.second and self.time >= self.drive.steps else self.name

    def advance(self, seconds: float) -> None:
        self.time = steps_since(self.began) if self.began else self.time + seconds * NATURAL_SPEED


class Race:
    """It begins with the first key, and uses the same physics as training."""

    tag, over = "you", False
    drive = Drive(np.zeros((0, 3)), False)  # It leaves no path.

    def __init__(self, car: Car | ThrottleCar, start: State, rivals: list[Rival]) -> None:
        self.engine, self.rivals, self.time, self.gradual = car, rivals, 0.0, isinstance(car, ThrottleCar)
        self.car = car.car if isinstance(car, ThrottleCar) else car
        self.pose = Pose(start[0], start[1], gradual=self.gradual)
        self.action, self.steps, self.arrived, self.started = COAST, 0, False, False
        self.notch, self.episode_return = NOTCHES // 2 if self.gradual else NOTCHES, 0.0

    @property
    def caption(self) -> str:
        if self.arrived:
            result = (
                f"Your return: {_written(self.episode_return)}" if self.gradual else f"You took {self.steps:,} steps"
            )
            return f"{result}. Enter: again. Esc: leave."
        if self.gradual:
            now = f"Return {_written(self.episode_return)}" if self.started else "Hold ← or →"
            return f"{now}. ↑ ↓: strength {self.notch / NOTCHES:.0%}. Esc leaves."
        return f"Step {self.steps:,}. Esc leaves." if self.started else "Hold ← or → to drive. Esc leaves."

    def shift(self, notches: int) -> None:
        """Change how hard the driving keys push."""
        if self.gradual:
            self.notch = min(max(self.notch + notches, 1), NOTCHES)

    def advance(self, seconds: float) -> None:
        self.started = self.started or self.action != COAST
        if self.started:
            self.time += seconds * HUMAN_SPEED
        throttle = (self.action - COAST) * self.notch / NOTCHES
        while self.steps < int(self.time) and not self.arrived:
            noise = self.car.noise_low + self.car.noise_width * random.random()
            (position, velocity), reward, self.arrived = self.engine.move(self.pose[:2], throttle, noise)
            self.pose, self.steps = Pose(position, velocity, throttle, self.gradual), self.steps + 1
            self.episode_return += reward
