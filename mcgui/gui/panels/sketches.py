"""The widgets that paint diagrams: of a Markov chain, and of how tiles or a network compute a value."""

import time

import numpy as np
from PySide6.QtCore import QEvent, QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QFont, QImage, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QFrame, QWidget

from mcgui.core.space import State
from mcgui.gui.panels.colour_maps import colours_of
from mcgui.gui.shared.theme import theme
from mcgui.gui.shared.widgets import Chooser, tooltip
from mcgui.plots.diagram.picture import Diagram
from mcgui.plots.mechanisms import Mechanism, StateBox
from mcgui.plots.model import Plot
from mcgui.plots.shapes import Dot, Pane, Picture, Segments, Shape, Stroke, Words

_TRAVEL_SECONDS = 0.4
_LARGEST_CHAIN, _SMALLEST_CHAIN = (500, 250), (400, 170)  # Outside these sizes the whole drawing is scaled.
_LARGEST_SKETCH, _NARROWEST_SKETCH = (740, 380), 400
_REST_PER_PAINT = 25  # A sketch follows the car in at most a 25th of the time, since painting holds up training.
_FONT_ZOOM = 4  # Fonts have whole sizes, so words are set larger and scaled down.


class ChainCanvas(QFrame):
    """A card with a chain's diagram, in which the latest move travels along its arrow."""

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("card")
        self.setAccessibleName("The chain's diagram")
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setMinimumSize(300, 190)
        self.scene: Diagram | None = None
        self._moved_at = 0.0

    def show_scene(self, scene: Diagram) -> None:
        if self.scene is None or scene.step != self.scene.step:
            self._moved_at = time.perf_counter()
        self.scene = scene
        self.setAccessibleDescription(scene.caption)
        self.update()

    def tick(self) -> None:
        if self.scene and self.scene.move and time.perf_counter() - self._moved_at < 2 * _TRAVEL_SECONDS:
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if (scene := self.scene) is None:
            return
        look = theme()
        area = QRectF(self.rect()).adjusted(8, 10 + 20 * look.scale, -8, -6)
        sizes = _LARGEST_CHAIN, _SMALLEST_CHAIN
        least, most = (min(area.width() / wide, area.height() / high) for wide, high in sizes)
        scale = max(least, min(most, look.scale), 0.1)
        travelled = (time.perf_counter() - self._moved_at) / _TRAVEL_SECONDS
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setFont(look.font(13, bold=True))
            painter.setPen(look.colour("ink"))
            heading = QRectF(12, 7, self.width() - 24, 20 * look.scale)
            painter.drawText(heading, Qt.AlignmentFlag.AlignVCenter, scene.caption)
            painter.setOpacity(1 if self.isEnabled() else 0.3)
            painter.translate(area.topLeft())
            painter.scale(scale, scale)
            for shape in scene.shapes(area.width() / scale, area.height() / scale, travelled):
                _paint_shape(painter, shape)


