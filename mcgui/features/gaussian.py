"""Gaussian bumps over the unit square: Sutton and Barto, section 9.5.5."""

import math
from typing import ClassVar, Literal, NamedTuple

import numpy as np

from mcgui.core.errors import InputError
from mcgui.core.parameters import parameter
from mcgui.core.random import Purpose, uniforms
from mcgui.core.records import Array, constant
from mcgui.core.space import Plane, State
from mcgui.features.base import FeatureSettings, Outline
from mcgui.jit.arithmetic import clip, decaying_exp, dot, scale, square, unsigned
from mcgui.jit.decorators import kernel
from mcgui.jit.sparse_ops import scale_within


class Gaussians(NamedTuple):
    """Gaussian features, each with its own centre, widths and height."""

    plane: Plane
    centres: Array  # Axis by feature, in the unit square.
    sharpness: Array  # 1 / 2σ², likewise.
    heights: Array
    sum_to_one: bool

    @kernel
    def encode(self, state: State, out: Array) -> None:
        across, up = self.plane.to_unit_square(state)
        for i in range(len(out)):
            out[i] = self.sharpness[0, i] * square(across - self.centres[0, i])
            out[i] += self.sharpness[1, i] * square(up - self.centres[1, i])
        nearest = 0.0
        if self.sum_to_one:  # Measured from the nearest bump, narrow ones cannot all vanish and leave 0 / 0.
            nearest = out[0]
            for i in range(len(out)):
                nearest = out[i] if out[i] < nearest else nearest
        for i in range(len(out)):
            out[i] = self.heights[i] * decaying_exp(out[i] - nearest)
        if self.sum_to_one:
            scale(out, 1 / dot(out, self.heights))


class GaussianGrid(NamedTuple):
    """Equal Gaussian features on a grid. Each is the product of a factor for its column and one for its row."""

    plane: Plane
    centres: Array
    sharpness: Array
    heights: Array
    sum_to_one: bool
    side: int

    @kernel
    def encode(self, state: State, out: Array) -> None:
        """Write every feature's value. The factors are kept at the end of `out`, which is overwritten last."""
        side, (across, up) = self.side, self.plane.to_unit_square(state)
        columns, rows = unsigned(len(out) - 2 * side), unsigned(len(out) - side)
        self.write_exponents(across, out, columns)
        self.write_exponents(up, out, rows)
        total_across = total_up = 0.0
        for i in range(columns, unsigned(len(out))):
            out[i] = decaying_exp(out[i])
        for i in range(unsigned(side)):
            total_across, total_up = total_across + out[columns + i], total_up + out[rows + i]
        height = 1 / (total_across * total_up) if self.sum_to_one else self.heights[0]
        last = out[unsigned(len(out) - side - 1)]
        for column in range(side):
            factor = height * (out[columns + unsigned(column)] if column < side - 1 else last)
            scale_within(out, column * side, rows, side, factor)

    @kernel
    def write_exponents(self, coordinate: float, out: Array, first: int) -> None:
        """Write the exponent of each Gaussian's factor along one axis into `out`, from `first` on.

        Measured from the nearest Gaussian, narrow ones cannot all vanish and leave 0 / 0.
        """
        sharpness, line = self.sharpness[0, 0], self.centres[1]
        nearest = line[unsigned(clip(int(coordinate * (self.side - 1) + 0.5), 0, self.side - 1))]
        least = sharpness * square(coordinate - nearest) if self.sum_to_one else 0.0
        for i in range(unsigned(self.side)):
            out[first + i] = sharpness * square(coordinate - line[i]) - least


def _in_state_units(bumps: Gaussians | GaussianGrid) -> tuple[Array, Array]:
    """The centres and widths of Gaussian features, in the state's own units."""
    size = np.array(bumps.plane.length)[:, None]
    return np.array(bumps.plane.from_unit_square(*bumps.centres)), size / np.sqrt(2 * bumps.sharpness)


class GaussianSettings(FeatureSettings):
    """The settings of Gaussian (radial basis) features."""

    kind: ClassVar[str] = "gaussian"
    title: ClassVar[str] = "Gaussians"
    sparse: ClassVar[bool] = False
    rescaling: ClassVar[tuple[str, ...]] = ("scaling",)

    count: int = parameter(
        64, "Count", "The number of Gaussians per action. A grid needs a square number.", ge=1, le=10_000
    )
    layout: Literal["grid", "random"] = parameter(
        "grid", "Layout", "The centres lie on a grid that includes the edges, or at random."
    )
    width: tuple[float, float] = parameter(
        (0.15, 0.15),
        "Width",
        "As a fraction of each axis. Each Gaussian's widths are drawn from this range.",
        symbol="σ",
        ge=0.005,
        le=10,
    )
    scaling: Literal["sum", "peak", "density"] = parameter(
        "sum", "Scaling", "Features add up to 1, or each peaks at 1, or each is a probability density."
    )

    def check(self) -> None:
        self.check_ranges("width")
        side = math.isqrt(self.count)
        if self.layout == "grid" and side**2 != self.count:
            raise InputError(
                f"features.count is {self.count}, but a grid needs a square number, such as {side**2} or "
                f"{(side + 1) ** 2}. With features.layout = random any count will do."
            )

    @property
    def size(self) -> int:
        return self.count

    @property
    def is_random(self) -> bool:
        return self.layout == "random" or self.width[0] != self.width[1]

    def suggested_step_size(self, plane: Plane) -> float:
        width = sum(self.width) / 2
        overlapping = min(max(2 * math.pi * width**2 * self.count, 1), self.count)
        height = {"sum": 1 / overlapping, "peak": 1, "density": _density(plane, width, width)}[self.scaling]
        squared_length = height**2 * overlapping / 2  # About x · x: Sutton and Barto, section 9.6.
        return 0.03 / squared_length

    def build(self, plane: Plane, seed: int) -> Gaussians | GaussianGrid:
        centres, shares = uniforms(seed, Purpose.FEATURES, 4 * self.count).reshape(2, 2, -1)
        if self.layout == "grid":
            line = np.linspace(0, 1, math.isqrt(self.count)) if self.count > 1 else np.array([0.5])
            centres = np.reshape(np.meshgrid(line, line, indexing="ij"), (2, -1))
        widths = self.width[0] + shares * (self.width[1] - self.width[0])
        heights = _density(plane, *widths) if self.scaling == "density" else np.ones(self.count)
        bumps = Gaussians(plane, constant(centres), constant(0.5 / widths**2), constant(heights), self.scaling == "sum")
        return bumps if self.is_random or self.count == 1 else GaussianGrid(*bumps, math.isqrt(self.count))

    def outline(self, built: Gaussians | GaussianGrid, feature: int) -> Outline:
        centres, widths = _in_state_units(built)
        return Outline("ellipse", *centres[:, feature], *widths[:, feature])

    def describe(self, built: Gaussians | GaussianGrid, axes: tuple[str, ...]) -> dict[str, Array]:
        centres, widths = _in_state_units(built)
        names = (*axes, *(f"{axis}_width" for axis in axes), "height")
        return dict(zip(names, (*centres, *widths, built.heights), strict=True))


def _density(plane: Plane, across: float, up: float) -> float:
    """The peak height of a Gaussian probability density whose widths are these shares of the two axes."""
    return 1 / (2 * math.pi * across * plane.length[0] * up * plane.length[1])
