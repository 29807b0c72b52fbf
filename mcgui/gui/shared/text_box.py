"""A box of plain text that keeps its paragraphs and lists."""

import html

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QTextBrowser

from mcgui.training.exercises import paragraphs


class TextBox(QTextBrowser):
    """Shows a text as paragraphs and lists, and scrolls. Nothing in the text is read as markup."""

    def __init__(self, name: str) -> None:
        super().__init__(openLinks=False)
        self.setObjectName("task")
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.document().setDocumentMargin(0)
        self.setViewportMargins(0, 0, 4, 0)

    def show_texts(self, *texts: str) -> None:
        """Show these texts, each from a new paragraph."""
        parts, gap = list[str](), 0
        for indent, bullet, words in paragraphs("\n\n".join(texts)):
            if not words:
                gap = 6 * bool(parts)
                continue
            sign = "•" if bullet.strip() in ("-", "*", "+") else html.escape(bullet.strip())
            cell = f"<td style='white-space: pre; padding-right: 5px'>{sign}</td>" if bullet else ""
            parts.append(
                f"<table cellspacing='0' style='margin: {gap}px 0 0 {min(4 * indent, 40)}px'>"
                f"<tr>{cell}<td>{html.escape(words)}</td></tr></table>"
            )
            gap = 2
        self.setHtml("".join(parts))
