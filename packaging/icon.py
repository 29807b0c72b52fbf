"""Draw resources/mcgui.png from the app's own icon. Run it with the checkout's environment after that changes."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgRenderer

from bundle import ICON
from mcgui.gui.shared.theme import ICONS

PIXELS = 512


def draw_icon() -> QImage:
    image = QImage(PIXELS, PIXELS, QImage.Format.Format_ARGB32)
    image.fill(Qt.GlobalColor.transparent)
    with QPainter(image) as painter:
        QSvgRenderer(str(ICONS / "app.svg")).render(painter)
    return image


if __name__ == "__main__":
    draw_icon().save(str(ICON))
