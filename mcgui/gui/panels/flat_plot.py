"""A Plot drawn live with pyqtgraph."""

from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainterPath
from PySide6.QtWidgets import QGraphicsPathItem

from mcgui.core.records import Array
from mcgui.gui.panels.shading import colours_of
from mcgui.gui.theme import theme
from mcgui.plots.model import Axis, Band, Image, Layer, Level, Line, Outlines, Plot, Points
from mcgui.plots.ticks import tick_label

_ARROWS = {Qt.Key.Key_Left: (-1, 0), Qt.Key.Key_Right: (1, 0), Qt.Key.Key_Up: (0, 1), Qt.Key.Key_Down: (0, -1)}


def _placed(values: Any, axis: Axis) -> Array:
    """Logarithms are taken here, so pyqtgraph sees linear axes. It keeps the array it is given, so this is a copy."""
    values = np.array(values, float)
    if axis.log:
        values = np.log10(np.where(values > 0, values, np.nan))
    values[~(np.abs(values) < 1e150)] = np.nan
    return values


class _AxisItem(pg.AxisItem):
    """pyqtgraph's own labels overlap on log axes."""

    axis = Axis("")

    def tickValues(self, low: float, high: float, pixels: float) -> list[Any]:
        most = int(pixels / (theme().scale * (30 if self.orientation == "left" else 44)))
        ends = 10 ** np.clip([low, high], -300, 300) if self.axis.log else (low, high)
        self._labels = {
            np.log10(tick) if self.axis.log else tick: text
            for tick, text in self.axis.labels(ends[0], ends[1], most).items()
        }
        return [(1, list(self._labels))]

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        return [self._labels.get(value) or tick_label(value) for value in values]

    def boundingRect(self) -> QRectF:
        """With a grid, pyqtgraph would drop the labels that overhang the ends."""
        return super().boundingRect().adjusted(-12, -8, 12, 8)

    def describe(self, axis: Axis) -> None:
        if axis != self.axis:
            self.axis, self.picture = axis, None
            self.restyle()

    def restyle(self) -> None:
        look = theme()
        self.setPen(look.colour("border"))
        self.setTickPen(look.colour("grid"))
        self.setTextPen(look.colour("muted"))
        self.setStyle(
            tickFont=look.font(11), tickLength=0, tickAlpha=255, tickTextOffset=4, hideOverlappingLabels=False
        )
        self.showLabel(True)
        self.label.setFont(look.font(11))
        self.label.setDefaultTextColor(look.colour("muted"))
        self.label.setPlainText(self.axis.label)
        widest = max(map(len, (self.axis.ticks or {}).values()), default=0)
        breaks = max((text.count("\n") for text in (self.axis.ticks or {}).values()), default=0)
        self.setWidth(look.scale * max(58, 24 + 6.5 * widest)) if self.orientation == "left" else self.setHeight(
            look.scale * (33 + 14 * max(breaks - (not self.axis.label), 0))
        )
        self.resizeEvent()

    def _updateLabel(self) -> None:
        """pyqtgraph would set the label as markup."""


