"""A plot as plain data: pyqtgraph shows it, matplotlib exports it, and CSV holds its numbers.

Colours are names from `palette`, so that one description serves both themes.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, TypeVar

import numpy as np

from mcgui.core.records import Array
from mcgui.features.base import Outline
from mcgui.plots.palette import shaded
from mcgui.plots.shapes import Sketch

Shading = Literal["ordered", "signed", "actions", "glow"]
# What a layer is, for code that treats it specially: a run's main curve, the single episodes behind that, the car's
# path or dot on a map, or the dashed rest of the line before it.
Role = Literal["", "result", "episodes", "path", "car", "continuation"]
Angles = tuple[float, float]  # A surface's azimuth and elevation, in degrees.
DEFAULT_ANGLES = (-55.0, 32.0)


@dataclass(frozen=True)
class Axis:
    """One axis of a plot: its label, scale, range and ticks."""

    label: str
    log: bool = False
    limits: tuple[float, float] | None = None
    ticks: Mapping[float, str] | None = None
    whole: bool = False  # It counts something, so ticks are whole numbers.
    zoom: tuple[float, float] | None = None  # The part that is shown, if not all.
    unit: Literal["", "episodes", "steps"] = ""  # What it counts, if it is a run's time.


class RunPosition(NamedTuple):
    """The step or episode of a run that a plot shows, for naming its exported file."""

    step: int
    step_name: str = "step"
    episode: int = 0  # 0 if it is not to be named.

    def __str__(self) -> str:
        step = f"{self.step_name} {self.step:,}"
        return f"episode {self.episode:,}, {step}" if self.episode else step


class Series(NamedTuple):
    """A data series: a name, such as "λ = 0.9", with the colour that stands for it in every plot."""

    name: str
    colour: str
    shade: int = 0  # Tells apart several lines of one series in one plot.

    def owning(self, layers: Iterable["LegendLayer"]) -> list["Layer"]:
        """Copies of these layers that belong to this series and have its colour."""
        colour = shaded(self.colour, self.shade) if self.shade else self.colour
        return [replace(layer, series=self, colour=colour) for layer in layers]


@dataclass(frozen=True, kw_only=True)
class _Layer:
    """The base class of a plot's layers, such as lines, points and images."""

    role: Role = ""
    earlier: bool = False  # It comes from an earlier run, and a figure for a paper leaves it out.
    series: Series | None = None  # What its colour stands for, if other plots may show that too.


@dataclass(frozen=True)
class Line(_Layer):
    """A layer that joins points with a line. NaN leaves a gap."""

    name: str
    x: Array
    y: Array
    colour: str = "accent"
    weight: Literal["faint", "thin", "bold"] = "bold"  # Bold is slow to draw live: keep it to a few hundred points.
    dashed: bool = False
    in_legend: bool = True


@dataclass(frozen=True)
class Band(_Layer):
    """A layer that shades the area between a low and a high curve."""

    name: str
    x: Array
    low: Array
    high: Array
    colour: str = "accent"
    in_legend: bool = False


@dataclass(frozen=True)
class Points(_Layer):
    """A layer with a dot at each point."""

    name: str
    x: Array
    y: Array
    colour: str = "accent"
    size: float = 7.0
    in_legend: bool = True


@dataclass(frozen=True)
class Mark(_Layer):
    """A layer with an upright dotted line where something happened, such as an edit. Its name is at the top."""

    name: str
    x: float
    colour: str = "muted"


@dataclass(frozen=True)
class Text(_Layer):
    """A layer that writes its name just above a point."""

    name: str
    x: float
    y: float
    colour: str = "ink"


@dataclass(frozen=True)
class Level(_Layer):
    """A layer with a dashed line right across the plot, at a value of y or, if upright, of x."""

    name: str
    value: float
    colour: str = "muted"
    upright: bool = False
    in_legend: bool = True
    span: tuple[float, float] = (0.0, 1.0)  # The part of the way across that it takes, if not all.


@dataclass(frozen=True)
class Image(_Layer):
    """A layer of coloured cells, indexed by x and then y, that fills the axes. NaN leaves a cell empty."""

    name: str
    values: Array
    shading: Shading = "ordered"
    log: bool = False
    limits: tuple[float, float] | None = None
    # With the shading "actions", the values count from 0 through these names, each with its colour.
    actions: Mapping[str, str] = field(default_factory=dict)
    opacity: Array | None = None  # Of each cell, from 0 to 1.

    def shades(self) -> tuple[Array, float, float]:
        """The cells' values on the colour scale, and that scale's low and high ends."""
        if self.shading == "actions":
            return self.values, -0.5, len(self.actions) - 0.5
        values = np.log10(np.where(self.values > 0, self.values, np.nan)) if self.log else self.values
        finite = values[np.isfinite(values)]
        low, high = self.limits or ((float(finite.min()), float(finite.max())) if finite.size else (0.0, 1.0))
        if self.shading == "signed":
            high = max(-low, high) or 1.0
            low = -high
        return values, low, high if high - low > 1e-12 * abs(low) else low + max(1.0, abs(low))

    def scale(self) -> Axis:
        """The axis of the colour bar."""
        _, low, high = self.shades()
        if self.shading == "actions":
            return Axis("", limits=(low, high), ticks=dict(enumerate(self.actions)))
        return Axis(self.name, self.log, (10**low, 10**high) if self.log else (low, high))


