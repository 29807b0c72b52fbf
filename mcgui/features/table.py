"""A table: one cell per state, with no generalisation between cells."""

import math
from typing import ClassVar, NamedTuple

from mcgui.core.parameters import as_pair, parameter
from mcgui.core.records import Array
from mcgui.core.space import Plane, State
from mcgui.features.base import FeatureSettings, Outline
from mcgui.jit.arithmetic import clip
from mcgui.jit.decorators import kernel


class Cells(NamedTuple):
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
        column = clip(int(across * self.columns), 0, self.columns - 1)
        out[0] = (column * self.rows + clip(int(up * self.rows), 0, self.rows - 1)) * stride


class TableSettings(FeatureSettings):
    kind: ClassVar[str] = "table"
    title: ClassVar[str] = "Table"
    noun: ClassVar[str] = "cell"
    sparse: ClassVar[bool] = True

    bins: int | tuple[int, int] = parameter(
        20, "Bins per side", "Or [position, velocity]. Every cell has to be visited to be learned.", ge=1, le=4000
    )

    @property
    def size(self) -> int:
        return math.prod(as_pair(self.bins))

    def suggested_step_size(self, plane: Plane) -> float:
        return 0.3

    def build(self, plane: Plane, seed: int) -> Cells:
        return Cells(plane, *as_pair(self.bins))

    def outline(self, built: Cells, feature: int) -> Outline:
        column, row = divmod(feature, built.rows)
        centre = built.plane.from_unit_square((column + 0.5) / built.columns, (row + 0.5) / built.rows)
        width, height = built.plane.length
        return Outline("box", *centre, width / built.columns / 2, height / built.rows / 2)
