"""The residual-gradient algorithm, which descends the Bellman error: Sutton and Barto, section 11.5."""

from typing import ClassVar, NamedTuple

from mcgui.core.records import Record
from mcgui.envs.chain import ChainModel
from mcgui.jit.decorators import kernel
from mcgui.learners.parts.prediction import EvaluationSettings
from mcgui.learners.parts.predictor import Transition, Vectors, td_error


class ResidualGradient(NamedTuple):
    """The compiled update rule of the residual-gradient algorithm."""

    step_size: float
    discount: float

    @kernel
    def update(self, transition: Transition, weights: Vectors, changes: Vectors, record: Record) -> float:
        error = td_error(weights.w, self.discount, transition, record)
        amount = transition.share * self.step_size * transition.ratio * error
        transition.features.add_to(changes.w, amount)
        transition.other_next_features.add_to(changes.w, -self.discount * amount)
        return error


class ResidualGradientSettings(EvaluationSettings):
    """The parameters of the residual-gradient algorithm."""

    kind: ClassVar[str] = "residual-gradient"
    title: ClassVar[str] = "Residual gradient"
    idea: ClassVar[str] = "Gradient descent on the Bellman error, which changes the next state's value too."
    draws_twice: ClassVar[bool] = True
    safeguard: ClassVar[str] = "this method descends the Bellman error"

    def rule(self, model: ChainModel) -> ResidualGradient:
        return ResidualGradient(self.step_size, self.discount)

    def formula(self) -> str:
        return "[ρ] × [δ] × ([x] − [γ] × [x″])"

    def note(self) -> str:
        return (
            "x″ belongs to a second next state, sampled independently of S′ under the target policy. "
            "With one sample for both, this would minimise the squared TD error instead."
        )
