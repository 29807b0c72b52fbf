"""Shapes painted with Qt."""

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QFont, QImage, QPainter, QPen, QPolygonF

from mcgui.gui.panels.shading import colours_of
from mcgui.gui.shared.theme import theme
from mcgui.plots.shapes import Dot, Pane, Patch, Picture, Segments, Shape, Stroke, Words

_FINE = 4  # Fonts have whole sizes, so words are set larger and scaled down.


def paint_shape(painter: QPainter, shape: Shape) -> None:
    look = theme()
    if isinstance(shape, Words):
        _write(painter, shape)
    elif isinstance(shape, Picture):
        colours = np.ascontiguousarray(colours_of(shape.image).transpose(1, 0, 2)[::-1])
        picture = QImage(colours.data, colours.shape[1], colours.shape[0], QImage.Format.Format_RGBA8888)
        painter.drawImage(QRectF(*shape.box), picture)
    elif isinstance(shape, Pane):
        painter.setPen(QPen(look.colour(shape.colour, shape.rim), 0) if shape.rim else Qt.PenStyle.NoPen)
        painter.setBrush(look.colour(shape.colour, shape.fill) if shape.fill else Qt.BrushStyle.NoBrush)
        painter.drawRect(QRectF(*shape.box))
    elif isinstance(shape, Segments):
        painter.setPen(QPen(look.colour(shape.colour, shape.opacity), shape.width, c=Qt.PenCapStyle.FlatCap))
        painter.drawLines([QLineF(one.real, one.imag, other.real, other.imag) for one, other in shape.ends.tolist()])
    elif isinstance(shape, Dot):
        painter.setPen(QPen(look.colour("card"), 0))
        painter.setBrush(look.colour(shape.colour))
        painter.drawEllipse(QPointF(shape.place.real, shape.place.imag), shape.radius, shape.radius)
    else:
        _paint_outline(painter, shape)


def _paint_outline(painter: QPainter, shape: Stroke | Patch) -> None:
    colour = theme().colour(shape.colour, shape.opacity)
    points = QPolygonF([QPointF(point.real, point.imag) for point in shape.points.tolist()])
    if isinstance(shape, Stroke):
        painter.setPen(QPen(colour, shape.width, Qt.PenStyle.DashLine if shape.dashed else Qt.PenStyle.SolidLine))
        painter.drawPolyline(points)
    elif isinstance(shape, Patch):
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(colour)
        painter.drawPolygon(points)


def _write(painter: QPainter, words: Words) -> None:
    look = theme()
    font = look.font(_FINE * words.size / look.scale, bold=words.bold)
    font.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
    painter.save()
    painter.translate(words.place.real, words.place.imag)
    painter.scale(1 / _FINE, 1 / _FINE)
    painter.setFont(font)
    wide, high = painter.fontMetrics().horizontalAdvance(words.text), painter.fontMetrics().capHeight()
    left = -wide * {"left": 0, "center": 0.5, "right": 1}[words.align]
    if words.backed:
        painter.fillRect(QRectF(left - 2 * _FINE, -0.8 * high, wide + 4 * _FINE, 1.6 * high), look.colour("card"))
    painter.setPen(look.colour(words.colour))
    painter.drawText(QPointF(left, high / 2), words.text)
    painter.restore()
