"""One-step emphatic TD: Sutton and Barto, section 11.8."""

from typing import ClassVar, NamedTuple

from mcgui.core.arithmetic import add_scaled
from mcgui.core.compiled import kernel
from mcgui.core.parameters import parameter
from mcgui.core.records import Record
from mcgui.learners.parts.base import step_size
from mcgui.learners.parts.prediction import PredictionSettings, Transition, Vectors, td_error


class EmphaticTd(NamedTuple):
    step_size: float
    discount: float

    @kernel
    def update(self, transition: Transition, weights: Vectors, changes: Vectors, record: Record) -> float:
        error = td_error(weights.w, self.discount, transition, record)
        record.extra = emphasis = 1 + self.discount * transition.carried[0]
        transition.carried[0] = transition.ratio * emphasis
        amount = transition.share * self.step_size * emphasis * transition.ratio * error
        add_scaled(changes.w, amount, transition.features)
        return error


class EmphaticTdSettings(PredictionSettings):
    kind: ClassVar[str] = "emphatic-td"
    title: ClassVar[str] = "Emphatic TD (Baird)"
    idea: ClassVar[str] = (
        "Updates are weighted by how much the target policy would be in each state, which restores stability."
    )
    formula: ClassVar[str] = "[ρ] × [M] × [δ] × [x]"
    extra_name: ClassVar[str] = "M"
    note: ClassVar[str] = "The emphasis is M = 1 + γ ρ M of the step before."

    step_size: float = step_size(0.03)
    expected: bool = parameter(True, "Expected", "Sweep with the expected update. Sampled, the variance is enormous.")

    @property
    def carried_count(self) -> int:
        return 1

    def rule(self) -> EmphaticTd:
        return EmphaticTd(self.step_size, self.discount)
