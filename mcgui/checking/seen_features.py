"""The features of the states that a trial saw, worked out once. Only those that were ever on are kept, so a shadow
of the largest table is small enough to copy."""

import numpy as np

from mcgui.checking.driving import Recording
from mcgui.core.capabilities import Has
from mcgui.core.records import Array
from mcgui.core.space import Plane, State
from mcgui.students.task import Task


class SeenFeatures:
    """It stands in for both the features' settings and what they build."""

    def __init__(self, recording: Recording) -> None:
        config = recording.trial.config
        task, self.settings = Task(config, config.run.seed), config.features
        states = [*recording.states, *recording.spread, *(each.next_state for each in recording.moments)]
        self.row_of = {state: row for row, state in enumerate(dict.fromkeys(states))}
        self.step_size_divisor = task.tilings
        on_chain = Has.CHAIN in config.offers
        self.sparse = not on_chain and bool(self.settings and self.settings.sparse)
        if self.sparse:
            self.originals, active = np.unique([task.active(each) for each in self.row_of], return_inverse=True)
            self.active = active.reshape(len(self.row_of), -1)
            self.rows = np.zeros((len(self.row_of), len(self.originals)))
            np.put_along_axis(self.rows, self.active, 1.0, axis=1)
        else:
            self.rows = np.array([task.features(int(each[0]) if on_chain else each) for each in self.row_of])
            self.originals = np.arange(self.rows.shape[1])
        self.size, self.matrix = len(self.originals), self.of(recording.states)

    @property
    def noun(self) -> str:
        return self.settings.noun if self.settings else "feature"

    def of(self, states: list[State]) -> Array:
        return self.rows[[self.row_of[each] for each in states]]

    def build(self, plane: Plane, seed: int) -> "SeenFeatures":
        return self

    def relative_step_sizes(self) -> Array | None:
        return self.settings.relative_step_sizes() if self.settings else None

    def active_count(self) -> int:
        return self.active.shape[1]

    def find_active(self, state: State, stride: int, out: Array) -> None:
        out[:] = self.active[self.row_of[state]] * stride

    def encode(self, state: State, out: Array) -> None:
        out[:] = self.rows[self.row_of[state]]

    def fit(self, values: Array) -> Array | None:
        """Weights that give the recording's states these values. None if there are none."""
        return _solved(self.matrix, values, 1e-9, 1e-5)

    def could_give(self, recording: Recording) -> bool:
        """Whether updates of these features, right or wrong, could spread as the agent's first ones did."""
        if recording.spread_change is None:
            return True
        spread, visited = self.of(recording.spread), self.matrix[: recording.spread_step + 1]
        if self.sparse:  # A wrong update may move each tile by an amount of its own.
            return _solved(spread[:, visited.any(axis=0)], recording.spread_change, 1e-7, 1e-3) is not None
        rates = self.relative_step_sizes()
        overlaps = [spread @ (visited * each).T for each in ([1.0] if rates is None else [1.0, rates])]
        return any(_solved(each, recording.spread_change, 1e-7, 1e-3) is not None for each in overlaps)


def _solved(matrix: Array, values: Array, smallest: float, tolerance: float) -> Array | None:
    solution = np.linalg.lstsq(matrix, values, rcond=smallest)[0]
    return solution if np.abs(matrix @ solution - values).max() <= tolerance * np.abs(values).max() else None
