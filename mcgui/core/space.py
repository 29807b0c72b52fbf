"""The two-dimensional state space (Plane) that features, agents and plots share."""

from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from mcgui.core.records import Array
from mcgui.jit.decorators import kernel

State: TypeAlias = tuple[float, ...]  # A point of a plane has two numbers. A state of a chain has one, its index.
Coordinate = TypeVar("Coordinate", float, Array)


class Plane(NamedTuple):
    """The rectangle of states of a problem with two axes. Each field has the horizontal axis and then the vertical."""

    low: tuple[float, float]
    high: tuple[float, float]
    length: tuple[float, float]

    @staticmethod
    def between(low: tuple[float, ...], high: tuple[float, ...]) -> "Plane":
        """The Plane with these corners. A configuration refuses a problem whose corners have other than two axes."""
        # Rounded so that a length is the 1.7 or 1.8 that people write: bins depend on its last bit.
        length = [float(f"{top - bottom:.13g}") for bottom, top in zip(low, high, strict=True)]
        return Plane._make(tuple(map(float, each)) for each in (low, high, length))

    @kernel
    def to_unit_square(self, state: State | Array) -> tuple[Any, Any]:
        """A state, or two arrays of coordinates, scaled so that each axis runs from 0 to 1."""
        return (state[0] - self.low[0]) / self.length[0], (state[1] - self.low[1]) / self.length[1]

    @kernel
    def from_unit_square(self, across: Coordinate, up: Coordinate) -> tuple[Coordinate, Coordinate]:
        return self.low[0] + across * self.length[0], self.low[1] + up * self.length[1]

    def grid(self, side: int) -> Array:
        """The states at the centres of side × side cells, as an array of shape (side, side, 2)."""
        centres = (np.arange(side) + 0.5) / side
        return np.stack(self.from_unit_square(*np.meshgrid(centres, centres, indexing="ij")), axis=-1)

    def cell_of(self, states: ArrayLike, side: int) -> tuple[np.int64 | Array, np.int64 | Array]:
        """The column and row of a state, or of each row of an array of states, in a grid of side × side cells."""
        across, up = (np.clip(np.int64(each * side), 0, side - 1) for each in self.to_unit_square(np.transpose(states)))
        return across, up
