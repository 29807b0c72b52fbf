"""A Mechanism drawn live. It follows the car between the worker's frames."""

import time

import numpy as np
from PySide6.QtCore import QEvent, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from mcgui.core.space import State
from mcgui.gui.panels.shape_painting import paint_shape
from mcgui.gui.shared.theme import theme
from mcgui.gui.shared.widgets import Chooser, tooltip
from mcgui.plots.mechanisms import Mechanism, StateBox
from mcgui.plots.model import Plot

_ROOMY, _NARROWEST = (740, 380), 400  # Outside these sizes the whole drawing is scaled.
_REST = 25  # Following the car may take this share of the time, inverted, since painting holds up training.


class MechanismView(QWidget):
    pointed = Signal(object)  # A state, or None.

    def __init__(self) -> None:
        super().__init__()
        self.setMouseTracking(True)
        self.sketch: Mechanism | None = None
        self.value_chooser = Chooser("The value whose weights are shown", "chooser")
        self.value_chooser.setToolTip(
            tooltip("The value whose weights are shown. Auto: the one just updated, or the best.")
        )
        self.value_chooser.activated.connect(self._choose_value)
        self.chosen_value = ""  # The name of the value that the user chose, or "" for Auto.
        self.value_chooser.hide()
        self.readout = ""
        self.areas: list[StateBox] = []
        self._car: State | None = None
        self._rested_at = 0.0

    @property
    def scale(self) -> float:
        roomy = min(self.width() / _ROOMY[0], self.height() / _ROOMY[1])
        return max(min(max(11 / 12 * theme().scale, roomy), self.width() / _NARROWEST), 0.1)

    def show_plot(self, plot: Plot) -> None:
        sketch = plot.sketch
        assert isinstance(sketch, Mechanism)
        self.sketch = sketch.at(self._car) if self._car else sketch
        self._rested_at = 0.0  # It is painted anyway, so it may as well be where the car is.
        self.setAccessibleDescription(plot.note)
        titles = {"": "Auto"} | {name: name for name in sketch.choices}
        self.value_chooser.offer(titles, self.chosen_value if self.chosen_value in titles else "")
        self._apply_choice()

    def _choose_value(self) -> None:
        self.chosen_value = self.value_chooser.currentData()
        self._apply_choice()

    def _apply_choice(self) -> None:
        if self.sketch:
            chooser, index = self.value_chooser, self.value_chooser.currentIndex()
            # Only as wide as its present text, which leaves room for the panel's title.
            chooser.setFixedWidth(chooser.fontMetrics().horizontalAdvance(chooser.currentText()) + 38)
            self.sketch = self.sketch.choosing(index - 1 if index > 0 else None)
            self.update()

    def follow(self, car: State | None) -> None:
        self._car = car
        if car and self.sketch and self.isVisible() and time.perf_counter() > self._rested_at:
            moved = self.sketch if car == self.sketch.car else self.sketch.at(car)
            if moved is not self.sketch:
                self.sketch = moved
                self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.sketch is None:
            return
        began, scale, self.areas = time.perf_counter(), self.scale, []
        with np.errstate(all="ignore"), QPainter(self) as painter:
            painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
            painter.scale(scale, scale)
            for part in self.sketch.parts(self.width() / scale, self.height() / scale):
                self.areas.append(part) if isinstance(part, StateBox) else paint_shape(painter, part)
        self._rested_at = began + min(_REST * (time.perf_counter() - began), 0.2)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        place = complex(event.position().x(), event.position().y()) / self.scale
        for area in self.areas:
            if self.sketch and (state := area.state_at(place)) and self.sketch.holds(state):
                with np.errstate(all="ignore"):
                    self._point(state, area.describe(state))
                return
        self._point(None, "")

    def leaveEvent(self, event: QEvent) -> None:
        self._point(None, "")

    def _point(self, state: State | None, readout: str) -> None:
        self.readout = readout
        self.pointed.emit(state)
