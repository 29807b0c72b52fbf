"""The loop's bookkeeping on a plane, as Python does it fastest.

The kernels' unsigned indices and loops over axes cost nothing when compiled. Uncompiled, they cost more than the car.
"""

from typing import Any

from mcgui.core.space import State
from mcgui.learners.parts.online import TRAIL_LENGTH, Trail
from mcgui.training.loop import Visits


class PlainVisits(Visits):
    def add(self, state: State) -> None:
        (left, bottom), (columns, rows), side, counts = self
        cell = int((state[0] - left) * columns) * side + int((state[1] - bottom) * rows)
        counts[cell if 0 <= cell < side * side else -1] += 1


class PlainTrail(Trail):
    def state(self, time: int, like: State) -> State:
        """As Python's floats. The problem's arithmetic is several times slower on numpy's."""
        return tuple(self.states[time % TRAIL_LENGTH].tolist())

    def note(self, time: int, action: Any, reward: float, next_state: State) -> None:
        (states, actions, rewards), later = self, (time + 1) % TRAIL_LENGTH
        actions[later - 1], rewards[later] = action, reward
        states[later, 0], states[later, 1] = next_state
