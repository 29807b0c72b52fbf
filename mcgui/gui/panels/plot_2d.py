"""A Plot drawn live on two axes with pyqtgraph: the widget, its layers and the names painted over them."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import (
    QFocusEvent,
    QFontMetricsF,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPainterPath,
    QPen,
    QResizeEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QAbstractScrollArea, QGraphicsItem, QGraphicsPathItem, QWidget

from mcgui.core.records import Array
from mcgui.gui.panels.axes import PlotAxis, from_view, to_view
from mcgui.gui.panels.colour_maps import colours_of
from mcgui.gui.shared.key_names import with_key_names
from mcgui.gui.shared.theme import theme
from mcgui.plots.labels import LEADER_ROOM, end_labels, leader, mark_places, spread
from mcgui.plots.model import Axis, Band, Image, Layer, LegendLayer, Level, Line, Mark, Outlines, Plot, Points, Text

_ARROWS = {Qt.Key.Key_Left: (-1, 0), Qt.Key.Key_Right: (1, 0), Qt.Key.Key_Up: (0, 1), Qt.Key.Key_Down: (0, -1)}
_DEEPEST_ZOOM = 2000  # Beyond it, the ticks' labels run out of digits.
_ITEM_TYPES: dict[type, Callable[[], QGraphicsItem]] = {
    Line: pg.PlotCurveItem,
    Outlines: pg.PlotCurveItem,
    Band: QGraphicsPathItem,
    Points: pg.ScatterPlotItem,
    Level: pg.InfiniteLine,
    Mark: pg.InfiniteLine,
    Text: pg.ItemGroup,  # Empty: words are painted over the items.
    Image: pg.ImageItem,
}
_GAP = 6


class Plot2D(pg.PlotWidget):
    """A widget that draws a Plot on two axes with pyqtgraph. It can be zoomed, dragged, pointed at and clicked."""

    pointed = Signal(object)  # (x, y) in the plot's units, or None.
    picked = Signal(float, float)
    legend_changed = Signal()
    zoom_changed = Signal()
    _plot: Plot | None = None
    _labels: "_PlotLabels | None" = None

    def __init__(self) -> None:
        self._axes = {side: PlotAxis(side) for side in ("left", "bottom")}
        super().__init__(axisItems=self._axes, enableMenu=False)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setAccessibleDescription(
            with_key_names("Shift and the arrow keys move the pointer, and Enter picks, and + and − zoom.")
        )
        self.plotItem.hideButtons()
        self.plotItem.layout.setContentsMargins(0, 7, 13, 3)
        self._view = self.plotItem.getViewBox()
        self._view.setMouseEnabled(False, False)
        self._view.disableAutoRange()
        self._view.geometryChanged.connect(self._repaint_labels)
        self._items: list[tuple[type, QGraphicsItem]] = []
        # Ranges have a row for x and one for y. Without a zoom, the view follows the data.
        self._data_ranges = np.array([[0.0, 1.0], [0.0, 1.0]])
        self.zoom: Array | None = None
        self._dragged_point: Array | None = None
        self._clicked: tuple[float, float] | None = None
        self._cursor = np.array([0.5, 0.5])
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
        if self._plot and _zoom_key(plot) != _zoom_key(self._plot):
            self.set_zoom(None)
        self._plot = plot
        self._axes["bottom"].show_axis(plot.x)
        self._axes["left"].show_axis(plot.y)
        if [type(layer) for layer in plot.layers] != [kind for kind, _ in self._items]:
            self._match_items(plot)
        xs, ys = [np.zeros(0)], [np.zeros(0)]
        for layer, (_, item) in zip(plot.layers, self._items, strict=True):
            x, y = _draw_layer(item, layer, plot, self.devicePixelRatioF())
            xs.append(x)
            ys.append(y)
        self._data_ranges = np.array([_axis_range(plot.x, xs, 0.015), _axis_range(plot.y, ys, 0.06)])
        self._apply_ranges()

    @property
    def zoomed(self) -> bool:
        return self.zoom is not None

    def with_zoom(self, plot: Plot) -> Plot:
        """A plot with this widget's zoom on its axes, as an export needs it."""
        if self.zoom is None:
            return plot
        x, y = (
            replace(axis, zoom=(from_view(low, axis), from_view(high, axis)))
            for axis, (low, high) in zip((plot.x, plot.y), self.zoom, strict=True)
        )
        return replace(plot, x=x, y=y)

    def zoom_by(self, factors: Array | float, about: Array | None = None) -> None:
        """Zoom about a point, or else the keyboard's pointer. Zooming right out follows the data again."""
        ranges, centre = self._ranges, (self._cursor_place() if about is None else about)[:, None]
        ranges = centre + (ranges - centre) / np.reshape(factors, (-1, 1))
        depths = np.diff(self._data_ranges) / np.diff(ranges)
        if np.max(factors) <= 1 or depths.max() <= _DEEPEST_ZOOM:
            self.set_zoom(ranges if depths.max() > 1.001 else None)

    @property
    def _ranges(self) -> Array:
        return self._data_ranges if self.zoom is None else self.zoom

    def set_zoom(self, ranges: Array | None) -> None:
        """Show these ranges of x and y, or with None follow the data."""
        self.zoom = ranges
        self._apply_ranges()
        self.zoom_changed.emit()

    def _apply_ranges(self) -> None:
        self._view.setRange(xRange=self._ranges[0].tolist(), yRange=self._ranges[1].tolist(), padding=0)
        self._fit_labels()

    def legend(self) -> list[LegendLayer]:
        """The plot's layers to list in its legend: those that are not labelled at the ends of their lines."""
        return self._labels.legend if self._labels else []

    def _fit_labels(self) -> None:
        """Lay out the names painted over the plot, and widen its right margin for them."""
        if self._plot:
            # The panel's height, unlike this widget's, does not depend on whether there is a legend.
            height = (self.parentWidget() or self).height() - 100 * theme().scale
            old, new = self._labels, _PlotLabels(self.with_zoom(self._plot), self.width(), height)
            self._labels = new
            if old is None or old.has_text or new.has_text:  # Otherwise it would only cost a repaint of the axes.
                self.plotItem.layout.setContentsMargins(0, 7, max(13, new.margin), 3)
                self.viewport().update()
            if old and len(old.legend) != len(new.legend):
                self.legend_changed.emit()

    def _repaint_labels(self) -> None:
        """Repaint the names over the plot. They belong to no item, so Qt would leave an old copy in the margin."""
        if self._labels and self._labels.has_text:
            self.viewport().update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._axes["left"].resizeEvent()
        self._fit_labels()

    def drawForeground(self, painter: QPainter, rect: QRectF) -> None:
        if self._labels and self._labels.has_text:
            self._labels.paint(painter, self._view)

    def _match_items(self, plot: Plot) -> None:
        """Give each of a plot's layers a pyqtgraph item, reusing the old items where their types fit."""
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

    def _in_units(self, place: Array) -> tuple[float, float] | None:
        """Convert a point from pyqtgraph's coordinates to the plot's data values. None if it is outside the data."""
        if self._plot is None or not self._view.viewRect().contains(*place):
            return None
        if self._plot.of_type(Image) and np.any((place < self._data_ranges[:, 0]) | (place > self._data_ranges[:, 1])):
            return None
        return from_view(place[0], self._plot.x), from_view(place[1], self._plot.y)

    def _place(self, position: QPointF) -> Array:
        """Convert a pixel position on the widget to pyqtgraph's coordinates."""
        point = self._view.mapSceneToView(self.mapToScene(position.toPoint()))
        return np.array([point.x(), point.y()])

    def note_click(self, position: QPointF) -> None:
        """Remember the point under a mouse press, since the axes may move before a delayed click arrives."""
        self._clicked = self._in_units(self._place(position))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self._dragged_point = self._place(event.position())

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        place = self._place(event.position())
        if self._dragged_point is None:
            self.pointed.emit(self._in_units(place))
        elif np.any(np.abs(place - self._dragged_point) > 3 * np.abs(self._view.viewPixelSize())) or not self._clicked:
            self._clicked = None
            self.viewport().setCursor(Qt.CursorShape.ClosedHandCursor)
            self.set_zoom(self._ranges + (self._dragged_point - place)[:, None])

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        clicked, self._dragged_point = self._clicked if self._dragged_point is not None else None, None
        self.viewport().unsetCursor()
        if clicked:
            self.picked.emit(*clicked)

    def wheelEvent(self, event: QWheelEvent) -> None:
        """Zoom. Over an axis, only that axis zooms. On a page that scrolls, it takes Ctrl."""
        if _is_on_scrolling_page(self.parentWidget()) and not event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            event.ignore()
            return
        place, factor = self._place(event.position()), 1.25 ** (event.angleDelta().y() / 120)
        self.zoom_by(np.where(place < self._ranges[:, 0], 1, factor), place)

    def leaveEvent(self, event: QEvent) -> None:
        self.pointed.emit(None)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self._cross.hide()
        self.pointed.emit(None)

    def focusInEvent(self, event: QFocusEvent) -> None:
        self._move_cursor(0, 0)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if (move := _ARROWS.get(Qt.Key(event.key()))) is not None:
            self._move_cursor(*move)
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and (point := self._move_cursor(0, 0)):
            self.picked.emit(*point)
        else:
            event.ignore()

    def _move_cursor(self, across: int, up: int) -> tuple[float, float] | None:
        """Move the keyboard's pointer by some steps, and return the point that it is then on."""
        wanted = self._cursor + np.array([across, up]) / 50
        self._cursor = np.clip(wanted, 0.01, 0.99)
        if self.zoom is not None:  # At the edge, the pointer pushes the view along.
            self.set_zoom(self.zoom + (wanted - self._cursor)[:, None] * np.diff(self.zoom))
        place = self._cursor_place()
        self._cross.setData(place[:1], place[1:])
        self._cross.show()
        self.pointed.emit(point := self._in_units(place))
        return point

    def _cursor_place(self) -> Array:
        return self._ranges[:, 0] + self._cursor * np.diff(self._ranges)[:, 0]


