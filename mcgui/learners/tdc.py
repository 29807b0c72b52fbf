"""TD with gradient correction, which descends the projected Bellman error: Sutton and Barto, section 11.7."""

from dataclasses import replace
from typing import ClassVar, NamedTuple

import numpy as np

from mcgui.core.arithmetic import add_scaled, dot
from mcgui.core.compiled import kernel
from mcgui.core.parameters import parameter
from mcgui.core.records import Array, Record
from mcgui.core.working import Table, Working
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


class Tdc(NamedTuple):
    weights: Array
    changes: Array
    secondary: Array  # v in the book: x·v learns to predict δ.
    secondary_changes: Array
    step_size: float
    secondary_step_size: float
    discount: float

    @kernel
    def gather(self, transition: Transition, record: Record) -> None:
        error = td_error(self.weights, self.discount, transition, record)
        record.extra = predicted_error = dot(self.secondary, transition.features)
        weight = transition.share * transition.ratio
        add_scaled(self.changes, weight * self.step_size * error, transition.features)
        add_scaled(self.changes, -weight * self.step_size * self.discount * predicted_error, transition.next_features)
        add_scaled(
            self.secondary_changes, weight * self.secondary_step_size * (error - predicted_error), transition.features
        )

    @kernel
    def apply(self) -> None:
        take_changes(self.weights, self.changes)
        take_changes(self.secondary, self.secondary_changes)


class TdcSettings(PredictionSettings):
    kind: ClassVar[str] = "tdc"
    title: ClassVar[str] = "TDC (Baird)"
    idea: ClassVar[str] = "A second set of weights predicts δ, and corrects TD into a true gradient method."
    extra_name: ClassVar[str] = "(x·v)"

    step_size: float = step_size(0.005)
    secondary_step_size: float = parameter(
        0.05, "Second step size", "For the weights v that predict δ.", symbol="β", live=True, gt=0, le=1000
    )

    def build(self) -> Tdc:
        changes, secondary, secondary_changes = (np.zeros(WEIGHTS) for _ in range(3))
        return Tdc(
            np.array(self.initial_weights),
            changes,
            secondary,
            secondary_changes,
            self.step_size,
            self.secondary_step_size,
            self.discount,
        )

    def expected_update(self, problem: Baird, discount: float) -> Array:
        """On w and v together."""
        td, covariance = td_matrix(problem, discount, problem.behaviour), td_matrix(problem, 0.0, problem.behaviour)
        rows = (
            self.step_size * np.hstack([td, covariance - td.T]),
            self.secondary_step_size * np.hstack([td, covariance]),
        )
        return -np.vstack(rows)

    def explain(self, seen: SeenPrediction) -> Working:
        errors, predicted = seen.records["error"][:, None], seen.records["extra"][:, None]
        directions = errors * seen.features - self.discount * predicted * seen.next_features
        note = (
            "γ x′ (x·v) is the correction that plain TD lacks. v is a second set of weights, for which x·v "
            "predicts δ. It moves by β ρ (δ − x·v) x."
        )
        working = self.working(seen, "[ρ] × ([δ] × [x] − [γ] × [x′] × [(x·v)])", directions, note)
        rows = [(f"v{index}", value) for index, value in enumerate(seen.learner.secondary.tolist(), 1)]
        return replace(
            working, tables=[*working.tables, Table("The second weights, after this step", ("", "value"), rows)]
        )
