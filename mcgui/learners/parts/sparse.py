"""A linear action-value function of binary features. A step costs the same however many weights there are."""

from typing import Any, NamedTuple

import numpy as np

from mcgui.core.arithmetic import unsigned
from mcgui.core.compiled import entry, kernel
from mcgui.core.records import Array, Record, new_record, record_type
from mcgui.core.space import ACTIONS, ActionValues
from mcgui.features.base import SparseFeatures
from mcgui.learners.parts.indexing import ACCUMULATING, CLEARING, linear_weight_name, weights_of

TRACE_TOTALS = record_type(scale=np.float64, owed=np.float64, live_count=np.int64)
_SETTLE_BELOW = 1e-4  # Waiting longer would cost more than four digits.
_FORGET_BELOW = 1e-12
_CLEARED = 1e-200  # Zero would mean "not in the list of live traces".


class NoTraces(NamedTuple):
    unused: int

    @kernel
    def weight(self, weights: Array, index: Any) -> Any:
        return weights[index]

    def indices(self) -> Array:
        return np.zeros(0, np.int64)


class LazyTraces(NamedTuple):
    """Traces whose decay and whose share of each error are kept as two numbers, and only now and then applied.

    trace = stored × scale, and weight = base + stored × owed.
    """

    stored: Array
    live: Array
    totals: Record

    @staticmethod
    def zeros(size: int) -> "LazyTraces":
        totals = new_record(TRACE_TOTALS)
        totals["scale"] = 1.0
        return LazyTraces(np.zeros(size), np.zeros(size, np.uint32), totals)

    @kernel
    def weight(self, weights: Array, index: Any) -> Any:
        return weights[index] + self.stored[index] * self.totals.owed

    @kernel
    def store(self, weights: Array, index: int, stored: float) -> None:
        """Change a trace and leave its weight as it is."""
        old = self.stored[index]
        if old == 0:
            self.live[unsigned(self.totals.live_count)] = index
            self.totals.live_count += 1
        weights[index] += (old - stored) * self.totals.owed
        self.stored[index] = stored if stored != 0 else _CLEARED

    @kernel
    def settle(self, weights: Array) -> None:
        scale, owed, kept = self.totals.scale, self.totals.owed, 0
        for i in range(self.totals.live_count):
            index = self.live[i]
            weights[index] += self.stored[index] * owed
            trace = self.stored[index] * scale
            keep = abs(trace) > _FORGET_BELOW
            self.stored[index] = trace if keep else 0.0
            self.live[unsigned(kept)] = index
            kept += keep
        self.totals.scale, self.totals.owed, self.totals.live_count = 1.0, 0.0, kept

    def indices(self) -> Array:
        return self.live[: self.totals.live_count].astype(np.int64)

    def is_sound(self) -> bool:
        listed = np.sort(self.indices())
        return len(listed) == self.totals.live_count and np.array_equal(listed, np.flatnonzero(self.stored))


