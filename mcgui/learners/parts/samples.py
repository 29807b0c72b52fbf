"""The samples (s, a, r, s′) of a batch method: their design matrices, and the means that its update needs."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from mcgui.core.records import Array, aligned_zeros
from mcgui.features.base import FeatureSettings
from mcgui.features.encoding import active_features, feature_matrix
from mcgui.jit.arithmetic import add_scaled, unsigned
from mcgui.jit.decorators import entry, kernel
from mcgui.jit.rows import Row, dot_rows, item, largest, with_item
from mcgui.learners.parts.linear_systems import Regression, add_ridge


class DenseDesign(NamedTuple):
    """The design matrix Φ of dense features, with a row of features per sample."""

    matrix: Array

    @kernel
    def row_values(self, zeros: Row, weights: Array, row: int) -> Row:
        """The action values of one sample, under weights that are laid out action by feature."""
        return dot_rows(zeros, weights, self.matrix[row])

    def clear(self, rows: Array) -> None:
        """Set the features of these samples to zero, as is right after the goal."""
        self.matrix[rows] = 0.0

    def select(self, rows: Array) -> "DenseDesign":
        """The design matrix of only these samples."""
        return DenseDesign(self.matrix[rows])

    def weighted_sums(self, amounts: Array) -> Array:
        """The product Φᵀy of the design matrix with each row y of `amounts`."""
        sums = aligned_zeros((len(amounts), self.matrix.shape[1]))
        _add_dense_rows(self.matrix, amounts, sums)
        return sums

    def add_overlap(self, other: "Design", factor: float, out: Array) -> None:
        """Add factor × ΦᵀΦ′ to `out`, where Φ′ is the other feature matrix."""
        assert isinstance(other, DenseDesign)
        out += factor * (self.matrix.T @ other.matrix)


class SparseDesign(NamedTuple):
    """The design matrix of binary features, as a list of each sample's active ones. It has DenseDesign's methods."""

    active: Array
    present: Array  # 1, or 0 in a cleared row.
    size: int

    @kernel
    def row_values(self, zeros: Row, weights: Array, row: int) -> Row:
        values = zeros
        for which in range(self.active.shape[1] if self.present[row] else 0):
            for action in range(len(zeros)):
                values = with_item(values, action, item(values, action) + weights[action, self.active[row, which]])
        return values

    def clear(self, rows: Array) -> None:
        self.present[rows] = 0.0

    def select(self, rows: Array) -> "SparseDesign":
        return SparseDesign(self.active.take(rows, axis=0), self.present[rows], self.size)

    def weighted_sums(self, amounts: Array) -> Array:
        sums = np.zeros((len(amounts), self.size))
        _add_sparse_rows(self, amounts, sums)
        return sums

    def add_overlap(self, other: "Design", factor: float, out: Array) -> None:
        assert isinstance(other, SparseDesign)
        _add_pairs(self, other, factor, out)


Design = DenseDesign | SparseDesign  # All those of one batch are of the same class.


def design_of(features: FeatureSettings, built: Any, states: Array) -> Design:
    """The design matrix of these states, with a row of features for each."""
    if features.sparse:
        return SparseDesign(active_features(built, states), np.ones(len(states)), features.size)
    return DenseDesign(feature_matrix(features, built, states))


@entry
def _add_dense_rows(matrix: Array, amounts: Array, sums: Array) -> None:
    """Add amounts @ matrix to `sums` in one pass, four rows at a time. BLAS would first copy the whole matrix."""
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
    """Add amounts @ Φ to `sums`, for a design matrix Φ of binary features."""
    for row in range(len(design.active)):
        for i in range(len(amounts)):
            amount = amounts[i, row] * design.present[row]
            for which in range(design.active.shape[1]):
                sums[i, unsigned(design.active[row, which])] += amount


@entry
def _add_pairs(left: SparseDesign, right: SparseDesign, factor: float, out: Array) -> None:
    """Add factor × ΦᵀΦ′ to `out`, for two design matrices of binary features."""
    for row in range(len(left.active)):
        amount = factor * left.present[row] * right.present[row]
        for feature in left.active[row]:
            for other in right.active[row]:
                out[unsigned(feature), unsigned(other)] += amount


@entry
def find_best(design: Design, zeros: Row, weights: Array, values: Array, actions: Array) -> None:
    """Write each sample's largest action value, and the first action that has it. Weights are action by feature."""
    for row in range(len(values)):
        each = design.row_values(zeros, weights, row)
        values[row], best = largest(each), 0
        for action in range(len(zeros) - 1, -1, -1):
            best = action if item(each, action) == values[row] else best
        actions[row] = best


