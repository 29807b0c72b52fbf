"""Solving linear systems, with a measure of how near to singular they are."""

import numpy as np

from mcgui.core.random import Purpose, uniforms
from mcgui.core.records import Array
from mcgui.learners.parts.bands import solve_banded

SINGULAR_ABOVE = 1e12  # A condition number at which four of sixteen digits are left.
_PROBES = 16
_BANDED_ABOVE = 500  # Unknowns.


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


def solve(matrix: Array, right: Array, order: Array | None = None) -> tuple[Array, float]:
    """A⁻¹b for each row b of `right`, and an estimate from below of the condition number in the ∞-norm.

    ‖A⁻¹‖ is the largest element of A⁻¹p over all vectors p of signs. A few of them share the factorisation.
    An `order` of the unknowns that brings the elements near the diagonal saves time.
    """
    signs = np.sign(uniforms(0, Purpose.WEIGHTS, _PROBES * len(matrix)) - 0.5).reshape(_PROBES, -1)
    signs[0] = 1.0  # The worst case for a table, whose inverse has no negative element.
    sides = np.vstack([signs, right])
    banded = solve_banded(matrix, sides, order) if order is not None and len(matrix) > _BANDED_ABOVE else None
    try:
        solved, norm = banded or (np.linalg.solve(matrix, sides.T).T, np.linalg.norm(matrix, np.inf))
    except np.linalg.LinAlgError:
        return np.zeros_like(right), np.inf
    return np.ascontiguousarray(solved[_PROBES:]), float(norm * np.abs(solved[:_PROBES]).max())
