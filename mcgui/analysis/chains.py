"""Linear learning on a chain, worked out exactly: the best weights, TD's fixed point, and stability."""

import functools
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mcgui.core.blas import single_threaded
from mcgui.core.capabilities import Has
from mcgui.core.records import Array
from mcgui.envs.chain import ChainModel
from mcgui.envs.markov import discounted_sums
from mcgui.learners.parts.base import Setup
from mcgui.learners.parts.prediction import PredictionSettings
from mcgui.training.chain_metrics import error_reference
from mcgui.training.config import ChainConfig, Config, is_on_chain
from mcgui.training.expected import mean_update

MOST_WEIGHTS = 128  # The eigenvalues of more would take too long for a live view.
_ROUNDING = 1e-10  # Of the largest. More weights than the features span leave eigenvalues of zero.


class Solution(NamedTuple):
    """Weights for a chain, with the state values that they give and their RMS value error."""

    weights: Array  # Of all that give these values, those nearest to the first weights, where learning would end.
    values: Array
    rms_ve: float


class Solutions(NamedTuple):
    """The weights with the least value error on a chain, and those at TD's fixed point."""

    best: Solution | None  # Neither is known for a learner of action values.
    fixed_point: Solution | None  # Of TD, with the learner's λ if it has one. A singular A may leave none.


def solutions(config: ChainConfig) -> Solutions:
    """The best weights and TD's fixed point for a configuration on a chain."""
    learner = config.learner
    if learner.by_action:
        return Solutions(None, None)
    setup = config.setup(0)
    first = tuple(learner.first_weights(setup).tolist())
    return _solutions(learner.model(setup), first, learner.discount, learner.values().get("trace_decay", 0.0))


@functools.lru_cache(maxsize=4)
@single_threaded()
def _solutions(model: ChainModel, first_weights: tuple[float, ...], discount: float, trace_decay: float) -> Solutions:
    features, shares, first = model.features, model.shares, np.array(first_weights)
    truth, weighted = error_reference(model, discount).true_values, shares[:, None] * features

    def moved_by(change: Array) -> Solution:
        values = features @ (first + change)
        return Solution(first + change, values, float(np.sqrt(shares @ (values - truth) ** 2)))

    missing, roots = truth - features @ first, np.sqrt(shares)
    if model.is_aggregation:  # Each weight is then found by itself, which is quick even for a large table.
        sizes = (weighted * features).sum(axis=0)
        best = moved_by(np.divide(missing @ weighted, sizes, out=np.zeros(len(first)), where=sizes > 0))
    else:
        best = moved_by(np.linalg.lstsq(roots[:, None] * features, roots * missing)[0])
    if trace_decay == 1 or model.is_tabular:
        return Solutions(best, best)
    traces = discounted_sums(discount * trace_decay * model.target_moves.T, weighted)
    matrix = traces.T @ (features - discount * model.target_moves @ features)
    remainder = traces.T @ model.target_rewards - matrix @ first
    change = np.linalg.lstsq(matrix, remainder, rcond=1e-12)[0]
    is_exact = np.allclose(matrix @ change, remainder, atol=1e-8 * np.abs(remainder).max() + 1e-12)
    return Solutions(best, moved_by(change) if is_exact else None)


@single_threaded()
def clean_eigenvalues(matrix: Array) -> Array:
    """A matrix's eigenvalues, with real parts that differ from zero only by rounding set to zero."""
    values = np.linalg.eigvals(matrix).astype(complex)
    noise = _ROUNDING * max(np.abs(values).max(), np.abs(matrix).max())
    return np.where(np.abs(values) < noise, 0, np.where(np.abs(values.real) < noise, 1j * values.imag, values))


@dataclass(frozen=True, eq=False)
class ExpectedUpdate:
    """A linear learner's expected change of weights in one sweep: `matrix` @ weights + `offset`, over w and then v."""

    learner: PredictionSettings
    setup: Setup
    matrix: Array
    offset: Array

    @cached_property
    def eigenvalues(self) -> Array:
        """The eigenvalues of the expected update divided by the step size α. For TD they are those of −A."""
        return clean_eigenvalues(self.matrix / self.learner.step_size)

    @property
    def leading(self) -> complex:
        """The expected update's nonzero eigenvalue with the largest real part, or 0 if there is none."""
        values = self.eigenvalues[self.eigenvalues != 0]
        return complex(values[values.real.argmax()]) if len(values) else 0j

    @property
    def growth_rate(self) -> float:
        """The largest real part of an eigenvalue. Above zero, the weights diverge however small the step size."""
        return float(self.eigenvalues.real.max())

    @property
    def largest_step_size(self) -> float:
        """The largest step size α at which expected updates stay bounded, if any second step size is scaled with it."""
        values = self.eigenvalues[self.eigenvalues != 0]
        return max(float(np.min(-2 * values.real / np.abs(values) ** 2, initial=np.inf)), 0.0)

    @property
    def is_stable(self) -> bool:
        return self.learner.step_size <= self.largest_step_size

    @cached_property
    @single_threaded()
    def error_curve(self) -> tuple[Array, Array]:
        """For a stable update: sweep counts from 0 to about 10⁹ on a log scale, and the RMS value error after each."""
        model, w, size = self.learner.model(self.setup), self.learner.first_weights(self.setup), len(self.offset)
        power = np.eye(size + 1)  # On the weights and a last element of 1.
        power[:size] += np.column_stack([self.matrix, self.offset])
        sweeps, points = [0], [np.append(np.pad(w, (0, size - len(w))), 1.0)]
        for doubling in range(25):
            for _ in range(32):
                sweeps.append(sweeps[-1] + 2**doubling)
                points.append(power @ points[-1])
            power = power @ power
        errors = (
            np.array(points)[:, : len(w)] @ model.features.T - error_reference(model, self.learner.discount).true_values
        )
        return np.array(sweeps), np.sqrt(errors**2 @ model.shares)


def expected_update(config: Config) -> ExpectedUpdate | None:
    """A configuration's expected update. None if it is not linear in the weights, or there are too many of them."""
    if not is_on_chain(config) or Has.EXPECTED_UPDATE not in config.offers or config.weight_count > MOST_WEIGHTS:
        return None
    return _expected_update(config.learner, config.setup(0))


@functools.lru_cache(maxsize=32)
def _expected_update(learner: PredictionSettings, setup: Setup) -> ExpectedUpdate:
    return ExpectedUpdate(learner, setup, *mean_update(learner, setup))


@functools.lru_cache(maxsize=4096)
def is_stable(config: Config) -> bool | None:
    """Whether the expected update keeps the weights bounded at this step size, if that is known."""
    update = expected_update(config)
    return update.is_stable if update else None


def growth_by_discount(learner: PredictionSettings, setup: Setup) -> tuple[Array, Array]:
    """Discounts from 0.5 up (fewer on large chains), and the leading eigenvalue's real part at each."""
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
