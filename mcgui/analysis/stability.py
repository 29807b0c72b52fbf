"""Whether the expected update on a chain shrinks the weights or grows them."""

import functools

import numpy as np

from mcgui.core.capabilities import Has
from mcgui.core.records import Array
from mcgui.learners.parts.prediction import PredictionSettings
from mcgui.training.chains import chain_model
from mcgui.training.config import Config, narrowed
from mcgui.training.expected import update_matrix

_ROUNDING = 1e-7  # Eight weights for seven states always leave an eigenvalue of zero.


def eigenvalues(config: Config, discounts: Array | None = None) -> Array:
    """Those of the matrix K in Δw = α K w, which for TD is −A: a row for each discount."""
    learner, model = narrowed(config.learner, PredictionSettings), chain_model(config)
    learners = (
        [learner] if discounts is None else [learner.model_copy(update={"discount": float(each)}) for each in discounts]
    )
    values = np.linalg.eigvals(np.array([update_matrix(each, model) for each in learners]))
    values = values / learner.step_size
    return np.where(np.abs(values) < _ROUNDING, 0, values)


def growth_rate(config: Config) -> float:
    """The largest real part, without α. Above zero, the weights diverge however small the step size is."""
    return float(eigenvalues(config).real.max())


@functools.lru_cache(maxsize=4096)
def is_stable(config: Config) -> bool | None:
    """Whether the expected update keeps the weights bounded at this step size. None if the learner cannot say."""
    if Has.EXPECTED_UPDATE not in config.offers:
        return None
    return bool(np.abs(1 + narrowed(config.learner, PredictionSettings).step_size * eigenvalues(config)).max() <= 1)
