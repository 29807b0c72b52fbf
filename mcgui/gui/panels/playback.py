"""The data behind the hill's animation: a scene of the run, the playback of an episode, or a keyboard race."""

import random
import time
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mcgui.core.capabilities import Has
from mcgui.core.space import State
from mcgui.envs.car import COAST, Car, CarSettings
from mcgui.envs.continuous_car import ThrottleCar
from mcgui.gui.panels.landscape import Pose
from mcgui.gui.panels.policy_overlay import PolicyOverlay
from mcgui.gui.shared.key_names import with_key_names
from mcgui.plots.diagram.picture import Diagram
from mcgui.training.evaluation import Drive
from mcgui.training.run import Run

NATURAL_SPEED = 50  # Steps a second.
HUMAN_SPEED = 30
NOTCHES = 10  # Of a throttle that is driven by keyboard.
_LINGER = 0.7  # Seconds at the flag.


class OtherCar(NamedTuple):
    """A car on the hill besides the main one: a rival learner, or a ghost to race against."""

    name: str
    colour: str
    drive: Drive
    name_row: int = 1  # How far above the car its name is written.

    @staticmethod
    def optimum(drive: Drive) -> "OtherCar":
        return OtherCar("optimum", "optimum", drive, name_row=2)

    def name_at(self, time: float) -> str:
        """The car's name at a step of its drive, with its result once the drive has ended."""
        return f"{self.name}: {result_of(self.drive)}" if time >= self.drive.steps else self.name


@dataclass(frozen=True)
class CarScene:
    """The data that the hill draws: the training episode so far, or an episode to play back, with any other cars."""

    car: Car
    caption: str
    drive: Drive  # Of an episode so far, only the last state is shown.
    is_playback: bool = False
    began: float = 0.0  # When the playback began, if newer policies take it over on its way.
    time: int = 0  # Steps into the live episode.
    ghost: Drive | None = None  # The optimum, from the same start.
    name: str = ""  # Of the car, if it is not alone.
    rival: OtherCar | None = None  # A second learner: its episode so far, or its drive to play back.
    learned: PolicyOverlay | None = None
    judged: bool = False  # The caption is about more than this drive, whose result is therefore not added to it.
    is_recorded: bool = False  # It plays back an episode of a program's training, and not the greedy policy.

    @property
    def pose(self) -> Pose:
        return pose_at(self.drive, self.drive.steps)

    @property
    def arrived(self) -> bool:
        return self.drive.reached_goal

    @property
    def ghosts(self) -> list[OtherCar]:
        return [OtherCar.optimum(self.ghost)] if self.ghost else []


Scene = CarScene | Diagram


def car_of(run: Run) -> Car:
    """The physics of the car in a run on the hill, whether it has three actions or a continuous throttle."""
    return CarSettings.build(run.current.car)


def shown_steps(run: Run, usually: int) -> int:
    """The most steps of an episode replayed on the hill: `usually`, or the full limit if it is judged by return."""
    return run.drive_limit if Has.JUDGED_BY_RETURN in run.offers else usually


def steps_since(began: float) -> float:
    """How many steps a playback has made at natural speed, since the clock's time `began`."""
    return (time.perf_counter() - began) * NATURAL_SPEED


def playing_time(drive: Drive, rival: OtherCar | None) -> float:
    """The length in steps of an episode's animation, including a pause at the end and the wait for a rival's car."""
    return max(drive.steps, rival.drive.steps if rival and rival.drive.reached_goal else 0) + _LINGER * NATURAL_SPEED


def pose_at(drive: Drive, time: float) -> Pose:
    """The car's pose at a time of a drive, counted in steps. Between two steps its position is interpolated."""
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
    """How a drive ended, in words: its steps, its return, or that it did not arrive."""
    if drive.judged_by_return and drive.reached_goal:
        return f"return {_return_text(drive.episode_return)}"
    return f"{drive.steps:,} steps" if drive.reached_goal else "did not arrive"


def _return_text(episode_return: float) -> str:
    return f"{episode_return:z.1f}".replace("-", "−")


class Playback:
    """The animation of one recorded episode on the hill, at natural speed."""

    def __init__(self, scene: CarScene) -> None:
        self.scene, self.drive, self.time = scene, scene.drive, 0.0
        self.advance(0)

    @property
    def pose(self) -> Pose:
        return pose_at(self.drive, self.time)

    @property
    def ghosts(self) -> list[OtherCar]:
        return self.scene.ghosts

    @property
    def arrived(self) -> bool:
        return self.drive.reached_goal and self.time >= self.drive.steps

    @property
    def over(self) -> bool:
        return self.time >= playing_time(self.drive, self.scene.rival)

    @property
    def caption(self) -> str:
        has_result = self.time >= self.drive.steps and not (self.scene.rival or self.scene.judged)
        return f"{self.scene.caption}: {result_of(self.drive)}" if has_result else self.scene.caption

    @property
    def name(self) -> str:
        """The label on the main car of the animation. Beside a rival, each car shows its own result."""
        name = self.scene.name
        return OtherCar(name, "car", self.drive).name_at(self.time) if self.scene.rival else name

    def advance(self, seconds: float) -> None:
        self.time = steps_since(self.scene.began) if self.scene.began else self.time + seconds * NATURAL_SPEED


class Race:
    """The user's drive by keyboard against ghost cars. It begins with the first key, and has training's physics."""

    name, over = "you", False
    drive = Drive(np.zeros((0, 3)), False)  # It leaves no path.

    def __init__(self, car: Car | ThrottleCar, start: State, ghosts: list[OtherCar]) -> None:
        self.engine, self.ghosts, self.time, self.gradual = car, ghosts, 0.0, isinstance(car, ThrottleCar)
        self.car = car.car if isinstance(car, ThrottleCar) else car
        self.pose = Pose(start[0], start[1], gradual=self.gradual)
        self.action, self.steps, self.arrived, self.started = COAST, 0, False, False
        self.notch, self.episode_return = NOTCHES // 2 if self.gradual else NOTCHES, 0.0

    @property
    def caption(self) -> str:
        if self.arrived:
            result = (
                f"Your return: {_return_text(self.episode_return)}"
                if self.gradual
                else f"You took {self.steps:,} steps"
            )
            return with_key_names(f"{result}. Enter: again. Esc: leave.")
        if self.gradual:
            now = f"Return {_return_text(self.episode_return)}" if self.started else "Hold ← or →"
            return f"{now}. ↑ ↓: strength {self.notch / NOTCHES:.0%}. Esc leaves."
        return f"Step {self.steps:,}. Esc leaves." if self.started else "Hold ← or → to drive. Esc leaves."

    def change_strength(self, notches: int) -> None:
        """Change how hard the driving keys push a continuous throttle."""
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
