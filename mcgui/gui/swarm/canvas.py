"""The hill with a car for each seed. Those that have arrived park under the flag, in their order."""

import math

import numpy as np
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QLinearGradient, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from mcgui.core.records import Array
from mcgui.envs.car import Car
from mcgui.gui.panels.landscape import Landscape
from mcgui.gui.shared.theme import theme
from mcgui.gui.swarm.seeds import SEEDS, Heat
from mcgui.gui.swarm.sprites import SPRITE, Sprites
from mcgui.learners.parts.derivation import number
from mcgui.plots.palette import ordered_colour

_SHADES = 12
_CAR_SIZE = 0.55  # Beside a single car.
_LOT_COLUMNS = 10
_LOT_ROWS = math.ceil(SEEDS / _LOT_COLUMNS)
_LEFT, _CENTRE = Qt.AlignmentFlag.AlignVCenter, Qt.AlignmentFlag.AlignCenter


class SwarmCanvas(QWidget):
    """A moving car is hard to point at, so it stays chosen until the pointer moves again."""

    picked = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("A car for each seed. Up and Down choose one, and Enter opens it.")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMouseTracking(True)
        self.setMinimumSize(480, 230)
        self.car: Car | None = None
        self.heat: Heat | None = None
        self.frame, self.by_return = 0.0, False
        self.pointed: int | None = None  # A seed.
        self._unit = 1.0
        self._pictures: tuple[object, Sprites, Sprites] | None = None

    @property
    def step(self) -> int:
        return int(self.heat.times[int(self.frame)]) if self.heat else 0

    @property
    def _landscape(self) -> Landscape:
        assert self.car
        return Landscape(self.car, self.width(), self.height())

    def positions(self) -> Array:
        """Between two frames a car glides, unless steps were left out there."""
        assert self.heat
        times, frame = self.heat.times, int(self.frame)
        following = min(frame + 1, len(times) - 1)
        share = self.frame - frame if times[following] - times[frame] <= 4 else 0.0
        return (1 - share) * self.heat.positions[:, frame] + share * self.heat.positions[:, following]

    def places(self) -> Array:
        """Of each car on the screen: x, y, its tilt and its size."""
        assert self.heat
        landscape, positions = self._landscape, self.positions()
        (x, y), (ahead, above) = landscape.grounds(positions), landscape.grounds(positions + 0.001)
        places = np.column_stack([x, y, np.arctan2(above - y, ahead - x), np.ones(len(x))])
        parked = np.flatnonzero(self._parked())
        rows, columns = np.divmod(np.argsort(np.argsort(self.heat.steps[parked], kind="stable")), _LOT_COLUMNS)
        lot = self._lot()
        wide, tall = lot.width() / _LOT_COLUMNS, lot.height() / _LOT_ROWS
        size = min(wide / SPRITE.width(), tall / SPRITE.height()) / (_CAR_SIZE * landscape.unit)
        places[parked, 0], places[parked, 1] = lot.left() + (columns + 0.5) * wide, lot.top() + (rows + 1) * tall
        places[parked, 2:] = 0, min(size, 1)
        return places

    def _parked(self) -> Array:
        assert self.heat
        return self.heat.arrived & (self.heat.steps <= self.step)

    def _lot(self) -> QRectF:
        left = 0.765 * self.width()
        top = self._landscape.ground(self._landscape.position_at(left)).y() + 22
        top = min(top, 0.62 * self.height())
        return QRectF(left, top, 0.215 * self.width(), self.height() - top - 14 - 16 * theme().scale)

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.car is None or self.heat is None:
            return
        (sprites, chosen), heat, places = self._drawn(), self.heat, self.places()
        parked, count = int(self._parked().sum()), len(heat.seeds)
        with QPainter(self) as painter:
            self._landscape.paint_background(painter)
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            self._landscape.paint_flag(painter, parked > 0)
            if parked:
                painter.setPen(Qt.PenStyle.NoPen)
                painter.setBrush(theme().colour("card", 0.75))
                lot = self._lot()
                lot.setHeight(lot.height() * math.ceil(parked / _LOT_COLUMNS) / _LOT_ROWS)
                painter.drawRoundedRect(lot.adjusted(-6, -5, 6, 6), 8, 8)
            # Cars that did equally well have one colour.
            scores = -heat.returns if self.by_return else heat.steps
            shades = np.searchsorted(scores, scores) * _SHADES // max(count, 1)
            sprites.paint(painter, places[::-1] * (1, 1, 1, _CAR_SIZE), shades[::-1])
            self._paint_words(painter, parked, count)
            for rank in np.flatnonzero(heat.seeds == self.pointed).tolist():
                chosen.paint(painter, places[[rank]] * (1, 1, 1, 1.35 * _CAR_SIZE), np.zeros(1))
                self._paint_tag(painter, QPointF(*places[rank, :2]), self.tag(rank))

    def tag(self, rank: int) -> str:
        assert self.heat
        heat = self.heat
        result = f"{heat.steps[rank]:,} steps" if heat.arrived[rank] else f"cut off at {heat.steps[rank]:,} steps"
        if self.by_return:
            result += f", return {number(round(heat.returns[rank], 1))}"
        return f"Seed {heat.seeds[rank]}: {result}"

    def _paint_words(self, painter: QPainter, parked: int, count: int) -> None:
        assert self.heat
        look, left = theme(), 0.13 * self.width()
        scale = look.scale
        painter.setPen(look.colour("ink"))
        painter.setFont(look.font(20, bold=True))
        painter.drawText(QRectF(left, 10, self.width(), 28 * scale), _LEFT, f"Episode {self.heat.episode:,}")
        painter.setFont(look.font(13))
        state = f"Step {self.step:,}: {parked} of {count} have arrived" if count else "No seed has made it yet"
        if diverged := self.heat.diverged:
            state = f"{state}; {diverged} more diverged" if count else f"{diverged} seeds diverged before this episode"
        painter.drawText(QRectF(left, 10 + 28 * scale, self.width(), 20 * scale), _LEFT, state)
        bar = QRectF(0.5 * self.width(), 10 + 11 * scale, 110 * scale, 7 * scale)
        ramp = QLinearGradient(bar.topLeft(), bar.topRight())
        for shade in range(_SHADES):
            ramp.setColorAt(shade / (_SHADES - 1), look.colour(ordered_colour(shade, _SHADES)))
        painter.setFont(look.font(11))
        best, worst = ("best return", "worst") if self.by_return else ("quickest", "slowest")
        line = QRectF(bar.left() - 206, 10, 200, 28 * scale)
        painter.drawText(line, _LEFT | Qt.AlignmentFlag.AlignRight, best)
        painter.drawText(line.translated(bar.width() + 212, 0), _LEFT, worst)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(ramp)
        painter.drawRoundedRect(bar, 3, 3)

    def _paint_tag(self, painter: QPainter, foot: QPointF, text: str) -> None:
        look = theme()
        painter.setFont(look.font(12, bold=True))
        wide, tall = painter.fontMetrics().horizontalAdvance(text) + 18, 24 * look.scale
        left = min(max(foot.x() - wide / 2, 4), self.width() - wide - 4)
        box = QRectF(left, foot.y() - 24 * self._unit - tall, wide, tall)
        painter.setPen(QPen(look.colour("car"), 1.5))
        painter.drawLine(QPointF(foot.x(), box.bottom()), QPointF(foot.x(), box.bottom() + 7 * self._unit))
        painter.setBrush(look.colour("card"))
        painter.drawRoundedRect(box, 7, 7)
        painter.setPen(look.colour("ink"))
        painter.drawText(box, _CENTRE, text)

    def _drawn(self) -> tuple[Sprites, Sprites]:
        """The scenery, the cars of the swarm, and the one that is pointed at."""
        landscape, density = self._landscape, self.devicePixelRatioF()
        self._unit = landscape.unit
        key = landscape, density, theme().scale, id(theme().colours)
        if self._pictures is None or self._pictures[0] != key:
            colours = [ordered_colour(shade, _SHADES) for shade in range(_SHADES)]
            sprites = Sprites(landscape, colours, _CAR_SIZE * density), Sprites(landscape, ["car"], density)
            self._pictures = key, *sprites
        return self._pictures[1:]

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.pointed = None
        if self.heat and len(self.heat.seeds):
            (x, y, tilt, size), length = self.places().T, _CAR_SIZE * self._landscape.unit
            rise = 12 * length * size
            gaps = np.hypot(
                x + rise * np.sin(tilt) - event.position().x(), y - rise * np.cos(tilt) - event.position().y()
            )
            if gaps.min() < 30 * length:
                self.pointed = int(self.heat.seeds[gaps.argmin()])
        self.setCursor(Qt.CursorShape.ArrowCursor if self.pointed is None else Qt.CursorShape.PointingHandCursor)
        self.update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.pointed is None:
            self.mouseMoveEvent(event)
        if event.button() == Qt.MouseButton.LeftButton and self.pointed is not None:
            self.picked.emit(self.pointed)

    def leaveEvent(self, event: QEvent) -> None:
        self.pointed = None
        self.update()

    def point_at_next(self, direction: int) -> None:
        """From the best car to the worst."""
        if self.heat and len(seeds := self.heat.seeds):
            ranks = np.flatnonzero(seeds == self.pointed)
            self.pointed = int(seeds[(ranks[0] + direction) % len(seeds) if len(ranks) else min(direction, 0)])
            self.update()
