"""Shapes on matplotlib's axes."""

from typing import Any

from mcgui.plots.palette import LIGHT
from mcgui.plots.shapes import WORD_SIZE, Patch, Sketch, Stroke

_NARROWEST = 440.0  # In the sketch's units. A narrower figure shrinks its words to keep the layout.


def draw_sketch(axes: Any, sketch: Sketch, width: float, height: float, em: float) -> None:
    """On axes of this size in points."""
    unit = min(em / WORD_SIZE, width / _NARROWEST)
    axes.set(xlim=(0, width / unit), ylim=(height / unit, 0))
    axes.set_axis_off()
    for order, shape in enumerate(sketch(width / unit, height / unit)):
        style = {"color": LIGHT[shape.colour], "zorder": order, "clip_on": False}
        if isinstance(shape, Stroke):
            dashes = (0, (4, 2.5)) if shape.dashed else "-"
            axes.plot(
                shape.points.real, shape.points.imag, lw=shape.width * unit, ls=dashes, alpha=shape.opacity, **style
            )
        elif isinstance(shape, Patch):
            axes.fill(shape.points.real, shape.points.imag, lw=0, alpha=shape.opacity, **style)
        else:
            axes.text(
                shape.place.real, shape.place.imag, shape.text, size=shape.size * unit, ha=shape.align,
                va="center_baseline", weight="semibold" if shape.bold else "normal",
                bbox={"facecolor": LIGHT["card"], "lw": 0, "pad": unit} if shape.backed else None, **style,
            )  # fmt: skip
