"""Sketches of how a learner comes by its values, which follow the car and can be pointed at."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from mcgui.core.derivation import number
from mcgui.core.records import Array
from mcgui.core.space import Plane, State
from mcgui.plots.model import Axis, Plot
from mcgui.plots.shapes import Box, Dot, Shape


class Window(NamedTuple):
    """A box of a sketch that shows states."""

    box: Box
    states: Plane
    describe: Callable[[State], str]

    def place(self, state: State | Array) -> complex:
        (left, low), (width, height) = self.states.low, self.states.length
        return self.box.at((state[0] - left) / width, 1 - (state[1] - low) / height)

    def around(self, low: Array, size: Array) -> Box:
        """The box of states with this lowest corner."""
        first, last = self.place(low), self.place(low + size)
        return Box(first.real, last.imag, last.real - first.real, first.imag - last.imag)

    def state_at(self, place: complex) -> State | None:
        box = self.box
        across, up = (place.real - box.left) / box.width, 1 - (place.imag - box.top) / box.height
        state = np.add(self.states.low, np.multiply((across, up), self.states.length))
        return tuple(state.tolist()) if 0 <= across <= 1 and 0 <= up <= 1 else None


@dataclass(frozen=True, eq=False)
class Mechanism:
    """A Sketch. It holds copies of the weights, so the window can move the car without asking the run."""

    plane: Plane
    state: State  # The car's.
    other: State | None  # The one that is pointed at.

    def __call__(self, width: float, height: float) -> list[Shape]:
        return [each for each in self.parts(width, height) if not isinstance(each, Window)]

    def parts(self, width: float, height: float) -> list[Shape | Window]:
        """From the back to the front. More room shows more."""
        raise NotImplementedError

    def numbers(self) -> dict[str, Array]:
        raise NotImplementedError

    @property
    def hint(self) -> str:
        """What to try with the pointer. It is for the window alone, and not for exports."""
        return ""

    def at(self, state: State) -> Self:
        return replace(self, state=state)

    def holds(self, state: State) -> bool:
        """A close-up may reach past the edge of the plane."""
        return all(low <= each <= high for low, each, high in zip(self.plane.low, state, self.plane.high, strict=True))

    def plot(self, key: str, title: str, note: str) -> Plot:
        return Plot(key, title, Axis(""), Axis(""), note=note, sketch=self, table=self.numbers())

    def dots(self, window: Window, radius: float) -> list[Dot]:
        places = [
            (window.place(state), colour)
            for state, colour in ((self.other, "ink"), (self.state, "car"))
            if state is not None
        ]
        return [Dot(place, radius, colour) for place, colour in places if window.box.holds(place)]


def written(state: State) -> str:
    return f"({number(round(state[0], 2))}, {number(round(state[1], 3))})"
