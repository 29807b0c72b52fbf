"""TD with gradient correction, which descends the projected Bellman error: Sutton and Barto, section 11.7."""

from typing import ClassVar, NamedTuple

from mcgui.core.arithmetic import add_scaled, dot
from mcgui.core.compiled import kernel
from mcgui.core.parameters import parameter
from mcgui.core.records import Record
from mcgui.learners.parts.base import step_size
from mcgui.learners.parts.prediction import PredictionSettings, Transition, Vectors, td_error


class Tdc(NamedTuple):
    step_size: float
    secondary_step_size: float
    discount: float

    @kernel
    def update(self, transition: Transition, weights: Vectors, changes: Vectors, record: Record) -> float:
        x, next_x, weighting = transition.features, transition.next_features, transition.share * transition.ratio
        error = td_error(weights.w, self.discount, transition, record)
        record.extra = predicted_error = dot(weights.v, x)
        add_scaled(changes.w, weighting * self.step_size * error, x)
        add_scaled(changes.w, -weighting * self.step_size * self.discount * predicted_error, next_x)
        add_scaled(changes.v, weighting * self.secondary_step_size * (error - predicted_error), x)
        return error


class TdcSettings(PredictionSettings):
    kind: ClassVar[str] = "tdc"
    title: ClassVar[str] = "TDC (Baird)"
    idea: ClassVar[str] = "A second set of weights predicts δ, and corrects TD into a true gradient method."
    has_second_weights: ClassVar[bool] = True
    formula: ClassVar[str] = "[ρ] × ([δ] × [x] − [γ] × [x′] × [(x·v)])"
    extra_name: ClassVar[str] = "(x·v)"
    note: ClassVar[str] = (
        "γ x′ (x·v) is the correction that plain TD lacks. v is a second set of weights, for which x·v "
        "predicts δ. It moves by β ρ (δ − x·v) x."
    )

    step_size: float = step_size(0.005)
    secondary_step_size: float = parameter(
        0.05, "Second step size", "For the weights v that predict δ.", symbol="β", live=True, gt=0, le=1000
    )

    def rule(self) -> Tdc:
        return Tdc(self.step_size, self.secondary_step_size, self.discount)
