"""One-step emphatic TD: Sutton and Barto, section 11.8."""

from typing import ClassVar, NamedTuple

import numpy as np

from mcgui.core.arithmetic import add_scaled
from mcgui.core.compiled import kernel
from mcgui.core.parameters import parameter
from mcgui.core.records import Array, Record, new_record, record_type
from mcgui.core.working import Working
from mcgui.envs.baird import WEIGHTS, Baird
from mcgui.learners.parts.base import step_size
from mcgui.learners.parts.prediction import (
    PredictionSettings,
    SeenPrediction,
    Transition,
    take_changes,
    td_error,
    td_matrix,
)

# M of the last step, and of this one as it is gathered. In a sweep, their means over the states.
FOLLOW_ON = record_type(previous=np.float64, gathered=np.float64)


class EmphaticTd(NamedTuple):
    weights: Array
    changes: Array
    follow_on: Record
    step_size: float
    discount: float

    @kernel
    def gather(self, transition: Transition, record: Record) -> None:
        error = td_error(self.weights, self.discount, transition, record)
        record.extra = emphasis = 1 + self.discount * transition.previous_ratio * self.follow_on.previous
        self.follow_on.gathered += transition.share * emphasis
        amount = transition.share * self.step_size * emphasis * transition.ratio * error
        add_scaled(self.changes, amount, transition.features)

    @kernel
    def apply(self) -> None:
        take_changes(self.weights, self.changes)
        self.follow_on.previous, self.follow_on.gathered = self.follow_on.gathered, 0.0


class EmphaticTdSettings(PredictionSettings):
    kind: ClassVar[str] = "emphatic-td"
    title: ClassVar[str] = "Emphatic TD (Baird)"
    idea: ClassVar[str] = (
        "Updates are weighted by how much the target policy would be in each state, which restores stability."
    )
    extra_name: ClassVar[str] = "M"

    step_size: float = step_size(0.03)
    expected: bool = parameter(True, "Expected", "Sweep with the expected update. Sampled, the variance is enormous.")

    def build(self) -> EmphaticTd:
        weights = np.array(self.initial_weights)
        return EmphaticTd(weights, np.zeros(WEIGHTS), new_record(FOLLOW_ON), self.step_size, self.discount)

    def expected_update(self, problem: Baird, discount: float) -> Array:
        """With the emphasis at its limit, which at γ = 1 does not exist: that of γ = 0.999 stands in."""
        discount = min(discount, 0.999)
        emphasis = problem.behaviour + problem.target * discount / (1 - discount)
        return -self.step_size * td_matrix(problem, discount, emphasis)

    def explain(self, seen: SeenPrediction) -> Working:
        directions = (seen.records["extra"] * seen.records["error"])[:, None] * seen.features
        return self.working(
            seen, "[ρ] × [M] × [δ] × [x]", directions, "The emphasis is M = 1 + γ ρ M of the step before."
        )