@dataclass(frozen=True)
class Outlines(_Layer):
    """A layer with the outlines of features, such as tiles or Gaussians."""

    name: str
    shapes: Sequence[Outline]
    colour: str = "path"

    def polyline(self) -> tuple[Array, Array]:
        """All the shapes as one line, with NaN between them."""
        turn = np.linspace(0, 2 * np.pi, 33)
        units = {
            "ellipse": (np.cos(turn), np.sin(turn)),
            "box": (np.array([-1, 1, 1, -1, -1]), np.array([-1, -1, 1, 1, -1])),
        }
        x = [np.append(each.across + each.half_width * units[each.shape][0], np.nan) for each in self.shapes]
        y = [np.append(each.up + each.half_height * units[each.shape][1], np.nan) for each in self.shapes]
        return np.concatenate([[], *x]), np.concatenate([[], *y])


LegendLayer = Line | Band | Points | Level
Layer = LegendLayer | Mark | Text | Image | Outlines
LayerType = TypeVar("LayerType", bound=Layer)


@dataclass(frozen=True)
class Plot:
    """One plot as plain data: its axes, layers and words."""

    key: str  # Also the name of its files.
    title: str
    x: Axis
    y: Axis
    layers: Sequence[Layer] = ()
    note: str = ""  # A caption; without layers, what stands in their place.
    surface: bool = False  # Draw the first image in 3D.
    table: Mapping[str, Array] | None = None  # Numbers to export in place of those of the layers.
    method: str = ""  # For exports, which are seen without the window around them.
    moment: RunPosition | None = None
    direct_labels: bool = False  # Name lines at their ends. The legend keeps the rest, and all if there is no room.
    sketch: Sketch | None = None  # A drawing that stands in place of axes and layers.

    @property
    def file_stem(self) -> str:
        """The suggested name of an exported file, without its ending."""
        return f"{self.key}-{self.moment.step_name}-{self.moment.step}" if self.moment else self.key

    def of_type(self, kind: type[LayerType]) -> list[LayerType]:
        return [layer for layer in self.layers if isinstance(layer, kind)]

    @property
    def has_data(self) -> bool:
        """Whether there is anything to show. Axes that wait for their first result do not count."""
        return self.sketch is not None or any(
            isinstance(each, Image) or (isinstance(each, Line | Band | Points) and len(each.x)) for each in self.layers
        )

    def without_earlier_runs(self) -> "Plot":
        return replace(self, layers=[layer for layer in self.layers if not layer.earlier])

    def legend(self) -> list[LegendLayer]:
        """The layers that the legend names, one for each name."""
        named = {each.name: each for each in self.layers if isinstance(each, LegendLayer) and each.in_legend}
        return list(named.values())

    def cell_centres(self, image: Image) -> tuple[Array, Array]:
        assert self.x.limits and self.y.limits
        across, up = (
            low + (high - low) * (np.arange(count) + 0.5) / count
            for (low, high), count in zip((self.x.limits, self.y.limits), image.values.shape, strict=True)
        )
        return across, up

    def numbers(self) -> Mapping[str, Array]:
        """The plot's table for CSV, with a row per point or cell. `value` is a cell's; `low` and `high` a band's."""
        if self.table is not None:
            return self.table
        parts = list(self._columns_by_layer())
        used = [column for column in ("x", "y", "value", "low", "high") if any(column in part for _, part in parts)]
        lengths = [len(next(iter(part.values()))) for _, part in parts]
        table = {"series": np.repeat(np.array([name for name, _ in parts], str), lengths)}
        for column in used:
            # A blank beside whole numbers is no NaN, which would write step 1 as 1.0.
            is_whole = all(np.asarray(part[column]).dtype.kind in "iu" for _, part in parts if column in part)
            blank = np.array([""], object) if is_whole else np.array([np.nan])
            pieces = [part.get(column, blank.repeat(length)) for (_, part), length in zip(parts, lengths, strict=True)]
            table[{"x": self.x.label, "y": self.y.label}.get(column) or column] = np.concatenate(pieces)
        return table

    def _columns_by_layer(self) -> Iterator[tuple[str, dict[str, Array]]]:
        for layer in self.layers:
            if isinstance(layer, Line | Points | Text):
                yield layer.name, {"x": np.atleast_1d(layer.x), "y": np.atleast_1d(layer.y)}
            elif isinstance(layer, Mark):
                yield layer.name, {"x": np.array([layer.x])}
            elif isinstance(layer, Band):
                yield layer.name, {"x": layer.x, "low": layer.low, "high": layer.high}
            elif isinstance(layer, Level):
                yield layer.name, {"x" if layer.upright else "y": np.array([layer.value])}
            elif isinstance(layer, Image):
                across, up = np.meshgrid(*self.cell_centres(layer), indexing="ij")
                yield layer.name, {"x": across.ravel(), "y": up.ravel(), "value": layer.values.ravel()}


def coarsened(values: Array, side: int = 40) -> Array:
    """A grid averaged over blocks, so that its 3D surface has at most about `side` × `side` faces."""
    block = math.ceil(max(values.shape) / side)
    columns, rows = (length // block for length in values.shape)
    return values[: columns * block, : rows * block].reshape(columns, block, rows, block).mean(axis=(1, 3))
