"""What happens on the hill from one frame to the next: a replay, or a race that the user drives in."""

import random
from typing import NamedTuple

import numpy as np

from mcgui.core.space import State
from mcgui.envs.car import COAST, Car
from mcgui.gui.panels.landscape import Pose
from mcgui.training.evaluation import Drive

NATURAL_SPEED = 50  # Steps a second.
HUMAN_SPEED = 30
_LINGER = 0.7  # Seconds at the flag.


class Rival(NamedTuple):
    name: str
    colour: str
    drive: Drive


def pose_at(drive: Drive, time: float) -> Pose:
    """Between two steps, the position is between theirs."""
    step = min(int(time), drive.steps)
    position, velocity, action = drive.path[step]
    if step < drive.steps:
        position += (drive.path[step + 1, 0] - position) * (time - step)
    else:  # Nothing is chosen there yet, so it shows the action that led there.
        action = drive.path[step - 1, 2] if step else COAST
    return Pose(position, velocity, int(action))


def result_of(drive: Drive) -> str:
    return f"{drive.steps:,} steps" if drive.reached_goal else "did not arrive"


class Replay:
    def __init__(self, drive: Drive, title: str, rivals: list[Rival], name: str = "") -> None:
        self.drive, self.title, self.rivals, self.name, self.time = drive, title, rivals, name, 0.0

    @property
    def pose(self) -> Pose:
        return pose_at(self.drive, self.time)

    @property
    def arrived(self) -> bool:
        return self.drive.reached_goal and self.time >= self.drive.steps

    @property
    def over(self) -> bool:
        return self.time >= self.drive.steps + _LINGER * NATURAL_SPEED

    @property
    def caption(self) -> str:
        return f"{self.title}: {result_of(self.drive)}" if self.time >= self.drive.steps else self.title

    def gives_way_to(self, newer: Drive) -> bool:
        """A drive that arrives is shown to its end. One that never will is cut short once a better one is there."""
        hopeless = newer.reached_goal and not self.drive.reached_goal and self.time > NATURAL_SPEED
        return newer is not self.drive and (self.over or hopeless)

    def advance(self, seconds: float) -> None:
        self.time += seconds * NATURAL_SPEED


class Race:
    """It begins with the first key, and uses the same physics as training."""

    name, over = "you", False
    drive = Drive(np.zeros((0, 3)), False)  # It leaves no path.

    def __init__(self, car: Car, start: State, rivals: list[Rival]) -> None:
        self.car, self.rivals, self.pose, self.time = car, rivals, Pose(start[0], start[1]), 0.0
        self.action, self.steps, self.arrived, self.started = COAST, 0, False, False

    @property
    def caption(self) -> str:
        if self.arrived:
            return f"You took {self.steps:,} steps. Enter: again. Esc: leave."
        return f"Step {self.steps:,}. Esc leaves." if self.started else "Hold ← or → to drive. Esc leaves."

    def advance(self, seconds: float) -> None:
        self.started = self.started or self.action != COAST
        if self.started:
            self.time += seconds * HUMAN_SPEED
        while self.steps < int(self.time) and not self.arrived:
            noise = self.car.noise_low + self.car.noise_width * random.random()
            (position, velocity), _, self.arrived = self.car.move(self.pose[:2], self.action - 1.0, noise)
            self.pose, self.steps = Pose(position, velocity, self.action), self.steps + 1
