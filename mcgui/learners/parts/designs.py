"""The features of a batch of samples, and the sums over them that batch methods need."""

from typing import Any, NamedTuple

import numpy as np

from mcgui.core.records import Array, aligned_zeros
from mcgui.features.base import FeatureSettings
from mcgui.features.encoding import active_features, feature_matrix
from mcgui.jit.arithmetic import add_scaled, unsigned
from mcgui.jit.decorators import entry, kernel
from mcgui.jit.rows import Row, dot_rows, item, largest, with_item


class DenseDesign(NamedTuple):
    """Φ, a matrix with a row of features per sample."""

    matrix: Array

    @kernel
    def row_values(self, zeros: Row, weights: Array, row: int) -> Row:
        return dot_rows(zeros, weights, self.matrix[row])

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

    def add_overlap(self, other: "SparseDesign", factor: float, out: Array) -> None:
        _add_pairs(self, other, factor, out)


Design = Any  # DenseDesign or SparseDesign; all those of one batch are of the same kind.


def design_of(features: FeatureSettings, built: Any, states: Array) -> Design:
    if features.sparse:
        return SparseDesign(active_features(built, states), np.ones(len(states)), features.size)
    return DenseDesign(feature_matrix(features, built, states))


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
            amount = amounts[i, row] * design.present[row]
            for which in range(design.active.shape[1]):
                sums[i, unsigned(design.active[row, which])] += amount


@entry
def _add_pairs(left: SparseDesign, right: SparseDesign, factor: float, out: Array) -> None:
    for row in range(len(left.active)):
        amount = factor * left.present[row] * right.present[row]
        for feature in left.active[row]:
            for other in right.active[row]:
                out[unsigned(feature), unsigned(other)] += amount


@entry
def find_best(design: Design, zeros: Row, weights: Array, values: Array, actions: Array) -> None:
    """In each row the best value, and the first action that has it. The weights are by action and feature."""
    for row in range(len(values)):
        each = design.row_values(zeros, weights, row)
        values[row], best = largest(each), 0
        for action in range(len(zeros) - 1, -1, -1):
            best = action if item(each, action) == values[row] else best
        actions[row] = best
