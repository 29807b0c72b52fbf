"""The words painted over a live plot: names at the lines' ends, marks and texts."""

from typing import Any

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QFontMetricsF, QPainter

from mcgui.gui.panels.flat_axis import placed
from mcgui.gui.shared.theme import theme
from mcgui.plots.labels import end_labels, mark_places, spread
from mcgui.plots.model import Mark, Plot, Text

_GAP = 6


class Words:
    def __init__(self, plot: Plot, width: float, height: float) -> None:
        self._plot, self._font = plot, theme().font(11)
        metrics = QFontMetricsF(self._font)
        self._measure, self._row = metrics.horizontalAdvance, metrics.height()
        self._ends, self.legend = end_labels(plot, 0.3 * width, height / self._row, self._measure)
        self.margin = max((self._measure(line) + 2 * _GAP for end in self._ends for line in end.lines), default=0)
        self.painted = bool(self._ends or plot.of_type(Mark) or plot.of_type(Text))

    def paint(self, painter: QPainter, view: Any) -> None:
        box = view.mapRectToScene(view.rect())
        (left, right), (low, high) = view.viewRange()

        def across(values: list[float]) -> list[float]:
            return ((placed(values, self._plot.x) - left) / (right - left) * box.width()).tolist()

        def down(values: list[Any]) -> list[float]:
            return (box.bottom() - (placed(values, self._plot.y) - low) / (high - low) * box.height()).tolist()

        painter.setFont(self._font)
        if ends := [end for end in self._ends if end.y is not None]:
            sizes = [self._row * len(end.lines) for end in ends]
            wanted = np.nan_to_num(down([end.y for end in ends]), nan=box.top()).tolist()
            centres = spread(wanted, sizes, box.top() - _GAP, box.bottom() + _GAP)
            for end, centre, size in zip(ends, centres, sizes, strict=True):
                painter.setPen(theme().colour(end.colour))
                painter.drawText(QRectF(box.right() + _GAP, centre - size / 2, 999, size + 2), "\n".join(end.lines))
        if marks := self._plot.of_type(Mark):
            widths = [self._measure(mark.name) + _GAP for mark in marks]
            for index, (x, row) in mark_places(across([mark.x for mark in marks]), widths, box.width()).items():
                self._tag(painter, marks[index], box.left() + x, box.top() + row * self._row)
        for text in self._plot.of_type(Text):
            at, width = QPointF(box.left() + across([text.x])[0], down([text.y])[0]), self._measure(text.name) + _GAP
            if np.isfinite(at.x() + at.y()) and box.contains(at):
                x = max(min(at.x() - width / 2, box.right() - width), box.left())
                self._tag(painter, text, x, max(at.y() - self._row - 3, 0))

    def _tag(self, painter: QPainter, layer: Mark | Text, left: float, top: float) -> None:
        box = QRectF(left, top, self._measure(layer.name) + _GAP, self._row)
        painter.fillRect(box.adjusted(1, 0, -1, 0), theme().colour("card", 0.8))
        painter.setPen(theme().colour(layer.colour))
        painter.drawText(box, Qt.AlignmentFlag.AlignCenter, layer.name)
