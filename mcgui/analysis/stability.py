"""Whether the expected update on Baird's counterexample shrinks the weights or grows them."""

import functools

import numpy as np

from mcgui.core.records import Array
from mcgui.training.config import Config

_ROUNDING = 1e-7  # Eight weights for seven states always leave an eigenvalue of zero.


def eigenvalues(config: Config, discounts: Array | None = None) -> Array:
    """Those of the matrix K in Δw = α K w, which for TD is −A: a row for each discount."""
    learner = config.learner
    problem = config.env.build(learner.evaluates_behaviour)
    discounts = np.array([learner.discount]) if discounts is None else discounts
    values = np.linalg.eigvals(np.array([learner.expected_update(problem, discount) for discount in discounts]))
    values = values / learner.step_size
    return np.where(np.abs(values) < _ROUNDING, 0, values)


def growth_rate(config: Config) -> float:
    """The largest real part, without α. Above zero, the weights diverge however small the step size is."""
    return float(eigenvalues(config).real.max())


@functools.lru_cache(maxsize=4096)
def is_stable(config: Config) -> bool | None:
    """Whether the expected update keeps the weights bounded at this step size. None if the learner cannot say."""
    if not hasattr(config.learner, "expected_update"):
        return None
    return bool(np.abs(1 + config.learner.step_size * eigenvalues(config)).max() <= 1)
