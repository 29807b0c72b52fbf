"""One-step emphatic TD: Sutton and Barto, section 11.8."""

from typing import ClassVar, NamedTuple

from mcgui.core.parameters import parameter
from mcgui.core.records import Record
from mcgui.envs.chain import ChainModel
from mcgui.jit.decorators import kernel
from mcgui.learners.parts.base import step_size
from mcgui.learners.parts.prediction import EvaluationSettings
from mcgui.learners.parts.predictor import Transition, Vectors, td_error


class EmphaticTd(NamedTuple):
    """The compiled update rule of emphatic TD."""

    step_size: float
    discount: float

    @kernel
    def update(self, transition: Transition, weights: Vectors, changes: Vectors, record: Record) -> float:
        error = td_error(weights.w, self.discount, transition, record)
        record.extra = emphasis = 1 + self.discount * transition.carried[0]
        transition.carried[0] = transition.ratio * emphasis
        transition.features.add_to(changes.w, transition.share * self.step_size * emphasis * transition.ratio * error)
        return error


class EmphaticTdSettings(EvaluationSettings):
    """The parameters of emphatic TD."""

    kind: ClassVar[str] = "emphatic-td"
    title: ClassVar[str] = "Emphatic TD"
    idea: ClassVar[str] = (
        "Each update is weighted by an emphasis, which follows how often the target policy would visit the "
        "state. That makes the expected update stable."
    )
    extra_name: ClassVar[str] = "M"
    safeguard: ClassVar[str] = "the emphasis weights the states as the target policy would"

    step_size: float = step_size(0.03)
    expected: bool = parameter(
        True,
        "No sampling",
        "Make the expected update in all states at each step. Sampled updates have an enormous variance.",
    )

    def carried_count(self, weights: int) -> int:
        return 1

    def rule(self, model: ChainModel) -> EmphaticTd:
        return EmphaticTd(self.step_size, self.discount)

    def formula(self) -> str:
        return "[ρ] × [M] × [δ] × [x]"

    def note(self) -> str:
        return "The emphasis is M = 1 + γ ρ M, with the previous step's ρ and M on the right."
