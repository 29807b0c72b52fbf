"""The hill with a car for each seed. Those that have arrived park under the flag, in their order."""

import math
from collections.abc import Sequence

import numpy as np
from pyqtgraph.Qt.internals import PrimitiveArray
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QLinearGradient, QMouseEvent, QPainter, QPaintEvent, QPen, QPixmap
from PySide6.QtWidgets import QWidget

from mcgui.core.records import Array
from mcgui.envs.car import Car
from mcgui.gui.panels.landscape import Landscape, Pose
from mcgui.gui.shared.key_names import with_key_names
from mcgui.gui.shared.theme import theme
from mcgui.gui.swarm.seeds import SEEDS, SwarmEpisode
from mcgui.learners.parts.derivation import number
from mcgui.plots.palette import ordered_colour

_SHADES = 12
_CAR_SIZE = 0.55  # Beside a single car.
_PARK_COLUMNS = 10
_PARK_ROWS = math.ceil(SEEDS / _PARK_COLUMNS)
_LEFT, _CENTRE = Qt.AlignmentFlag.AlignVCenter, Qt.AlignmentFlag.AlignCenter
_SPRITE = QRectF(-22, -26, 44, 27)  # Around the middle of its wheels' track, in the car's own units.
_VALLEY = -math.pi / 6  # Where a car stands level.


class Sprites:
    """One image with a car in each colour, from which the swarm's hundred cars are painted in a single Qt call.

    Each call of the painter hands the GIL to the threads that train, and waits to get it back. A call for each car made
    frames late.
    """

    def __init__(self, landscape: Landscape, colours: Sequence[str], size: float) -> None:
        self._unit, self._zoom = landscape.unit, 1.5 * size  # A car that is turned needs pixels to spare.
        self._cell = _SPRITE.size() * self._unit * self._zoom
        self._pitch = math.ceil(self._cell.width()) + 2
        self._sheet = QPixmap(self._pitch * len(colours), math.ceil(self._cell.height()))
        self._sheet.fill(Qt.GlobalColor.transparent)
        self._fragments = PrimitiveArray(QPainter.PixmapFragment, 10)
        with QPainter(self._sheet) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for index, colour in enumerate(colours):
                painter.resetTransform()
                painter.translate(QPointF(index * self._pitch, 0))
                painter.scale(self._zoom, self._zoom)
                painter.translate(-_SPRITE.topLeft() * self._unit - landscape.ground(_VALLEY))
                landscape.paint_car(painter, Pose(_VALLEY), colour)

    def paint(self, painter: QPainter, places: Array, colours: Array) -> None:
        """Paint cars in the colours with these indices. A place is the x and y under a car, its tilt and its size."""
        if not len(places):
            return
        x, y, tilt, size = places.T
        rise, scale = -_SPRITE.center().y() * self._unit * size, size / self._zoom
        centre = x + rise * np.sin(tilt), y - rise * np.cos(tilt)
        source = colours * self._pitch, 0, self._cell.width(), self._cell.height()
        self._fragments.resize(len(places))
        fields = np.broadcast_arrays(*centre, *source, scale, scale, np.degrees(tilt), 1)
        self._fragments.ndarray()[:] = np.column_stack(fields)
        painter.drawPixmapFragments(*self._fragments.drawargs(), self._sheet)  # type: ignore[call-arg]


