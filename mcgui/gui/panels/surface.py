"""A map as a 3D surface that can be turned. It is drawn far to near with QPainter, since OpenGL may be missing."""

import math

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from mcgui.core.records import Array
from mcgui.gui.panels.axes import tick_labels
from mcgui.gui.panels.colour_maps import colours_of
from mcgui.gui.shared.theme import theme
from mcgui.plots.model import DEFAULT_ANGLES, Axis, Image, Plot, coarsened

_SIDE = 30
_HEIGHT = 1.25  # The box is 2 by 2 by this.
_CORNERS = ((-1, -1), (1, -1), (1, 1), (-1, 1))


class Surface(QWidget):
    """A widget that draws a map as a 3D surface, which the mouse or the keys can turn."""

    turned = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleDescription("Drag, or use Shift and the arrow keys, to turn the surface.")
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setCursor(Qt.CursorShape.OpenHandCursor)
        self.angles = DEFAULT_ANGLES
        self._plot: Plot | None = None
        self._dragged_from = QPointF()

    def show_plot(self, plot: Plot) -> None:
        self._plot = plot
        self.update()

    def turn(self, azimuth: float, elevation: float) -> None:
        self.angles = (self.angles[0] + azimuth, min(max(self.angles[1] + elevation, 5), 80))
        self.update()
        self.turned.emit()

    def reset(self) -> None:
        self.angles = DEFAULT_ANGLES
        self.turn(0, 0)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._dragged_from = event.position()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        moved, self._dragged_from = event.position() - self._dragged_from, event.position()
        self.turn(-moved.x() / 2, moved.y() / 2)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        turns = {Qt.Key.Key_Left: (10, 0), Qt.Key.Key_Right: (-10, 0), Qt.Key.Key_Up: (0, -5), Qt.Key.Key_Down: (0, 5)}
        turn = turns.get(Qt.Key(event.key()))
        self.turn(*turn) if turn else event.ignore()

    def _project(self, x: Array | float, y: Array | float, z: Array | float) -> Array:
        """Project points of the box to screen x, screen y and nearness. x and y run from -1 to 1, z from 0 to 1."""
        azimuth, elevation = map(math.radians, self.angles)
        toward = x * math.cos(azimuth) + y * math.sin(azimuth)
        across = y * math.cos(azimuth) - x * math.sin(azimuth)
        up = (z - 0.5) * _HEIGHT * math.cos(elevation) - toward * math.sin(elevation)
        margin = 30 * theme().scale  # For the labels, which do not grow with the surface.
        width, height = self.width() - 2.6 * margin, self.height() - margin
        zoom = max(min(width / 2.85, height / (2.85 * math.sin(elevation) + _HEIGHT * math.cos(elevation))), 1)
        x, y = self.width() / 2 + 0.8 * margin + zoom * across, height / 2 + 0.3 * margin - zoom * up
        return np.stack(np.broadcast_arrays(x, y, toward), axis=-1)

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._plot is None:
            return
        image = self._plot.of_type(Image)[0]
        _, low, high = image.shades()
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setFont(theme().font(11))
            self._paint_floor(painter, self._plot)
            self._paint_walls(painter, image.scale())
            self._paint_quads(painter, image, low, high)

    def _paint_quads(self, painter: QPainter, image: Image, low: float, high: float) -> None:
        """Paint the surface's faces from far to near, each coloured by its height and lit by its slope."""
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
        # Smooth edges alone would let the background through the seams, so each quad reaches a little past its own.
        points = corners[order, :, :2]
        outward = points - points.mean(axis=1, keepdims=True)
        points += 0.7 * outward / (np.linalg.norm(outward, axis=2, keepdims=True) + 1e-9)
        painter.setPen(QPen(QColor(0, 0, 0, 26), 0))
        for (a, b, c, d), colour in zip(points.tolist(), colours[order].tolist(), strict=True):
            painter.setBrush(QColor(colour))
            painter.drawConvexPolygon([QPointF(*a), QPointF(*b), QPointF(*c), QPointF(*d)])

    def _near_corner(self) -> tuple[float, float]:
        """The x and y of the floor's corner that is nearest to the viewer."""
        azimuth = math.radians(self.angles[0])
        return math.copysign(1, math.cos(azimuth)), math.copysign(1, math.sin(azimuth))

    def _paint_floor(self, painter: QPainter, plot: Plot) -> None:
        look, (near_x, near_y) = theme(), self._near_corner()
        painter.setPen(QPen(look.colour("border"), 1))
        painter.setBrush(look.colour("field"))
        painter.drawPolygon([self._on_screen(x, y) for x, y in _CORNERS])
        painter.setPen(look.colour("muted"))
        for axis, start, end in ((plot.x, (-1, near_y), (1, near_y)), (plot.y, (near_x, -1), (near_x, 1))):
            first, edge = self._on_screen(*start), self._on_screen(*end) - self._on_screen(*start)
            length = math.hypot(edge.x(), edge.y())
            out = QPointF(-edge.y(), edge.x()) * math.copysign(look.scale / length, edge.x())
            out.setX(1.5 * out.x())  # Words are wider than they are tall.
            for share, text in _ticks_along(axis, length / look.scale, 30):
                self._write_centred(painter, first + edge * share + out * 13, text)
            self._write_centred(painter, first + edge / 2 + out * 33, axis.label)

    def _paint_walls(self, painter: QPainter, axis: Axis) -> None:
        """Paint the vertical axis at the leftmost corner, with its levels along the two far walls."""
        look, (near_x, near_y) = theme(), self._near_corner()
        left, right = sorted([(near_x, -near_y), (-near_x, near_y)], key=lambda corner: self._on_screen(*corner).x())
        foot, top = self._on_screen(*left), self._on_screen(*left, 1)
        ticks = _ticks_along(axis, (foot.y() - top.y()) / look.scale, 15)
        painter.setPen(QPen(look.colour("border"), 1))
        for share, _ in ticks:
            painter.drawPolyline([self._on_screen(*corner, share) for corner in (left, (-near_x, -near_y), right)])
        painter.setPen(QPen(look.colour("muted"), 1))
        painter.drawLine(foot, top)
        widths = [painter.fontMetrics().horizontalAdvance(text) for _, text in ticks]
        for (share, text), width in zip(ticks, widths, strict=True):
            self._write_centred(painter, self._on_screen(*left, share) - QPointF(width / 2 + 5, 0), text)
        painter.save()
        painter.translate((foot + top) / 2 - QPointF(max(widths, default=0) + 15 * look.scale, 0))
        painter.rotate(-90)
        self._write_centred(painter, QPointF(), axis.label)
        painter.restore()

    def _on_screen(self, x: float, y: float, z: float = 0.0) -> QPointF:
        return QPointF(*self._project(x, y, z)[:2])

    @staticmethod
    def _write_centred(painter: QPainter, at: QPointF, text: str) -> None:
        painter.drawText(QRectF(at.x() - 200, at.y() - 20, 400, 40), Qt.AlignmentFlag.AlignCenter, text)


def _ticks_along(axis: Axis, pixels: float, room: float) -> list[tuple[float, str]]:
    """An axis's ticks: for each, its share of the way along the axis, and its label."""
    assert axis.limits
    low, high = axis.limits
    return [((tick - low) / (high - low), text) for tick, text in tick_labels(axis, low, high, pixels, room).items()]
