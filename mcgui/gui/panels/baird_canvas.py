"""Baird's seven states, with their live values and the transition taken."""

import math
import time

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPaintEvent, QPen
from PySide6.QtWidgets import QFrame

from mcgui.core.derivation import number
from mcgui.core.records import Array
from mcgui.gui.panels.scenes import BairdScene
from mcgui.gui.panels.shading import colours_of
from mcgui.gui.theme import theme
from mcgui.plots.model import Image

STATES, LOWER_STATE = 7, 6
_FORMULAS = (*(f"2w{digit}+w₈" for digit in "₁₂₃₄₅₆"), "w₇+2w₈")
_TRAVEL_SECONDS = 0.4
_CENTRE = Qt.AlignmentFlag.AlignCenter


class BairdCanvas(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("card")
        self.setAccessibleName("Baird's seven states")
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setMinimumSize(300, 190)
        self.scene: BairdScene | None = None
        self._since = 0.0

    def show_scene(self, scene: BairdScene) -> None:
        if self.scene is None or scene.step != self.scene.step:
            self._since = time.perf_counter()
        self.scene = scene
        self.setAccessibleDescription(self._caption(scene))
        self.update()

    def tick(self) -> None:
        if time.perf_counter() - self._since < 2 * _TRAVEL_SECONDS:
            self.update()

    @property
    def _radius(self) -> float:
        return min(self.width() / 15.5, self.height() / 9.5)

    def _centre(self, state: int) -> QPointF:
        if state == LOWER_STATE:
            return QPointF(self.width() / 2, 0.7 * self.height())
        return QPointF(self.width() * (0.5 + (state - 2.5) * 0.153), 0.39 * self.height())

    def _route(self, state: int, next_state: int) -> QPainterPath:
        """Solid routes go straight down. Dashed ones rise to a rail above the six, and drop from it."""
        start, end, radius = self._centre(state), self._centre(next_state), self._radius
        if next_state == LOWER_STATE and state != LOWER_STATE:
            start += QPointF(0, radius)
            gap = end - start
            route = QPainterPath(start)
            route.lineTo(end - gap * (radius + 2) / math.hypot(gap.x(), gap.y()))
        elif next_state == LOWER_STATE:
            route = QPainterPath(start + QPointF(0.95, -0.1) * radius)
            route.cubicTo(
                start + QPointF(2.4, -0.1) * radius,
                start + QPointF(2, 1.5) * radius,
                start + QPointF(0.85, 0.65) * radius,
            )
        else:
            rail, side = end.y() - 1.65 * radius, self._centre(0).x() - 1.35 * radius
            route = QPainterPath(start + (QPointF(-1, 0) if state == LOWER_STATE else QPointF(-0.5, -0.87)) * radius)
            if state == LOWER_STATE:
                route.lineTo(side, start.y())
            route.lineTo(route.currentPosition().x(), rail)
            route.lineTo(end.x(), rail)
            route.lineTo(end.x(), end.y() - radius - 2)
        return route

    @staticmethod
    def _caption(scene: BairdScene) -> str:
        if scene.solid is None:
            return "The estimated value of each state"
        if scene.transition:
            state, next_state, ratio = scene.transition
            return (
                f"{state + 1} → {next_state + 1}, {'solid' if next_state == LOWER_STATE else 'dashed'}, ρ = "
                f"{number(ratio, 3)}"
            )
        return (
            f"Sweep {scene.step:,}: all states at once" if scene.expected and scene.step else "Every true value is zero"
        )

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if (scene := self.scene) is None:
            return
        look = theme()
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setFont(look.font(13, bold=True))
            painter.setPen(look.colour("ink"))
            painter.drawText(
                QRectF(12, 7, self.width() - 24, 20 * look.scale), Qt.AlignmentFlag.AlignVCenter, self._caption(scene)
            )
            if scene.solid is None:
                self._paint_bars(painter, np.nan_to_num(scene.values, posinf=0, neginf=0))
                return
            for state in range(STATES):
                self._paint_route(painter, state, LOWER_STATE, look.colour("muted"), 1.2)
                if state != LOWER_STATE:
                    self._paint_route(painter, LOWER_STATE, state, look.colour("muted"), 1.2)
            if scene.transition:
                route = self._paint_route(painter, *scene.transition[:2], look.colour("accent"), 2.6)
                travelled = min((time.perf_counter() - self._since) / _TRAVEL_SECONDS, 1)
                if travelled < 1:
                    painter.drawEllipse(route.pointAtPercent(travelled), 5 * look.scale, 5 * look.scale)
            self._paint_states(painter, scene)
            painter.setFont(look.font(11))
            painter.setPen(look.colour("muted"))
            behaviour, target = scene.solid
            key = (
                f"Circles hold estimated values. The solid action is taken {behaviour:.0%} of the time, and "
                f"{target:.0%} by the policy being evaluated."
            )
            foot = QRectF(12, 0, self.width() - 24, self.height() - 6)
            painter.drawText(foot, Qt.AlignmentFlag.AlignBottom | Qt.TextFlag.TextWordWrap, key)

    def _paint_bars(self, painter: QPainter, values: Array) -> None:
        area = QRectF(self.rect()).adjusted(16, 40 * theme().scale, -16, -16)
        low, high = min(values.min(), 0.0), max(values.max(), 0.0)
        width, height = area.width() / len(values), area.height() / ((high - low) or 1.0)
        for state, value in enumerate(values.tolist()):
            top = area.top() + (high - max(value, 0.0)) * height
            bar = QRectF(area.left() + state * width, top, max(0.85 * width, 1), max(abs(value) * height, 1))
            painter.fillRect(bar, theme().colour("accent"))

    def _paint_route(
        self, painter: QPainter, state: int, next_state: int, colour: QColor, width: float
    ) -> QPainterPath:
        route, scale = self._route(state, next_state), theme().scale
        style = Qt.PenStyle.SolidLine if next_state == LOWER_STATE else Qt.PenStyle.DashLine
        painter.strokePath(route, QPen(colour, width * scale, style))
        tip, angle = route.pointAtPercent(1), -math.radians(route.angleAtPercent(0.999))
        barbs = [
            tip - QPointF(math.cos(angle + turn), math.sin(angle + turn)) * (5 + 2 * width) * scale
            for turn in (-0.4, 0.4)
        ]
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(colour)
        painter.drawPolygon([tip, *barbs])
        return route

    def _paint_states(self, painter: QPainter, scene: BairdScene) -> None:
        look, radius = theme(), self._radius
        with np.errstate(all="ignore"):
            reach = max(float(np.nan_to_num(np.abs(scene.values), posinf=0).max()), 12.0) * 1.6
            colours = colours_of(Image("", scene.values, "signed", limits=(-reach, reach)))
        for state, (value, colour) in enumerate(zip(scene.values, colours.tolist(), strict=True)):
            centre, here = self._centre(state), scene.transition is not None and scene.transition[1] == state
            painter.setBrush(QColor(*colour))
            painter.setPen(QPen(look.colour("accent" if here else "muted"), 3 if here else 1.2))
            painter.drawEllipse(centre, radius, radius)
            painter.setPen(QColor("#10131a"))
            text = number(round(value, 3), 3 if abs(value) < 1e3 else 1)
            for words, size, drop, bold in (
                (str(state + 1), 0.33, -0.62, False),
                (text, 0.5, -0.1, True),
                (_FORMULAS[state], 0.37, 0.43, False),
            ):
                painter.setFont(look.font(size * radius / look.scale, bold=bold))
                painter.drawText(
                    QRectF(centre.x() - 2 * radius, centre.y() + (drop - 1) * radius, 4 * radius, 2 * radius),
                    _CENTRE,
                    words,
                )
