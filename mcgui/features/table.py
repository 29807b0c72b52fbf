"""A table: one cell per state, with no generalisation between cells."""

from typing import ClassVar, NamedTuple

from mcgui.core.arithmetic import clip
from mcgui.core.compiled import kernel
from mcgui.core.parameters import parameter
from mcgui.core.space import LEFT_WALL, TOP_SPEED, Track
from mcgui.features.base import FeatureSettings, Outline


class Cells(NamedTuple):
    track: Track
    bins: int

    @kernel
    def active_count(self) -> int:
        return 1

    @kernel
    def locate(self, position: float, velocity: float) -> int:
        # The fixed start lies on a cell's corner, so the order of these operations decides its cell.
        across, up = self.track.to_unit_square(position, velocity)
        last = self.bins - 1
        return clip(int(across * self.bins), 0, last) * self.bins + clip(int(up * self.bins), 0, last)

    @kernel
    def active_feature(self, place: int, which: int) -> int:
        return place


class TableSettings(FeatureSettings):
    kind: ClassVar[str] = "table"
    title: ClassVar[str] = "Table"
    sparse: ClassVar[bool] = True

    bins: int = parameter(20, "Bins per side", "Every cell has to be visited to be learned.", ge=1, le=4000)

    @property
    def size(self) -> int:
        return self.bins**2

    def suggested_step_size(self, track: Track) -> float:
        return 0.3

    def build(self, track: Track, seed: int) -> Cells:
        return Cells(track, self.bins)

    def outline(self, built: Cells, feature: int) -> Outline:
        column, row = divmod(feature, self.bins)
        width, height = built.track.length / self.bins, 2 * TOP_SPEED / self.bins
        return Outline(
            "box", LEFT_WALL + (column + 0.5) * width, (row + 0.5) * height - TOP_SPEED, width / 2, height / 2
        )
