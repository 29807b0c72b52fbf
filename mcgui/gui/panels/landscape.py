"""Painting the hill and its cars. It needs no widget, so animations are exported with the same code."""

import functools
import math
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QImage, QLinearGradient, QPainter, QPainterPath, QPen, QPolygonF, QRadialGradient

from mcgui.core.records import Array
from mcgui.envs.car import ACTION_NAMES, COAST, LEFT_WALL, TOP_SPEED, Car
from mcgui.gui.panels.axes import tick_labels
from mcgui.gui.shared.theme import theme
from mcgui.learners.parts.derivation import number
from mcgui.plots.model import Axis
from mcgui.plots.palette import DARK

_Positions = TypeVar("_Positions", float, Array)
_CENTRE, _LEFT = Qt.AlignmentFlag.AlignCenter, Qt.AlignmentFlag.AlignVCenter
_WHEEL, _AXLE = 5.0, 12.0  # In the car's own units, in which it is 40 long.


class Pose(NamedTuple):
    """A car's state and throttle at one moment, which is all that is needed to draw it."""

    position: float
    velocity: float = 0.0
    throttle: float = 0.0
    gradual: bool = False  # Whether the throttle may be any number, and not just -1, 0 or 1.
    chances: tuple[float, ...] = ()  # Of the three actions here, under a stochastic policy.

    @property
    def action(self) -> int:
        return COAST + int(np.sign(self.throttle))


def _round_pen(colour: QColor, width: float) -> QPen:
    return QPen(colour, width, Qt.PenStyle.SolidLine, Qt.PenCapStyle.RoundCap, Qt.PenJoinStyle.RoundJoin)


def _fill(painter: QPainter, brush: QColor | QLinearGradient | QRadialGradient) -> None:
    """Make the painter fill its next shapes with this brush, and give them no outline."""
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(brush)


def _gradient(top: float, bottom: float, first: QColor, last: QColor) -> QLinearGradient:
    gradient = QLinearGradient(0, top, 0, bottom)
    gradient.setColorAt(0, first)
    gradient.setColorAt(1, last)
    return gradient