class StateSamples(NamedTuple):
    """Sampled states in which the same actions were tried, with their features, rewards and next features."""

    actions: range
    positions: Array  # Along the first axis.
    features: Design
    gram: Array  # ΦᵀΦ over the number of states in the whole batch.
    rewards: Array  # Action by state.
    next_features: list[Design]  # One per action. Zero at the goal.

    def best_next(self, weights: Array) -> tuple[Array, Array]:
        """The best value in each next state, and the action that has it. Both are shaped like `rewards`."""
        values, actions = np.empty(self.rewards.shape), np.empty(self.rewards.shape, np.uint8)
        by_action = aligned_zeros(weights.T.shape)
        by_action[:] = weights.T
        for i, next_features in enumerate(self.next_features):
            find_best(next_features, (0.0,) * len(by_action), by_action, values[i], actions[i])
        return values, actions


@dataclass(frozen=True)
class Batch:
    """The samples of one iteration of a batch method, and the means over them that its rule needs.

    φ(s, a) has the features of s in the block of a, and zeros elsewhere. Means divide by the number of states.
    """

    action_names: tuple[str, ...]
    groups: list[StateSamples]  # One if every action was tried in every state, or else one per action.
    states: int
    ridge: float
    reused: bool  # Whether later rounds get this same batch.

    def greedy_policy(self, weights: Array) -> Array:
        """The greedy action in each sample's next state, as one flat array in the order that `split` expects."""
        return np.concatenate([group.best_next(weights)[1].ravel() for group in self.groups])

    def split(self, per_sample: Array) -> list[Array]:
        """Split a flat array with a value for each sample of the batch into one array for each group of samples."""
        parts = np.split(per_sample, np.cumsum([group.rewards.size for group in self.groups])[:-1])
        return [part.reshape(group.rewards.shape) for part, group in zip(parts, self.groups, strict=True)]

    def mean_reward_features(self) -> Array:
        """LSTD's vector b: the mean over the samples of the features φ times the reward r."""
        return (
            np.concatenate([group.features.weighted_sums(group.rewards) for group in self.groups]).ravel() / self.states
        )

    def mean_products(self, policy: Array, factor: float) -> Array:
        """The mean of φ (φ + factor × φ′)ᵀ, where φ′ is of s′ and the action that `policy` takes there."""
        actions, size = len(self.action_names), len(self.groups[0].gram)
        blocks = np.zeros((actions, size, actions, size))
        for group, choices in zip(self.groups, self.split(policy), strict=True):
            for action, next_features, chosen in zip(group.actions, group.next_features, choices, strict=True):
                blocks[action, :, action] = group.gram
                for next_action in range(actions):
                    rows, block = np.flatnonzero(chosen == next_action), blocks[action, :, next_action]
                    group.features.select(rows).add_overlap(next_features.select(rows), factor / self.states, block)
        return blocks.reshape(actions * size, -1)

    def rms_value(self, weights: Array) -> float:
        """The root mean square of these weights' action values over the samples."""
        squares = 0.0
        for group in self.groups:
            taken = weights.T[group.actions]
            squares += np.vdot(taken @ group.gram, taken)
        return float(np.sqrt(abs(squares) * self.states / sum(group.rewards.size for group in self.groups)))

    @cached_property
    def order_by_position(self) -> Array:
        """The weights' indices, sorted by the mean position at which their features are active.

        A step is short, so local features meet only their neighbours, and in this order the system is banded.
        """
        count, total = moments = np.zeros((2, len(self.groups[0].gram)))
        for group in self.groups:
            for design in (group.features, *group.next_features):  # Some are active only where a step can end.
                moments += design.weighted_sums(np.array([np.ones(len(group.positions)), group.positions]))
        return np.argsort(np.tile(total / np.where(count, count, np.nan), len(self.action_names)), kind="stable")

    @cached_property
    def regressions(self) -> list[Regression]:
        """A ridge regression solver for each StateSamples in `groups`, on the features of its states."""
        return [Regression(add_ridge(group.gram.copy(), self.ridge), self.reused) for group in self.groups]
