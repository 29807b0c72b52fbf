"""A plot's layers, or a sketch's shapes, drawn on matplotlib's axes. Lengths are in points, and grow with the font."""

import math
from collections.abc import Sequence
from functools import partial

import matplotlib as mpl
import numpy as np
from matplotlib import ticker
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis as DrawnAxis
from matplotlib.axis import YAxis
from matplotlib.collections import LineCollection
from matplotlib.colors import Colormap, LinearSegmentedColormap, ListedColormap, LogNorm, Normalize, to_rgba
from matplotlib.image import AxesImage
from matplotlib.lines import Line2D
from matplotlib.patches import Circle, Rectangle
from mpl_toolkits.mplot3d import Axes3D

from mcgui.plots import model
from mcgui.plots.labels import (
    LEADER_ROOM,
    LOG_MULTIPLES,
    EndLabel,
    leader,
    mark_places,
    rows_with_room,
    spread,
    tick_label,
    wrapped,
)
from mcgui.plots.lettering import text_width
from mcgui.plots.model import Axis, Band, Image, Layer, Level, Line, Mark, Outlines, Plot, Points, Text
from mcgui.plots.palette import LIGHT, SIGNED_RAMP
from mcgui.plots.shapes import WORD_SIZE, Dot, Pane, Patch, Picture, Segments, Shape, Sketch, Stroke

SMALL, LEADING = 0.9, 1.25  # The size of labels against the font's, and of a row against its letters.
_HAIRLINE = 0.8
_NARROWEST_SKETCH = 440.0  # In the sketch's units. A narrower figure shrinks its words to keep the layout.
_RAMPS = {
    "ordered": mpl.colormaps["viridis"],
    "signed": LinearSegmentedColormap.from_list("signed", SIGNED_RAMP),
    "glow": LinearSegmentedColormap.from_list("glow", [to_rgba(LIGHT["glow"], 0), to_rgba("white", 1)], gamma=0.5),
}


def _em() -> float:
    """The size in points of matplotlib's present font, as a unit of length."""
    return mpl.rcParams["font.size"]


def label_width(text: str) -> float:
    """The width in points of a tick label or legend entry."""
    return text_width(text, SMALL * _em())


def _colour_map(image: Image) -> Colormap:
    return _RAMPS.get(image.shading) or ListedColormap([LIGHT[name] for name in image.actions.values()])


def set_ticks(drawn: DrawnAxis, axis: Axis, length: float, room: float) -> list[str]:
    """Puts ticks at least `room` ems apart on an axis of this length, and returns their labels."""
    (low, high), most = drawn.get_view_interval(), int(np.clip(length / (room * _em()), 2, 8))
    locator: ticker.Locator = ticker.MaxNLocator(most, steps=[1, 2, 5, 10], integer=axis.whole)
    if axis.ticks and isinstance(drawn, YAxis) and not axis.log:
        locator = ticker.FixedLocator(rows_with_room(list(axis.ticks), length / abs(high - low) / _em()))
    elif axis.ticks:
        locator = ticker.FixedLocator(list(axis.ticks))
    elif axis.log and (decades := math.log10(high) - math.log10(low)) >= 0.6:
        multiples = next((each for each in LOG_MULTIPLES if len(each) * decades <= most), (1,))
        locator = ticker.LogLocator(subs=multiples, numticks=most + 2)
    names = axis.ticks or {}
    drawn.set_major_locator(locator)
    drawn.set_major_formatter(lambda value, _: names.get(value, "") if names else tick_label(value))
    drawn.set_minor_locator(ticker.NullLocator())
    drawn.set_label_text(axis.label)
    return [drawn.get_major_formatter()(value, 0) for value in locator() if low <= value <= high]


def wrap_axis_label(drawn: DrawnAxis, height: float) -> float:
    """Breaks an upright axis's label into even lines, if it would overrun. Returns the width that this adds."""
    text, measure = drawn.get_label_text(), partial(text_width, size=_em())
    count = len(wrapped(text, height + 2 * _em(), measure))
    if count < 2:
        return 0.0
    widths = np.linspace(measure(text) / count, height + 2 * _em(), 6)
    lines = next(each for width in widths if len(each := wrapped(text, width, measure)) <= count)
    drawn.set_label_text("\n".join(lines))
    return LEADING * _em() * (len(lines) - 1)


def fit_named_ticks(drawn: DrawnAxis, axis: Axis, width: float) -> None:
    """Keep tick labels from overlapping, by showing only every nth number or by shrinking words."""
    if not axis.ticks or len(axis.ticks) < 2:
        return
    values, (low, high) = sorted(axis.ticks), drawn.get_transform().transform(drawn.get_view_interval())
    gaps = np.diff(drawn.get_transform().transform(np.array(values, float))) * width / abs(high - low)
    widths = np.array([label_width(axis.ticks[value]) + 0.9 * _em() for value in values])
    if (crowding := float(np.max((widths[1:] + widths[:-1]) / 2 / gaps))) <= 1:
        return
    if any(letter.isalpha() for name in axis.ticks.values() for letter in name):
        drawn.set_tick_params(labelsize=SMALL * _em() / min(crowding, 1.6))
    else:
        drawn.set_major_locator(ticker.FixedLocator(values[:: math.ceil(crowding)]))


