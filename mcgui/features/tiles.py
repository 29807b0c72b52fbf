"""Tile coding with the book's asymmetric offsets, indexed directly: Sutton and Barto, section 9.5.4."""

import functools
import math
from collections.abc import Callable
from typing import ClassVar, Literal, NamedTuple

import numpy as np

from mcgui.core.capabilities import Has
from mcgui.core.parameters import as_pair, parameter
from mcgui.core.records import Array, constant
from mcgui.core.space import Plane, State
from mcgui.features.base import FeatureSettings, Outline
from mcgui.jit.arithmetic import unsigned
from mcgui.jit.branches import behind_branch, rarely
from mcgui.jit.decorators import kernel
from mcgui.jit.sparse_ops import scaled_sums

_NUDGE = 1e-10  # So that rounding never puts a value on an edge, such as the top speed, in the quantum below.


class TileAxis(NamedTuple):
    """One axis of a tile coding, cut into tiles × tilings equal steps, called quanta."""

    quanta_per_unit: float
    origin: float  # Where zero lies, in quanta from the axis's low end.
    index_parts: Array  # By quantum and tiling. A tile's index is the sum of the two axes' parts.

    @kernel
    def quantum(self, value: float) -> int:
        """The index of the quantum (1/tilings of a tile) that holds a value. Never negative, so `int` is the floor."""
        quantum, last = unsigned(int(value * self.quanta_per_unit + self.origin)), unsigned(len(self.index_parts) - 1)
        return behind_branch(last) if rarely(quantum > last) else quantum

    def extent(self, tiling: int, index_part: int) -> tuple[float, float]:
        """The centre and half the width of a tile, along this axis."""
        low, high = np.searchsorted(self.index_parts[:, tiling], [index_part, index_part + 1]) - round(self.origin)
        return (low + high) / 2 / self.quanta_per_unit, (high - low) / 2 / self.quanta_per_unit


class Tiles(NamedTuple):
    """Tile-coding features: overlapping grids, with one tile on in each."""

    across: TileAxis
    up: TileAxis
    tilings: int

    @kernel
    def active_count(self) -> int:
        return self.tilings

    @kernel
    def find_active(self, state: State, stride: int, out: Array) -> None:
        across, up = self.across.quantum(state[0]), self.up.quantum(state[1])
        scaled_sums(out, self.across.index_parts, across, self.up.index_parts, up, stride, self.tilings)


class TileSettings(FeatureSettings):
    """The settings of tile coding: the numbers of tilings and tiles, and their offsets."""

    kind: ClassVar[str] = "tiles"
    title: ClassVar[str] = "Tile coding"
    sparse: ClassVar[bool] = True
    offers: ClassVar[Has] = Has.TILINGS
    noun: ClassVar[str] = "tile"

    tilings: int = parameter(8, "Tilings", "Overlapping grids. One tile in each is active.", symbol="T", ge=1, le=256)
    tiles: int | tuple[int, int] = parameter(
        8,
        "Tiles per side",
        "One number, or one each for position and velocity. Fewer tiles generalise further.",
        symbol="G",
        ge=1,
        le=256,
    )
    offsets: Literal["asymmetric", "uniform"] = parameter(
        "asymmetric", "Offsets", "Tiling t is shifted by (t, 3t), or by (t, t), which generalises along diagonals."
    )

    @property
    def size(self) -> int:
        return self.tilings * math.prod(tiles + 1 for tiles in as_pair(self.tiles))

    @property
    def step_size_divisor(self) -> int:
        return self.tilings

    def suggested_step_size(self, plane: Plane) -> float:
        return 0.5

    def build(self, plane: Plane, seed: int) -> Tiles:
        return _build_tiles(self.tilings, as_pair(self.tiles), self._up_offset, plane)

    @property
    def _up_offset(self) -> int:
        """The offset between successive tilings along the second axis, in units of 1/tilings of a tile."""
        return 3 if self.offsets == "asymmetric" else 1

    def corners(self, plane: Plane) -> Array:
        """The lowest corner of each tiling's first tile, a row each. It lies less than a tile outside the plane."""
        per_unit = self.tilings * np.divide(as_pair(self.tiles), plane.length)
        first = np.floor(per_unit * plane.low + _NUDGE)
        return (first - (first + np.outer(range(self.tilings), (1, self._up_offset))) % self.tilings) / per_unit

    def uncompiled_encoder(self, built: Tiles) -> Callable[[State], Array]:
        """A function from a state to its active tiles, on lists of rows, which Python reads faster than arrays."""
        (across_scale, across_origin, _), (up_scale, up_origin, _) = axes = built.across, built.up
        across, up = ([*axis.index_parts.astype(np.intp), axis.index_parts[-1].astype(np.intp)] for axis in axes)
        return lambda state: (
            across[int(state[0] * across_scale + across_origin)] + up[int(state[1] * up_scale + up_origin)]
        )

    def outline(self, built: Tiles, feature: int) -> Outline:
        tiling, row = feature // (self.size // self.tilings), feature % (as_pair(self.tiles)[1] + 1)
        across, half_width = built.across.extent(tiling, feature - row)
        up, half_height = built.up.extent(tiling, row)
        return Outline("box", across, up, half_width, half_height)


@functools.lru_cache(maxsize=4)
def _build_tiles(tilings: int, tiles: tuple[int, int], up_offset: int, plane: Plane) -> Tiles:
    """The tables of a tile coding, cached because every run of a sweep needs the same."""
    columns, rows, tiling = tiles[0] + 1, tiles[1] + 1, np.arange(tilings, dtype=np.int32)

    def axis(which: int, offset: int, stride: int, base: Array | int) -> TileAxis:
        low, length, quanta = plane.low[which], plane.length[which], tilings * tiles[which]
        first = math.floor(quanta * low / length + _NUDGE)
        cells = (np.arange(first, first + quanta + 1, dtype=np.int32)[:, None] + offset * tiling) // tilings
        return TileAxis(quanta / length, _NUDGE - first, constant(base + stride * (cells - cells[0]), np.uint32))

    return Tiles(axis(0, 1, rows, tiling * columns * rows), axis(1, up_offset, 1, 0), tilings)