class FlatPlot(pg.PlotWidget):
    pointed = Signal(object)  # (x, y) in the plot's units, or None.
    picked = Signal(float, float)

    def __init__(self) -> None:
        self._axes = {side: _AxisItem(side) for side in ("left", "bottom")}
        super().__init__(axisItems=self._axes, enableMenu=False)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setAccessibleDescription("Shift and the arrow keys move the pointer, and Enter picks the point.")
        self.plotItem.hideButtons()
        self.plotItem.layout.setContentsMargins(0, 7, 13, 3)
        self._view = self.plotItem.getViewBox()
        self._view.setMouseEnabled(False, False)
        self._view.disableAutoRange()
        self._items: list[tuple[type, Any]] = []
        self._plot: Plot | None = None
        self._cursor = [0.5, 0.5]
        self._cross = pg.ScatterPlotItem(symbol="+", size=16, pen=pg.mkPen("k"), brush="w")
        self._cross.setZValue(1e6)
        self._view.addItem(self._cross, ignoreBounds=True)
        for axis in self._axes.values():
            axis.enableAutoSIPrefix(False)
            axis.setGrid(255)
            axis.setZValue(-1000)
        self.restyle()

    def restyle(self) -> None:
        self.setBackground(theme().colour("card"))
        for axis in self._axes.values():
            axis.restyle()

    def show_plot(self, plot: Plot) -> None:
        self._plot = plot
        self._axes["bottom"].describe(plot.x)
        self._axes["left"].describe(plot.y)
        if [type(layer) for layer in plot.layers] != [kind for kind, _ in self._items]:
            self._match_items(plot)
        xs, ys = [np.zeros(0)], [np.zeros(0)]
        for layer, (_, item) in zip(plot.layers, self._items, strict=True):
            x, y = _draw(item, layer, plot, self.devicePixelRatioF())
            xs.append(x)
            ys.append(y)
        self._view.setRange(xRange=_span(plot.x, xs, 0.015), yRange=_span(plot.y, ys, 0.06), padding=0)

    def _match_items(self, plot: Plot) -> None:
        spare, self._items = self._items, []
        for depth, layer in enumerate(plot.layers):
            found = next((pair for pair in spare if pair[0] is type(layer)), None)
            item = spare.pop(spare.index(found))[1] if found else _ITEM_TYPES[type(layer)]()
            item.setZValue(depth)
            if not found:
                self._view.addItem(item, ignoreBounds=True)
            self._items.append((type(layer), item))
        for _, item in spare:
            self._view.removeItem(item)

    def _in_units(self, point: QPointF) -> tuple[float, float] | None:
        if self._plot is None or not self._view.viewRect().contains(point):
            return None
        return (10 ** point.x() if self._plot.x.log else point.x()), (
            10 ** point.y() if self._plot.y.log else point.y()
        )

    def _under(self, event: QMouseEvent) -> tuple[float, float] | None:
        return self._in_units(self._view.mapSceneToView(self.mapToScene(event.position().toPoint())))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.pointed.emit(self._under(event))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and (point := self._under(event)):
            self.picked.emit(*point)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        """pyqtgraph's scene never saw the press."""

    def leaveEvent(self, event: QEvent) -> None:
        self.pointed.emit(None)

    def focusOutEvent(self, event: Any) -> None:
        self._cross.hide()
        self.pointed.emit(None)

    def focusInEvent(self, event: Any) -> None:
        self._move_cursor(0, 0)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if (move := _ARROWS.get(Qt.Key(event.key()))) is not None:
            self._move_cursor(*move)
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and (point := self._move_cursor(0, 0)):
            self.picked.emit(*point)
        else:
            event.ignore()

    def _move_cursor(self, across: int, up: int) -> tuple[float, float] | None:
        self._cursor = [
            min(max(share + move / 50, 0.01), 0.99) for share, move in zip(self._cursor, (across, up), strict=True)
        ]
        x, y = (
            low + share * (high - low) for (low, high), share in zip(self._view.viewRange(), self._cursor, strict=True)
        )
        self._cross.setData([x], [y])
        self._cross.show()
        self.pointed.emit(point := self._in_units(QPointF(x, y)))
        return point


_ITEM_TYPES: dict[type, Any] = {
    Line: pg.PlotCurveItem,
    Outlines: pg.PlotCurveItem,
    Band: QGraphicsPathItem,
    Points: pg.ScatterPlotItem,
    Level: pg.InfiniteLine,
    Image: pg.ImageItem,
}


def _draw(item: Any, layer: Layer, plot: Plot, density: float) -> tuple[Array, Array]:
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
        place = _placed([layer.value], plot.x if layer.upright else plot.y)
        item.setAngle(90 if layer.upright else 0)
        item.setPos(float(np.nan_to_num(place[0])))
        item.setPen(pg.mkPen(look.colour(layer.colour), width=1.5 * pixel, dash=[3, 3]))
        return (place, nothing) if layer.upright else (nothing, place)
    x = _placed(layer.x, plot.x)
    if isinstance(layer, Band):
        x, y = np.append(x, x[::-1]), _placed(np.append(layer.low, layer.high[::-1]), plot.y)
        known = np.isfinite(x + y)
        item.setPath(pg.arrayToQPath(x[known], y[known]) if known.any() else QPainterPath())
        item.setPen(pg.mkPen(None))
        item.setBrush(look.colour(layer.colour, 0.22))
        return x, y
    y = _placed(layer.y, plot.y)
    if isinstance(layer, Points):
        rim, known = pg.mkPen(look.colour("card") if layer.size > 4 else None), np.isfinite(x + y)
        item.setData(x[known], y[known], size=layer.size * look.scale, brush=look.colour(layer.colour), pen=rim)
    else:
        # A smooth pen wider than a pixel costs a hundred times more on a long, noisy line.
        width = {"bold": 2 * pixel, "thin": round(pixel), "faint": 1}[layer.weight]
        smooth = layer.weight == "bold" or (width == 1 and (layer.weight == "thin" or len(x) < 300))
        colour = look.colour(layer.colour, 1 if layer.weight != "faint" else 0.35 if smooth else 0.2)
        pen = pg.mkPen(colour, width=width, dash=[3, 2] if layer.dashed else None)
        item.setData(x, y, pen=pen, connect="finite", antialias=smooth)
    return x, y


def _span(axis: Axis, parts: list[Array], margin: float) -> tuple[float, float]:
    values = _placed(axis.limits, axis) if axis.limits else np.concatenate(parts)
    values = values[np.isfinite(values)]
    low, high = (float(values.min()), float(values.max())) if values.size else (0.0, 1.0)
    if high - low <= 1e-9 * abs(high):
        half = 0.3 if axis.log else max(abs(high) / 2, 1)
        return low - half, high + half
    extra = 0 if axis.limits else margin * (high - low)
    return low - extra, high + extra
