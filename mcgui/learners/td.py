"""Semi-gradient TD(0), off-policy or on: Sutton and Barto, sections 11.1 and 11.2."""

from typing import ClassVar, NamedTuple

import numpy as np

from mcgui.core.arithmetic import add_scaled
from mcgui.core.compiled import kernel
from mcgui.core.parameters import parameter
from mcgui.core.records import Array, Record
from mcgui.core.working import Working
from mcgui.envs.baird import WEIGHTS, Baird
from mcgui.learners.parts.prediction import (
    PredictionSettings,
    SeenPrediction,
    Transition,
    take_changes,
    td_error,
    td_matrix,
)


class Td(NamedTuple):
    weights: Array
    changes: Array
    step_size: float
    discount: float

    @kernel
    def gather(self, transition: Transition, record: Record) -> None:
        error = td_error(self.weights, self.discount, transition, record)
        add_scaled(self.changes, transition.share * self.step_size * transition.ratio * error, transition.features)

    @kernel
    def apply(self) -> None:
        take_changes(self.weights, self.changes)


class TdSettings(PredictionSettings):
    kind: ClassVar[str] = "td"
    title: ClassVar[str] = "TD (Baird)"
    idea: ClassVar[str] = (
        "Bootstrapping, shared weights and off-policy updates together can make the weights grow for ever."
    )

    on_policy: bool = parameter(
        False, "On-policy", "Evaluate the behaviour policy itself, so that ρ is always 1.", live=True
    )

    @property
    def evaluates_behaviour(self) -> bool:
        return self.on_policy

    def build(self) -> Td:
        return Td(np.array(self.initial_weights), np.zeros(WEIGHTS), self.step_size, self.discount)

    def expected_update(self, problem: Baird, discount: float) -> Array:
        return -self.step_size * td_matrix(problem, discount, problem.behaviour)

    def explain(self, seen: SeenPrediction) -> Working:
        return self.working(seen, "[ρ] × [δ] × [x]", seen.records["error"][:, None] * seen.features)