class SwarmCanvas(QWidget):
    """The widget that draws the hill with a car for each seed. A hovered car stays chosen until the pointer moves."""

    picked = Signal(object)
    car: Car  # The workspace sets these two before the canvas is shown.
    episode: SwarmEpisode

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName(with_key_names("A car for each seed. Up and Down choose one, and Enter opens it."))
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMouseTracking(True)
        self.setMinimumSize(480, 230)
        self.frame, self.by_return = 0.0, False
        self.pointed: int | None = None  # A seed.
        self._cached_sprites: tuple[object, Sprites, Sprites] | None = None

    @property
    def step(self) -> int:
        return int(self.episode.times[int(self.frame)])

    @property
    def _landscape(self) -> Landscape:
        return Landscape(self.car, self.width(), self.height())

    def positions(self) -> Array:
        """Each car's position on the track now. Between two frames a car glides, unless steps were left out."""
        times, frame = self.episode.times, int(self.frame)
        following = min(frame + 1, len(times) - 1)
        share = self.frame - frame if times[following] - times[frame] <= 4 else 0.0
        return (1 - share) * self.episode.positions[:, frame] + share * self.episode.positions[:, following]

    def places(self) -> Array:
        """An array with a row for each car of the swarm: its x and y on the screen, its tilt and its size."""
        landscape, positions = self._landscape, self.positions()
        (x, y), (ahead, above) = landscape.grounds(positions), landscape.grounds(positions + 0.001)
        places = np.column_stack([x, y, np.arctan2(above - y, ahead - x), np.ones(len(x))])
        parked = np.flatnonzero(self._parked())
        rows, columns = np.divmod(np.argsort(np.argsort(self.episode.steps[parked], kind="stable")), _PARK_COLUMNS)
        park = self._car_park()
        wide, tall = park.width() / _PARK_COLUMNS, park.height() / _PARK_ROWS
        size = min(wide / _SPRITE.width(), tall / _SPRITE.height()) / (_CAR_SIZE * landscape.unit)
        places[parked, 0], places[parked, 1] = park.left() + (columns + 0.5) * wide, park.top() + (rows + 1) * tall
        places[parked, 2:] = 0, min(size, 1)
        return places

    def _parked(self) -> Array:
        return self.episode.arrived & (self.episode.steps <= self.step)

    def _car_park(self) -> QRectF:
        """The rectangle under the flag in which the cars that have arrived are parked."""
        left = 0.765 * self.width()
        top = self._landscape.ground(self._landscape.position_at(left)).y() + 22
        top = min(top, 0.62 * self.height())
        return QRectF(left, top, 0.215 * self.width(), self.height() - top - 14 - 16 * theme().scale)

    def paintEvent(self, event: QPaintEvent) -> None:
        (sprites, chosen), episode, places = self._sprites(), self.episode, self.places()
        parked, count = int(self._parked().sum()), len(episode.seeds)
        with QPainter(self) as painter:
            self._landscape.paint_background(painter)
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            self._landscape.paint_flag(painter, parked > 0)
            if parked:
                painter.setPen(Qt.PenStyle.NoPen)
                painter.setBrush(theme().colour("card", 0.75))
                park = self._car_park()
                park.setHeight(park.height() * math.ceil(parked / _PARK_COLUMNS) / _PARK_ROWS)
                painter.drawRoundedRect(park.adjusted(-6, -5, 6, 6), 8, 8)
            # Cars that did equally well have one colour.
            scores = -episode.returns if self.by_return else episode.steps
            shades = np.searchsorted(scores, scores) * _SHADES // max(count, 1)
            sprites.paint(painter, places[::-1] * (1, 1, 1, _CAR_SIZE), shades[::-1])
            self._paint_heading(painter, parked, count)
            for rank in np.flatnonzero(episode.seeds == self.pointed).tolist():
                chosen.paint(painter, places[[rank]] * (1, 1, 1, 1.35 * _CAR_SIZE), np.zeros(1))
                self._paint_tag(painter, QPointF(*places[rank, :2]), self.tag(rank))

    def tag(self, rank: int) -> str:
        """The label shown on the swarm's car of this rank: its seed and its result."""
        episode = self.episode
        result = (
            f"{episode.steps[rank]:,} steps" if episode.arrived[rank] else f"cut off at {episode.steps[rank]:,} steps"
        )
        if self.by_return:
            result += f", return {number(round(episode.returns[rank], 1))}"
        return f"Seed {episode.seeds[rank]}: {result}"

    def _paint_heading(self, painter: QPainter, parked: int, count: int) -> None:
        look, left = theme(), 0.13 * self.width()
        scale = look.scale
        painter.setPen(look.colour("ink"))
        painter.setFont(look.font(20, bold=True))
        painter.drawText(QRectF(left, 10, self.width(), 28 * scale), _LEFT, f"Episode {self.episode.number:,}")
        painter.setFont(look.font(13))
        state = (
            f"Step {self.step:,}: {parked} of {count} have arrived" if count else "No seed has reached this episode yet"
        )
        if diverged := self.episode.diverged:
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
        look, unit = theme(), self._landscape.unit
        painter.setFont(look.font(12, bold=True))
        wide, tall = painter.fontMetrics().horizontalAdvance(text) + 18, 24 * look.scale
        left = min(max(foot.x() - wide / 2, 4), self.width() - wide - 4)
        box = QRectF(left, foot.y() - 24 * unit - tall, wide, tall)
        painter.setPen(QPen(look.colour("car"), 1.5))
        painter.drawLine(QPointF(foot.x(), box.bottom()), QPointF(foot.x(), box.bottom() + 7 * unit))
        painter.setBrush(look.colour("card"))
        painter.drawRoundedRect(box, 7, 7)
        painter.setPen(look.colour("ink"))
        painter.drawText(box, _CENTRE, text)

    def _sprites(self) -> tuple[Sprites, Sprites]:
        """The pictures of the swarm's cars, and of the one that is pointed at, for this size and theme."""
        landscape, density = self._landscape, self.devicePixelRatioF()
        key = landscape, density, theme().scale, id(theme().colours)
        if self._cached_sprites is None or self._cached_sprites[0] != key:
            colours = [ordered_colour(shade, _SHADES) for shade in range(_SHADES)]
            sprites = Sprites(landscape, colours, _CAR_SIZE * density), Sprites(landscape, ["car"], density)
            self._cached_sprites = key, *sprites
        return self._cached_sprites[1:]

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.pointed = None
        if len(self.episode.seeds):
            (x, y, tilt, size), length = self.places().T, _CAR_SIZE * self._landscape.unit
            rise = 12 * length * size
            pointer = event.position()
            gaps = np.hypot(x + rise * np.sin(tilt) - pointer.x(), y - rise * np.cos(tilt) - pointer.y())
            if gaps.min() < 30 * length:
                self.pointed = int(self.episode.seeds[gaps.argmin()])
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
        """Choose the next worse car, or with a direction of -1 the next better one."""
        if len(seeds := self.episode.seeds):
            ranks = np.flatnonzero(seeds == self.pointed)
            self.pointed = int(seeds[(ranks[0] + direction) % len(seeds) if len(ranks) else min(direction, 0)])
            self.update()
