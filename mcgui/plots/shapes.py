"""Shapes as plain data, which Qt paints and matplotlib exports. y runs down, and normal text is 12 units high."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from mcgui.core.records import Array

if TYPE_CHECKING:
    from mcgui.plots.model import Image

WORD_SIZE = 12.0


@dataclass(frozen=True, eq=False)
class Stroke:
    """A shape: a line through points."""

    points: Array  # Complex: x + iy.
    colour: str
    width: float = 1.2
    dashed: bool = False
    opacity: float = 1.0


@dataclass(frozen=True, eq=False)
class Patch:
    """A shape: a filled polygon."""

    points: Array
    colour: str
    opacity: float = 1.0


@dataclass(frozen=True)
class Words:
    """A shape: one line of text."""

    text: str
    place: complex
    colour: str = "ink"
    size: float = WORD_SIZE
    bold: bool = False
    align: Literal["left", "center", "right"] = "center"
    backed: bool = False  # They hide the lines behind them.


class Box(NamedTuple):
    """A rectangle, by its top left corner and its size."""

    left: float
    top: float
    width: float
    height: float

    def at(self, across: float, down: float) -> complex:
        """The point at these shares of the box's width and height."""
        return complex(self.left + across * self.width, self.top + down * self.height)

    def holds(self, place: complex) -> bool:
        inside = place - self.at(0, 0)
        return -1e-6 <= inside.real <= self.width + 1e-6 and -1e-6 <= inside.imag <= self.height + 1e-6

    def scaled(self, across: float, down: float | None = None) -> "Box":
        """The box scaled about its centre."""
        down = down or across
        corner = self.at((1 - across) / 2, (1 - down) / 2)
        return Box(corner.real, corner.imag, across * self.width, down * self.height)


# Pane, Segments, Dot and Picture are quick to paint by the hundred.
class Pane(NamedTuple):
    """A shape: a rectangle with a fill, an outline or both."""

    box: Box
    colour: str
    fill: float = 1.0  # Opacities.
    rim: float = 0.0


class Segments(NamedTuple):
    """A shape: many separate straight lines of one style."""

    ends: Array  # Complex, with a row for each straight line.
    colour: str
    opacity: float = 1.0
    width: float = 0.0  # Zero is a hairline.


class Dot(NamedTuple):
    """A shape: a small filled circle."""

    place: complex
    radius: float
    colour: str


class Picture(NamedTuple):
    """A shape: an image that fills a box."""

    box: Box
    image: "Image"


Shape = Stroke | Patch | Words | Pane | Segments | Dot | Picture
Sketch = Callable[[float, float], Sequence[Shape]]  # For a width and a height.


def circle(centre: complex, radius: float) -> Array:
    """The points round a circle, as complex numbers."""
    return centre + radius * np.exp(2j * np.pi * np.linspace(0, 1, 49))


def square(centre: complex, side: float) -> Array:
    """The corners of a square, as complex numbers."""
    return centre + side / 2 * np.array([1 + 1j, 1 - 1j, -1 - 1j, -1 + 1j])


def bezier(start: complex, first: complex, second: complex, end: complex) -> Array:
    """The points along a cubic Bézier curve with the control points `first` and `second`."""
    t = np.linspace(0, 1, 33)
    return (1 - t) ** 3 * start + 3 * (1 - t) ** 2 * t * first + 3 * (1 - t) * t**2 * second + t**3 * end


def along(route: Array, share: float) -> complex:
    """The point that lies this share of the way along a route."""
    lengths = np.append(0, np.cumsum(np.abs(np.diff(route))))
    return complex(np.interp(share * lengths[-1], lengths, route))


def arrow(route: Array, colour: str, width: float = 1.2, dashed: bool = False) -> list[Shape]:
    """The shapes of an arrow that follows a route."""
    tip, head, length = route[-1], 5 + 1.8 * width, max(float(np.abs(np.diff(route)).sum()), 1e-9)
    back = along(route, max(1 - head / length, 0)) - tip
    back *= head / (abs(back) or 1)
    shaft = np.append(route[: max(np.flatnonzero(np.abs(route - tip) > head), default=0) + 1], tip + 0.8 * back)
    return [Stroke(shaft, colour, width, dashed), Patch(tip + back * np.array([0, 1 + 0.4j, 1 - 0.4j]), colour)]


def rough_width(text: str, size: float) -> float:
    """An estimate of a text's width, made without a font."""
    return 0.56 * size * len(text)
