"""GTD2, which descends the projected Bellman error: Sutton and Barto, section 11.7."""

from typing import ClassVar, NamedTuple

from mcgui.core.records import Record
from mcgui.envs.chain import ChainModel
from mcgui.jit.decorators import kernel
from mcgui.learners.parts.prediction import GradientSettings
from mcgui.learners.parts.predictor import Transition, Vectors, td_errors


class Gtd2(NamedTuple):
    """The compiled update rule of GTD2, a gradient-TD method."""

    step_size: float
    secondary_step_size: float
    discount: float

    @kernel
    def update(self, transition: Transition, weights: Vectors, changes: Vectors, record: Record) -> float:
        x, next_x, weighting = transition.features, transition.next_features, transition.share * transition.ratio
        error, predicted_error = td_errors(weights, self.discount, transition, record)
        x.add_to(changes.w, weighting * self.step_size * predicted_error)
        next_x.add_to(changes.w, -weighting * self.step_size * self.discount * predicted_error)
        x.add_to(changes.v, weighting * self.secondary_step_size * (error - predicted_error))
        return error


class Gtd2Settings(GradientSettings):
    """The parameters of GTD2, a gradient-TD method."""

    kind: ClassVar[str] = "gtd2"
    title: ClassVar[str] = "GTD2"
    idea: ClassVar[str] = (
        "Gradient descent on the projected Bellman error, with a second weight vector that predicts δ."
    )

    def rule(self, model: ChainModel) -> Gtd2:
        return Gtd2(self.step_size, self.secondary_step_size, self.discount)

    def formula(self) -> str:
        return "[ρ] × ([x] − [γ] × [x′]) × [(x·v)]"
