"""The family of learners that solve for all the weights at once, from a batch of samples."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np

from mcgui.core.arithmetic import add_scaled, three_dots, unsigned
from mcgui.core.compiled import entry, kernel
from mcgui.core.errors import InputError
from mcgui.core.parameters import parameter
from mcgui.core.random import Purpose, uniforms
from mcgui.core.records import Array, aligned_zeros
from mcgui.core.space import ACTIONS, COAST, FORWARD, REVERSE, ActionValues, Track
from mcgui.core.working import Table, Working
from mcgui.features.base import FeatureSettings
from mcgui.learners.parts.base import Family, LearnerSettings, discount
from mcgui.learners.parts.linear import LinearQ
from mcgui.learners.parts.policy import best_value
from mcgui.learners.parts.sparse import SparseQ

MAX_FEATURES = 1000
MAX_MATRIX_ENTRIES = 25_000_000
SINGULAR_ABOVE = 1e12  # A condition number at which four of sixteen digits are left.
_PROBES = 16


class DenseDesign(NamedTuple):
    """Φ, a matrix with a row of features per sample."""

    matrix: Array

    @kernel
    def row_values(self, weights: Array, row: int) -> ActionValues:
        return three_dots(weights, self.matrix[row])

    def clear(self, rows: Array) -> None:
        self.matrix[rows] = 0.0

    def select(self, rows: Array) -> "DenseDesign":
        return DenseDesign(self.matrix[rows])

    def weighted_sums(self, amounts: Array) -> Array:
        """Φᵀy for each row y of `amounts`."""
        sums = aligned_zeros((len(amounts), self.matrix.shape[1]))
        _add_dense_rows(self.matrix, amounts, sums)
        return sums

    def add_overlap(self, other: "DenseDesign", factor: float, out: Array) -> None:
        """out += factor × ΦᵀΦ′."""
        out += factor * (self.matrix.T @ other.matrix)


class SparseDesign(NamedTuple):
    """The same for binary features, of which only the active ones are listed."""

    active: Array
    heights: Array  # 1, or 0 in a cleared row.
    size: int

    @kernel
    def row_values(self, weights: Array, row: int) -> ActionValues:
        reverse = coast = forward = 0.0
        for which in range(self.active.shape[1]):
            feature = unsigned(self.active[row, which])
            reverse += weights[REVERSE, feature]
            coast += weights[COAST, feature]
            forward += weights[FORWARD, feature]
        height = self.heights[row]
        return height * reverse, height * coast, height * forward

    def clear(self, rows: Array) -> None:
        self.heights[rows] = 0.0

    def select(self, rows: Array) -> "SparseDesign":
        return SparseDesign(self.active[rows], self.heights[rows], self.size)

    def weighted_sums(self, amounts: Array) -> Array:
        sums = np.zeros((len(amounts), self.size))
        _add_sparse_rows(self, amounts, sums)
        return sums

    def add_overlap(self, other: "SparseDesign", factor: float, out: Array) -> None:
        _add_pairs(self, other, factor, out)


Design = Any  # DenseDesign or SparseDesign; all those of one batch are of the same kind.


def design_of(q: LinearQ, positions: Array, velocities: Array) -> Design:
    if isinstance(q, SparseQ):
        return SparseDesign(
            q.active_features(positions, velocities), np.ones(len(positions)), q.weights.size // ACTIONS
        )
    return DenseDesign(q.design_matrix(positions, velocities))


@entry
def _add_dense_rows(matrix: Array, amounts: Array, sums: Array) -> None:
    """sums += amounts @ matrix in one pass, four rows at a time. BLAS would first copy the whole matrix."""
    whole = len(matrix) - len(matrix) % 4
    for row in range(0, whole, 4):
        first, second, third, fourth = matrix[row], matrix[row + 1], matrix[row + 2], matrix[row + 3]
        for i in range(len(amounts)):
            a, b, c, d = amounts[i, row], amounts[i, row + 1], amounts[i, row + 2], amounts[i, row + 3]
            for column in range(matrix.shape[1]):
                sums[i, column] += a * first[column] + b * second[column] + c * third[column] + d * fourth[column]
    for row in range(whole, len(matrix)):
        for i in range(len(amounts)):
            add_scaled(sums[i], amounts[i, row], matrix[row])


@entry
def _add_sparse_rows(design: SparseDesign, amounts: Array, sums: Array) -> None:
    for row in range(len(design.active)):
        for i in range(len(amounts)):
            amount = amounts[i, row] * design.heights[row]
            for which in range(design.active.shape[1]):
                sums[i, unsigned(design.active[row, which])] += amount


@entry
def _add_pairs(left: SparseDesign, right: SparseDesign, factor: float, out: Array) -> None:
    for row in range(len(left.active)):
        amount = factor * left.heights[row] * right.heights[row]
        for feature in left.active[row]:
            for other in right.active[row]:
                out[unsigned(feature), unsigned(other)] += amount


@entry
def _find_best(design: Design, weights: Array, values: Array, actions: Array) -> None:
    for row in range(len(values)):
        three = design.row_values(weights, row)
        values[row] = best = best_value(three)
        actions[row] = (three[0] != best) * (1 + (three[1] != best))


class StateSamples(NamedTuple):
    """States, and the actions that were each tried in all of them."""

    actions: range
    features: Design
    gram: Array  # ΦᵀΦ over the number of states in the whole batch.
    rewards: Array  # Action by state.
    next_features: list[Design]  # One per action. Zero at the goal.

    def look_ahead(self, weights: Array) -> tuple[Array, Array]:
        """The best value in each next state, and the action that has it. Both are shaped like `rewards`."""
        values, actions = np.empty(self.rewards.shape), np.empty(self.rewards.shape, np.uint8)
        by_action = aligned_zeros(weights.T.shape)
        by_action[:] = weights.T
        for i, next_features in enumerate(self.next_features):
            _find_best(next_features, by_action, values[i], actions[i])
        return values, actions


@dataclass(frozen=True)
class Batch:
    groups: list[StateSamples]  # One if every action was tried in every state, or else one per action.
    states: int
    ridge: float
    reused: bool  # Whether later rounds get this same batch.

    def greedy_policy(self, weights: Array) -> Array:
        """The best action after each sample, in the order of the groups and of their rewards."""
        return np.concatenate([group.look_ahead(weights)[1].ravel() for group in self.groups])

    def split(self, per_sample: Array) -> list[Array]:
        parts = np.split(per_sample, np.cumsum([group.rewards.size for group in self.groups])[:-1])
        return [part.reshape(group.rewards.shape) for part, group in zip(parts, self.groups, strict=True)]

    def rms_value(self, weights: Array) -> float:
        """The root mean square of these weights' action values over the samples."""
        squares = 0.0
        for group in self.groups:
            taken = weights.T[group.actions]
            squares += np.vdot(taken @ group.gram, taken)
        return float(np.sqrt(abs(squares) * self.states / sum(group.rewards.size for group in self.groups)))

    @cached_property
    def regressions(self) -> list["Regression"]:
        return [Regression(add_ridge(group.gram.copy(), self.ridge), self.reused) for group in self.groups]


