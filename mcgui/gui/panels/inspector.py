"""The inspector, which explains the latest step."""

import html

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QFrame, QLabel, QTextBrowser

from mcgui.checking.results import Check
from mcgui.gui.panels.typeset import Typesetter
from mcgui.gui.shared.theme import maths_family, theme
from mcgui.gui.shared.widgets import column, label, shrinkable
from mcgui.learners.parts.derivation import Inspection

_HEADINGS_HEIGHT, _ROW_HEIGHT = 76, 16  # In pixels, at the usual size of type.


def _typesetter() -> Typesetter:
    return Typesetter(theme().colours, maths_family(), theme().scale)


class Inspector(QFrame):
    """The card that shows one update with its real numbers. The weights that it changed never scroll away."""

    weight_picked = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("card")
        self.title = shrinkable(label("Inspector", "heading"))
        self.page = QTextBrowser()
        self.page.setAccessibleName("How this update was calculated")
        self.page.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.page.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.page.document().setDocumentMargin(0)
        self.page.setViewportMargins(0, 0, 6, 0)
        self.weights = shrinkable(QLabel(textFormat=Qt.TextFormat.RichText, wordWrap=True))
        self.weights.setContentsMargins(0, 0, 6, 0)
        self.weights.setTextInteractionFlags(Qt.TextInteractionFlag.TextBrowserInteraction)
        self.weights.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.weights.setAccessibleName("The weights that changed")
        self.weights.linkActivated.connect(lambda link: self.weight_picked.emit(int(link)))
        self.setLayout(column(self.title, self.page, self.weights, gap=4, margins=(12, 9, 4, 8), stretch=(0, 1)))
        self._shown: tuple[Inspection | Check | str, bool] = ("", False)
        theme().changed.connect(self._draw)
        self._draw()

    def show_step(self, content: Inspection | Check | str, pinnable: bool = False) -> None:
        """Show a step's update, the step at which a check found a difference, or a message in their place."""
        if content is not self._shown[0]:
            self._shown = content, pinnable
            self._draw()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._draw_weights()

    def _draw_weights(self) -> None:
        """List as many of the changed weights as leave room for the equations."""
        content, pinnable = self._shown
        if isinstance(content, Inspection):
            spare = (self.height() - self.page.document().size().height()) / theme().scale - _HEADINGS_HEIGHT
            most = min(max(int(spare / _ROW_HEIGHT), 3), 8)
            self.weights.setText(_typesetter().weights(content, pinnable, most))
            self.weights.setToolTip("Click a name to plot that weight." if pinnable else "")

    def _draw(self) -> None:
        content, look = self._shown[0], theme()
        self.setMinimumWidth(round(300 * look.scale))
        typesetter = _typesetter()
        self.weights.setVisible(isinstance(content, Inspection) and content.derivation.rule is not None)
        if isinstance(content, str):
            self.title.setText("Inspector")
            self.page.setHtml(f"<p style='color: {look.colours['muted']}'>{html.escape(content)}</p>")
        elif isinstance(content, Check):
            assert content.difference
            self.title.setText(f"{content.difference.title}: it differs")
            self.page.setHtml(typesetter.difference_page(content, content.difference))
        else:
            scrolled = self.page.verticalScrollBar().value()
            self.title.setText(content.title)
            self.page.setHtml(typesetter.page(content, is_brief=look.is_presenting))
            self._draw_weights()
            self.page.verticalScrollBar().setValue(scrolled)
