"""Weights and values sampled by training step, so that their history is complete however fast the run is."""

import bisect
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from mcgui.core.capabilities import Has
from mcgui.core.errors import InputError
from mcgui.core.records import Array
from mcgui.training.budgets import FOREVER
from mcgui.training.run import Run

SHOWN_FEATURES = 8


def next_sample_step(step: int) -> int:
    """The step of the sample after this one. Gaps grow with the step, so 10¹² steps need under 1700 samples."""
    return step + max(step // 64, 1)


@dataclass
class TimeSeries:
    """The history, over training steps, of some weights or of one state's values."""

    weights: tuple[int, ...] = ()
    state: tuple[float, float] | None = None
    steps: list[int] = field(default_factory=list)
    values: list[Array] = field(default_factory=list)

    @staticmethod
    def of_start(run: Run) -> "TimeSeries":
        """An empty history of the weights that matter most where episodes start."""
        return TimeSeries(tuple(run.weights_to_plot()[:SHOWN_FEATURES].ravel().tolist()))

    def fits(self, run: Run) -> bool:
        """Whether a run has the weights or values that this series follows."""
        if self.state is None:
            return max(self.weights, default=-1) < sum(array.size for array in run.weights().values())
        return Has.PLANE in run.offers and bool(run.offers & (Has.ACTION_VALUES | Has.STATE_VALUES))

    def read(self, run: Run) -> Array:
        """The weights or values at a run's step. They are NaN if a user's program cannot give them."""
        with suppress(InputError):
            if self.state is None:
                return run.read_weights(np.array(self.weights, np.int64))
            return run.action_values(self.state) if Has.ACTION_VALUES in run.offers else run.state_values([self.state])
        per_state = run.current.env.action_count if Has.ACTION_VALUES in run.offers else 1
        return np.full(per_state if self.state else len(self.weights), np.nan)

    def sample(self, run: Run) -> None:
        if not self.steps or run.step > self.steps[-1]:
            self.steps.append(run.step)
            self.values.append(self.read(run))

    def leave_gap(self) -> None:
        """Mark a gap in the plotted history after the latest sample, since what follows it is unknown."""
        self.steps.append(self.steps[-1])
        self.values.append(np.full_like(self.values[-1], np.nan))

    def sampled_after(self, step: int) -> int:
        """The first sampled step after this one, or FOREVER if there is none."""
        index = bisect.bisect_right(self.steps, step)
        return self.steps[index] if index < len(self.steps) else FOREVER

    def agrees_with(self, run: Run) -> bool:
        """Whether the value recorded at the run's present step, if any, equals the run's, as a check of a replay."""
        if self.sampled_after(run.step - 1) != run.step:
            return True
        return np.array_equal(self.values[bisect.bisect_left(self.steps, run.step)], self.read(run), equal_nan=True)

    def forget_after(self, step: int) -> None:
        while self.steps and self.steps[-1] > step:
            self.steps.pop()
            self.values.pop()

    def up_to_now(self, run: Run) -> tuple[Array, Array]:
        """The sampled steps and values, up to the run's present ones, with a column per weight or action."""
        if self.steps and run.step <= self.steps[-1]:
            return np.array(self.steps), np.array(self.values)
        return np.array([*self.steps, run.step]), np.array([*self.values, self.read(run)])