def draw_layers(axes: Axes, plot: Plot) -> dict[int, Artist]:
    """Draws a plot's layers, and returns each one's legend handle by the layer's id."""
    axes.set(xscale="log" if plot.x.log else "linear", yscale="log" if plot.y.log else "linear")
    handles = {id(layer): _draw_layer(axes, plot, layer) for layer in plot.layers}
    axes.set(xlim=plot.x.zoom or plot.x.limits, ylim=plot.y.zoom or plot.y.limits)
    axes.grid(not plot.of_type(Image))
    return handles


def _draw_image(axes: Axes, image: Image, extent: tuple[float, float, float, float]) -> AxesImage:
    shades, low, high = image.shades()
    return axes.imshow(
        shades.T, origin="lower", extent=extent, aspect="auto", interpolation="none", cmap=_colour_map(image),
        vmin=low, vmax=high, alpha=None if image.opacity is None else np.nan_to_num(image.opacity.T),
    )  # fmt: skip


def _draw_layer(axes: Axes, plot: Plot, layer: Layer) -> Artist:
    if isinstance(layer, Image):
        assert plot.x.limits and plot.y.limits
        return _draw_image(axes, layer, (*plot.x.limits, *plot.y.limits))
    colour, point = LIGHT[layer.colour], _em() / 10
    if isinstance(layer, Line):
        width, alpha = {"faint": (0.7, 0.35), "thin": (1.1, 1), "bold": (1.9, 1)}[layer.weight]
        x, y = (
            np.where(each > 0, each, np.nan) if axis.log else each
            for each, axis in ((layer.x, plot.x), (layer.y, plot.y))
        )
        return axes.plot(x, y, color=colour, lw=width * point, alpha=alpha, ls="--" if layer.dashed else "-")[0]
    if isinstance(layer, Band):
        return axes.fill_between(layer.x, layer.low, layer.high, color=colour, alpha=0.2, lw=0)
    if isinstance(layer, Points):
        rim = 0.6 * point if layer.size > 4 else 0
        return axes.plot(layer.x, layer.y, "o", color=colour, ms=0.8 * point * layer.size, mec="white", mew=rim)[0]
    if isinstance(layer, Level):
        rule = axes.axvline if layer.upright else axes.axhline
        return rule(layer.value, *layer.span, color=colour, lw=1.1 * point, ls=(0, (4, 3)))
    if isinstance(layer, Mark):
        return axes.axvline(layer.x, color=colour, lw=0.8 * point, ls=(0, (1, 2)))
    if isinstance(layer, Text):
        return axes.plot(layer.x, layer.y, ls="")[0]  # Only so that the axes make room.
    assert isinstance(layer, Outlines)
    return axes.plot(*layer.polyline(), color=colour, lw=0.6 * point, alpha=0.7)[0]


def draw_colour_bar(axes: Axes, image: Image, height: float) -> float:
    """Draws an image's colour bar on axes of its own, and returns the width of its labels."""
    scale = image.scale()
    assert scale.limits
    colours = mpl.cm.ScalarMappable((LogNorm if scale.log else Normalize)(*scale.limits), _colour_map(image))
    axes.figure.colorbar(colours, cax=axes).outline.set_visible(False)
    widest = max(map(label_width, set_ticks(axes.yaxis, scale, height, 2.2)), default=0)
    return widest + wrap_axis_label(axes.yaxis, height) + (2.4 if scale.label else 0.8) * _em()


