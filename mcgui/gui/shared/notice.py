"""The bar beside the menus that shows messages to the user. It is always there, so it covers nothing."""

from collections.abc import Callable
from typing import NamedTuple

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QAccessible, QAccessibleEvent, QResizeEvent
from PySide6.QtWidgets import QFrame, QSizePolicy, QToolTip

from mcgui.gui.shared.theme import theme
from mcgui.gui.shared.widgets import button, label, row, set_flag, tooltip

Offer = tuple[str, Callable[[], object]]  # The text of a button beside a message, and what the button does.
_HEIGHT = 32  # Two lines of small type.


class Message(NamedTuple):
    """A text for the notice, which may be marked as a problem and may have a button."""

    text: str
    problem: bool = False
    offer: Offer | None = None


class Notice(QFrame):
    """The bar that shows the latest message to the user or, when there is none, the latest lasting status."""

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("notice")
        self.text = label(wrap=True)
        self.text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.text.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.text.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.offer_button = button("", self._accept_offer, style="offer", name="Accept the offer")
        self.more_button = button("More…", self._show_whole_message, style="quiet", name="Show the whole message")
        close = button("", self._close, style="quiet", picture="close", name="Close the message")
        layout = row(self.text, self.more_button, self.offer_button, close, gap=8, margins=(10, 0, 3, 0), stretch=(1,))
        self.setLayout(layout)
        policy = QSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        policy.setRetainSizeWhenHidden(True)
        self.setSizePolicy(policy)
        self._message: Message | None = None
        self._statuses: dict[str, Message] = {}
        self._timer = QTimer(self, singleShot=True, interval=6000)
        self._timer.timeout.connect(self.dismiss)
        theme().changed.connect(self._refresh)
        self._refresh()

    def tell(self, text: str, *, problem: bool = False, offer: Offer | None = None, stay: bool = False) -> None:
        """Show a message. It goes after a few seconds, unless it is a problem or is to `stay`."""
        self._message = Message(text, problem, offer)
        self._timer.stop() if problem or stay else self._timer.start()
        self._refresh()

    def set_status(self, topic: str, text: str, *, problem: bool = False) -> None:
        """Show a lasting status on a topic, for as long as it is true. An empty text ends it."""
        self._statuses.pop(topic, None)
        if text:
            self._statuses[topic] = Message(text, problem)
            if not (self._message and self._message.problem):
                self._message = None
        self._refresh()

    def dismiss(self) -> None:
        """Remove the current message. A lasting status then shows again."""
        self._message = None
        self._refresh()

    def withdraw(self, text: str) -> None:
        """Take back a message that is no longer true, and leave any later one."""
        if self._message and self._message.text == text:
            self.dismiss()

    def dismiss_problem(self) -> None:
        """Remove the current message if it is a problem. Call it when a later action has worked."""
        if self._message and self._message.problem:
            self.dismiss()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_text()

    def _refresh(self) -> None:
        self.setFixedHeight(round(_HEIGHT * theme().scale))
        message = self._message or next(reversed(self._statuses.values()), None)
        if message:
            self.text.setText(message.text)
            self.text.setToolTip(tooltip(message.text))
            self.setAccessibleName(message.text)
            self.offer_button.setText(message.offer[0] if message.offer else "")
            self.offer_button.setAccessibleName(self.offer_button.text() or "Accept the offer")
            self.offer_button.setVisible(message.offer is not None)
            set_flag(self, "problem", message.problem)
            self._fit_text()
            QAccessible.updateAccessibility(QAccessibleEvent(self, QAccessible.Event.Alert))
        self.setVisible(message is not None)

    def _fit_text(self) -> None:
        """Fit the message to the bar: a long one gets smaller type, and a More… button if it is still cut."""
        lines = self.fontMetrics().horizontalAdvance(self.text.text()) / max(self.width() - 200 * theme().scale, 1)
        set_flag(self.text, "long", lines > 1)
        offer = 0 if self.offer_button.isHidden() else self.offer_button.sizeHint().width()
        width = max(self.width() - offer - round(60 * theme().scale), 1)
        is_cut = self.text.heightForWidth(width) > self.height()
        self.text.setAlignment(Qt.AlignmentFlag.AlignTop if is_cut else Qt.AlignmentFlag.AlignVCenter)
        self.more_button.setVisible(is_cut)

    def _show_whole_message(self) -> None:
        QToolTip.showText(self.mapToGlobal(self.rect().bottomLeft()), self.text.toolTip(), self)

    def _close(self) -> None:
        if not self._message and self._statuses:
            self._statuses.popitem()
        self.dismiss()

    def _accept_offer(self) -> None:
        """Carry out the action of the button shown beside the message, such as Undo."""
        message = self._message
        self.dismiss()
        if message and message.offer:
            message.offer[1]()
