"""A message that floats over the window's foot and blocks nothing."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QAccessible, QAccessibleEvent
from PySide6.QtWidgets import QFrame, QWidget

from mcgui.gui.widgets import button, label, row, set_flag

Offer = tuple[str, Callable[[], Any]]


class Notice(QFrame):
    """Problems, and messages that are to `stay`, remain until they are closed. Others go by themselves."""

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self.setObjectName("notice")
        self.text = label(wrap=True)
        self.text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.text.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.offer_button = button("", self._accept, style="primary", name="Accept the offer")
        self._close = button("", self.hide, style="quiet", picture="close", name="Close the message")
        self.setLayout(row(self.text, self.offer_button, self._close, gap=12, margins=(14, 8, 8, 8)))
        self._offer: Offer | None = None
        self._timer = QTimer(self, singleShot=True, interval=5000)
        self._timer.timeout.connect(self.hide)
        self.hide()

    def tell(self, text: str, *, problem: bool = False, offer: Offer | None = None, stay: bool = False) -> None:
        self._offer = offer
        self.text.setText(text)
        self.setAccessibleName(text)
        self.offer_button.setText(offer[0] if offer else "")
        self.offer_button.setAccessibleName(offer[0] if offer else "Accept the offer")
        self.offer_button.setVisible(offer is not None)
        set_flag(self, "problem", problem)
        self._timer.stop() if problem or stay else self._timer.start()
        self.show()
        self.place()
        QAccessible.updateAccessibility(QAccessibleEvent(self, QAccessible.Event.Alert))

    def place(self) -> None:
        window = self.window()
        self.text.setFixedWidth(
            min(self.text.fontMetrics().horizontalAdvance(self.text.text()) + 8, window.width() * 3 // 5)
        )
        self.adjustSize()
        self.move((window.width() - self.width()) // 2, window.height() - self.height() - 46)
        self.raise_()

    def _accept(self) -> None:
        self.hide()
        if self._offer:
            self._offer[1]()