def write_words(axes: Axes, plot: Plot, ends: Sequence[EndLabel], width: float, height: float) -> None:
    """Writes the names of lines, marks and texts on axes of this size."""
    row, gap = SMALL * LEADING * _em(), 0.5 * _em()

    def place(x: float, y: float) -> list[float]:
        return ((axes.transScale + axes.transLimits).transform((x, y)) * (width, height)).tolist()

    def write(text: str, colour: str, x: float, y: float, backed: bool = False) -> None:
        words = axes.text(x / width, y / height, text, transform=axes.transAxes, va="center")
        backing = {"facecolor": "white", "alpha": 0.8, "lw": 0, "pad": 0.5} if backed else None
        words.set(color=LIGHT[colour], size=SMALL * _em(), bbox=backing)

    last = axes.get_xlim()[1]
    if tied := [(label, complex(*place(min(label.end[0], last), label.end[1]))) for label in ends if label.end]:
        centres = spread([end.imag for _, end in tied], [row * len(label.lines) for label, _ in tied], 0, height)
        for (label, end), centre in zip(tied, centres, strict=True):
            left = width + LEADER_ROOM * _em()
            write("\n".join(label.lines), label.colour, left, centre)
            corners = np.array(leader(end, width, complex(left - gap / 2, centre)))
            tie = Line2D(corners.real / width, corners.imag / height, transform=axes.transAxes, clip_on=False)
            tie.set(color=LIGHT[label.colour], lw=0.07 * _em(), ls=(0, (1, 1.5)), zorder=1.9)
            axes.add_artist(tie)
    marks = plot.of_type(Mark)
    places = mark_places([place(each.x, 1)[0] for each in marks], [label_width(m.name) + gap for m in marks], width)
    for index, (left, line) in places.items():
        write(marks[index].name, marks[index].colour, left + gap / 2, height - (line + 0.5) * row, backed=True)
    for text in plot.of_type(Text):
        (x, y), wide = place(text.x, text.y), label_width(text.name)
        if 0 <= x <= width and 0 <= y <= height:
            write(text.name, text.colour, max(min(x - wide / 2, width - wide), 0), y + 0.8 * row, backed=True)


def draw_surface(axes: Axes3D, plot: Plot, angles: model.Angles, side: float) -> None:
    """Draws a plot's first image as a 3D surface, seen from these angles."""
    assert plot.x.limits and plot.y.limits
    image = plot.of_type(Image)[0]
    _, low, high = image.shades()
    heights = model.coarsened(image.values)
    across, up = np.meshgrid(*plot.cell_centres(Image("", heights)), indexing="ij")
    axes.plot_surface(
        across, up, heights, cmap=_colour_map(image), vmin=low, vmax=high, rstride=1, cstride=1, lw=0.15,
        edgecolor=(0, 0, 0, 0.3),
    )  # fmt: skip
    axes.set(xlim=plot.x.limits, ylim=plot.y.limits, zlim=(low, high))
    axes.view_init(elev=angles[1], azim=angles[0])
    axes.set_box_aspect((1.25, 1.25, 0.8))
    for drawn, axis in ((axes.xaxis, plot.x), (axes.yaxis, plot.y), (axes.zaxis, image.scale())):
        set_ticks(drawn, axis, side, 4.5)
        drawn.set_pane_color((1, 1, 1, 0))


def draw_sketch(axes: Axes, sketch: Sketch, width: float, height: float, em: float) -> None:
    """Draws a sketch's shapes on axes of this size in points."""
    unit = min(em / WORD_SIZE, width / _NARROWEST_SKETCH)
    axes.set(xlim=(0, width / unit), ylim=(height / unit, 0))
    axes.set_axis_off()
    for order, shape in enumerate(sketch(width / unit, height / unit)):
        _draw_shape(axes, shape, unit).set(zorder=order, clip_on=isinstance(shape, Picture | Pane | Dot))


def _draw_shape(axes: Axes, shape: Shape, unit: float) -> Artist:
    """Draws one shape of a sketch. `unit` is the length in points of one of the sketch's units."""
    if isinstance(shape, Picture):
        left, top, wide, high = shape.box
        image = _draw_image(axes, shape.image, (left, left + wide, top + high, top))
        image.set_interpolation("bilinear")
        return image
    colour, hairline = LIGHT[shape.colour], _HAIRLINE * unit
    if isinstance(shape, Stroke):
        x, y, dashes = shape.points.real, shape.points.imag, (0, (4, 2.5)) if shape.dashed else "-"
        return axes.plot(x, y, color=colour, lw=shape.width * unit, ls=dashes, alpha=shape.opacity)[0]
    if isinstance(shape, Patch):
        return axes.fill(shape.points.real, shape.points.imag, color=colour, lw=0, alpha=shape.opacity)[0]
    if isinstance(shape, Pane):
        fill, rim = to_rgba(colour, shape.fill), to_rgba(colour, shape.rim)
        return axes.add_artist(Rectangle(shape.box[:2], *shape.box[2:], fc=fill, ec=rim, lw=hairline))
    if isinstance(shape, Segments):
        lines, thickness = np.stack([shape.ends.real, shape.ends.imag], axis=-1), shape.width * unit or hairline
        return axes.add_artist(LineCollection(list(lines), color=colour, lw=thickness, alpha=shape.opacity))
    across, down = shape.place.real, shape.place.imag
    if isinstance(shape, Dot):
        return axes.add_artist(Circle((across, down), shape.radius, fc=colour, ec="white", lw=hairline))
    return axes.text(
        across, down, shape.text, color=colour, size=shape.size * unit, ha=shape.align, va="center_baseline",
        weight="semibold" if shape.bold else "normal",
        bbox={"facecolor": LIGHT["card"], "lw": 0, "pad": unit} if shape.backed else None,
    )  # fmt: skip