@dataclass(frozen=True)
class Landscape:
    """The hill at one size in pixels. It converts positions to pixels, and paints the scenery and cars."""

    car: Car
    width: int
    height: int

    @property
    def unit(self) -> float:
        """Pixels in one unit of the car's drawing."""
        return min(self.width / 410, self.height / 215)

    @property
    def _span(self) -> tuple[float, float]:
        """The car positions that lie at the left and right edges of the hill's picture."""
        length = self.car.right_bound - LEFT_WALL
        return LEFT_WALL - 0.125 * length, self.car.right_bound + 0.085 * length

    def ground(self, position: float) -> QPointF:
        """The point of the road on the screen, at one of the car's positions."""
        return QPointF(*self.grounds(position))

    def grounds(self, positions: _Positions) -> tuple[_Positions, _Positions]:
        """The road's x and y on the screen, at one position or at each in an array."""
        (left, right), rise = self._span, min(0.235 * self.height, 0.19 * self.width)
        return self.width * (positions - left) / (right - left), 0.83 * self.height - rise * (1 + np.sin(3 * positions))

    def position_at(self, x: float) -> float:
        """The car's position at an x of the screen, kept between the wall and the goal."""
        left, right = self._span
        return min(max(left + (right - left) * x / self.width, LEFT_WALL), self.car.goal - 1e-6)

    def paint_background(self, painter: QPainter) -> None:
        """Fill a widget with the scenery, from a cached picture, and make what is painted next smooth."""
        density, style = painter.device().devicePixelRatioF(), (theme().colours is DARK, theme().scale)
        painter.drawImage(0, 0, _scenery_card(self, density, style))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)

    def paint_scenery(self, painter: QPainter) -> None:
        """Paint all that never moves: the sky, the hills, the wall, the road and its scale."""
        look, width, height, unit = theme(), self.width, self.height, self.unit
        sky = _gradient(0, 0.8 * height, look.colour("sky_top"), look.colour("sky_low"))
        painter.fillRect(QRectF(0, 0, width, height), sky)
        sun = QPointF(0.53 * width, 0.36 * height)
        halo = QRadialGradient(sun, 60 * unit)
        for place, alpha in ((0, 0.95), (0.22, 0.95), (0.24, 0.3), (1, 0)):
            halo.setColorAt(place, QColor(255, 250, 226, round(255 * alpha)))
        _fill(painter, halo)
        painter.drawEllipse(sun, 60 * unit, 60 * unit)
        shares = np.linspace(0, 1, 120)
        for level, phase, alpha in ((0.53, 0.4, 0.55), (0.64, 2.6, 0.9)):
            ridge = level + 0.045 * np.sin(11 * shares + phase) + 0.02 * np.sin(27 * shares + 3 * phase)
            _fill(painter, look.colour("far_hill", alpha))
            self._paint_below(painter, [QPointF(x, y) for x, y in zip(shares * width, ridge * height, strict=True)])
        self._paint_wall(painter)
        road = [self.ground(position) + QPointF(0, 1.3 * unit) for position in np.linspace(*self._span, 200)]
        _fill(painter, _gradient(0.35 * height, height, look.colour("hill_top"), look.colour("hill_low")))
        self._paint_below(painter, road)
        painter.setPen(_round_pen(look.colour("road"), 2.6 * unit))
        painter.drawPolyline(road)
        painter.setFont(look.font(11))
        for position, text in tick_labels(Axis(""), LEFT_WALL, self.car.right_bound, 200, 30).items():
            x = self.ground(position).x()
            painter.setPen(_round_pen(QColor(255, 255, 255, 215), 1))
            painter.drawLine(QPointF(x, height - 4), QPointF(x, height))
            painter.drawText(QRectF(x - 40, height - 4 - 16 * look.scale, 80, 16 * look.scale), _CENTRE, text)

    def _paint_below(self, painter: QPainter, line: list[QPointF]) -> None:
        painter.drawPolygon(QPolygonF([*line, QPointF(self.width, self.height), QPointF(0, self.height)]))

    def _paint_wall(self, painter: QPainter) -> None:
        """Paint the left wall, half a car behind the last position, where the bumper meets it."""
        unit, foot = self.unit, self.ground(LEFT_WALL)
        right, bottom = foot.x() - 19 * unit, foot.y() + 6 * unit
        painter.setPen(QPen(theme().colour("sky_low"), 0.7 * unit))
        for course in range(10):
            for start, length in ((0, 7), (7, 14)) if course % 2 else ((0, 12), (12, 9)):
                painter.setBrush(QColor("#b5735a").darker(100 + 9 * ((course + start) % 3)))
                left, top = right - (start + length) * unit, bottom - (course + 1) * 6 * unit
                painter.drawRect(QRectF(left, top, length * unit, 6 * unit))

    def paint_flag(self, painter: QPainter, reached: bool) -> None:
        look = theme()
        painter.save()
        painter.translate(self.ground(self.car.goal))
        painter.scale(self.unit, self.unit)
        cloth = QPainterPath(QPointF(0, -44))
        cloth.cubicTo(7, -47, 13, -40, 21, -43)
        cloth.lineTo(21, -30)
        cloth.cubicTo(13, -27, 7, -34, 0, -31)
        _fill(painter, look.colour("optimum") if reached else QColor("#ffc533"))
        painter.drawPath(cloth)
        painter.setPen(_round_pen(look.colour("road"), 1.8))
        painter.drawLine(QPointF(0, 0), QPointF(0, -45))
        painter.restore()

    def paint_car(
        self, painter: QPainter, pose: Pose, colour: str = "car", name: str = "", row: int = 0, ghost: bool = False
    ) -> None:
        """Paint a car, with its name in a `row` above it or, at -1, below it. Rows let two names pass each other."""
        look, unit, centre = theme(), self.unit, self.ground(pose.position)
        # Both wheels stand on the road, an axle's length apart along it.
        tangent = self.ground(pose.position + 0.001) - centre
        reach = 0.001 * _AXLE * unit / math.hypot(tangent.x(), tangent.y())
        back, front = self.ground(pose.position - reach), self.ground(pose.position + reach)
        painter.save()
        painter.setOpacity(0.6 if ghost else 1)
        painter.translate((back + front) / 2)
        painter.rotate(math.degrees(math.atan2(front.y() - back.y(), front.x() - back.x())))
        painter.scale(unit, unit)
        _paint_car_body(painter, look.colour(colour))
        for axle in (-_AXLE, _AXLE):
            _paint_wheel(painter, QPointF(axle, -_WHEEL), 1.2 * centre.x() / (unit * _WHEEL))
        if pose.throttle and not ghost:
            _paint_push(painter, pose.throttle, look.colour(ACTION_NAMES[pose.action]))
        painter.restore()
        if name:
            painter.setFont(look.font(11, bold=True))
            tall = 17 * look.scale
            rise = -0.9 * tall if row < 0 else 36 * unit + tall * row
            half = painter.fontMetrics().horizontalAdvance(name) / 2 + 7
            x = min(max(centre.x(), half), self.width - half)
            tag = QRectF(x - half, centre.y() - rise - tall / 2, 2 * half, tall - 1)
            _paint_pill(painter, tag, look.colour("card", 0.85))
            painter.setPen(look.colour(colour))
            painter.drawText(tag, _CENTRE, name)

    def paint_dashboard(self, painter: QPainter, pose: Pose, caption: str) -> None:
        """Paint the caption, the action or throttle, and the velocity, in the top left corner."""
        look = theme()
        scale = look.scale
        painter.setFont(look.font(13, bold=True))
        painter.setPen(look.colour("ink"))
        room = self._sky_width(27 * scale) - 12
        text = painter.fontMetrics().elidedText(caption, Qt.TextElideMode.ElideRight, int(room))
        painter.drawText(QRectF(12, 7, room, 20 * scale), _LEFT, text)
        top, tall, wide = 11 + 20 * scale, 17 * scale, 52 * scale
        painter.setFont(look.font(11))
        (_paint_throttle if pose.gradual else _paint_actions)(painter, QRectF(12, top, 3 * wide, tall), pose)
        left, right = 12 + 3 * wide + 10 * scale, self._sky_width(top + tall)
        words = painter.fontMetrics().horizontalAdvance("velocity −0.000")
        # In a small picture the gauge shrinks and then gives way, so that the words keep clear of the flag.
        if (length := min(right - left - words - 6, 64 * scale)) > 24 * scale:
            _paint_gauge(painter, QRectF(left, top + tall / 2 - 3 * scale, length, 6 * scale), pose.velocity)
            left += length + 6
        if left + words <= right + 1:
            painter.setPen(look.colour("ink"))
            painter.drawText(
                QRectF(left, top, 2 * words, tall), _LEFT, f"velocity {number(round(pose.velocity, 3), 3)}"
            )

    def _sky_width(self, bottom: float) -> float:
        """How far to the right text on the hill may reach, if it ends at this y, without touching the flag."""
        foot = self.ground(self.car.goal)
        return (foot.x() if bottom > foot.y() - 47 * self.unit else self.width) - 6


