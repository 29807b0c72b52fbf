"""A table: one cell per state, with no generalisation between cells."""

import math
from typing import ClassVar, Literal, NamedTuple

import numpy as np

from mcgui.core.parameters import as_pair, parameter
from mcgui.core.records import Array, constant
from mcgui.core.space import Plane, State
from mcgui.features.base import FeatureSettings, Outline
from mcgui.jit.arithmetic import clip
from mcgui.jit.branches import behind_branch, rarely
from mcgui.jit.decorators import kernel


class Cells(NamedTuple):
    """A table's features: a grid of equal cells, of which the one that holds the state is on."""

    plane: Plane
    columns: int
    rows: int

    @kernel
    def active_count(self) -> int:
        return 1

    @kernel
    def find_active(self, state: State, stride: int, out: Array) -> None:
        # The fixed start lies on a cell's corner, so the order of these operations decides its cell.
        across, up = self.plane.to_unit_square(state)
        column, row = int(across * self.columns), int(up * self.rows)
        if rarely(not (0 <= column < self.columns and 0 <= row < self.rows)):
            column, row = behind_branch(clip(column, 0, self.columns - 1)), clip(row, 0, self.rows - 1)
        out[0] = (column * self.rows + row) * stride


class UnevenCells(NamedTuple):
    """A table's features, for cells that are given by the edges between them. A state on an edge is in the upper."""

    plane: Plane
    column_edges: Array
    row_edges: Array

    @kernel
    def active_count(self) -> int:
        return 1

    @kernel
    def find_active(self, state: State, stride: int, out: Array) -> None:
        column = np.searchsorted(self.column_edges, state[0], side="right")
        row = np.searchsorted(self.row_edges, state[1], side="right")
        out[0] = (column * (len(self.row_edges) + 1) + row) * stride


class TableSettings(FeatureSettings):
    """The settings of a table over a plane: its numbers of bins, and how a state is put in one."""

    kind: ClassVar[str] = "table"
    title: ClassVar[str] = "Table"
    noun: ClassVar[str] = "cell"
    sparse: ClassVar[bool] = True

    bins: int | tuple[int, int] = parameter(
        20,
        "Bins per side",
        "One number, or one each for position and velocity. A cell is learned only when it is visited.",
        ge=1,
        le=4000,
    )
    binning: Literal["floor", "digitize", "digitize-1", "round"] = parameter(
        "floor",
        "Binning",
        "How a state finds its bin. floor: equal bins. digitize: "
        "np.digitize over linspace edges, so bin 0 is unused. digitize-1: that, less 1. round: the nearest grid point.",
    )

    @property
    def size(self) -> int:
        return math.prod(as_pair(self.bins))

    def suggested_step_size(self, plane: Plane) -> float:
        return 0.3

    def build(self, plane: Plane, seed: int) -> Cells | UnevenCells:
        if self.binning == "floor":
            return Cells(plane, *as_pair(self.bins))
        return UnevenCells(plane, *(constant(self.edges(plane, axis)[1:-1]) for axis in (0, 1)))

    def edges(self, plane: Plane, axis: int) -> Array:
        """Where each bin of an axis begins, and then where the last one ends."""
        low, high, bins = plane.low[axis], plane.high[axis], as_pair(self.bins)[axis]
        if self.binning == "floor":
            return np.linspace(low, high, bins + 1)
        if self.binning == "digitize":
            return np.r_[low, np.linspace(low, high, bins)[:-1], high]
        if self.binning == "digitize-1":  # The last bin holds the top edge alone.
            return np.r_[np.linspace(low, high, bins), high]
        halfway = low + (np.arange(bins - 1) + 0.5) / (bins - 1) * plane.length[axis]
        halfway[::2] = np.nextafter(halfway[::2], np.inf)  # A half rounds to the even bin, as in Python and numpy.
        return np.r_[low, halfway, high]

    def outline(self, built: Cells | UnevenCells, feature: int) -> Outline:
        column, row = divmod(feature, as_pair(self.bins)[1])
        left, right = self.edges(built.plane, 0)[column : column + 2]
        bottom, top = self.edges(built.plane, 1)[row : row + 2]
        return Outline("box", (left + right) / 2, (bottom + top) / 2, (right - left) / 2, (top - bottom) / 2)
