import re

import pytest
from PySide6.QtCore import QUrl
from PySide6.QtWidgets import QWidget

from mcgui.gui.manual import Manual, open_manual
from mcgui.gui.manual_pages import markdown_of, pages


@pytest.fixture
def manual(qtbot):
    qtbot.addWidget(window := QWidget())
    yield open_manual(window, "methods/sarsa")


def test_it_opens_at_a_page_follows_links_and_comes_back(manual):
    assert manual.view.toPlainText().startswith("Sarsa") and "<!--" not in manual.view.toPlainText()
    assert manual.contents.currentItem().text().strip().startswith("Sarsa")
    manual.view.anchorClicked.emit(QUrl("../problems.md#the-optimum"))
    assert manual.view.page == "problems" and manual.view.verticalScrollBar().value() > 0
    manual.back()
    assert manual.view.page == "methods/sarsa"
    assert open_manual(manual.parentWidget(), "methods/my-own-agent") is manual and manual.view.page == "methods"


def test_help_opens_at_the_method_being_watched(app):
    app.preset("q-lambda")
    app.press("F1")
    assert app.window.findChild(Manual).view.page == "methods/q-lambda"


def test_every_page_fits_and_has_its_pictures(manual, qtbot):
    for page in pages():
        manual.go_to(page)
        # Qt lays a long page out in turns, and sets the scroll bars after the last.
        qtbot.waitUntil(lambda: manual.view.horizontalScrollBar().maximum() == 0)
        sized = re.findall(r"<img [^>]*width=", manual.view.toHtml())
        assert len(sized) == markdown_of(page).count("!["), page


def test_search_finds_a_section_and_marks_the_words(manual):
    manual.query.setText(" BOOKTABS ")
    manual.query.returnPressed.emit()
    assert manual.view.page == "exporting"
    assert [mark.cursor.selectedText() for mark in manual.view.extraSelections()] == ["booktabs"]
    manual.query.setText("zzz (")
    manual.query.returnPressed.emit()
    assert "Nothing" in manual.contents.item(0).text()
