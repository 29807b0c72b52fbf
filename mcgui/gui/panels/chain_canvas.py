"""A chain's diagram on a card, with the latest move travelling along its arrow."""

import time

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QFrame

from mcgui.gui.panels.shape_painting import paint_shape
from mcgui.gui.shared.theme import theme
from mcgui.plots.diagram.picture import Diagram

_TRAVEL_SECONDS = 0.4
_ROOMY, _CRAMPED = (500, 250), (400, 170)  # Outside these sizes the whole drawing is scaled.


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
                paint_shape(painter, shape)
