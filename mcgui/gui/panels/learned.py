"""What has been learned, painted on the hill: the action and the value along the track, at the car's velocity."""

import functools
import math
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QPainter, QPen, QPolygonF

from mcgui.core.capabilities import Has
from mcgui.core.records import Array
from mcgui.core.space import Plane
from mcgui.envs.car import ACTION_NAMES, COAST
from mcgui.gui.panels.landscape import Landscape, Pose
from mcgui.gui.shared.theme import theme
from mcgui.learners.parts.derivation import number
from mcgui.plots.snapshot import Snapshot
from mcgui.training.run import Run

SIDE = 60
_ARROWS = 30


@dataclass(frozen=True, eq=False)
class Learned:
    """Over a grid of states."""

    plane: Plane
    throttles: Array  # From −1 to 1. NaN where no action is preferred.
    values: Array
    words: tuple[str, str]  # What the two are.

    def along_track(self, velocity: float) -> tuple[Array, Array, Array]:
        """Positions, and the throttle and value at each."""
        side = len(self.values)
        row = self.plane.cell_of((self.plane.low[0], velocity), side)[1]
        positions = self.plane.low[0] + self.plane.length[0] * (np.arange(side) + 0.5) / side
        return positions, self.throttles[:, row], self.values[:, row]


def learned_by(snapshot: Snapshot[Run]) -> Learned | None:
    """None before anything has been learned, and for a learner that cannot say."""
    if Has.HILL not in snapshot.run.offers or not (snapshot.run.step or snapshot.run.start):
        return None
    run = snapshot.run
    if Has.ACTION_VALUES in run.offers:
        throttles, values = _best_and_largest(snapshot.values)
        return Learned(run.plane, throttles, values, ("greedy action", "value, max q"))
    if Has.STATE_VALUES not in run.offers or not run.offers & (Has.PROBABILITIES | Has.MEAN_ACTION):
        return None
    states = run.plane.grid(SIDE)
    if Has.PROBABILITIES in run.offers:
        throttles, name = _best_and_largest(run.probabilities(states))[0], "likeliest action"
    else:
        throttles, name = run.mean_actions(states).clip(-1, 1), "mean throttle"
    return Learned(run.plane, throttles, run.state_values(states), (name, "critic's value"))


def _best_and_largest(scores: Array) -> tuple[Array, Array]:
    by_action = np.ascontiguousarray(np.moveaxis(scores, 2, 0))  # numpy is slow to reduce a short last axis.
    largest = by_action.max(axis=0)
    ties = by_action == largest
    return np.where(ties.sum(axis=0) == 1, np.tensordot(np.arange(len(ties)) - COAST, ties, 1), np.nan), largest


def paint_learned(painter: QPainter, landscape: Landscape, learned: Learned, pose: Pose) -> None:
    positions, throttles, values = learned.along_track(pose.velocity)
    stride, look = len(positions) // _ARROWS, theme()
    places = _below_road(landscape, tuple(positions[stride // 2 :: stride].tolist()))
    painter.setPen(QPen(_white(0.85), 0))
    brushes = [QBrush(look.colour(name)) for name in ACTION_NAMES]
    for (centre, along), throttle in zip(places, throttles[stride // 2 :: stride].tolist(), strict=True):
        if math.isfinite(throttle):
            painter.setBrush(brushes[COAST + (throttle > 0) - (throttle < 0)])
            _paint_arrow(painter, centre, along, throttle)
    _paint_key(painter, landscape, learned.words)
    if np.isfinite(values).all():
        _paint_values(painter, landscape, positions, values, pose.position)


def _white(opacity: float) -> QColor:
    return QColor.fromRgbF(1, 1, 1, opacity)


@functools.lru_cache(maxsize=2)
def _below_road(landscape: Landscape, positions: tuple[float, ...]) -> list[tuple[complex, complex]]:
    """Each arrow's centre, and a unit's length along the road there."""
    places = []
    for position in positions:
        here, ahead = (complex(each.x(), each.y()) for each in map(landscape.ground, (position, position + 0.001)))
        along = landscape.unit * (ahead - here) / abs(ahead - here)
        places.append((here + 8.5j * along, along))
    return places


def _paint_arrow(painter: QPainter, centre: complex, along: complex, throttle: float) -> None:
    """A dot if it coasts."""
    if throttle == 0:
        painter.drawEllipse(QPointF(centre.real, centre.imag), 2 * abs(along), 2 * abs(along))
        return
    ahead = along * math.copysign(1.4 + 1.8 * abs(throttle) ** 0.5, throttle)
    corners = (centre + ahead * turn for turn in (1, -1 + 1j, -1 - 1j))
    painter.drawConvexPolygon([QPointF(each.real, each.imag) for each in corners])


def _paint_values(painter: QPainter, landscape: Landscape, positions: Array, values: Array, car: float) -> None:
    """A low silhouette in the ground, from the least value on the track to the greatest, which are written."""
    scale, (low, high) = theme().scale, (values.min(), values.max())
    floor = landscape.height - 19 * scale
    rise = max(floor - landscape.ground(-np.pi / 6).y() - 10 * landscape.unit, 0.075 * landscape.height)
    left, right = landscape.ground(positions[0]).x(), landscape.ground(positions[-1]).x()
    xs, ys = np.linspace(left, right, len(values)), floor - rise * (values - low) / ((high - low) or 1)
    line = list(map(QPointF, xs.tolist(), ys.tolist()))
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(_white(0.2))
    painter.drawPolygon(QPolygonF([*line, QPointF(right, floor), QPointF(left, floor)]))
    painter.setPen(QPen(_white(0.9), 0))
    painter.drawPolyline(line)
    painter.setBrush(theme().colour("car"))
    painter.drawEllipse(QPointF(np.interp(car, positions, xs), np.interp(car, positions, ys)), 3 * scale, 3 * scale)
    painter.setFont(theme().font(10))
    for value, y in {high: floor - rise, low: floor}.items():
        text = number(value, 3)
        box = QRectF(0, y - 10 * scale, max(left - 5, painter.fontMetrics().horizontalAdvance(text) + 3), 16 * scale)
        painter.drawText(box, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter, text)


def _paint_key(painter: QPainter, landscape: Landscape, words: tuple[str, str]) -> None:
    scale, right = theme().scale, Qt.AlignmentFlag.AlignRight
    painter.setFont(theme().font(10))
    painter.setPen(_white(0.95))
    top = 0.925 * landscape.height - 66 * scale
    lines = "At the car's velocity:", f"arrows: {words[0]}", f"line: {words[1]}"
    for row, line in enumerate(lines):
        painter.drawText(QRectF(0, top + 13 * scale * row, landscape.width - 9, 14 * scale), right, line)