class Regression:
    """Solves a symmetric system for any right sides. An inverse costs four solves, so it pays only if it is reused."""

    def __init__(self, matrix: Array, reused: bool) -> None:
        self.matrix = matrix
        self._inverted = invert(matrix) if reused else None

    def fit(self, right: Array) -> tuple[Array, float]:
        if self._inverted is None:
            return solve(self.matrix, right)
        inverse, condition = self._inverted
        return np.array([inverse @ side for side in right]), condition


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


def add_ridge(matrix: Array, ridge: float) -> Array:
    matrix[np.diag_indices_from(matrix)] += ridge
    return matrix


def invert(matrix: Array) -> tuple[Array, float]:
    """The inverse, and the condition number in the ∞-norm."""
    try:
        inverse = np.linalg.inv(matrix)
    except np.linalg.LinAlgError:
        return np.zeros_like(matrix), np.inf
    return inverse, float(np.linalg.norm(matrix, np.inf) * np.linalg.norm(inverse, np.inf))


def solve(matrix: Array, right: Array) -> tuple[Array, float]:
    """A⁻¹b for each row b of `right`, and an estimate from below of the condition number in the ∞-norm.

    ‖A⁻¹‖ is the largest element of A⁻¹p over all vectors p of signs. A few of them share the factorisation.
    """
    signs = np.sign(uniforms(0, Purpose.WEIGHTS, _PROBES * len(matrix)) - 0.5).reshape(_PROBES, -1)
    signs[0] = 1.0  # The worst case for a table, whose inverse has no negative element.
    try:
        solved = np.linalg.solve(matrix, np.vstack([signs, right]).T).T
    except np.linalg.LinAlgError:
        return np.zeros_like(right), np.inf
    return np.ascontiguousarray(solved[_PROBES:]), float(
        np.linalg.norm(matrix, np.inf) * np.abs(solved[:_PROBES]).max()
    )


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

    def suited_to(self, features: FeatureSettings, track: Track) -> dict[str, Any]:
        """Each binary feature sees only a small share of the states, so it needs more of them and a weaker ridge."""
        if features.sparse:
            return {"samples": 50_000, "ridge": 1e-6}
        return {name: self.parameters()[name].default for name in ("samples", "ridge")}

    def weight_count(self, features: Any) -> int:
        return features.size * ACTIONS

    def check_features(self, features: FeatureSettings) -> None:
        if features.size > MAX_FEATURES:
            raise InputError(
                f"features: {features.size:,} features are too many for {self.title}, which solves a system with a "
                f"row and a column for each. The limit is {MAX_FEATURES:,}."
            )
        active = features.build(Track.ending_at(0.5), 0).active_count() if features.sparse else features.size
        if active * self.samples > MAX_MATRIX_ENTRIES:
            raise InputError(
                f"learner.samples: {self.samples:,} samples of {active:,} active features need too much memory. "
                f"Their product may be {MAX_MATRIX_ENTRIES:,} at most."
            )

    def improve(self, batch: Batch, weights: Array, first_policy: Array | None) -> Solution:
        """One round. `first_policy` is a random action per sample in the first round of a run from zero."""
        raise NotImplementedError

    def explain(self, batch: Batch, before: Array, solution: Solution) -> Working:
        raise NotImplementedError
