"""A map as a 3D surface that can be turned. It is drawn far to near with QPainter, since OpenGL may be missing."""

import math

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from mcgui.core.records import Array
from mcgui.gui.panels.flat_axis import tick_labels
from mcgui.gui.panels.shading import colours_of
from mcgui.gui.theme import theme
from mcgui.plots.model import DEFAULT_ANGLES, Axis, Image, Plot, coarsened

_SIDE = 30
_HEIGHT = 1.25  # The box is 2 by 2 by this.


class Surface(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleDescription("Drag, or use Shift and the arrow keys, to turn the surface.")
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setCursor(Qt.CursorShape.OpenHandCursor)
        self.angles = DEFAULT_ANGLES
        self._plot: Plot | None = None
        self._held = QPointF()

    def show_plot(self, plot: Plot) -> None:
        self._plot = plot
        self.update()

    def turn(self, azimuth: float, elevation: float) -> None:
        self.angles = (self.angles[0] + azimuth, min(max(self.angles[1] + elevation, 5), 80))
        self.update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._held = event.position()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        moved, self._held = event.position() - self._held, event.position()
        self.turn(-moved.x() / 2, moved.y() / 2)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        turns = {Qt.Key.Key_Left: (10, 0), Qt.Key.Key_Right: (-10, 0), Qt.Key.Key_Up: (0, -5), Qt.Key.Key_Down: (0, 5)}
        turn = turns.get(Qt.Key(event.key()))
        self.turn(*turn) if turn else event.ignore()

    def _project(self, x: Array | float, y: Array | float, z: Array | float) -> Array:
        """Screen x, screen y and nearness, along the last axis. x and y run from -1 to 1, and z from 0 to 1."""
        azimuth, elevation = map(math.radians, self.angles)
        toward = x * math.cos(azimuth) + y * math.sin(azimuth)
        across = y * math.cos(azimuth) - x * math.sin(azimuth)
        up = (z - 0.42) * _HEIGHT * math.cos(elevation) - toward * math.sin(elevation)
        zoom = min(self.width() / 3.5, self.height() / (1.05 + 2.5 * math.sin(elevation) + 0.55 * math.cos(elevation)))
        return np.stack(
            np.broadcast_arrays(self.width() / 2 + zoom * across, self.height() * 0.46 - zoom * up, toward), axis=-1
        )

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._plot is None:
            return
        image = self._plot.of_type(Image)[0]
        _, low, high = image.shades()
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self._paint_floor(painter, self._plot)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
            self._paint_quads(painter, image, low, high)

    def _paint_quads(self, painter: QPainter, image: Image, low: float, high: float) -> None:
        values = np.clip(np.nan_to_num(coarsened(image.values, _SIDE), nan=low), low, high)
        x, y = np.meshgrid(*(np.linspace(-1, 1, count) for count in values.shape), indexing="ij")
        heights = (values - low) / (high - low)
        grid = self._project(x, y, heights)
        corners = np.stack([grid[:-1, :-1], grid[1:, :-1], grid[1:, 1:], grid[:-1, 1:]], axis=2).reshape(-1, 4, 3)
        middle = (values[:-1, :-1] + values[1:, 1:]) / 2
        slope = (heights[1:, 1:] - heights[:-1, :-1]) * len(values)
        lit = colours_of(image, middle)[..., :3] * (0.94 + 0.1 * np.tanh(slope / 3))[..., None]
        colours = (np.minimum(lit, 255).astype(int) @ [1 << 16, 1 << 8, 1]).ravel()
        order = np.argsort(corners[:, :, 2].sum(axis=1))
        painter.setPen(QPen(QColor(0, 0, 0, 34), 0))
        for (a, b, c, d), colour in zip(corners[order, :, :2].tolist(), colours[order].tolist(), strict=True):
            painter.setBrush(QColor(colour))
            painter.drawConvexPolygon([QPointF(*a), QPointF(*b), QPointF(*c), QPointF(*d)])

    def _paint_floor(self, painter: QPainter, plot: Plot) -> None:
        look = theme()
        painter.setFont(look.font(11))
        painter.setPen(QPen(look.colour("border"), 1))
        painter.setBrush(look.colour("field"))
        painter.drawPolygon([self._point(x, y) for x, y in ((-1, -1), (1, -1), (1, 1), (-1, 1))])
        painter.setPen(look.colour("muted"))
        azimuth = math.radians(self.angles[0])
        near_x, near_y = math.copysign(1, math.cos(azimuth)), math.copysign(1, math.sin(azimuth))
        for along, out, text in self._labels(plot.x):
            self._write(painter, self._point(along, near_y * out), text)
        for along, out, text in self._labels(plot.y):
            self._write(painter, self._point(near_x * out, along), text)

    @staticmethod
    def _labels(axis: Axis) -> list[tuple[float, float, str]]:
        assert axis.limits
        low, high = axis.limits
        ticks = [
            (2 * (tick - low) / (high - low) - 1, 1.25, text)
            for tick, text in tick_labels(axis, low, high, 150, 30).items()
        ]
        return [*ticks, (0, 1.75, axis.label)]

    def _point(self, x: float, y: float) -> QPointF:
        return QPointF(*self._project(x, y, 0.0)[:2])

    @staticmethod
    def _write(painter: QPainter, at: QPointF, text: str) -> None:
        painter.drawText(QRectF(at.x() - 100, at.y() - 20, 200, 40), Qt.AlignmentFlag.AlignCenter, text)
