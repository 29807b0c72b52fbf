"""The axes of live plots. pyqtgraph places the ticks, since matplotlib would slow the window's launch."""

import functools
import math

import numpy as np
import pyqtgraph as pg
from numpy.typing import ArrayLike
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QFontMetricsF
from PySide6.QtWidgets import QGraphicsSceneResizeEvent

from mcgui.core.records import Array
from mcgui.gui.shared.theme import theme
from mcgui.plots.labels import LOG_MULTIPLES, rows_with_room, tick_label
from mcgui.plots.model import Axis

_LABEL_HEIGHT = 11  # Pixels.


def to_view(numbers: ArrayLike, axis: Axis) -> Array:
    """A copy of an axis's values in pyqtgraph's coordinates: their logarithms on a log axis, or NaN if undrawable.

    pyqtgraph thus sees only linear axes. It keeps the array that it is given, hence the copy.
    """
    values = np.array(numbers, float)
    if axis.log:
        values = np.log10(np.where(values > 0, values, np.nan))
    values[~(np.abs(values) < 1e150)] = np.nan
    return values


def from_view(place: float, axis: Axis) -> float:
    """The value on an axis at one of pyqtgraph's coordinates."""
    return float(10 ** np.clip(place, -300, 300) if axis.log else place)


@functools.cache
def _locator() -> pg.AxisItem:
    """A hidden axis of pyqtgraph's, used only to choose where ticks go."""
    locator = pg.AxisItem("left")
    locator.setStyle(maxTickLevel=0)
    locator.setTickDensity(1.4)
    return locator


def _round_ticks(low: float, high: float, pixels: float) -> list[float]:
    """Evenly spaced round numbers for the ticks of a linear axis of so many pixels."""
    if not 0 < high - low < math.inf:
        return []
    spacing, values = _locator().tickValues(low, high, max(pixels, 1))[0]
    return [round(value / spacing) * spacing for value in values]  # Or zero comes out as 10⁻¹⁷.


def tick_labels(axis: Axis, low: float, high: float, pixels: float, room: float) -> dict[float, str]:
    """An axis's tick labels by coordinate, from `low` to `high` over so many `pixels`. Each needs `room` pixels."""
    if axis.ticks:
        return dict(zip(to_view(list(axis.ticks), axis).tolist(), axis.ticks.values(), strict=True))
    if not axis.log or high - low < 0.6:
        choices = [_round_ticks(from_view(low, axis), from_view(high, axis), pixels)]
    else:
        choices = [[10**power for power in _round_ticks(max(low, -300), min(high, 300), pixels) if not power % 1]]
        if high - low < 12:  # pyqtgraph offers every digit of every decade, and their labels would overlap.
            digits = [10**place for place in _locator().logTickValues(low, high, pixels, [])[0][1]]
            choices[:0] = [[each for each in digits if int(f"{each:.0e}"[0]) in kept] for kept in LOG_MULTIPLES]
    for values in (*choices, choices[-1][::2], choices[-1][::3]):
        values = [value for value in values if not (axis.whole and round(value, 6) % 1)]
        places = to_view(values, axis)
        if np.all(np.diff(places) * pixels >= room * (high - low)):
            break
    return dict(zip(places.tolist(), map(tick_label, values), strict=True))


class PlotAxis(pg.AxisItem):
    """One axis of a live plot, with the app's ticks, fonts and colours."""

    axis = Axis("")

    def tickValues(self, low: float, high: float, pixels: float) -> list[tuple[float, list[float]]]:
        room = 17 if self.orientation == "left" else 40
        self._labels = tick_labels(self.axis, low, high, pixels / theme().scale, room)
        places = list(self._labels)
        if self.axis.ticks and self.orientation == "left" and not self.axis.log:
            places = rows_with_room(places, pixels / theme().scale / (high - low) / _LABEL_HEIGHT)
        return [(1, places)]

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        return [self._labels.get(value) or tick_label(value) for value in values]

    def boundingRect(self) -> QRectF:
        """The axis's area, widened: with a grid, pyqtgraph would drop the labels that overhang the ends."""
        return super().boundingRect().adjusted(-12, -8, 12, 8)

    def show_axis(self, axis: Axis) -> None:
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
        names = (self.axis.ticks or {}).values()
        if self.orientation == "left":
            self.setWidth(look.scale * max(58, 24 + 6.5 * max(map(len, names), default=0)))
        else:
            breaks = max((text.count("\n") for text in names), default=0)
            self.setHeight(look.scale * (33 + 14 * max(breaks - (not self.axis.label), 0)))
        self.resizeEvent()

    def resizeEvent(self, event: QGraphicsSceneResizeEvent | None = None) -> None:
        """Fit an upright label that is longer than its axis: move it down, and shorten it only if need be."""
        view = self.getViewWidget()
        if self.orientation == "bottom" and self.axis.ticks and self.axis.limits:
            self._fit_names(list(self.axis.ticks.values()))
        if not (view and self.label and self.orientation == "left"):
            super().resizeEvent(event)
            return
        margin, metrics = self.label.document().documentMargin(), QFontMetricsF(self.label.font())
        self.label.setPlainText(metrics.elidedText(self.axis.label, Qt.TextElideMode.ElideRight, view.height()))
        super().resizeEvent(event)
        self.label.setY(max(self.label.y(), self.label.boundingRect().width() - margin - self.y()))

    def _fit_names(self, names: list[str]) -> None:
        """Make the type of evenly spaced names smaller, if neighbours would touch."""
        metrics = QFontMetricsF(theme().font(11))
        widths = np.array([metrics.size(0, name).width() + metrics.averageCharWidth() for name in names])
        needed = len(names) * np.max((widths[1:] + widths[:-1]) / 2, initial=1)
        self.setTickFont(theme().font(max(int(11 * min(self.geometry().width() / needed, 1)), 8)))

    def _updateLabel(self) -> None:
        """Do nothing, where pyqtgraph would set the axis's label as markup."""
