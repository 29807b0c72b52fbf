"""Shapes on matplotlib's axes."""

from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba
from matplotlib.patches import Circle, Rectangle

from mcgui.plots.drawing import draw_image
from mcgui.plots.palette import LIGHT
from mcgui.plots.shapes import WORD_SIZE, Dot, Pane, Patch, Picture, Segments, Sketch, Stroke

_HAIRLINE = 0.8
_NARROWEST = 440.0  # In the sketch's units. A narrower figure shrinks its words to keep the layout.


def draw_sketch(axes: Any, sketch: Sketch, width: float, height: float, em: float) -> None:
    """On axes of this size in points."""
    unit = min(em / WORD_SIZE, width / _NARROWEST)
    axes.set(xlim=(0, width / unit), ylim=(height / unit, 0))
    axes.set_axis_off()
    for order, shape in enumerate(sketch(width / unit, height / unit)):
        if isinstance(shape, Picture):
            left, top, wide, high = shape.box
            draw_image(axes, shape.image, (left, left + wide, top + high, top)).set(
                zorder=order, interpolation="bilinear"
            )
            continue
        style: dict[str, Any] = {"color": LIGHT[shape.colour], "zorder": order, "clip_on": False}
        if isinstance(shape, Stroke):
            dashes = (0, (4, 2.5)) if shape.dashed else "-"
            axes.plot(
                shape.points.real, shape.points.imag, lw=shape.width * unit, ls=dashes, alpha=shape.opacity, **style
            )
        elif isinstance(shape, Patch):
            axes.fill(shape.points.real, shape.points.imag, lw=0, alpha=shape.opacity, **style)
        elif isinstance(shape, Pane):
            fill, rim = (to_rgba(LIGHT[shape.colour], opacity) for opacity in (shape.fill, shape.rim))
            axes.add_artist(
                Rectangle(shape.box[:2], *shape.box[2:], fc=fill, ec=rim, lw=_HAIRLINE * unit, zorder=order)
            )
        elif isinstance(shape, Segments):
            lines, thickness = np.stack([shape.ends.real, shape.ends.imag], axis=-1), (shape.width or _HAIRLINE) * unit
            axes.add_artist(LineCollection(list(lines), lw=thickness, alpha=shape.opacity, **style))
        elif isinstance(shape, Dot):
            centre, fill = (shape.place.real, shape.place.imag), to_rgba(LIGHT[shape.colour])
            axes.add_artist(Circle(centre, shape.radius, fc=fill, ec="white", lw=_HAIRLINE * unit, zorder=order))
        else:
            axes.text(
                shape.place.real, shape.place.imag, shape.text, size=shape.size * unit, ha=shape.align,
                va="center_baseline", weight="semibold" if shape.bold else "normal",
                bbox={"facecolor": LIGHT["card"], "lw": 0, "pad": unit} if shape.backed else None, **style,
            )  # fmt: skip
