"""A linear action-value function of binary features. A step costs the same however many weights there are."""

from typing import Any, NamedTuple

from mcgui.core.records import Array
from mcgui.core.space import State
from mcgui.features.base import SparseFeatures
from mcgui.jit.arithmetic import unsigned
from mcgui.jit.decorators import kernel
from mcgui.jit.rows import Row, vector_width
from mcgui.jit.sparse_ops import add_at, sum_at
from mcgui.learners.parts.traces import ACCUMULATING, CLEARING, SETTLE_BELOW


class SparseQ(NamedTuple):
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
        """z · x."""
        stored = sum_at(self.traces.stored, action, self.active[self.slot(time)], self.features.active_count())
        return stored * self.traces.totals.scale

    @kernel
    def add_along_traces(self, amount: float) -> None:
        self.traces.totals.owed += amount * self.traces.totals.scale

    def is_sound(self) -> bool:
        return int(self.active.max()) + vector_width(len(self.zeros)) <= len(self.weights)
