"""Solving linear systems, with a measure of how near to singular they are."""

import numpy as np

from mcgui.core.random import Purpose, uniforms
from mcgui.core.records import Array

SINGULAR_ABOVE = 1e12  # A condition number at which four of sixteen digits are left.
_PROBES = 16
_BANDED_ABOVE = 500  # Unknowns.
_BLOCK = 48  # Unknowns eliminated at once.
_BACKWARD_ERROR = 1e-14


class Regression:
    """Solves A w = b for one symmetric matrix A and many right-hand sides b.

    An inverse costs four solves, so it is found only if it will be reused.
    """

    def __init__(self, matrix: Array, reused: bool) -> None:
        self.matrix = matrix
        self._inverted = invert(matrix) if reused else None

    def fit(self, right: Array) -> tuple[Array, float]:
        """The solution for each row of `right`, and the system's condition number."""
        if self._inverted is None:
            return solve(self.matrix, right)
        inverse, condition = self._inverted
        return np.array([inverse @ side for side in right]), condition


def add_ridge(matrix: Array, ridge: float) -> Array:
    """Add `ridge` to a matrix's diagonal, in place, and return the matrix."""
    matrix[np.diag_indices_from(matrix)] += ridge
    return matrix


def invert(matrix: Array) -> tuple[Array, float]:
    """A matrix's inverse, and its condition number in the ∞-norm."""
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


def solve_banded(matrix: Array, sides: Array, order: Array) -> tuple[Array, float] | None:
    """Solve a system that is banded once its unknowns are put in `order`.

    Returns A⁻¹b for each row b of `sides`, and ‖A‖ in the ∞-norm; or None if A is dense or needs freer pivoting.
    """
    size, entries = len(matrix), np.flatnonzero(matrix != 0)
    if len(entries) > matrix.size // 4:
        return None
    rank, values = np.argsort(order), matrix.ravel()[entries]
    rows, columns = (rank[each] for each in np.divmod(entries, size))
    lined_up, reach = np.zeros(matrix.shape), np.arange(size)
    lined_up[rows, columns] = values
    np.maximum.at(reach, np.minimum(rows, columns), np.maximum(rows, columns))
    solved = sides.T[order]
    try:
        _eliminate(lined_up, solved, np.maximum.accumulate(reach))
    except np.linalg.LinAlgError:
        return None
    norm, last = float(np.bincount(rows, np.abs(values)).max()), solved[:, -1]
    residual = np.bincount(rows, values * last[columns], size) - sides[-1, order]
    return (solved[rank].T, norm) if np.abs(residual).max() <= _BACKWARD_ERROR * norm * np.abs(last).max() else None


def _eliminate(matrix: Array, sides: Array, reach: Array) -> None:
    """Block Gaussian elimination in place, pivoting within blocks. `reach[i]` is where the band ends at row i."""
    blocks = [slice(first, min(first + _BLOCK, len(matrix))) for first in range(0, len(matrix), _BLOCK)]
    steps = [(block, slice(block.stop, reach[block.stop - 1] + 1)) for block in blocks]
    for block, near in steps:
        divided = np.linalg.solve(matrix[block, block], np.hstack([sides[block], matrix[block, near]]))
        sides[block], matrix[block, near] = np.hsplit(divided, [sides.shape[1]])
        sides[near] -= matrix[near, block] @ sides[block]
        matrix[near, near] -= matrix[near, block] @ matrix[block, near]
    for block, near in reversed(steps):
        sides[block] -= matrix[block, near] @ sides[near]
