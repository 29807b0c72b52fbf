"""Solving a sparse system whose unknowns can be lined up so that each meets only those near it."""

import numpy as np

from mcgui.core.records import Array

_BLOCK = 48  # Unknowns eliminated at once.
_BACKWARD_ERROR = 1e-14


def solve_banded(matrix: Array, sides: Array, order: Array) -> tuple[Array, float] | None:
    """A⁻¹b for each row b of `sides`, and ‖A‖ in the ∞-norm. None if the matrix is dense or needs freer pivoting."""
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
    """Gaussian elimination in place, with pivots sought within a block. No unknown up to i meets one past reach[i]."""
    blocks = [slice(first, min(first + _BLOCK, len(matrix))) for first in range(0, len(matrix), _BLOCK)]
    steps = [(block, slice(block.stop, reach[block.stop - 1] + 1)) for block in blocks]
    for block, near in steps:
        divided = np.linalg.solve(matrix[block, block], np.hstack([sides[block], matrix[block, near]]))
        sides[block], matrix[block, near] = np.hsplit(divided, [sides.shape[1]])
        sides[near] -= matrix[near, block] @ sides[block]
        matrix[near, near] -= matrix[near, block] @ matrix[block, near]
    for block, near in reversed(steps):
        sides[block] -= matrix[block, near] @ sides[near]
