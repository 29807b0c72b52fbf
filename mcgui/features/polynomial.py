"""Products of powers of the state, on the unit square: Sutton and Barto, section 9.5.1."""

from typing import ClassVar, NamedTuple

import numpy as np

from mcgui.core.parameters import parameter
from mcgui.core.records import Array, constant
from mcgui.core.space import Plane, State
from mcgui.features.terms import HIGHEST_ORDER, Terms, TermSettings, chosen_terms
from mcgui.jit.decorators import kernel


class Polynomials(NamedTuple):
    """Polynomial features: each is a product of powers of the two coordinates."""

    plane: Plane
    powers: Array  # Axis by feature.

    @kernel
    def encode(self, state: State, out: Array) -> None:
        across, up = self.plane.to_unit_square(state)
        value, last_across, last_up = 1.0, 0, -2
        for i in range(len(out)):
            of_across, of_up = self.powers[0, i], self.powers[1, i]
            # Most terms are the one before times the second axis.
            value = value * up if of_across == last_across and of_up == last_up + 1 else across**of_across * up**of_up
            out[i], last_across, last_up = value, of_across, of_up


class PolynomialSettings(TermSettings):
    """The settings of polynomial features: their order, or a list of powers."""

    kind: ClassVar[str] = "polynomial"
    title: ClassVar[str] = "Polynomials"
    learns_only_in_batches: ClassVar[bool] = True

    order: int = parameter(5, "Order", "The highest power of each axis.", ge=1, le=HIGHEST_ORDER)
    terms: Terms = chosen_terms("powers")

    def suggested_step_size(self, plane: Plane) -> float:
        squared_length = (1 / (2 * self.term_table() + 1).prod(axis=0)).sum()  # The mean of x · x: section 9.6.
        return float(0.03 / squared_length)

    def build(self, plane: Plane, seed: int) -> Polynomials:
        return Polynomials(plane, constant(self.term_table(), np.int64))

    def describe(self, built: Polynomials, axes: tuple[str, ...]) -> dict[str, Array]:
        return {f"{axis}_power": each for axis, each in zip(axes, self.term_table(), strict=True)}
