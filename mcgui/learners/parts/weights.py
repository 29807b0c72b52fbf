"""An agent's weights, as the window and files see them. Each weight has a flat index."""

from typing import Protocol

from mcgui.core.records import Array
from mcgui.core.space import State

Weights = dict[str, Array]


class WeightStore(Protocol):
    def export(self) -> Weights:
        """Copies, under the names that they have in files."""

    def load(self, arrays: Weights) -> None: ...

    def read(self, indices: Array) -> Array: ...

    def changeable(self, state: State) -> Array:
        """The weights that the next update, from this state, might change."""

    def telling(self, state: State) -> Array:
        """Weights that matter in this state: a row each, and a column per action."""

    def name(self, index: int) -> str: ...
