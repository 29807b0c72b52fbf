"""A figure as a sheet of paper, or the reason why there is none."""

from PySide6.QtCore import QRectF, QSizeF, Qt
from PySide6.QtGui import QImage, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from mcgui.gui.shared.theme import theme


class Preview(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Preview")
        self.picture, self.message = QImage(), "Drawing…"

    def present(self, picture: QImage, message: str = "") -> None:
        self.picture, self.message = picture, message
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            if self.picture.isNull():
                painter.setPen(theme().colour("muted"))
                painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap, self.message)
                return
            density, fitting = self.devicePixelRatioF(), Qt.AspectRatioMode.KeepAspectRatio
            room = self.rect().adjusted(2, 2, -2, -2).size() * density
            fitted = self.picture.scaled(room, fitting, Qt.TransformationMode.SmoothTransformation)
            sheet = QRectF(self.rect().topLeft(), QSizeF(fitted.size()) / density)
            sheet.translate((self.width() - sheet.width()) // 2, (self.height() - sheet.height()) // 2)
            painter.fillRect(sheet.adjusted(-1, -1, 1, 1), theme().colour("border"))
            painter.drawImage(sheet, fitted)
