"""The manual in a window of its own, with contents and search."""

import posixpath

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QDesktopServices, QKeySequence
from PySide6.QtWidgets import QLineEdit, QListWidget, QListWidgetItem, QWidget

from mcgui.gui.manual_pages import pages, search
from mcgui.gui.manual_view import ManualView
from mcgui.gui.shared.key_names import with_key_names
from mcgui.gui.shared.theme import theme
from mcgui.gui.shared.widgets import GAP, action, button, column, holder, row

_ADDRESS = Qt.ItemDataRole.UserRole


def open_manual(parent: QWidget, page: str = "start") -> "Manual":
    """Show the manual at a page, which is a path in docs/ such as "methods/sarsa" or "problems.md#the-optimum"."""
    manual = parent.window().findChild(Manual) or Manual(parent.window())
    manual.show()
    manual.go_to(page)
    manual.raise_()
    manual.activateWindow()
    return manual


class Manual(QWidget):
    """The manual's window: a search field and the contents, beside one page."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent, Qt.WindowType.Window)
        self._left_pages: list[tuple[str, int]] = []  # Pages that were left, and how far each was scrolled.
        self.view = ManualView()
        self.query = QLineEdit(placeholderText="Search the manual")
        self.query.setAccessibleName("Search the manual")
        self.contents = QListWidget()
        self.contents.setAccessibleName("Contents")
        self.contents.setWordWrap(True)
        self.contents.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.contents.setStyleSheet("QListWidget::item { padding: 4px; } QListWidget:focus { border: none; }")
        self.back_button = button(
            "Back", self.back, style="quiet", name=with_key_names("Back to the last page (Alt+←)")
        )
        side = holder(column(row(self.query, self.back_button, gap=4), self.contents, margins=(8, 10, 6, 8)), "card")
        side.setFixedWidth(round(270 * theme().scale))
        self.setLayout(row(side, holder(column(self.view, margins=(2, 4, 4, 4)), "card"), margins=(GAP, GAP, GAP, GAP)))
        self.view.anchorClicked.connect(self._follow_link)
        self.query.textChanged.connect(self._fill_list)
        self.query.returnPressed.connect(lambda: self._open_item(self.contents.item(0)))
        self.contents.itemClicked.connect(self._open_item)
        self.contents.itemActivated.connect(self._open_item)
        self.addAction(action(self, "Search", self._begin_search, "Ctrl+F"))
        self.addAction(action(self, "Back", self.back, "Alt+Left"))
        self.addAction(closing := action(self, "Close", self.close))
        closing.setShortcuts([QKeySequence("Esc"), QKeySequence("Ctrl+W")])
        self.resize(1100, 680)
        self.view.setFocus()

    def go_to(self, address: str) -> None:
        """Show a page, or a section as `page#anchor`. A missing page, as of a user's own method, gives its parent."""
        name, _, anchor = address.partition("#")
        name = name.removesuffix(".md")
        page = next(each for each in (name, posixpath.dirname(name), *pages()) if each in pages())
        here = self.view.page, self.view.verticalScrollBar().value()
        self.view.show_page(page, anchor, self.query.text())
        if here[0] and here != (page, self.view.verticalScrollBar().value()):
            self._left_pages.append(here)
        self._page_changed()

    def back(self) -> None:
        """Return to the page that was last left, scrolled as it was."""
        if self._left_pages:
            page, scroll = self._left_pages.pop()
            self.view.show_page(page)
            self.view.verticalScrollBar().setValue(scroll)
            self._page_changed()

    def _page_changed(self) -> None:
        """Bring the title, the Back button and the contents up to date with the page on screen."""
        self.setWindowTitle(f"{pages()[self.view.page][0].heading} – mcgui manual")
        self.back_button.setEnabled(bool(self._left_pages))
        if not self.query.text().strip():
            self._fill_list()

    def _begin_search(self) -> None:
        self.query.setFocus()
        self.query.selectAll()

    def _follow_link(self, link: QUrl) -> None:
        """Follow a link: to another page of the manual, or to the web in the user's browser."""
        if link.scheme() in ("http", "https"):
            QDesktopServices.openUrl(link)
        else:
            beside = posixpath.normpath(posixpath.join(posixpath.dirname(self.view.page), link.path()))
            self.go_to(f"{beside if link.path() else self.view.page}#{link.fragment()}")

    def _open_item(self, item: QListWidgetItem | None) -> None:
        """Go to the page of an item in the side list."""
        if item and (address := item.data(_ADDRESS)):
            self.go_to(address)

    def _fill_list(self) -> None:
        """Fill the side list with the search results or, without a search, the contents with this chapter unfolded."""
        scroll = self.contents.verticalScrollBar().value()
        self.contents.clear()
        if self.query.text().strip():
            for section in search(self.query.text()):
                title = pages()[section.page][0].heading
                self._add_item(title if title == section.heading else f"{title} › {section.heading}", section.address)
            if not self.contents.count():
                self._add_item("Nothing in the manual has all these words.", "")
            return
        for page, (first, *sections) in pages().items():
            if posixpath.dirname(page) in pages():
                continue
            self._add_item(first.heading, page, bold=True)
            if page in (self.view.page, posixpath.dirname(self.view.page)):
                inner = {name: each[0].heading for name, each in pages().items() if posixpath.dirname(name) == page}
                for address, heading in (inner or {each.address: each.heading for each in sections}).items():
                    self._add_item(f"    {heading}", address)
        self.contents.verticalScrollBar().setValue(scroll)

    def _add_item(self, text: str, address: str, *, bold: bool = False) -> None:
        """Add an entry to the manual's list of contents or search results, which leads to the page at `address`."""
        item = QListWidgetItem(text, self.contents)
        item.setData(_ADDRESS, address)
        item.setFont(theme().font(bold=bold))
        if address == self.view.page:
            self.contents.setCurrentItem(item)