def _paint_gauge(painter: QPainter, gauge: QRectF, velocity: float) -> None:
    """Paint the car's velocity as a bar from the middle of a box."""
    _paint_pill(painter, gauge, theme().colour("card", 0.7))
    bar = QRectF(gauge.center().x(), gauge.top(), gauge.width() / 2 * velocity / TOP_SPEED, gauge.height())
    painter.fillRect(bar.normalized().adjusted(-0.5, 0, 0.5, 0), theme().colour("ink"))


@functools.lru_cache(maxsize=2)  # Watch's hill and the swarm's.
def _scenery_card(landscape: Landscape, density: float, _theme: tuple[bool, float]) -> QImage:
    """A picture of the hill's scenery with round corners. The theme is an argument only for the cache's sake."""
    picture = QImage(QSize(landscape.width, landscape.height) * density, QImage.Format.Format_RGB32)
    picture.setDevicePixelRatio(density)
    with QPainter(picture) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        landscape.paint_scenery(painter)
        corners, whole = QPainterPath(), QRectF(0, 0, landscape.width, landscape.height)
        corners.addRect(whole)
        corners.addRoundedRect(whole, 10, 10)
        painter.fillPath(corners, theme().colour("window"))
    return picture


def _paint_pill(painter: QPainter, pill: QRectF, colour: QColor) -> None:
    _fill(painter, colour)
    painter.drawRoundedRect(pill, pill.height() / 2, pill.height() / 2)