class MechanismView(QWidget):
    """The widget with a live diagram of how tile coding or a network computes the value of the car's state."""

    pointed = Signal(object)  # A state, or None.

    def __init__(self) -> None:
        super().__init__()
        self.setMouseTracking(True)
        self.sketch: Mechanism | None = None
        self.value_chooser = Chooser("The value whose weights are shown", "chooser")
        self.value_chooser.setToolTip(
            tooltip("The value whose weights are shown. Auto shows the action just updated, or else the greedy one.")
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
        least = min(self.width() / _LARGEST_SKETCH[0], self.height() / _LARGEST_SKETCH[1])
        return max(min(max(11 / 12 * theme().scale, least), self.width() / _NARROWEST_SKETCH), 0.1)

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
        """Redraw the diagram for the action or state value that the user chose in its drop-down list."""
        if self.sketch:
            chooser, index = self.value_chooser, self.value_chooser.currentIndex()
            # Only as wide as its present text, which leaves room for the panel's title.
            chooser.setFixedWidth(chooser.fontMetrics().horizontalAdvance(chooser.currentText()) + 38)
            self.sketch = self.sketch.choosing(index - 1 if index > 0 else None)
            self.update()

    def follow(self, car: State | None) -> None:
        """Redraw the diagram for the car's new state, unless it was painted too recently."""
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
                self.areas.append(part) if isinstance(part, StateBox) else _paint_shape(painter, part)
        self._rested_at = began + min(_REST_PER_PAINT * (time.perf_counter() - began), 0.2)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        place = complex(event.position().x(), event.position().y()) / self.scale
        for area in self.areas:
            if self.sketch and (state := area.state_at(place)) and self.sketch.holds(state):
                with np.errstate(all="ignore"):
                    self._set_readout(state, area.describe(state))
                return
        self._set_readout(None, "")

    def leaveEvent(self, event: QEvent) -> None:
        self._set_readout(None, "")

    def _set_readout(self, state: State | None, readout: str) -> None:
        self.readout = readout
        self.pointed.emit(state)


def _paint_shape(painter: QPainter, shape: Shape) -> None:
    look = theme()
    if isinstance(shape, Words):
        _paint_words(painter, shape)
    elif isinstance(shape, Picture):
        colours = np.ascontiguousarray(colours_of(shape.image).transpose(1, 0, 2)[::-1])
        picture = QImage(colours.data, colours.shape[1], colours.shape[0], QImage.Format.Format_RGBA8888)
        painter.drawImage(QRectF(*shape.box), picture)
    elif isinstance(shape, Pane):
        painter.setPen(QPen(look.colour(shape.colour, shape.rim), 0) if shape.rim else Qt.PenStyle.NoPen)
        painter.setBrush(look.colour(shape.colour, shape.fill) if shape.fill else Qt.BrushStyle.NoBrush)
        painter.drawRect(QRectF(*shape.box))
    elif isinstance(shape, Segments):
        painter.setPen(QPen(look.colour(shape.colour, shape.opacity), shape.width, c=Qt.PenCapStyle.FlatCap))
        painter.drawLines([QLineF(one.real, one.imag, other.real, other.imag) for one, other in shape.ends.tolist()])
    elif isinstance(shape, Dot):
        painter.setPen(QPen(look.colour("card"), 0))
        painter.setBrush(look.colour(shape.colour))
        painter.drawEllipse(QPointF(shape.place.real, shape.place.imag), shape.radius, shape.radius)
    elif isinstance(shape, Stroke):
        style = Qt.PenStyle.DashLine if shape.dashed else Qt.PenStyle.SolidLine
        painter.setPen(QPen(look.colour(shape.colour, shape.opacity), shape.width, style))
        painter.drawPolyline([QPointF(point.real, point.imag) for point in shape.points.tolist()])
    else:
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(look.colour(shape.colour, shape.opacity))
        painter.drawPolygon([QPointF(point.real, point.imag) for point in shape.points.tolist()])


def _paint_words(painter: QPainter, words: Words) -> None:
    look = theme()
    font = look.font(_FONT_ZOOM * words.size / look.scale, bold=words.bold)
    font.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
    painter.save()
    painter.translate(words.place.real, words.place.imag)
    painter.scale(1 / _FONT_ZOOM, 1 / _FONT_ZOOM)
    painter.setFont(font)
    wide, high = painter.fontMetrics().horizontalAdvance(words.text), painter.fontMetrics().capHeight()
    left = -wide * {"left": 0, "center": 0.5, "right": 1}[words.align]
    if words.backed:
        painter.fillRect(
            QRectF(left - 2 * _FONT_ZOOM, -0.8 * high, wide + 4 * _FONT_ZOOM, 1.6 * high), look.colour("card")
        )
    painter.setPen(look.colour(words.colour))
    painter.drawText(QPointF(left, high / 2), words.text)
    painter.restore()
