"""Whether the expected update on a chain shrinks the weights or grows them."""

import functools
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mcgui.core.blas import single_threaded
from mcgui.core.capabilities import Has
from mcgui.core.records import Array
from mcgui.learners.parts.base import Setup
from mcgui.learners.parts.prediction import PredictionSettings
from mcgui.training.chain_metrics import error_reference
from mcgui.training.config import Config
from mcgui.training.expected import mean_update

MOST_WEIGHTS = 128  # The eigenvalues of more would take too long for a live view.
_ROUNDING = 1e-10  # Of the largest. More weights than the features span leave eigenvalues of zero.


@single_threaded()
def clean_eigenvalues(matrix: Array) -> Array:
    """With real parts that differ from zero only by rounding set to it."""
    values = np.linalg.eigvals(matrix).astype(complex)
    noise = _ROUNDING * max(np.abs(values).max(), np.abs(matrix).max())
    return np.where(np.abs(values) < noise, 0, np.where(np.abs(values.real) < noise, 1j * values.imag, values))


@dataclass(frozen=True, eq=False)
class ExpectedUpdate:
    """A sweep changes the weights, w and then v, by `matrix` times them plus `offset`."""

    learner: PredictionSettings
    setup: Setup
    matrix: Array
    offset: Array

    @cached_property
    def eigenvalues(self) -> Array:
        """Without α. For TD they are those of −A."""
        return clean_eigenvalues(self.matrix / self.learner.step_size)

    @property
    def leading(self) -> complex:
        """The one furthest right that is not zero, if there is any."""
        values = self.eigenvalues[self.eigenvalues != 0]
        return complex(values[values.real.argmax()]) if len(values) else 0j

    @property
    def growth_rate(self) -> float:
        """The largest real part. Above zero, the weights diverge however far the step sizes are scaled down."""
        return float(self.eigenvalues.real.max())

    @property
    def largest_step_size(self) -> float:
        """The α up to which sweeps stay bounded, if any second step size is scaled with it."""
        values = self.eigenvalues[self.eigenvalues != 0]
        return max(float(np.min(-2 * values.real / np.abs(values) ** 2, initial=np.inf)), 0.0)

    @property
    def is_stable(self) -> bool:
        return self.learner.step_size <= self.largest_step_size

    @cached_property
    @single_threaded()
    def course(self) -> tuple[Array, Array]:
        """If it is stable: some sweeps from 0 to about 10⁹, evenly spread on a log axis, and the RMS VE after each."""
        model, w, size = self.learner.model(self.setup), self.learner.first_weights(self.setup), len(self.offset)
        leap = np.eye(size + 1)  # On the weights and a last element of 1.
        leap[:size] += np.column_stack([self.matrix, self.offset])
        sweeps, points = [0], [np.append(np.pad(w, (0, size - len(w))), 1.0)]
        for doubling in range(25):
            for _ in range(32):
                sweeps.append(sweeps[-1] + 2**doubling)
                points.append(leap @ points[-1])
            leap = leap @ leap
        errors = (
            np.array(points)[:, : len(w)] @ model.features.T - error_reference(model, self.learner.discount).true_values
        )
        return np.array(sweeps), np.sqrt(errors**2 @ model.shares)


def expected_update(config: Config) -> ExpectedUpdate | None:
    """None if it is no matrix, or too large a one."""
    if Has.EXPECTED_UPDATE not in config.offers or config.weight_count > MOST_WEIGHTS:
        return None
    return _expected_update(config.chain_learner, config.setup(0))


@functools.lru_cache(maxsize=32)
def _expected_update(learner: PredictionSettings, setup: Setup) -> ExpectedUpdate:
    return ExpectedUpdate(learner, setup, *mean_update(learner, setup))


@functools.lru_cache(maxsize=4096)
def is_stable(config: Config) -> bool | None:
    """Whether the expected update keeps the weights bounded at this step size, if that is known."""
    update = expected_update(config)
    return update.is_stable if update else None


def growth_by_discount(learner: PredictionSettings, setup: Setup) -> tuple[Array, Array]:
    """Discounts from 0.5, and the real part of the leading eigenvalue at each. Large chains get fewer."""
    # One curve serves all of the learner's own discounts, so that dragging γ costs nothing.
    return _growth_by_discount(learner.model_copy(update={"discount": 0.5}), setup)


@functools.lru_cache(maxsize=8)
@single_threaded()
def _growth_by_discount(learner: PredictionSettings, setup: Setup) -> tuple[Array, Array]:
    model = learner.model(setup)
    discounts = np.linspace(0.5, 1, 101 if model.features.size < 1000 else 11)
    if learner.has_trace and model.endless.any():  # At γ = 1 the trace may have no limit.
        discounts[-1] = 0.999
    learners = (learner.model_copy(update={"discount": float(each)}) for each in discounts)
    return discounts, np.array(
        [ExpectedUpdate(each, setup, *mean_update(each, setup)).leading.real for each in learners]
    )