def _zoom_key(plot: Plot) -> tuple[str | bool, ...]:
    """A plot's identity, axis labels and scales. The user's zoom is reset when any of them changes."""
    return plot.key, plot.title, plot.x.label, plot.y.label, plot.x.log, plot.y.log


def _is_on_scrolling_page(widget: QWidget | None) -> bool:
    while widget and not (isinstance(widget, QAbstractScrollArea) and widget.verticalScrollBar().maximum()):
        widget = widget.parentWidget()
    return widget is not None


def _draw_layer(item: Any, layer: Layer, plot: Plot, density: float) -> tuple[Array, Array]:
    """Make a pyqtgraph item show a plot's layer, and return the x and y that the axes must make room for."""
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
    if isinstance(layer, Level | Mark):
        level = layer if isinstance(layer, Level) else Level(layer.name, layer.x, upright=True)
        place = to_view([level.value], plot.x if level.upright else plot.y)
        item.setVisible(bool(np.isfinite(place[0])))
        item.setAngle(90 if level.upright else 0)
        item.setSpan(*level.span)
        item.setPos(float(np.nan_to_num(place[0])))
        thickness, dash = (1.5, [3, 3]) if level is layer else (1, [1, 2])
        item.setPen(pg.mkPen(look.colour(layer.colour), width=thickness * pixel, dash=dash))
        return (place, nothing) if level.upright else (nothing, place)
    if isinstance(layer, Text):
        return to_view([layer.x], plot.x), to_view([layer.y], plot.y)
    x = to_view(layer.x, plot.x)
    if isinstance(layer, Band):
        x, y = np.append(x, x[::-1]), to_view(np.append(layer.low, layer.high[::-1]), plot.y)
        known = np.isfinite(x + y)
        item.setPath(pg.arrayToQPath(x[known], y[known]) if known.any() else QPainterPath())
        item.setPen(pg.mkPen(None))
        item.setBrush(look.colour(layer.colour, 0.22))
        return x, y
    y = to_view(layer.y, plot.y)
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


