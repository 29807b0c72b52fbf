"""The Fourier basis, cos(π c · s) on the unit square: Sutton and Barto, section 9.5.2."""

import math
from typing import ClassVar, NamedTuple

import numpy as np

from mcgui.core.arithmetic import cosine, unsigned
from mcgui.core.compiled import kernel
from mcgui.core.parameters import parameter
from mcgui.core.records import Array
from mcgui.core.space import Plane, State
from mcgui.features.base import FeatureSettings


class FourierBasis(NamedTuple):
    plane: Plane
    side: int

    @kernel
    def encode(self, state: State, out: Array) -> None:
        """Four cosines give all the rest, since cos(a + b) = 2 cos b cos a - cos(a - b)."""
        across, up = self.plane.to_unit_square(state)
        across, up = math.pi * across, math.pi * up
        cos_across, cos_up = cosine(across), cosine(up)
        sines = cosine(across - math.pi / 2) * cosine(up - math.pi / 2)
        # Each pair is a row's first feature and the one that would come before it, for this row and the last.
        first, before = 1.0, cos_up
        last_first, last_before = cos_across, cos_across * cos_up - sines
        for row in range(self.side):
            value, previous = first, before
            for column in range(self.side):
                out[unsigned(row * self.side + column)] = value
                value, previous = 2 * cos_up * value - previous, value
            first, last_first = 2 * cos_across * first - last_first, first
            before, last_before = 2 * cos_across * before - last_before, before


class FourierSettings(FeatureSettings):
    kind: ClassVar[str] = "fourier"
    title: ClassVar[str] = "Fourier basis"
    sparse: ClassVar[bool] = False

    order: int = parameter(5, "Order", "The highest frequency along each axis.", ge=1, le=60)

    @property
    def size(self) -> int:
        return (self.order + 1) ** 2

    def suggested_step_size(self, plane: Plane) -> float:
        return 0.015 / self.order

    def build(self, plane: Plane, seed: int) -> FourierBasis:
        return FourierBasis(plane, self.order + 1)

    def relative_step_sizes(self) -> Array:
        return 1 / np.maximum(np.hypot(*self._frequencies()), 1)

    def describe(self, built: FourierBasis, axes: tuple[str, ...]) -> dict[str, Array]:
        frequencies = {f"{axis}_frequency": each for axis, each in zip(axes, self._frequencies(), strict=True)}
        return frequencies | {"step_size_factor": self.relative_step_sizes()}

    def _frequencies(self) -> tuple[Array, Array]:
        return np.divmod(np.arange(self.size), self.order + 1)
