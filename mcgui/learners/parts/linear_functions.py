"""Linear functions of a state's features with an output per action, for dense and for binary features."""

from typing import Any, NamedTuple

from mcgui.core.records import Array
from mcgui.core.space import State
from mcgui.features.base import DenseFeatures, SparseFeatures
from mcgui.jit.arithmetic import add_scaled, dot, scale, unsigned, weighted_dot
from mcgui.jit.decorators import kernel
from mcgui.jit.rows import Row, dot_rows, vector_width
from mcgui.jit.sparse_ops import add_at, sum_at
from mcgui.learners.parts.traces import ACCUMULATING, CLEARING, SETTLE_BELOW


class DenseQ(NamedTuple):
    """A linear action-value function of features that are all active at once, with optional eligibility traces."""

    features: DenseFeatures
    zeros: Row
    weights: Array  # Action by feature.
    traces: Array  # The same, or empty.
    encoded: Array  # The features: a ring of the latest states, and a row for looking.
    rates: Array  # Each feature's factor on the step size.

    @kernel
    def slot(self, time: int) -> int:
        """The row of the ring buffer that holds the features of the state at this time."""
        return unsigned(time & (len(self.encoded) - 2))

    @kernel
    def see(self, time: int, state: State) -> None:
        """Compute and cache the features of the state at this time step, for later calls that name the time step."""
        self.features.encode(state, self.encoded[self.slot(time)])

    @kernel
    def values_at(self, time: int) -> Row:
        return dot_rows(self.zeros, self.weights, self.encoded[self.slot(time)])

    @kernel
    def values(self, state: State) -> Row:
        self.features.encode(state, self.encoded[-1])
        return dot_rows(self.zeros, self.weights, self.encoded[-1])

    @kernel
    def value(self, time: int, action: int) -> float:
        """The value of one action in the state that was seen at this time."""
        return dot(self.weights[action], self.encoded[self.slot(time)])

    @kernel
    def add_to_weights(self, time: int, action: int, amount: float) -> None:
        """Add `amount` times the features of the state at this time to the action's weights."""
        weights, features = self.weights[action], self.encoded[self.slot(time)]
        for i in range(len(weights)):
            weights[i] += amount * self.rates[i] * features[i]

    @kernel
    def decay_traces(self, factor: float) -> None:
        for action in range(len(self.zeros)):
            scale(self.traces[action], factor)

    @kernel
    def add_to_traces(self, time: int, action: int, amount: float) -> None:
        add_scaled(self.traces[action], amount, self.encoded[self.slot(time)])

    @kernel
    def mark_eligible(self, time: int, action: int, kind: int) -> None:
        """Update the action's eligibility traces with the features of the state at this time, by `kind` of trace.

        A feature replaces its trace if it is the larger of the two, which for binary features is the usual rule.
        """
        if kind == ACCUMULATING:
            self.add_to_traces(time, action, 1.0)
            return
        features = self.encoded[self.slot(time)]
        for other in range(len(self.zeros)):
            traces = self.traces[other]
            if other == action:
                for i in range(len(features)):
                    traces[i] = features[i] if abs(features[i]) >= abs(traces[i]) else traces[i]
            elif kind == CLEARING:
                for i in range(len(features)):
                    traces[i] = 0.0 if features[i] != 0 else traces[i]

    @kernel
    def trace_overlap(self, time: int, action: int) -> float:
        """The dot product z · x of traces and features, each weighted by its factor on the step size."""
        return weighted_dot(self.traces[action], self.encoded[self.slot(time)], self.rates)

    @kernel
    def add_along_traces(self, amount: float) -> None:
        """Add `amount` times its eligibility trace to every weight."""
        for i in range(len(self.rates)):
            rate = amount * self.rates[i]
            for action in range(len(self.zeros)):
                self.weights[action, i] += rate * self.traces[action, i]


class SparseQ(NamedTuple):
    """A linear action-value function of binary features, with the methods of DenseQ.

    A step costs the same however many weights there are.
    """

    features: SparseFeatures
    zeros: Row
    weights: Array  # Flat, with a feature's actions side by side, and room to read the last row as a vector.
    traces: Any  # LazyTraces or NoTraces.
    active: Array  # The first weight of each active feature: a ring of the latest states, and a row for looking.

    @kernel
    def slot(self, time: int) -> int:
        return unsigned(time & (len(self.active) - 2))

    @kernel
    def see(self, time: int, state: State) -> None:
        self.features.find_active(state, len(self.zeros), self.active[self.slot(time)])

    @kernel
    def values_at(self, time: int) -> Row:
        return self.traces.sum_rows(
            self.zeros, self.weights, self.active[self.slot(time)], self.features.active_count()
        )

    @kernel
    def values(self, state: State) -> Row:
        self.features.find_active(state, len(self.zeros), self.active[-1])
        return self.traces.sum_rows(self.zeros, self.weights, self.active[-1], self.features.active_count())

    @kernel
    def value(self, time: int, action: int) -> float:
        return self.traces.sum_weights(self.weights, self.active[self.slot(time)], self.features.active_count(), action)

    @kernel
    def add_to_weights(self, time: int, action: int, amount: float) -> None:
        add_at(self.weights, action, self.active[self.slot(time)], self.features.active_count(), amount)

    @kernel
    def decay_traces(self, factor: float) -> None:
        self.traces.totals.scale *= factor
        if self.traces.totals.scale < SETTLE_BELOW:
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
                for other in range(len(self.zeros)):
                    index = unsigned(active[which] + other)
                    if other != action and self.traces.stored[index] != 0:
                        self.traces.store(self.weights, index, 0.0)

    @kernel
    def trace_overlap(self, time: int, action: int) -> float:
        """The dot product z · x of the action's traces and the features of the state at this time."""
        stored = sum_at(self.traces.stored, action, self.active[self.slot(time)], self.features.active_count())
        return stored * self.traces.totals.scale

    @kernel
    def add_along_traces(self, amount: float) -> None:
        self.traces.totals.owed += amount * self.traces.totals.scale

    def is_sound(self) -> bool:
        return int(self.active.max()) + vector_width(len(self.zeros)) <= len(self.weights)
