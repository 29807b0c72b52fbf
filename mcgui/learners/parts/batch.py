"""The family of learners that solve for all the weights at once, from a batch of samples."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np

from mcgui.core.arithmetic import three_dots
from mcgui.core.compiled import entry
from mcgui.core.errors import InputError
from mcgui.core.parameters import parameter
from mcgui.core.records import Array
from mcgui.core.space import ACTIONS
from mcgui.core.working import Table, Working
from mcgui.features.base import FeatureSettings
from mcgui.learners.parts.base import Family, LearnerSettings, discount
from mcgui.learners.parts.policy import best_value

MAX_FEATURES = 1000
MAX_MATRIX_ENTRIES = 25_000_000
SINGULAR_ABOVE = 1e12  # A condition number at which four of sixteen digits are left.


class ActionSamples(NamedTuple):
    """The samples in which one action was taken."""

    features: Array
    rewards: Array
    next_features: Array  # Zero at the goal.
    gram: Array  # ΦᵀΦ over the number of states.

    def best_next_values(self, weights: Array) -> Array:
        return self.look_ahead(weights)[0]

    def look_ahead(self, weights: Array) -> tuple[Array, Array]:
        """The best value in each next state, and the action that has it."""
        values, actions = np.empty(len(self.rewards)), np.empty(len(self.rewards), np.int64)
        _find_best(self.next_features, np.array(weights.T, order="C"), values, actions)
        return values, actions


@entry
def _find_best(features: Array, weights: Array, values: Array, actions: Array) -> None:
    for i in range(len(features)):
        three = three_dots(weights, features[i])
        values[i] = best = best_value(three)
        actions[i] = (three[0] != best) * (1 + (three[1] != best))


@dataclass(frozen=True)
class Batch:
    actions: list[ActionSamples]
    states: int
    ridge: float

    def greedy_policy(self, weights: Array) -> list[Array]:
        return [samples.look_ahead(weights)[1] for samples in self.actions]

    def split(self, per_sample: Array) -> list[Array]:
        return np.split(per_sample, np.cumsum([len(samples.rewards) for samples in self.actions])[:-1])

    @cached_property
    def regressions(self) -> list[tuple[Array, float]]:
        """Each action's regularised Gram matrix, inverted, and its condition number."""
        distinct = {id(samples.gram): samples.gram for samples in self.actions}
        inverted = {key: invert(with_ridge(gram, self.ridge)) for key, gram in distinct.items()}
        return [inverted[id(samples.gram)] for samples in self.actions]


class Solution(NamedTuple):
    weights: Array  # Feature by action.
    condition: float
    settled: bool
    matrix: Array  # The system that was solved, or the first of them.
    right: Array

    def corner(self) -> Table:
        size = min(3, len(self.right))
        rows = [(*self.matrix[row, :size], "…", self.right[row]) for row in range(size)]
        return Table(
            "The first rows of A and b", (*(f"A_{{i{column + 1}}}" for column in range(size)), "", "b_{i}"), rows
        )


def with_ridge(matrix: Array, ridge: float) -> Array:
    return matrix + ridge * np.eye(len(matrix))


def invert(matrix: Array) -> tuple[Array, float]:
    """The inverse, and the condition number in the 1-norm."""
    try:
        inverse = np.linalg.inv(matrix)
    except np.linalg.LinAlgError:
        return np.zeros_like(matrix), np.inf
    return inverse, float(np.linalg.norm(matrix, 1) * np.linalg.norm(inverse, 1))


class BatchSettings(LearnerSettings):
    family: ClassVar[Family] = "batch"
    default_features: ClassVar[str | None] = "gaussian"

    samples: int = parameter(5000, "Samples", "The number of states in the batch.", ge=1, le=500_000)
    sampling: Literal["uniform", "trajectories"] = parameter(
        "uniform",
        "Sampling",
        "Uniform states, drawn once and tried with every action; or fresh ε-greedy drives each round.",
    )
    epsilon: float = parameter(
        0.5, "Exploration", "The chance of a random action in sampled trajectories.", symbol="ε", live=True, ge=0, le=1
    )
    discount: float = discount(0.99)
    ridge: float = parameter(
        1e-5,
        "Ridge",
        "Added to the diagonal, after the matrix is divided by the number of states.",
        live=True,
        ge=0,
        le=1000,
    )

    def weight_count(self, features: Any) -> int:
        return features.size * ACTIONS

    def check_features(self, features: FeatureSettings) -> None:
        if features.size > MAX_FEATURES:
            raise InputError(
                f"features: {features.size:,} features are too many for {self.title}, which inverts a matrix with a "
                f"row and a column for each. The limit is {MAX_FEATURES:,}."
            )
        if features.size * self.samples > MAX_MATRIX_ENTRIES:
            raise InputError(
                f"learner.samples: {self.samples:,} samples of {features.size:,} features need too much memory. "
                f"Their product may be {MAX_MATRIX_ENTRIES:,} at most."
            )

    def improve(self, batch: Batch, weights: Array, first_policy: Array | None) -> Solution:
        """One round. `first_policy` is a random action per sample in the first round of a run from zero."""
        raise NotImplementedError

    def explain(self, batch: Batch, before: Array, solution: Solution) -> Working:
        raise NotImplementedError
