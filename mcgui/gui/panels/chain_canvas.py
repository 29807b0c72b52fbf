"""A chain's diagram on a card, with the latest move travelling along its arrow."""

import time

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QFont, QPainter, QPaintEvent, QPen, QPolygonF
from PySide6.QtWidgets import QFrame

from mcgui.gui.theme import theme
from mcgui.plots.diagram.picture import Diagram
from mcgui.plots.shapes import Patch, Shape, Stroke, Words

_TRAVEL_SECONDS = 0.4
_ROOMY, _CRAMPED = (500, 250), (400, 170)  # Outside these sizes the whole drawing is scaled.
_FINE = 4  # Fonts have whole sizes, so words are set larger and scaled down.


class ChainCanvas(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("card")
        self.setAccessibleName("The chain's diagram")
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setMinimumSize(300, 190)
        self.scene: Diagram | None = None
        self._since = 0.0

    def show_scene(self, scene: Diagram) -> None:
        if self.scene is None or scene.step != self.scene.step:
            self._since = time.perf_counter()
        self.scene = scene
        self.setAccessibleDescription(scene.caption)
        self.update()

    def tick(self) -> None:
        if self.scene and self.scene.move and time.perf_counter() - self._since < 2 * _TRAVEL_SECONDS:
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if (scene := self.scene) is None:
            return
        look = theme()
        area = QRectF(self.rect()).adjusted(8, 10 + 20 * look.scale, -8, -6)
        roomy, cramped = (min(area.width() / wide, area.height() / high) for wide, high in (_ROOMY, _CRAMPED))
        scale = max(roomy, min(cramped, look.scale), 0.1)
        travelled = (time.perf_counter() - self._since) / _TRAVEL_SECONDS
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
                _paint(painter, shape)


def _paint(painter: QPainter, shape: Shape) -> None:
    if isinstance(shape, Words):
        _write(painter, shape)
        return
    colour = theme().colour(shape.colour, shape.opacity)
    points = QPolygonF([QPointF(point.real, point.imag) for point in shape.points.tolist()])
    if isinstance(shape, Stroke):
        painter.setPen(QPen(colour, shape.width, Qt.PenStyle.DashLine if shape.dashed else Qt.PenStyle.SolidLine))
        painter.drawPolyline(points)
    elif isinstance(shape, Patch):
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(colour)
        painter.drawPolygon(points)


def _write(painter: QPainter, words: Words) -> None:
    look = theme()
    font = look.font(_FINE * words.size / look.scale, bold=words.bold)
    font.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
    painter.save()
    painter.translate(words.place.real, words.place.imag)
    painter.scale(1 / _FINE, 1 / _FINE)
    painter.setFont(font)
    wide, high = painter.fontMetrics().horizontalAdvance(words.text), painter.fontMetrics().capHeight()
    left = -wide * {"left": 0, "center": 0.5, "right": 1}[words.align]
    if words.backed:
        painter.fillRect(QRectF(left - 2 * _FINE, -0.8 * high, wide + 4 * _FINE, 1.6 * high), look.colour("card"))
    painter.setPen(look.colour(words.colour))
    painter.drawText(QPointF(left, high / 2), words.text)
    painter.restore()
