"""Colour maps for live plots, and their colour bar."""

import functools

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QFontMetrics, QImage, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from mcgui.core.records import Array
from mcgui.gui.panels.axes import tick_labels
from mcgui.gui.shared.theme import theme
from mcgui.plots.model import Image, Shading
from mcgui.plots.palette import LIGHT, SIGNED_RAMP


def _colour_table(image: Image) -> Array:
    """An image's colour map, as 256 rows of red, green, blue and alpha."""
    if image.shading != "actions":
        return _colour_ramp(image.shading)
    colours = np.array([theme().colour(name).getRgb() for name in image.actions.values()], np.uint8)
    return colours[(2 * np.arange(256) + 1) * len(colours) // 512]


@functools.cache
def _colour_ramp(shading: Shading) -> Array:
    if shading == "glow":
        ramp = np.sqrt(np.linspace(0, 1, 256))[:, None]
        return ((1 - ramp) * (*pg.mkColor(LIGHT["glow"]).getRgb()[:3], 0) + ramp * 255).astype(np.uint8)
    colours = pg.colormap.get("viridis") if shading == "ordered" else pg.ColorMap(None, SIGNED_RAMP)
    return colours.getLookupTable(nPts=256, alpha=True)


def colours_of(image: Image, values: Array | None = None) -> Array:
    """The colour of each of an image's cells, or of other `values` on the image's scale. NaN is transparent."""
    shades, low, high = image.shades()
    share = ((shades if values is None else values) - low) / (high - low)
    colours = _colour_table(image)[np.clip(np.nan_to_num(share) * 256, 0, 255).astype(np.intp)]
    if image.opacity is not None and values is None:
        colours[..., 3] = 255 * np.nan_to_num(image.opacity)
    colours[~np.isfinite(share)] = 0
    return colours


class ColourBar(QWidget):
    """The strip beside a map that shows which value each colour stands for."""

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Colour scale")
        self._image: Image | None = None
        self.hide()

    def show_scale(self, image: Image | None) -> None:
        if image is not None:
            self._image, (_, self._low, self._high) = image, image.shades()
            metrics, scale = QFontMetrics(theme().font(11)), theme().scale
            widest = max(map(metrics.horizontalAdvance, self._labels(image).values()), default=0)
            self.setFixedWidth(round(max(50 * scale, widest + 9 * scale + 8)))
            self.update()
        self.setVisible(image is not None)

    def _labels(self, image: Image) -> dict[float, str]:
        return tick_labels(image.scale(), self._low, self._high, self.height() / theme().scale - 46, 20)

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._image is None:
            return
        scale = theme().scale
        bar = QRectF(2, 7 * scale, 9 * scale, self.height() - 46 * scale)
        table = np.ascontiguousarray(_colour_table(self._image)[::-1])
        with QPainter(self) as painter:
            painter.drawImage(bar, QImage(table.data, 1, len(table), 4, QImage.Format.Format_RGBA8888))
            painter.setPen(theme().colour("muted"))
            painter.setFont(theme().font(11))
            for value, text in self._labels(self._image).items():
                y = bar.bottom() - bar.height() * (value - self._low) / (self._high - self._low)
                painter.drawText(QRectF(bar.right() + 4, y - 20, 200, 40), Qt.AlignmentFlag.AlignVCenter, text)
