"""A table: one cell per state, with no generalisation between cells."""

from typing import ClassVar, NamedTuple

from mcgui.core.arithmetic import clip
from mcgui.core.compiled import kernel
from mcgui.core.parameters import parameter
from mcgui.core.records import Array
from mcgui.core.space import Plane, State
from mcgui.features.base import FeatureSettings, Outline


class Cells(NamedTuple):
    plane: Plane
    bins: int

    @kernel
    def active_count(self) -> int:
        return 1

    @kernel
    def find_active(self, state: State, stride: int, out: Array) -> None:
        # The fixed start lies on a cell's corner, so the order of these operations decides its cell.
        across, up = self.plane.to_unit_square(state)
        last = self.bins - 1
        out[0] = (clip(int(across * self.bins), 0, last) * self.bins + clip(int(up * self.bins), 0, last)) * stride


class TableSettings(FeatureSettings):
    kind: ClassVar[str] = "table"
    title: ClassVar[str] = "Table"
    sparse: ClassVar[bool] = True

    bins: int = parameter(20, "Bins per side", "Every cell has to be visited to be learned.", ge=1, le=4000)

    @property
    def size(self) -> int:
        return self.bins**2

    def suggested_step_size(self, plane: Plane) -> float:
        return 0.3

    def build(self, plane: Plane, seed: int) -> Cells:
        return Cells(plane, self.bins)

    def outline(self, built: Cells, feature: int) -> Outline:
        column, row = divmod(feature, self.bins)
        centre = built.plane.from_unit_square((column + 0.5) / self.bins, (row + 0.5) / self.bins)
        return Outline("box", *centre, *(length / self.bins / 2 for length in built.plane.length))
