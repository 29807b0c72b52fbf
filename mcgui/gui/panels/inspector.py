"""The inspector, which explains the latest step."""

import html

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFrame, QTextBrowser

from mcgui.checking.results import Check
from mcgui.gui.panels.typeset import Typesetter
from mcgui.gui.shared.theme import maths_family, theme
from mcgui.gui.shared.widgets import column, label, shrinkable
from mcgui.learners.parts.derivation import Inspection


class Inspector(QFrame):
    """The card that shows one update with its real numbers."""

    weight_picked = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("card")
        self.title = shrinkable(label("Inspector", "heading"))
        self.page = QTextBrowser(openLinks=False)
        self.page.setAccessibleName("How this update was calculated")
        self.page.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.page.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.page.document().setDocumentMargin(0)
        self.page.setViewportMargins(0, 0, 6, 0)
        self.page.anchorClicked.connect(lambda link: self.weight_picked.emit(int(link.toString())))
        self.setLayout(column(self.title, self.page, gap=4, margins=(12, 9, 4, 8)))
        self._shown: tuple[Inspection | Check | str, bool] = ("", False)
        theme().changed.connect(self._draw)
        self._draw()

    def show_step(self, content: Inspection | Check | str, pinnable: bool = False) -> None:
        """Show a step's update, the step at which a check found a difference, or a message in their place."""
        if content is not self._shown[0]:
            self._shown = content, pinnable
            self._draw()

    def _draw(self) -> None:
        (content, pinnable), look = self._shown, theme()
        self.setMinimumWidth(round(300 * look.scale))
        typesetter = Typesetter(look.colours, maths_family(), look.scale)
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
            self.page.setHtml(typesetter.page(content, pinnable))
            self.page.verticalScrollBar().setValue(scrolled)
