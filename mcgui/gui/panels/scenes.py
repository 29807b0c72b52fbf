"""What the worker tells the canvas: one typed payload per kind of problem."""

from dataclasses import dataclass

from mcgui.core.records import Array
from mcgui.envs.car import Car
from mcgui.training.evaluation import Drive


@dataclass(frozen=True)
class CarScene:
    car: Car
    caption: str
    drive: Drive  # The episode so far, whose last state is shown; or a drive to replay.
    replay: bool = False
    urgent: bool = False  # Show this replay now, without letting the last one finish.
    time: int = 0  # Steps into the live episode.
    ghost: Drive | None = None  # The optimum, from the same start.


@dataclass(frozen=True)
class BairdScene:
    step: int
    weights: Array
    values: Array
    solid: tuple[float, float]  # How often the behaviour and the evaluated policy take the solid action.
    transition: tuple[int, int, float] | None  # State, next state and ρ; None before the first, and in sweeps.
    expected: bool
