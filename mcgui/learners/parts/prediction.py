"""The family of learners that evaluate a fixed policy in Baird's counterexample."""

from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np

from mcgui.core.arithmetic import dot
from mcgui.core.compiled import kernel
from mcgui.core.parameters import parameter
from mcgui.core.records import Array, Record, record_type
from mcgui.core.working import Equation, Table, WeightRule, Working
from mcgui.envs.baird import WEIGHTS, Baird
from mcgui.learners.parts.base import Family, LearnerSettings, discount, step_size

PREDICTION = record_type(
    estimate=np.float64,
    next_value=np.float64,
    error=np.float64,
    ratio=np.float64,
    share=np.float64,
    extra=np.float64,  # What the rule adds to TD: x·v in TDC, the emphasis in emphatic TD.
)


class Transition(NamedTuple):
    """A sampled transition, or in an expected sweep all those from one state.

    The rules are linear in x′, so the latter is a transition to the target policy's mean x′ with ρ = 1.
    """

    previous_ratio: float  # ρ of the action that led here, which the state gives away.
    features: Array
    next_features: Array
    ratio: float
    share: float  # 1 for a sample; in a sweep, how often the behaviour policy is in the state.


class Predictor(Protocol):
    """Both methods are kernels. Changes are gathered first, so that all of a sweep reads the old weights."""

    @property
    def weights(self) -> Array: ...

    def gather(self, transition: Transition, record: Record) -> None: ...

    def apply(self) -> None:
        """Make the gathered changes."""


@kernel
def td_error(weights: Array, discount: float, transition: Transition, record: Record) -> float:
    record.estimate, record.next_value = dot(weights, transition.features), dot(weights, transition.next_features)
    record.error = discount * record.next_value - record.estimate
    record.ratio, record.share = transition.ratio, transition.share
    return record.error


@kernel
def take_changes(weights: Array, changes: Array) -> None:
    for i in range(WEIGHTS):
        weights[i] += changes[i]
        changes[i] = 0.0


@dataclass(frozen=True)
class SeenPrediction:
    """A finished step or sweep: a row for the one transition, or for each state."""

    learner: Any
    records: Array
    states: Array
    features: Array
    next_features: Array

    def terms(self, row: int) -> dict[str, Any]:
        record = self.records[row]
        return {"ρ": record.ratio, "δ": record.error, "x": self.features[row], "x′": self.next_features[row]}


class PredictionSettings(LearnerSettings):
    family: ClassVar[Family] = "prediction"
    extra_name: ClassVar[str] = ""

    step_size: float = step_size(0.01)
    discount: float = discount(0.99)
    expected: bool = parameter(False, "Expected", "Sweep all states with the expected update, and sample nothing.")
    initial_weights: tuple[float, float, float, float, float, float, float, float] = parameter(
        (1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 10.0, 1.0), "Initial weights", "Where the eight weights start.", ge=-1e6, le=1e6
    )

    @property
    def evaluates_behaviour(self) -> bool:
        return False

    def weight_count(self, features: Any) -> int:
        return WEIGHTS

    def build(self) -> Predictor:
        raise NotImplementedError

    def expected_update(self, problem: Baird, discount: float) -> Array:
        """The matrix K for which a step changes the weights by K w on average."""
        raise NotImplementedError

    def explain(self, seen: SeenPrediction) -> Working:
        raise NotImplementedError

    def working(self, seen: SeenPrediction, formula: str, directions: Array, *notes: str) -> Working:
        """The account of a rule whose change is α × `formula`. `directions` is that formula's value in each row."""
        columns = ("state", "d", "V(S)", "V(S′)", "δ", *filter(None, [self.extra_name]))
        if self.expected:
            rows = [
                (int(state) + 1, record.share, record.estimate, record.next_value, record.error, record.extra)[
                    : len(columns)
                ]
                for state, record in zip(seen.states, seen.records, strict=True)
            ]
            name = f"Σ d {formula.replace('[ρ] × ', '').replace(' × ', ' ').replace('[', '').replace(']', '')}"
            rule = WeightRule(f"[α] × [{name}]", {"α": self.step_size, name: seen.records["share"] @ directions})
            note = "d is the share of time in each state, and V(S′) the mean next value under the evaluated policy."
            return Working([], rule, [Table("The sweep", columns, rows)], [note, *notes])
        record = seen.records[0]
        terms = seen.terms(0) | {"α": self.step_size, "γ": self.discount, self.extra_name: record.extra}
        values = {"R": 0.0, "γ": self.discount, "V(S′)": record.next_value, "V(S)": record.estimate}
        error = Equation("δ", "[R] + [γ] × [V(S′)] − [V(S)]", values, record.error)
        return Working([error], WeightRule(f"[α] × {formula}", terms), notes=notes)


def td_matrix(problem: Baird, discount: float, weighting: Array) -> Array:
    """A = Σ weighting(s) x (x − γ x′)ᵀ."""
    return (problem.features.T * weighting) @ (problem.features - discount * problem.expected_next_features)
