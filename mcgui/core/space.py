"""The car's states and actions, as features, learners and plots all see them."""

from typing import Any, NamedTuple, TypeAlias

from mcgui.core.compiled import kernel

LEFT_WALL = -1.2
TOP_SPEED = 0.07

# An action is an index: its push is the index minus one. Gymnasium numbers them the same way.
REVERSE, COAST, FORWARD = 0, 1, 2
ACTIONS = 3
ACTION_NAMES = ("reverse", "coast", "forward")

ActionValues: TypeAlias = tuple[float, float, float]


class Track(NamedTuple):
    right_bound: float
    length: float

    @staticmethod
    def ending_at(right_bound: float) -> "Track":
        # Rounded so that the length is the 1.7 or 1.8 that people write: bins depend on its last bit.
        return Track(right_bound, round(right_bound - LEFT_WALL, 12))

    @kernel
    def to_unit_square(self, position: Any, velocity: Any) -> tuple[Any, Any]:
        return (position - LEFT_WALL) / self.length, (velocity + TOP_SPEED) / (2 * TOP_SPEED)
