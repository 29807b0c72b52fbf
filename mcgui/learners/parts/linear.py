"""Building linear action-value functions, and the settings and explanations that their learners share."""

import functools
from typing import Any, ClassVar

import numpy as np

from mcgui.core.blas import single_threaded
from mcgui.core.capabilities import Has
from mcgui.core.parameters import as_pair, parameter
from mcgui.core.random import Purpose, uniforms
from mcgui.core.records import Array, aligned_zeros, constant, quick_zeros
from mcgui.features.base import DenseFeatures, FeatureSettings
from mcgui.features.encoding import feature_matrix
from mcgui.jit.rows import vector_width
from mcgui.learners.parts.action_values import ActionValueSettings
from mcgui.learners.parts.base import Setup, discount
from mcgui.learners.parts.derivation import Derivation, Equation, WeightRule
from mcgui.learners.parts.linear_functions import DenseQ, SparseQ
from mcgui.learners.parts.online import FinishedStep
from mcgui.learners.parts.traces import LazyTraces, NoTraces, trace_decay
from mcgui.learners.parts.weights import LinearWeights, linear_weights

LinearQ = SparseQ | DenseQ
InitialValue = float | tuple[float, float]
_DRAWN_AT_ONCE = 2**18


def linear_q(
    setup: Setup,
    *,
    outputs: int = 0,
    lookback: int = 1,
    traces: bool = False,
    initial: InitialValue = 0.0,
    earlier: int = 0,
) -> LinearQ:
    """Build a linear function that starts at `initial` everywhere, with an output per action or else `outputs`.

    It remembers the features of the last `lookback` + 1 states. If `initial` is a range, each weight is drawn, after
    those of `earlier` functions like it.
    """
    features, outputs = setup.features, outputs or setup.env.action_count
    built, size, zeros = features.build(setup.plane, setup.seed), features.size, (0.0,) * outputs
    rows = 2 ** lookback.bit_length() + 1
    if features.sparse:
        weights, count = quick_zeros(((size - 1) * outputs + vector_width(outputs),)), built.active_count()
        if isinstance(initial, tuple):
            _draw(weights[: size * outputs], initial[0] / count, initial[1] / count, setup.seed, earlier)
        elif initial:
            weights[: size * outputs] = initial / count
        eligible = LazyTraces.zeros(len(weights)) if traces else NoTraces()
        return SparseQ(built, zeros, weights, eligible, np.zeros((rows, count), np.uint32))
    weights, stored = aligned_zeros((outputs, size)), aligned_zeros((outputs, size if traces else 0))
    if isinstance(initial, tuple):
        _draw(weights.reshape(-1), *initial, setup.seed, earlier)
    elif initial:
        weights[:] = initial * _weights_for_constant_one(setup, built)
    return DenseQ(built, zeros, weights, stored, aligned_zeros((rows, size)), _relative_step_sizes(features))


def midpoint(initial: InitialValue) -> float:
    """The middle of a range of initial values, or the value itself if it is one number."""
    return sum(as_pair(initial)) / 2


def _draw(weights: Array, low: float, high: float, seed: int, earlier: int) -> None:
    """Fill the weights with uniform random numbers, in pieces so that a large table needs no extra memory."""
    for first in range(0, len(weights), _DRAWN_AT_ONCE):
        piece = weights[first : first + _DRAWN_AT_ONCE]
        piece[:] = low + (high - low) * uniforms(seed, Purpose.WEIGHTS, len(piece), earlier * len(weights) + first)


def _weights_for_constant_one(setup: Setup, built: DenseFeatures) -> Array:
    """The least-squares weights with which these dense features approximate the constant function 1."""
    states = np.column_stack(setup.plane.from_unit_square(*np.indices((41, 41)).reshape(2, -1) / 40))
    with single_threaded():
        return np.linalg.lstsq(feature_matrix(setup.features, built, states), np.ones(len(states)), rcond=1e-6)[0]


@functools.lru_cache(maxsize=8)
def _relative_step_sizes(features: FeatureSettings) -> Array:
    relative = features.relative_step_sizes()
    return constant(np.ones(features.size) if relative is None else relative)


def step_sizes(finished: FinishedStep) -> Array | float:
    """The step size α that a step used for each weight that it might have changed."""
    return finished.step.step_size * finished.weights.step_size_factors(finished.indices)


def along_gradient(finished: FinishedStep, equations: list[Equation]) -> Derivation:
    """The inspector's derivation for a rule that moves only the weights of the current state and action."""
    features = finished.weights.gradient(finished.step.time, finished.step.action, finished.indices)
    terms = {"α": step_sizes(finished), "δ": finished.updates[0].error, "x": features}
    return Derivation(equations, WeightRule("[α] × [δ] × [x]", terms))


def along_traces(finished: FinishedStep, equations: list[Equation], *notes: str) -> Derivation:
    """The inspector's derivation for a rule that moves every weight by its eligibility trace."""
    terms = {"α": step_sizes(finished), "δ": finished.updates[0].error}
    terms["z"] = finished.weights.eligibility(finished.indices)
    return Derivation(equations, WeightRule("[α] × [δ] × [z]", terms), notes=notes)


class LinearSettings(ActionValueSettings):
    """The base of the settings of ε-greedy learners whose action values are linear in the features."""

    default_features: ClassVar[str | None] = "tiles"

    initial_value: InitialValue = parameter(
        0.0,
        "Initial value",
        "Every action value starts here. Zero is optimistic, so the car explores even at ε = 0. "
        "Given a range, each weight is drawn from it and divided by the number of tilings.",
        ge=-1e6,
        le=1e6,
    )

    def check(self) -> None:
        super().check()
        self.check_ranges("initial_value")

    @property
    def offers(self) -> Has:
        return super().offers | Has.LINEAR

    @property
    def credited_steps(self) -> float:
        """About how many past steps one TD error updates. The more there are, the smaller the step size must be."""
        return 1.0

    @property
    def initial_scale(self) -> float:
        return midpoint(self.initial_value)

    def weight_count(self, setup: Setup) -> int:
        return setup.features.size * setup.env.action_count

    def suited_to(self, setup: Setup) -> dict[str, Any]:
        features = setup.features
        shrinkage = max(
            self.credited_steps**0.25, self.credited_steps / 6
        )  # Measured: a short reach costs little, a long one in full.
        suited: dict[str, float | str] = {
            "step_size": float(f"{features.suggested_step_size(setup.plane) / shrinkage:.1g}")
        }
        if not features.sparse and "discount" in self.parameters():
            # With a discount, smooth features can settle at the value of never arriving, and then nothing explores.
            suited["discount"] = 1.0
        if "traces" in self.parameters():
            suited["traces"] = "replacing" if features.sparse else "accumulating"
        return suited

    def build_q(self, setup: Setup, earlier: int = 0) -> LinearQ:
        """Build the action-value function. `earlier` counts those built before, so that random weights differ."""
        traces = isinstance(self, TraceSettings)
        return linear_q(
            setup, lookback=self.updates_per_step, traces=traces, initial=self.initial_value, earlier=earlier
        )

    def weights_of(self, agent: Any, setup: Setup) -> LinearWeights:
        return linear_weights(agent.q, setup.features, setup.env.action_names)


class TraceSettings(LinearSettings):
    """The settings that all linear learners with eligibility traces add: λ and the discount."""

    trace_decay: float = trace_decay()
    discount: float = discount(1.0)

    @property
    def offers(self) -> Has:
        return super().offers | Has.TRACES

    @property
    def credited_steps(self) -> float:
        return 1 / max(1 - self.trace_decay, 0.02)
