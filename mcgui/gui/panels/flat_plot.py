"""A Plot drawn live with pyqtgraph."""

from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter, QResizeEvent

from mcgui.gui.panels.flat_axis import FlatAxis
from mcgui.gui.panels.flat_layers import ITEM_TYPES, draw, span
from mcgui.gui.panels.flat_words import Words
from mcgui.gui.theme import theme
from mcgui.plots.model import Listed, Plot

_ARROWS = {Qt.Key.Key_Left: (-1, 0), Qt.Key.Key_Right: (1, 0), Qt.Key.Key_Up: (0, 1), Qt.Key.Key_Down: (0, -1)}


class FlatPlot(pg.PlotWidget):
    pointed = Signal(object)  # (x, y) in the plot's units, or None.
    picked = Signal(float, float)
    legend_changed = Signal()
    _plot: Plot | None = None
    _words: Words | None = None

    def __init__(self) -> None:
        self._axes = {side: FlatAxis(side) for side in ("left", "bottom")}
        super().__init__(axisItems=self._axes, enableMenu=False)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setAccessibleDescription("Shift and the arrow keys move the pointer, and Enter picks the point.")
        self.plotItem.hideButtons()
        self.plotItem.layout.setContentsMargins(0, 7, 13, 3)
        self._view = self.plotItem.getViewBox()
        self._view.setMouseEnabled(False, False)
        self._view.disableAutoRange()
        self._items: list[tuple[type, Any]] = []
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
            x, y = draw(item, layer, plot, self.devicePixelRatioF())
            xs.append(x)
            ys.append(y)
        self._view.setRange(xRange=span(plot.x, xs, 0.015), yRange=span(plot.y, ys, 0.06), padding=0)
        self._fit_words()

    def legend(self) -> list[Listed]:
        """What is not named in the plot itself."""
        return self._words.legend if self._words else []

    def _fit_words(self) -> None:
        if self._plot:
            # The panel's height, unlike this widget's, does not depend on whether there is a legend.
            height = (self.parentWidget() or self).height() - 100 * theme().scale
            before, self._words = self.legend(), Words(self._plot, self.width(), height)
            self.plotItem.layout.setContentsMargins(0, 7, max(13, self._words.margin), 3)
            self.viewport().update()
            if len(before) != len(self.legend()):
                self.legend_changed.emit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_words()

    def drawForeground(self, painter: QPainter, rect: QRectF) -> None:
        if self._words:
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