def _paint_actions(painter: QPainter, box: QRectF, pose: Pose) -> None:
    """Paint the three actions' names, with the present one lit, and below each its probability if it has one."""
    look, wide = theme(), box.width() / len(ACTION_NAMES)
    _fill(painter, look.colour("card", 0.85 if pose.chances else 0.7))
    below = 5 + 5 * look.scale + box.height() if pose.chances else 0  # They may lie over the wall.
    painter.drawRoundedRect(box.adjusted(0, 0, 0, below), box.height() / 2, box.height() / 2)
    for action, name in enumerate(ACTION_NAMES):
        cell = QRectF(box.left() + action * wide, box.top(), wide, box.height())
        if action == pose.action:
            _paint_pill(painter, cell, look.colour(name))
        painter.setPen(QColor("#0d1226") if action == pose.action else look.colour("muted"))
        painter.drawText(cell, _CENTRE, name)
        if pose.chances and math.isfinite(chance := pose.chances[action]):
            bar = QRectF(cell.left() + 4, cell.bottom() + 4, wide - 8, 5 * look.scale)
            _paint_pill(painter, bar, look.colour("border"))
            _paint_pill(painter, bar.adjusted(0, 0, (chance - 1) * bar.width(), 0), look.colour(name))
            painter.setPen(look.colour("ink"))
            painter.drawText(cell.translated(0, bar.bottom() - cell.top()), _CENTRE, f"{chance:.0%}")


def _paint_throttle(painter: QPainter, box: QRectF, pose: Pose) -> None:
    """Paint a continuous throttle as a bar from the middle of a box, with its number on the empty side."""
    look, half = theme(), box.width() / 2
    _paint_pill(painter, box, look.colour("card", 0.7))
    outline = QPainterPath()
    outline.addRoundedRect(box, box.height() / 2, box.height() / 2)
    bar = QPainterPath()
    bar.addRect(QRectF(box.center().x(), box.top(), half * pose.throttle, box.height()).normalized())
    painter.fillPath(outline.intersected(bar), look.colour(ACTION_NAMES[pose.action]))
    painter.fillRect(QRectF(box.center().x() - 0.5, box.top(), 1, box.height()), look.colour("muted"))
    painter.setPen(look.colour("ink"))
    empty = box.adjusted(half, 0, 0, 0) if pose.throttle < 0 else box.adjusted(0, 0, -half, 0)
    painter.drawText(empty, _CENTRE, f"throttle {abs(pose.throttle):.0%}")


def _paint_car_body(painter: QPainter, colour: QColor) -> None:
    body = QPainterPath(QPointF(-19, -5))
    body.cubicTo(-21, -8, -21, -13, -17, -14.5)
    body.cubicTo(-14, -22, -11, -24, -3, -24)
    body.cubicTo(4, -24, 7, -21, 10.5, -15)
    body.cubicTo(18, -14, 21.5, -12, 20, -5)
    _fill(painter, _gradient(-24, -5, colour.lighter(112), colour.darker(108)))
    painter.drawPath(body)
    glass = QPainterPath(QPointF(-13.5, -15))
    glass.cubicTo(-11.5, -20, -10, -22, -3, -22)
    glass.cubicTo(2.5, -22, 5, -20, 7.5, -15)
    painter.setBrush(QColor("#e4f2ff"))
    painter.drawPath(glass)
    painter.setBrush(colour)
    painter.drawRect(QRectF(-4, -22.5, 1.6, 8))
    painter.setBrush(QColor("#ffe9a8"))
    painter.drawEllipse(QPointF(18.2, -10.6), 1.7, 1.4)


def _paint_wheel(painter: QPainter, hub: QPointF, turn: float) -> None:
    _fill(painter, QColor("#161a22"))
    painter.drawEllipse(hub, _WHEEL, _WHEEL)
    painter.setBrush(QColor("#dfe3ea"))
    painter.drawEllipse(hub, 3.1, 3.1)
    painter.setPen(_round_pen(QColor("#4b5365"), 1))
    for spoke in range(3):
        angle = turn + spoke * math.tau / 3
        painter.drawLine(hub, hub + QPointF(math.cos(angle), math.sin(angle)) * 2.8)


def _paint_push(painter: QPainter, throttle: float, colour: QColor) -> None:
    """Paint two chevrons on the side that the car pushes towards. They grow with the throttle."""
    painter.setPen(_round_pen(colour, 1.2 + 1.2 * abs(throttle)))
    side, size = math.copysign(1, throttle), math.sqrt(abs(throttle))
    for x in (25, 25 + 6 * size):
        corners = (x, -12.5 - 4.5 * size), (x + 4 * size, -12.5), (x, -12.5 + 4.5 * size)
        painter.drawPolyline([QPointF(side * across, up) for across, up in corners])