def _axis_range(axis: Axis, parts: list[Array], margin: float) -> tuple[float, float]:
    """The range of an axis: its limits, or else that of the drawn values with a margin around them."""
    values = to_view(axis.limits, axis) if axis.limits else np.concatenate(parts)
    values = values[np.isfinite(values)]
    low, high = (float(values.min()), float(values.max())) if values.size else (0.0, 1.0)
    if high - low <= 1e-9 * abs(high):
        half = 0.3 if axis.log else max(abs(high) / 2, 1)
        return low - half, high + half
    extra = 0 if axis.limits else margin * (high - low)
    return low - extra, high + extra


class _PlotLabels:
    """The text painted over a live plot: the names at its lines' ends, and those of its marks and points."""

    def __init__(self, plot: Plot, width: float, height: float) -> None:
        self._plot, self._font = plot, theme().font(11)
        metrics = QFontMetricsF(self._font)
        self._measure, self._row = metrics.horizontalAdvance, metrics.height()
        self._ends, self.legend = end_labels(plot, 0.3 * width, height / self._row, self._measure)
        self._indent = 0.8 * LEADER_ROOM * self._row
        widths = [self._measure(line) for end in self._ends for line in end.lines]
        self.margin = self._indent + max(widths) + _GAP if widths else 0
        self.has_text = bool(self._ends or plot.of_type(Mark) or plot.of_type(Text))

    def paint(self, painter: QPainter, view: pg.ViewBox) -> None:
        box = view.mapRectToScene(view.rect())
        (left, right), (low, high) = view.viewRange()

        def across(values: list[float]) -> list[float]:
            return ((to_view(values, self._plot.x) - left) / (right - left) * box.width()).tolist()

        def down(values: list[float]) -> list[float]:
            return (box.bottom() - (to_view(values, self._plot.y) - low) / (high - low) * box.height()).tolist()

        painter.setFont(self._font)
        if tied := [(label, label.end) for label in self._ends if label.end]:
            sizes = [self._row * len(label.lines) for label, _ in tied]
            xs = np.nan_to_num(across([end[0] for _, end in tied]), nan=box.width()).clip(0, box.width()) + box.left()
            ys = np.nan_to_num(down([end[1] for _, end in tied]), nan=box.top()).clip(box.top(), box.bottom())
            centres = spread(ys.tolist(), sizes, box.top() - _GAP, box.bottom() + _GAP)
            start = box.right() + self._indent
            for (label, _), end, centre, size in zip(tied, xs + 1j * ys, centres, sizes, strict=True):
                painter.setPen(QPen(theme().colour(label.colour, 0.6), 1, Qt.PenStyle.DotLine))
                corners = leader(end, box.right(), complex(start - _GAP / 2, centre))
                painter.drawPolyline([QPointF(each.real, each.imag) for each in corners])
                painter.setPen(theme().colour(label.colour))
                painter.drawText(QRectF(start, centre - size / 2, 999, size + 2), "\n".join(label.lines))
        if marks := self._plot.of_type(Mark):
            widths = [self._measure(mark.name) + _GAP for mark in marks]
            for index, (x, row) in mark_places(across([mark.x for mark in marks]), widths, box.width()).items():
                self._paint_name(painter, marks[index], box.left() + x, box.top() + row * self._row)
        for text in self._plot.of_type(Text):
            at, width = QPointF(box.left() + across([text.x])[0], down([text.y])[0]), self._measure(text.name) + _GAP
            if np.isfinite(at.x() + at.y()) and box.contains(at):
                x = max(min(at.x() - width / 2, box.right() - width), box.left())
                self._paint_name(painter, text, x, max(at.y() - self._row - 3, 0))

    def _paint_name(self, painter: QPainter, layer: Mark | Text, left: float, top: float) -> None:
        box = QRectF(left, top, self._measure(layer.name) + _GAP, self._row)
        painter.fillRect(box.adjusted(1, 0, -1, 0), theme().colour("card", 0.8))
        painter.setPen(theme().colour(layer.colour))
        painter.drawText(box, Qt.AlignmentFlag.AlignCenter, layer.name)
