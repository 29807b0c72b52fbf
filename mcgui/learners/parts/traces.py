"""The kinds of eligibility trace, and lazy traces for binary features."""

from typing import Literal, NamedTuple

import numpy as np

from mcgui.core.parameters import parameter
from mcgui.core.records import Array, Record, new_record, record_type
from mcgui.jit.arithmetic import unsigned
from mcgui.jit.branches import rarely
from mcgui.jit.decorators import kernel
from mcgui.jit.rows import Row, item, with_item
from mcgui.jit.sparse_ops import sum_at, sum_rows_at

TraceKind = Literal["replacing", "accumulating", "clearing"]
REPLACING, ACCUMULATING, CLEARING = 0, 1, 2
TRACE_CODES = {"replacing": REPLACING, "accumulating": ACCUMULATING, "clearing": CLEARING}

TRACE_TOTALS = record_type(scale=np.float64, owed=np.float64, live_count=np.int64)
SETTLE_BELOW = 1e-4  # Waiting longer would cost more than four digits.
_FORGET_BELOW = 1e-12
_CLEARED = 1e-200  # Zero would mean "not in the list of live traces".


def trace_decay(default: float = 0.9) -> float:
    """Declare the parameter λ."""
    help = "Eligibility traces shrink by γλ in each step, so a larger λ gives credit to earlier steps."
    return parameter(default, "Trace decay", help, symbol="λ", live=True, ge=0, le=1)


def trace_kind() -> TraceKind:
    """Declare the parameter that chooses replacing, accumulating or clearing traces."""
    help = (
        "On a visit, a replacing trace is set to 1, and an accumulating trace grows by 1. "
        "Clearing is replacing that also zeroes the other actions' traces."
    )
    return parameter("replacing", "Traces", help, live=True)


class NoTraces(NamedTuple):
    """Stands in for LazyTraces in a learner without eligibility traces, so weights are read as they are stored."""

    unused: int = 0

    @kernel
    def sum_weights(self, weights: Array, active: Array, count: int, action: int) -> float:
        return sum_at(weights, action, active, count)

    @kernel
    def sum_rows(self, zeros: Row, weights: Array, active: Array, count: int) -> Row:
        return sum_rows_at(zeros, weights, active, count)

    def weights_at(self, weights: Array, indices: Array) -> Array:
        return weights[indices]

    def indices(self) -> Array:
        return np.zeros(0, np.int64)


class LazyTraces(NamedTuple):
    """Eligibility traces whose decay and weight updates are kept as two numbers, and only now and then applied.

    trace = stored × scale, and weight = base + stored × owed. `live` lists the traces that are not zero.
    """

    stored: Array
    live: Array
    totals: Record

    @staticmethod
    def zeros(size: int) -> "LazyTraces":
        totals = new_record(TRACE_TOTALS)
        totals["scale"] = 1.0
        return LazyTraces(np.zeros(size), np.zeros(size, np.uint32), totals)

    def weights_at(self, weights: Array, indices: Array) -> Array:
        """The true weights at these indices, with the updates that are still owed to them."""
        return weights[indices] + self.stored[indices] * self.totals.owed

    @kernel
    def sum_weights(self, weights: Array, active: Array, count: int, action: int) -> float:
        """One action's value: the sum of its true weights over the active features."""
        return sum_at(weights, action, active, count) + sum_at(self.stored, action, active, count) * self.totals.owed

    @kernel
    def sum_rows(self, zeros: Row, weights: Array, active: Array, count: int) -> Row:
        """Every action's value: the sums of the true weights over the active features."""
        sums, stored = sum_rows_at(zeros, weights, active, count), sum_rows_at(zeros, self.stored, active, count)
        for action in range(len(zeros)):
            sums = with_item(sums, action, item(sums, action) + item(stored, action) * self.totals.owed)
        return sums

    @kernel
    def store(self, weights: Array, index: int, stored: float) -> None:
        """Set one weight's lazily stored trace, and adjust the stored weight so that its true value stays."""
        old = self.stored[index]
        if not rarely(self.totals.live_count == len(self.live)):
            # Written in any case, and counted only if it is new: a branch on that would often be guessed wrong.
            self.live[unsigned(self.totals.live_count)] = index
            self.totals.live_count += old == 0
        weights[index] += (old - stored) * self.totals.owed
        self.stored[index] = stored if stored != 0 else _CLEARED

    @kernel
    def settle(self, weights: Array) -> None:
        """Apply the pending decay and weight updates to every live trace, and drop the traces that have faded."""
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
        """The indices of the weights whose traces are not zero."""
        return self.live[: self.totals.live_count].astype(np.int64)

    def is_sound(self) -> bool:
        listed = np.sort(self.indices())
        return len(listed) == self.totals.live_count and np.array_equal(listed, np.flatnonzero(self.stored))
