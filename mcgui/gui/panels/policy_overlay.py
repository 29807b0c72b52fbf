"""Painting the learned policy and values on the hill, for each position at the car's present velocity."""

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
class PolicyOverlay:
    """A learner's preferred action and its value over a grid of states, to be painted on the hill."""

    plane: Plane
    throttles: Array  # From −1 to 1. NaN where no action is preferred.
    values: Array
    names: tuple[str, str]  # What the throttles and the values are, for the key.

    def along_track(self, velocity: float) -> tuple[Array, Array, Array]:
        """Positions along the track, with the preferred throttle and the value at each, for one velocity."""
        side = len(self.values)
        row = self.plane.cell_of((self.plane.low[0], velocity), side)[1]
        positions = self.plane.low[0] + self.plane.length[0] * (np.arange(side) + 0.5) / side
        return positions, self.throttles[:, row], self.values[:, row]


def policy_overlay(snapshot: Snapshot[Run]) -> PolicyOverlay | None:
    """A run's actions and values for the hill. None before it has learned anything, or if it has none to give."""
    if Has.HILL not in snapshot.run.offers or not (snapshot.run.step or snapshot.run.start):
        return None
    run = snapshot.run
    if Has.ACTION_VALUES in run.offers:
        if snapshot.values_are_earlier:
            return None
        throttles, values = _best_and_largest(snapshot.values)
        return PolicyOverlay(run.plane, throttles, values, ("greedy action", "value, max q"))
    if Has.STATE_VALUES not in run.offers or not run.offers & (Has.PROBABILITIES | Has.MEAN_ACTION):
        return None
    states = run.plane.grid(SIDE)
    if Has.PROBABILITIES in run.offers:
        throttles, name = _best_and_largest(run.probabilities(states))[0], "likeliest action"
    else:
        throttles, name = run.mean_actions(states).clip(-1, 1), "mean throttle"
    return PolicyOverlay(run.plane, throttles, run.state_values(states), (name, "critic's value"))


def _best_and_largest(scores: Array) -> tuple[Array, Array]:
    """Each state's greedy throttle (NaN in a tie) and its best action value or probability."""
    by_action = np.ascontiguousarray(np.moveaxis(scores, 2, 0))  # numpy is slow to reduce a short last axis.
    largest = by_action.max(axis=0)
    ties = by_action == largest
    return np.where(ties.sum(axis=0) == 1, np.tensordot(np.arange(len(ties)) - COAST, ties, 1), np.nan), largest


def paint_overlay(painter: QPainter, landscape: Landscape, learned: PolicyOverlay, pose: Pose, has_rival: bool) -> None:
    """Paint the policy as arrows under the road, and the values as a line, both at the car's velocity."""
    positions, throttles, values = learned.along_track(pose.velocity)
    stride, look = len(positions) // _ARROWS, theme()
    places = _arrow_places(landscape, tuple(positions[stride // 2 :: stride].tolist()))
    painter.setPen(QPen(_white(0.85), 0))
    brushes = [QBrush(look.colour(name)) for name in ACTION_NAMES]
    for (centre, along), throttle in zip(places, throttles[stride // 2 :: stride].tolist(), strict=True):
        if math.isfinite(throttle):
            painter.setBrush(brushes[COAST + (throttle > 0) - (throttle < 0)])
            _paint_arrow(painter, centre, along, throttle)
    if not has_rival:  # Its name travels under the road, across the key's place.
        _paint_key(painter, landscape, learned.names)
    if np.isfinite(values).all():
        _paint_values(painter, landscape, positions, values, pose.position)


def _white(opacity: float) -> QColor:
    return QColor.fromRgbF(1, 1, 1, opacity)


@functools.lru_cache(maxsize=2)
def _arrow_places(landscape: Landscape, positions: tuple[float, ...]) -> list[tuple[complex, complex]]:
    """The centre and direction of the policy arrow under the road at each position, as complex numbers."""
    places = []
    for position in positions:
        here, forward = (complex(each.x(), each.y()) for each in map(landscape.ground, (position, position + 0.001)))
        along = landscape.unit * (forward - here) / abs(forward - here)
        places.append((here + 8.5j * along, along))
    return places


def _paint_arrow(painter: QPainter, centre: complex, along: complex, throttle: float) -> None:
    """Paint an arrowhead whose direction and size show a throttle, or a dot for coasting."""
    if throttle == 0:
        painter.drawEllipse(QPointF(centre.real, centre.imag), 2 * abs(along), 2 * abs(along))
        return
    forward = along * math.copysign(1.4 + 1.8 * abs(throttle) ** 0.5, throttle)
    corners = (centre + forward * turn for turn in (1, -1 + 1j, -1 - 1j))
    painter.drawConvexPolygon([QPointF(each.real, each.imag) for each in corners])


def _paint_values(painter: QPainter, landscape: Landscape, positions: Array, values: Array, car: float) -> None:
    """Paint the values along the track as a low silhouette in the ground, labelled with the least and greatest."""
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


def _paint_key(painter: QPainter, landscape: Landscape, names: tuple[str, str]) -> None:
    """Paint the lines of text that say what the arrows and the line on the hill show."""
    scale, right = theme().scale, Qt.AlignmentFlag.AlignRight
    painter.setFont(theme().font(10))
    painter.setPen(_white(0.95))
    top = 0.925 * landscape.height - 66 * scale
    lines = "At the car's velocity:", f"arrows: {names[0]}", f"line: {names[1]}"
    boxes = [QRectF(0, top + 13 * scale * row, landscape.width - 9, 14 * scale) for row in range(len(lines))]
    corners = [painter.boundingRect(box, right, line).topLeft() for box, line in zip(boxes, lines, strict=True)]
    # In a small picture the words would lie across the road and its arrows.
    if all(each.y() > landscape.ground(landscape.position_at(each.x())).y() + 8 * landscape.unit for each in corners):
        for box, line in zip(boxes, lines, strict=True):
            painter.drawText(box, right, line)
