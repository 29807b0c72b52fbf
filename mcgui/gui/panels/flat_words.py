"""The words painted over a live plot: names at the lines' ends, marks and texts."""

from typing import Any

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QFontMetricsF, QPainter, QPen

from mcgui.gui.panels.flat_axis import placed
from mcgui.gui.shared.theme import theme
from mcgui.plots.labels import LEADER_ROOM, end_labels, leader, mark_places, spread
from mcgui.plots.model import Mark, Plot, Text

_GAP = 6


class Words:
    def __init__(self, plot: Plot, width: float, height: float) -> None:
        self._plot, self._font = plot, theme().font(11)
        metrics = QFontMetricsF(self._font)
        self._measure, self._row = metrics.horizontalAdvance, metrics.height()
        self._ends, self.legend = end_labels(plot, 0.3 * width, height / self._row, self._measure)
        self._indent = 0.8 * LEADER_ROOM * self._row
        widths = [self._measure(line) for end in self._ends for line in end.lines]
        self.margin = self._indent + max(widths) + _GAP if widths else 0
        self.painted = bool(self._ends or plot.of_type(Mark) or plot.of_type(Text))

    def paint(self, painter: QPainter, view: Any) -> None:
        box = view.mapRectToScene(view.rect())
        (left, right), (low, high) = view.viewRange()

        def across(values: list[float]) -> list[float]:
            return ((placed(values, self._plot.x) - left) / (right - left) * box.width()).tolist()

        def down(values: list[Any]) -> list[float]:
            return (box.bottom() - (placed(values, self._plot.y) - low) / (high - low) * box.height()).tolist()

        painter.setFont(self._font)
        if tied := [(label, label.end) for label in self._ends if label.end]:
            sizes = [self._row * len(label.lines) for label, _ in tied]
            xs = np.nan_to_num(across([end[0] for _, end in tied]), nan=box.width()).clip(0, box.width()) + box.left()
            ys = np.nan_to_num(down([end[1] for _, end in tied]), nan=box.top()).clip(box.top(), box.bottom())
            centres, start = (
                spread(ys.tolist(), sizes, box.top() - _GAP, box.bottom() + _GAP),
                box.right() + self._indent,
            )
            for (label, _), end, centre, size in zip(tied, xs + 1j * ys, centres, sizes, strict=True):
                painter.setPen(QPen(theme().colour(label.colour, 0.6), 1, Qt.PenStyle.DotLine))
                corners = leader(end, box.right(), complex(start - _GAP / 2, centre))
                painter.drawPolyline([QPointF(each.real, each.imag) for each in corners])
                painter.setPen(theme().colour(label.colour))
                painter.drawText(QRectF(start, centre - size / 2, 999, size + 2), "\n".join(label.lines))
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
