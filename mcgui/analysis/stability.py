"""Whether the expected update on Baird's counterexample shrinks the weights or grows them."""

import numpy as np

from mcgui.core.records import Array
from mcgui.training.config import Config

_ROUNDING = 1e-7  # Eight weights for seven states always leave an eigenvalue of zero.


def eigenvalues(config: Config, discounts: Array | None = None) -> Array:
    """Those of the matrix K in Δw = K w: a row for each discount."""
    learner = config.learner
    problem = config.env.build(learner.evaluates_behaviour)
    discounts = np.array([learner.discount]) if discounts is None else discounts
    values = np.linalg.eigvals(np.array([learner.expected_update(problem, discount) for discount in discounts]))
    return np.where(np.abs(values) < _ROUNDING * learner.step_size, 0, values)


def growth_rate(config: Config) -> float:
    """Above zero, the weights diverge however small the step size is."""
    return float(eigenvalues(config).real.max())
