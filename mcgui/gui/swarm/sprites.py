"""Many cars in one call of the painter.

Each call hands the GIL to the threads that train, and waits to get it back. A call for each car made frames late.
"""

import math
from collections.abc import Sequence

import numpy as np
from pyqtgraph.Qt.internals import PrimitiveArray
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPixmap

from mcgui.core.records import Array
from mcgui.gui.panels.landscape import Landscape, Pose

SPRITE = QRectF(-22, -26, 44, 27)  # Around the middle of its wheels' track, in the car's own units.
_VALLEY = -math.pi / 6  # Where a car stands level.


class Sprites:
    """A sheet with a car in each colour, which is sharp up to `size` times a single car's."""

    def __init__(self, landscape: Landscape, colours: Sequence[str], size: float) -> None:
        self._unit, self._zoom = landscape.unit, 1.5 * size  # A car that is turned needs pixels to spare.
        self._cell = SPRITE.size() * self._unit * self._zoom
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
                painter.translate(-SPRITE.topLeft() * self._unit - landscape.ground(_VALLEY))
                landscape.paint_car(painter, Pose(_VALLEY), colour)

    def paint(self, painter: QPainter, places: Array, colours: Array) -> None:
        """A place is the x and y of the ground under a car, its tilt and its size. Colours are given by index."""
        if not len(places):
            return
        x, y, tilt, size = places.T
        rise, scale = -SPRITE.center().y() * self._unit * size, size / self._zoom
        centre = x + rise * np.sin(tilt), y - rise * np.cos(tilt)
        source = colours * self._pitch, 0, self._cell.width(), self._cell.height()
        self._fragments.resize(len(places))
        fields = np.broadcast_arrays(*centre, *source, scale, scale, np.degrees(tilt), 1)
        self._fragments.ndarray()[:] = np.column_stack(fields)
        painter.drawPixmapFragments(*self._fragments.drawargs(), self._sheet)  # type: ignore[call-arg]
