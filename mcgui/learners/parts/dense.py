"""A linear action-value function of features that are all active at once."""

from typing import NamedTuple

import numpy as np

from mcgui.core.arithmetic import add_scaled, dot, scale, three_dots, unsigned, weighted_dot
from mcgui.core.blas import single_threaded
from mcgui.core.compiled import entry, kernel
from mcgui.core.records import Array, aligned_zeros
from mcgui.core.space import ACTIONS, LEFT_WALL, TOP_SPEED, ActionValues, Track
from mcgui.features.base import DenseFeatures
from mcgui.learners.parts.indexing import ACCUMULATING, CLEARING, linear_weight_name, weights_of


class DenseQ(NamedTuple):
    features: DenseFeatures
    weights: Array  # Action by feature.
    traces: Array  # The same, or empty.
    encoded: Array  # The features of the latest states.
    rates: Array  # Each feature's factor on the step size.

    @kernel
    def observe(self, time: int, position: float, velocity: float) -> ActionValues:
        self.features.encode(position, velocity, self.encoded[self.slot(time)])
        return three_dots(self.weights, self.encoded[self.slot(time)])

    @kernel
    def values(self, position: float, velocity: float) -> ActionValues:
        self.features.encode(position, velocity, self.encoded[-1])
        return three_dots(self.weights, self.encoded[-1])

    @kernel
    def slot(self, time: int) -> int:
        return unsigned(time & (len(self.encoded) - 2))

    @kernel
    def value(self, time: int, action: int) -> float:
        return dot(self.weights[action], self.encoded[self.slot(time)])

    @kernel
    def add_to_weights(self, time: int, action: int, amount: float) -> None:
        self.move_weights(action, amount, self.encoded[self.slot(time)])

    @kernel
    def move_weights(self, action: int, amount: float, direction: Array) -> None:
        weights = self.weights[action]
        for i in range(len(weights)):
            weights[i] += amount * self.rates[i] * direction[i]

    @kernel
    def decay_traces(self, factor: float) -> None:
        for action in range(ACTIONS):
            scale(self.traces[action], factor)

    @kernel
    def add_to_traces(self, time: int, action: int, amount: float) -> None:
        add_scaled(self.traces[action], amount, self.encoded[self.slot(time)])

    @kernel
    def mark_eligible(self, time: int, action: int, kind: int) -> None:
        """A feature replaces its trace if it is the larger of the two, which for binary features is the usual rule."""
        if kind == ACCUMULATING:
            self.add_to_traces(time, action, 1.0)
            return
        features = self.encoded[self.slot(time)]
        for other in range(ACTIONS):
            traces = self.traces[other]
            if other == action:
                for i in range(len(features)):
                    traces[i] = features[i] if abs(features[i]) >= abs(traces[i]) else traces[i]
            elif kind == CLEARING:
                for i in range(len(features)):
                    traces[i] = 0.0 if features[i] != 0 else traces[i]

    @kernel
    def trace_overlap(self, time: int, action: int) -> float:
        """z · x, with each feature weighted by its factor on the step size."""
        return weighted_dot(self.traces[action], self.encoded[self.slot(time)], self.rates)

    @kernel
    def add_along_traces(self, amount: float) -> None:
        for action in range(ACTIONS):
            self.move_weights(action, amount, self.traces[action])

    def fit_constant(self, track: Track, value: float) -> None:
        """Make every action value as near to `value` as these features allow."""
        across, up = np.meshgrid(np.linspace(LEFT_WALL, track.right_bound, 41), np.linspace(-TOP_SPEED, TOP_SPEED, 41))
        matrix = self.design_matrix(across.ravel(), up.ravel())
        with single_threaded():
            self.weights[:] = np.linalg.lstsq(matrix, np.full(len(matrix), value), rcond=1e-6)[0]

    def export(self) -> dict[str, Array]:
        return {"weights": self.weights.T.copy()}

    def load(self, arrays: dict[str, Array]) -> None:
        self.weights[:] = arrays["weights"].T

    def read(self, indices: Array) -> Array:
        return self.weights[indices % ACTIONS, indices // ACTIONS]

    def changeable(self) -> Array:
        return np.arange(self.weights.size)

    def activation(self, position: float, velocity: float) -> tuple[Array, Array]:
        """The features and their values in a state, largest first."""
        values = self.design_matrix(np.array([position]), np.array([velocity]))[0]
        order = np.argsort(-np.abs(values), kind="stable")
        return order, values[order]

    def design_matrix(self, positions: Array, velocities: Array) -> Array:
        matrix = aligned_zeros((len(positions), self.weights.shape[1]))
        _encode_all(self.features, positions, velocities, matrix)
        return matrix

    def telling_weights(self, position: float, velocity: float) -> Array:
        return weights_of(self.activation(position, velocity)[0])

    def weight_name(self, index: int) -> str:
        return linear_weight_name(index)

    def gradient(self, time: int, action: int, indices: Array) -> Array:
        return self.encoded[self.slot(time)][indices // ACTIONS] * (indices % ACTIONS == action)

    def relative_step_sizes(self, indices: Array) -> Array:
        return self.rates[indices // ACTIONS]

    def eligibility(self, indices: Array) -> Array:
        return self.traces[indices % ACTIONS, indices // ACTIONS]

    def overlap(self, position: float, velocity: float, positions: Array, velocities: Array) -> Array:
        """x · x′ / x · x between one state and many, with each feature weighted by its factor on the step size."""
        matrix = self.design_matrix(np.append(position, positions), np.append(velocity, velocities))
        products = matrix @ (self.rates * matrix[0])
        return products[1:] / products[0]

    def trace_strength(self, positions: Array, velocities: Array) -> Array:
        """How eligible each state is: z · x / x · x for the action where that is largest."""
        matrix = self.design_matrix(positions, velocities)
        return np.abs(matrix @ self.traces.T).max(axis=1) / (matrix**2).sum(axis=1)


@entry
def _encode_all(features: DenseFeatures, positions: Array, velocities: Array, out: Array) -> None:
    for i in range(len(positions)):
        features.encode(positions[i], velocities[i], out[i])