class SparseQ(NamedTuple):
    features: SparseFeatures
    weights: Array  # Flat, with a feature's three actions side by side.
    traces: Any  # LazyTraces or NoTraces.
    active: Array  # The first weight of each active feature, for the latest states.

    @kernel
    def observe(self, time: int, position: float, velocity: float) -> ActionValues:
        return self.activate(self.active[self.slot(time)], position, velocity)

    @kernel
    def values(self, position: float, velocity: float) -> ActionValues:
        return self.activate(self.active[-1], position, velocity)

    @kernel
    def slot(self, time: int) -> int:
        return unsigned(time & (len(self.active) - 2))

    @kernel
    def activate(self, active: Array, position: float, velocity: float) -> ActionValues:
        place = self.features.locate(position, velocity)
        reverse = coast = forward = 0.0
        for which in range(self.features.active_count()):
            first = self.features.active_feature(place, which) * ACTIONS
            active[which] = first
            reverse += self.traces.weight(self.weights, unsigned(first))
            coast += self.traces.weight(self.weights, unsigned(first + 1))
            forward += self.traces.weight(self.weights, unsigned(first + 2))
        return reverse, coast, forward

    @kernel
    def value(self, time: int, action: int) -> float:
        active, total = self.active[self.slot(time)], 0.0
        for which in range(self.features.active_count()):
            total += self.traces.weight(self.weights, unsigned(active[which] + action))
        return total

    @kernel
    def add_to_weights(self, time: int, action: int, amount: float) -> None:
        active = self.active[self.slot(time)]
        for which in range(self.features.active_count()):
            self.weights[unsigned(active[which] + action)] += amount

    @kernel
    def decay_traces(self, factor: float) -> None:
        self.traces.totals.scale *= factor
        if self.traces.totals.scale < _SETTLE_BELOW:
            self.traces.settle(self.weights)

    @kernel
    def add_to_traces(self, time: int, action: int, amount: float) -> None:
        active, stored = self.active[self.slot(time)], amount / self.traces.totals.scale
        for which in range(self.features.active_count()):
            index = unsigned(active[which] + action)
            self.traces.store(self.weights, index, self.traces.stored[index] + stored)

    @kernel
    def mark_eligible(self, time: int, action: int, kind: int) -> None:
        if kind == ACCUMULATING:
            self.add_to_traces(time, action, 1.0)
            return
        active, one = self.active[self.slot(time)], 1 / self.traces.totals.scale
        for which in range(self.features.active_count()):
            self.traces.store(self.weights, unsigned(active[which] + action), one)
        if kind == CLEARING:
            for which in range(self.features.active_count()):
                for other in range(ACTIONS):
                    index = unsigned(active[which] + other)
                    if other != action and self.traces.stored[index] != 0:
                        self.traces.store(self.weights, index, 0.0)

    @kernel
    def trace_overlap(self, time: int, action: int) -> float:
        """z · x."""
        active, total = self.active[self.slot(time)], 0.0
        for which in range(self.features.active_count()):
            total += self.traces.stored[unsigned(active[which] + action)]
        return total * self.traces.totals.scale

    @kernel
    def add_along_traces(self, amount: float) -> None:
        self.traces.totals.owed += amount * self.traces.totals.scale

    def is_sound(self) -> bool:
        return int(self.active.max()) + ACTIONS <= len(self.weights)

    def export(self) -> dict[str, Array]:
        weights, live = self.weights.copy(), self.traces.indices()
        weights[live] = self.read(live)
        return {"weights": weights.reshape(-1, ACTIONS)}

    def load(self, arrays: dict[str, Array]) -> None:
        self.weights[:] = arrays["weights"].ravel()

    def read(self, indices: Array) -> Array:
        return self.traces.weight(self.weights, indices)

    def changeable(self) -> Array:
        return np.union1d(weights_of(self.active[:-1] // ACTIONS), self.traces.indices())

    def activation(self, position: float, velocity: float) -> tuple[Array, Array]:
        """The features that are not zero in a state, and their values."""
        features = self.active_features(np.array([position]), np.array([velocity]))[0]
        return features, np.ones(len(features))

    def active_features(self, positions: Array, velocities: Array) -> Array:
        out = np.empty((len(positions), self.features.active_count()), np.int64)
        _find_active(self.features, positions, velocities, out)
        return out

    def design_matrix(self, positions: Array, velocities: Array) -> Array:
        matrix = np.zeros((len(positions), len(self.weights) // ACTIONS))
        np.put_along_axis(matrix, self.active_features(positions, velocities), 1.0, axis=1)
        return matrix

    def telling_weights(self, position: float, velocity: float) -> Array:
        return weights_of(self.activation(position, velocity)[0])

    def weight_name(self, index: int) -> str:
        return linear_weight_name(index)

    def gradient(self, time: int, action: int, indices: Array) -> Array:
        return np.isin(indices, self.active[self.slot(time)] + action).astype(float)

    def relative_step_sizes(self, indices: Array) -> float:
        return 1.0

    def eligibility(self, indices: Array) -> Array:
        return self.traces.stored[indices] * self.traces.totals.scale

    def overlap(self, position: float, velocity: float, positions: Array, velocities: Array) -> Array:
        """x · x′ / x · x between one state and many."""
        return (self.active_features(positions, velocities) == self.activation(position, velocity)[0]).mean(axis=1)

    def trace_strength(self, positions: Array, velocities: Array) -> Array:
        """How eligible each state is: the mean over its features of the largest trace."""
        traces = self.eligibility(weights_of(self.active_features(positions, velocities)))
        return np.abs(traces).max(axis=2).mean(axis=1)


@entry
def _find_active(features: SparseFeatures, positions: Array, velocities: Array, out: Array) -> None:
    for i in range(len(positions)):
        place = features.locate(positions[i], velocities[i])
        for which in range(features.active_count()):
            out[i, which] = features.active_feature(place, which)
