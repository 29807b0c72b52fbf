"""Each kind of layer as an item of pyqtgraph's."""

from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainterPath
from PySide6.QtWidgets import QGraphicsPathItem

from mcgui.core.records import Array
from mcgui.gui.panels.flat_axis import placed
from mcgui.gui.panels.shading import colours_of
from mcgui.gui.shared.theme import theme
from mcgui.plots.model import Axis, Band, Image, Layer, Level, Line, Mark, Outlines, Plot, Points, Text

ITEM_TYPES: dict[type, Any] = {
    Line: pg.PlotCurveItem,
    Outlines: pg.PlotCurveItem,
    Band: QGraphicsPathItem,
    Points: pg.ScatterPlotItem,
    Level: pg.InfiniteLine,
    Mark: pg.InfiniteLine,
    Text: pg.ItemGroup,  # Empty: words are painted over the items.
    Image: pg.ImageItem,
}


def draw(item: Any, layer: Layer, plot: Plot, density: float) -> tuple[Array, Array]:
    """Returns the values that the axes must make room for."""
    look, nothing = theme(), np.zeros(0)
    pixel = look.scale * density  # Pens are measured in the screen's own pixels.
    if isinstance(layer, Image):
        assert plot.x.limits and plot.y.limits
        (left, right), (low, high) = plot.x.limits, plot.y.limits
        item.setImage(colours_of(layer), autoLevels=False, axisOrder="col-major")
        item.setRect(QRectF(left, low, right - left, high - low))
        return nothing, nothing
    if isinstance(layer, Outlines):
        item.setData(*layer.polyline(), pen=pg.mkPen(look.colour(layer.colour, 0.7)), connect="finite", antialias=True)
        return nothing, nothing
    if isinstance(layer, Level):
        place = placed([layer.value], plot.x if layer.upright else plot.y)
        item.setVisible(bool(np.isfinite(place[0])))
        item.setAngle(90 if layer.upright else 0)
        item.setSpan(*layer.span)
        item.setPos(float(np.nan_to_num(place[0])))
        item.setPen(pg.mkPen(look.colour(layer.colour), width=1.5 * pixel, dash=[3, 3]))
        return (place, nothing) if layer.upright else (nothing, place)
    if isinstance(layer, Mark):
        place = placed([layer.x], plot.x)
        item.setVisible(bool(np.isfinite(place[0])))
        item.setPos(float(np.nan_to_num(place[0])))
        item.setPen(pg.mkPen(look.colour(layer.colour), width=pixel, dash=[1, 2]))
        return place, nothing
    if isinstance(layer, Text):
        return placed([layer.x], plot.x), placed([layer.y], plot.y)
    x = placed(layer.x, plot.x)
    if isinstance(layer, Band):
        x, y = np.append(x, x[::-1]), placed(np.append(layer.low, layer.high[::-1]), plot.y)
        known = np.isfinite(x + y)
        item.setPath(pg.arrayToQPath(x[known], y[known]) if known.any() else QPainterPath())
        item.setPen(pg.mkPen(None))
        item.setBrush(look.colour(layer.colour, 0.22))
        return x, y
    y = placed(layer.y, plot.y)
    if isinstance(layer, Points):
        rim, known = pg.mkPen(look.colour("card") if layer.size > 4 else None), np.isfinite(x + y)
        item.setData(x[known], y[known], size=layer.size * look.scale, brush=look.colour(layer.colour), pen=rim)
    else:
        # A smooth pen wider than a pixel costs a hundred times more on a long, noisy line.
        thin = round(pixel) if look.scale == 1 else max(round(pixel), 2)  # A projector loses a single pixel.
        width = {"bold": 2 * pixel, "thin": thin, "faint": 1}[layer.weight]
        smooth = layer.weight == "bold" or len(x) < 300 or (width == 1 and layer.weight == "thin")
        colour = look.colour(layer.colour, 1 if layer.weight != "faint" else 0.35 if smooth else 0.2)
        pen = pg.mkPen(colour, width=width, dash=[3, 2] if layer.dashed else None)
        item.setData(x, y, pen=pen, connect="finite", antialias=smooth)
    return x, y


def span(axis: Axis, parts: list[Array], margin: float) -> tuple[float, float]:
    values = placed(axis.limits, axis) if axis.limits else np.concatenate(parts)
    values = values[np.isfinite(values)]
    low, high = (float(values.min()), float(values.max())) if values.size else (0.0, 1.0)
    if high - low <= 1e-9 * abs(high):
        half = 0.3 if axis.log else max(abs(high) / 2, 1)
        return low - half, high + half
    extra = 0 if axis.limits else margin * (high - low)
    return low - extra, high + extra
