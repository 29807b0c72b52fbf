"""Semi-gradient TD(0), off-policy or on: Sutton and Barto, sections 11.1 and 11.2."""

from typing import ClassVar, NamedTuple

from mcgui.core.arithmetic import add_scaled
from mcgui.core.compiled import kernel
from mcgui.core.parameters import parameter
from mcgui.core.records import Record
from mcgui.learners.parts.prediction import PredictionSettings, Transition, Vectors, td_error


class Td(NamedTuple):
    step_size: float
    discount: float

    @kernel
    def update(self, transition: Transition, weights: Vectors, changes: Vectors, record: Record) -> float:
        error = td_error(weights.w, self.discount, transition, record)
        add_scaled(changes.w, transition.share * self.step_size * transition.ratio * error, transition.features)
        return error


class TdSettings(PredictionSettings):
    kind: ClassVar[str] = "td"
    title: ClassVar[str] = "TD (Baird)"
    idea: ClassVar[str] = (
        "Bootstrapping, shared weights and off-policy updates together can make the weights grow for ever."
    )
    formula: ClassVar[str] = "[ρ] × [δ] × [x]"

    on_policy: bool = parameter(
        False, "On-policy", "Evaluate the behaviour policy itself, so that ρ is always 1.", live=True
    )

    @property
    def evaluates_behaviour(self) -> bool:
        return self.on_policy

    def rule(self) -> Td:
        return Td(self.step_size, self.discount)
