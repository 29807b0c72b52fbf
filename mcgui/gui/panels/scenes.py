"""What the worker tells the canvas: one typed payload per kind of problem."""

from dataclasses import dataclass

import numpy as np

from mcgui.core.capabilities import narrowed
from mcgui.core.records import Array
from mcgui.envs.baird import SOLID, BairdSettings
from mcgui.envs.car import Car, CarSettings
from mcgui.training.chains import ChainRun
from mcgui.training.evaluation import Drive
from mcgui.training.run import Run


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
    # How often the behaviour and the evaluated policy take the solid action. None unless it is the book's problem.
    solid: tuple[float, float] | None
    transition: tuple[int, int, float] | None  # State, next state and ρ; None before the first, and in sweeps.
    expected: bool


Scene = CarScene | BairdScene


def car_of(run: Run) -> Car:
    """With `Has.HILL`: the car itself, whatever works its throttle."""
    return CarSettings.build(narrowed(run.current.env, CarSettings))


def chain_scene(run: ChainRun) -> BairdScene:
    model, transition = run.model, None
    if step := run.latest_step():
        state = int(step.state[0])
        transition = state, int(step.next_state[0]), float(model.chain.ratios[state, step.action])
    is_the_books = np.array_equal(model.features, BairdSettings().model().features) and run.current.variant == "baird"
    solid = (model.behaviour[0, SOLID], model.target[0, SOLID]) if is_the_books and not run.learner.by_action else None
    return BairdScene(run.step, run.weights()["weights"], run.state_values(), solid, transition, run.learner.expected)
