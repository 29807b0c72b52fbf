"""What the worker tells the canvas: one typed payload per kind of problem."""

from dataclasses import dataclass

from mcgui.envs.car import Car, CarSettings
from mcgui.gui.panels.learned import Learned
from mcgui.gui.panels.shows import Rival
from mcgui.plots.diagram.picture import Diagram
from mcgui.training.evaluation import Drive
from mcgui.training.run import Run


@dataclass(frozen=True)
class CarScene:
    car: Car
    caption: str
    drive: Drive  # The episode so far, whose last state is shown; or a drive to replay.
    replay: bool = False
    began: float = 0.0  # When this replay began, if newer policies take it over on its way.
    time: int = 0  # Steps into the live episode.
    ghost: Drive | None = None  # The optimum, from the same start.
    name: str = ""  # Of the car, if it has a rival.
    rival: Rival | None = None  # A second learner: its episode so far, or its drive to replay.
    learned: Learned | None = None
    judged: bool = False  # The caption is about more than this drive, whose result is therefore not added to it.


Scene = CarScene | Diagram


def car_of(run: Run) -> Car:
    """With `Has.HILL`: the car itself, whatever works its throttle."""
    return CarSettings.build(run.current.car)
