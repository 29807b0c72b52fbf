"""A Plot drawn live with pyqtgraph."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter, QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QAbstractScrollArea, QWidget

from mcgui.core.records import Array
from mcgui.gui.panels.flat_axis import FlatAxis, unplaced
from mcgui.gui.panels.flat_layers import ITEM_TYPES, draw, span
from mcgui.gui.panels.flat_words import Words
from mcgui.gui.shared.theme import theme
from mcgui.plots.model import Image, LegendLayer, Plot

_ARROWS = {Qt.Key.Key_Left: (-1, 0), Qt.Key.Key_Right: (1, 0), Qt.Key.Key_Up: (0, 1), Qt.Key.Key_Down: (0, -1)}
_DEEPEST_ZOOM = 2000  # Beyond it, the ticks' labels run out of digits.


class FlatPlot(pg.PlotWidget):
    pointed = Signal(object)  # (x, y) in the plot's units, or None.
    picked = Signal(float, float)
    legend_changed = Signal()
    zoom_changed = Signal()
    _plot: Plot | None = None
    _words: Words | None = None

    def __init__(self) -> None:
        self._axes = {side: FlatAxis(side) for side in ("left", "bottom")}
        super().__init__(axisItems=self._axes, enableMenu=False)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setAccessibleDescription("Shift and the arrow keys move the pointer, and Enter picks, and + and − zoom.")
        self.plotItem.hideButtons()
        self.plotItem.layout.setContentsMargins(0, 7, 13, 3)
        self._view = self.plotItem.getViewBox()
        self._view.setMouseEnabled(False, False)
        self._view.disableAutoRange()
        self._view.geometryChanged.connect(self._repaint_words)
        self._items: list[tuple[type, Any]] = []
        # Ranges have a row for x and one for y. Without a zoom, the view follows the data.
        self._whole = np.array([[0.0, 1.0], [0.0, 1.0]])
        self._zoom: Array | None = None
        self._grip: Array | None = None  # The place that a drag holds.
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
        if self._plot and _subject(plot) != _subject(self._plot):
            self._set_zoom(None)
        self._plot = plot
        self._axes["bottom"].describe(plot.x)
        self._axes["left"].describe(plot.y)
        if [type(layer) for layer in plot.layers] != [kind for kind, _ in self._items]:
            self._match_items(plot)
        xs, ys = [np.zeros(0)], [np.zeros(0)]
        for layer, (_, item) in zip(plot.layers, self._items, strict=True):
            x, y = draw(item, layer, plot, self.devicePixelRatioF())
            xs.append(x)
            ys.append(y)
        self._whole = np.array([span(plot.x, xs, 0.015), span(plot.y, ys, 0.06)])
        self._frame()

    @property
    def zoomed(self) -> bool:
        return self._zoom is not None

    def with_zoom(self, plot: Plot) -> Plot:
        if self._zoom is None:
            return plot
        x, y = (
            replace(axis, zoom=(unplaced(low, axis), unplaced(high, axis)))
            for axis, (low, high) in zip((plot.x, plot.y), self._zoom, strict=True)
        )
        return replace(plot, x=x, y=y)

    def zoom_by(self, factors: Array | float, about: Array | None = None) -> None:
        """About a place, or else the keyboard's pointer. Zooming right out follows the data again."""
        ranges, centre = self._ranges, (self._cursor_place() if about is None else about)[:, None]
        ranges = centre + (ranges - centre) / np.reshape(factors, (-1, 1))
        depths = np.diff(self._whole) / np.diff(ranges)
        if np.max(factors) <= 1 or depths.max() <= _DEEPEST_ZOOM:
            self._set_zoom(ranges if depths.max() > 1.001 else None)

    def reset_zoom(self) -> None:
        self._set_zoom(None)

    @property
    def _ranges(self) -> Array:
        return self._whole if self._zoom is None else self._zoom

    def _set_zoom(self, ranges: Array | None) -> None:
        self._zoom = ranges
        self._frame()
        self.zoom_changed.emit()

    def _frame(self) -> None:
        self._view.setRange(xRange=self._ranges[0].tolist(), yRange=self._ranges[1].tolist(), padding=0)
        self._fit_words()

    def legend(self) -> list[LegendLayer]:
        """What is not named in the plot itself."""
        return self._words.legend if self._words else []

    def _fit_words(self) -> None:
        if self._plot:
            # The panel's height, unlike this widget's, does not depend on whether there is a legend.
            height = (self.parentWidget() or self).height() - 100 * theme().scale
            old, new = self._words, Words(self.with_zoom(self._plot), self.width(), height)
            self._words = new
            if old is None or old.painted or new.painted:  # Otherwise it would only cost a repaint of the axes.
                self.plotItem.layout.setContentsMargins(0, 7, max(13, new.margin), 3)
                self.viewport().update()
            if old and len(old.legend) != len(new.legend):
                self.legend_changed.emit()

    def _repaint_words(self) -> None:
        """They move with the axes but belong to no item, so Qt would leave their old copy in the margin."""
        if self._words and self._words.painted:
            self.viewport().update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._axes["left"].resizeEvent()
        self._fit_words()

    def drawForeground(self, painter: QPainter, rect: QRectF) -> None:
        if self._words and self._words.painted:
            self._words.paint(painter, self._view)

    def _match_items(self, plot: Plot) -> None:
        spare, self._items = self._items, []
        for depth, layer in enumerate(plot.layers):
            found = next((pair for pair in spare if pair[0] is type(layer)), None)
            item = spare.pop(spare.index(found))[1] if found else ITEM_TYPES[type(layer)]()
            item.setZValue(depth)
            if not found:
                self._view.addItem(item, ignoreBounds=True)
            self._items.append((type(layer), item))
        for _, item in spare:
            self._view.removeItem(item)

    def _in_units(self, place: Array) -> tuple[float, float] | None:
        """None off the axes, or where a zoomed view reaches past a map's edge."""
        if self._plot is None or not self._view.viewRect().contains(*place):
            return None
        if self._plot.of_type(Image) and np.any((place < self._whole[:, 0]) | (place > self._whole[:, 1])):
            return None
        return unplaced(place[0], self._plot.x), unplaced(place[1], self._plot.y)

    def _place(self, position: QPointF) -> Array:
        point = self._view.mapSceneToView(self.mapToScene(position.toPoint()))
        return np.array([point.x(), point.y()])

    def note_click(self, position: QPointF) -> None:
        """The click itself may arrive later, when the axes of a live plot may have moved."""
        self._clicked = self._in_units(self._place(position))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self._grip = self._place(event.position())

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        place = self._place(event.position())
        if self._grip is None:
            self.pointed.emit(self._in_units(place))
        elif np.any(np.abs(place - self._grip) > 3 * np.abs(self._view.viewPixelSize())) or not self._clicked:
            self._clicked = None
            self.viewport().setCursor(Qt.CursorShape.ClosedHandCursor)
            self._set_zoom(self._ranges + (self._grip - place)[:, None])

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        clicked, self._grip = self._clicked if self._grip is not None else None, None
        self.viewport().unsetCursor()
        if clicked:
            self.picked.emit(*clicked)

    def wheelEvent(self, event: QWheelEvent) -> None:
        """Over an axis, only that axis. On a page that scrolls, only with Ctrl."""
        if _scrolls(self.parentWidget()) and not event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            event.ignore()
            return
        place, factor = self._place(event.position()), 1.25 ** (event.angleDelta().y() / 120)
        self.zoom_by(np.where(place < self._ranges[:, 0], 1, factor), place)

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
        wanted = self._cursor + np.array([across, up]) / 50
        self._cursor = np.clip(wanted, 0.01, 0.99)
        if self._zoom is not None:  # At the edge, the pointer pushes the view along.
            self._set_zoom(self._zoom + (wanted - self._cursor)[:, None] * np.diff(self._zoom))
        place = self._cursor_place()
        self._cross.setData(place[:1], place[1:])
        self._cross.show()
        self.pointed.emit(point := self._in_units(place))
        return point

    def _cursor_place(self) -> Array:
        return self._ranges[:, 0] + self._cursor * np.diff(self._ranges)[:, 0]


def _subject(plot: Plot) -> tuple[Any, ...]:
    """A zoom means nothing once any of these has changed."""
    return plot.key, plot.title, plot.x.label, plot.y.label, plot.x.log, plot.y.log


def _scrolls(widget: QWidget | None) -> bool:
    while widget and not (isinstance(widget, QAbstractScrollArea) and widget.verticalScrollBar().maximum()):
        widget = widget.parentWidget()
    return widget is not None
