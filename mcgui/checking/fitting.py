"""Least squares, linear and not."""

from collections.abc import Callable

import numpy as np

from mcgui.core.records import Array


def solved(matrix: Array, wanted: Array) -> Array:
    """The least-squares solution, whatever the sizes of the matrix's columns."""
    if not (np.isfinite(matrix).all() and np.isfinite(wanted).all()):
        return np.full((matrix.shape[1], *wanted.shape[1:]), np.nan)
    sizes = np.linalg.norm(matrix, axis=0) + 1e-300
    # The normal equations are far quicker than `lstsq`, and a second round wins back the digits that they lose.
    matrix = matrix / sizes
    inverse = np.linalg.inv(matrix.T @ matrix + 1e-13 * np.eye(len(sizes)))
    solution = inverse @ (matrix.T @ wanted)
    return ((solution + inverse @ (matrix.T @ (wanted - matrix @ solution))).T / sizes).T


def minimised(misfit: Callable[[Array], Array], start: Array, good_enough: float = 0.01, rounds: int = 15) -> Array:
    """The numbers near `start` for which the misfits are least, by Gauss and Newton's method with halved steps."""
    best, residual = np.array(start, float), misfit(np.array(start, float))
    for _ in range(rounds):
        if not np.abs(residual).max(initial=0) > good_enough:
            break
        nudges = 1e-6 * (np.abs(best) + 0.1 * np.abs(best).max() + 1e-9)  # A number that is 0 must move too.
        slopes = [(misfit(best + each) - residual) / each.sum() for each in np.diag(nudges)]
        matrix, cost = np.column_stack(slopes), residual @ residual
        step = solved(matrix * (np.abs(matrix * nudges).max(axis=0) > 1e-9), -residual)
        for share in (1, 0.5, 0.2, 0.05):
            if (tried := misfit(best + share * step)) @ tried < cost:
                best, residual = best + share * step, tried
                break
        if not residual @ residual < 0.9 * cost:
            break
    return best


def one_hot(labels: Array) -> Array:
    """A column for each different label, which is 1 in the rows that have it."""
    return (labels[:, None] == np.unique(labels)).astype(float)
