"""The axes of live plots. pyqtgraph places the ticks, since matplotlib would slow the window's launch."""

import functools
import math
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QFontMetricsF

from mcgui.core.records import Array
from mcgui.gui.shared.theme import theme
from mcgui.plots.labels import LOG_MULTIPLES, tick_label
from mcgui.plots.model import Axis


def placed(values: Any, axis: Axis) -> Array:
    """Logarithms are taken here, so pyqtgraph sees linear axes. It keeps the array it is given, so this is a copy."""
    values = np.array(values, float)
    if axis.log:
        values = np.log10(np.where(values > 0, values, np.nan))
    values[~(np.abs(values) < 1e150)] = np.nan
    return values


def unplaced(place: float, axis: Axis) -> float:
    return float(10 ** np.clip(place, -300, 300) if axis.log else place)


@functools.cache
def _locator() -> Any:
    locator = pg.AxisItem("left")
    locator.setStyle(maxTickLevel=0)
    locator.setTickDensity(1.4)
    return locator


def _round_numbers(low: float, high: float, pixels: float) -> list[float]:
    if not 0 < high - low < math.inf:
        return []
    spacing, values = _locator().tickValues(low, high, max(pixels, 1))[0]
    return [round(value / spacing) * spacing for value in values]  # Or zero comes out as 10⁻¹⁷.


def tick_labels(axis: Axis, low: float, high: float, pixels: float, room: float) -> dict[float, str]:
    """Labels by their place, between two places that are `pixels` apart. Each label needs `room` pixels."""
    if axis.ticks:
        return dict(zip(placed(list(axis.ticks), axis).tolist(), axis.ticks.values(), strict=True))
    if not axis.log or high - low < 0.6:
        choices = [_round_numbers(unplaced(low, axis), unplaced(high, axis), pixels)]
    else:
        choices = [[10**power for power in _round_numbers(max(low, -300), min(high, 300), pixels) if not power % 1]]
        if high - low < 12:  # pyqtgraph offers every digit of every decade, and their labels would overlap.
            digits = [10**place for place in _locator().logTickValues(low, high, pixels, [])[0][1]]
            choices[:0] = [[each for each in digits if int(f"{each:.0e}"[0]) in kept] for kept in LOG_MULTIPLES]
    for values in (*choices, choices[-1][::2], choices[-1][::3]):
        values = [value for value in values if not (axis.whole and round(value, 6) % 1)]
        places = placed(values, axis)
        if np.all(np.diff(places) * pixels >= room * (high - low)):
            break
    return dict(zip(places.tolist(), map(tick_label, values), strict=True))


class FlatAxis(pg.AxisItem):
    axis = Axis("")

    def tickValues(self, low: float, high: float, pixels: float) -> list[Any]:
        room = 17 if self.orientation == "left" else 40
        self._labels = tick_labels(self.axis, low, high, pixels / theme().scale, room)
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

    def resizeEvent(self, event: Any = None) -> None:
        """An upright label that is longer than its axis moves down, and is shortened only if the plot is too low."""
        view = self.getViewWidget()
        if not (view and self.label and self.orientation == "left"):
            super().resizeEvent(event)
            return
        margin, metrics = self.label.document().documentMargin(), QFontMetricsF(self.label.font())
        self.label.setPlainText(metrics.elidedText(self.axis.label, Qt.TextElideMode.ElideRight, view.height()))
        super().resizeEvent(event)
        self.label.setY(max(self.label.y(), self.label.boundingRect().width() - margin - self.y()))

    def _updateLabel(self) -> None:
        """pyqtgraph would set the label as markup."""
