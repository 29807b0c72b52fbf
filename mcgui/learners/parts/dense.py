"""A linear action-value function of features that are all active at once."""

from typing import NamedTuple

from mcgui.core.records import Array
from mcgui.core.space import State
from mcgui.features.base import DenseFeatures
from mcgui.jit.arithmetic import add_scaled, dot, scale, unsigned, weighted_dot
from mcgui.jit.decorators import kernel
from mcgui.jit.rows import Row, dot_rows
from mcgui.learners.parts.traces import ACCUMULATING, CLEARING


class DenseQ(NamedTuple):
    features: DenseFeatures
    zeros: Row
    weights: Array  # Action by feature.
    traces: Array  # The same, or empty.
    encoded: Array  # The features: a ring of the latest states, and a row for looking.
    rates: Array  # Each feature's factor on the step size.

    @kernel
    def slot(self, time: int) -> int:
        return unsigned(time & (len(self.encoded) - 2))

    @kernel
    def see(self, time: int, state: State) -> None:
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
        return dot(self.weights[action], self.encoded[self.slot(time)])

    @kernel
    def add_to_weights(self, time: int, action: int, amount: float) -> None:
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
        """A feature replaces its trace if it is the larger of the two, which for binary features is the usual rule."""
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
        """z · x, with each feature weighted by its factor on the step size."""
        return weighted_dot(self.traces[action], self.encoded[self.slot(time)], self.rates)

    @kernel
    def add_along_traces(self, amount: float) -> None:
        for i in range(len(self.rates)):
            rate = amount * self.rates[i]
            for action in range(len(self.zeros)):
                self.weights[action, i] += rate * self.traces[action, i]
