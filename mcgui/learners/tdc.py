"""TD with gradient correction, which descends the projected Bellman error: Sutton and Barto, section 11.7."""

from typing import ClassVar, NamedTuple

from mcgui.core.records import Record
from mcgui.envs.chain import ChainModel
from mcgui.jit.decorators import kernel
from mcgui.learners.parts.prediction import GradientSettings
from mcgui.learners.parts.predictor import Rule, Transition, Vectors, td_errors


class Tdc(NamedTuple):
    """The compiled update rule of TD with gradient correction."""

    step_size: float
    secondary_step_size: float
    discount: float

    @kernel
    def update(self, transition: Transition, weights: Vectors, changes: Vectors, record: Record) -> float:
        error, predicted_error = td_errors(weights, self.discount, transition, record)
        self.correct(transition, error, predicted_error, changes)
        return error

    @kernel
    def correct(self, transition: Transition, error: float, predicted_error: float, changes: Vectors) -> None:
        """Add TD's update, its gradient correction and the second weights' update to `changes`."""
        x, next_x, weighting = transition.features, transition.next_features, transition.share * transition.ratio
        next_x.add_to(changes.w, -weighting * self.step_size * self.discount * predicted_error)
        x.add_to(changes.w, weighting * self.step_size * error)
        x.add_to(changes.v, weighting * self.secondary_step_size * (error - predicted_error))


class TdcSettings(GradientSettings):
    """The parameters of TD with gradient correction."""

    kind: ClassVar[str] = "tdc"
    title: ClassVar[str] = "TDC"
    idea: ClassVar[str] = "TD with a gradient correction, from a second weight vector that predicts δ."

    def rule(self, model: ChainModel) -> Rule:
        return Tdc(self.step_size, self.secondary_step_size, self.discount)

    def formula(self) -> str:
        return "[ρ] × ([δ] × [x] − [γ] × [x′] × [(x·v)])"

    def note(self) -> str:
        return f"γ x′ (x·v) is the correction that plain TD lacks. {super().note()}"
