"""The Fourier basis, cos(π c · s) on the unit square: Sutton and Barto, section 9.5.2."""

import math
from typing import ClassVar, NamedTuple

import numpy as np

from mcgui.core.parameters import parameter
from mcgui.core.records import Array, constant
from mcgui.core.space import Plane, State
from mcgui.features.terms import HIGHEST_ORDER, Terms, TermSettings, chosen_terms
from mcgui.jit.arithmetic import cosine, unsigned
from mcgui.jit.decorators import kernel


class FourierBasis(NamedTuple):
    """The full Fourier basis, with `side` frequencies along each axis."""

    plane: Plane
    side: int

    @kernel
    def encode(self, state: State, out: Array) -> None:
        """Write every feature's value. Four cosines give all, since cos(a + b) = 2 cos b cos a - cos(a - b)."""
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


class FourierTerms(NamedTuple):
    """Fourier features with a chosen list of frequencies."""

    plane: Plane
    frequencies: Array  # Axis by feature.

    @kernel
    def encode(self, state: State, out: Array) -> None:
        across, up = self.plane.to_unit_square(state)
        for i in range(len(out)):
            out[i] = math.cos(math.pi * (self.frequencies[0, i] * across + self.frequencies[1, i] * up))


class FourierSettings(TermSettings):
    """The settings of the Fourier basis: its order, or a list of frequencies."""

    kind: ClassVar[str] = "fourier"
    title: ClassVar[str] = "Fourier basis"

    order: int = parameter(5, "Order", "The highest frequency along each axis.", ge=1, le=HIGHEST_ORDER)
    terms: Terms = chosen_terms("frequencies")

    def suggested_step_size(self, plane: Plane) -> float:
        return 0.015 / max(math.sqrt(self.size) - 1, 1)

    def build(self, plane: Plane, seed: int) -> FourierBasis | FourierTerms:
        return FourierTerms(plane, constant(self.term_table())) if self.terms else FourierBasis(plane, self.order + 1)

    def relative_step_sizes(self) -> Array:
        return 1 / np.maximum(np.hypot(*self.term_table()), 1)

    def describe(self, built: FourierBasis | FourierTerms, axes: tuple[str, ...]) -> dict[str, Array]:
        frequencies = {f"{axis}_frequency": each for axis, each in zip(axes, self.term_table(), strict=True)}
        return frequencies | {"step_size_factor": self.relative_step_sizes()}
