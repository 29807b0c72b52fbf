"""Small building blocks, in the app's style and with accessible names."""

import html
from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QAction, QKeyEvent, QKeySequence, QMouseEvent, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractSlider,
    QApplication,
    QBoxLayout,
    QComboBox,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QLineEdit,
    QMenu,
    QPushButton,
    QSizePolicy,
    QSlider,
    QSplitter,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionComboBox,
    QStylePainter,
    QVBoxLayout,
    QWidget,
)

from mcgui.gui.shared.theme import icon

GAP = 8
Item = QWidget | QLayout | None  # None is stretch.


def label(text: str = "", style: str = "", *, wrap: bool = False) -> QLabel:
    """Plain text, always: users' words are never read as markup. `style` is a #name in style.qss."""
    made = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    made.setObjectName(style)
    return made


def shrinkable(made: QLabel) -> QLabel:
    """A label whose changing text never moves the layout."""
    made.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
    return made


def tooltip(text: str) -> str:
    """Markup is what makes Qt wrap a tooltip."""
    return "".join(f"<p style='margin: 2px'>{html.escape(line)}</p>" for line in text.splitlines())


def button(
    text: str, clicked: Callable[[], Any] | None = None, *, style: str = "", picture: str = "", name: str = ""
) -> QPushButton:
    """It takes focus from Tab alone, so that after a click Space and the arrows still drive the run."""
    made = QPushButton(text)
    made.setObjectName(style)
    made.setAccessibleName(name or text)
    made.setToolTip(tooltip(name))
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    if picture:
        made.setIcon(icon(picture))
    if clicked:
        made.clicked.connect(lambda: clicked())
    return made


def commit_typing() -> None:
    """A value that was typed but not yet entered counts before any command does."""
    if isinstance(editor := QApplication.focusWidget(), QLineEdit) and editor.isModified():
        editor.editingFinished.emit()


def with_menu(made: QPushButton, menu: QMenu) -> None:
    """Qt does not notice that the mouse left while the menu was open, and would leave the button lit."""
    made.setMenu(menu)
    menu.aboutToHide.connect(lambda: made.setAttribute(Qt.WidgetAttribute.WA_UnderMouse, False))
    menu.aboutToHide.connect(made.update)


def action(
    parent: QObject, text: str, triggered: Callable[[], Any], keys: str = "", *, checkable: bool = False
) -> QAction:
    made = QAction(text, parent, checkable=checkable)
    made.setShortcut(QKeySequence(keys))
    made.triggered.connect(commit_typing)
    made.triggered.connect(lambda: triggered())
    return made


class Chooser(QComboBox):
    """A drop-down list of keys with titles. The wheel scrolls the page behind it, and changes nothing."""

    def __init__(self, name: str, style: str = "") -> None:
        super().__init__(maxVisibleItems=24)
        self.setObjectName(style)
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setItemDelegate(QStyledItemDelegate(self))  # The default one ignores the style sheet.

    def offer(self, titles: dict[str, str], chosen: str | None = None) -> None:
        if list(titles.items()) != [(self.itemData(i), self.itemText(i)) for i in range(self.count())]:
            self.clear()
            for key, title in titles.items():
                self.addItem(title, key)
        if chosen is not None:
            self.choose(chosen)

    def choose(self, key: str) -> None:
        self.setCurrentIndex(self.findData(key))

    def shown_text(self) -> str:
        """Qt would cut a long title in mid-letter."""
        self.initStyleOption(option := QStyleOptionComboBox())
        part = QStyle.SubControl.SC_ComboBoxEditField
        room = self.style().subControlRect(QStyle.ComplexControl.CC_ComboBox, option, part, self).width()
        return self.fontMetrics().elidedText(self.currentText(), Qt.TextElideMode.ElideRight, room + 1)

    def paintEvent(self, event: QPaintEvent) -> None:
        self.initStyleOption(option := QStyleOptionComboBox())
        option.currentText = self.shown_text()
        painter = QStylePainter(self)
        with painter:
            painter.drawComplexControl(QStyle.ComplexControl.CC_ComboBox, option)
            painter.drawControl(QStyle.ControlElement.CE_ComboBoxLabel, option)

    def showPopup(self) -> None:
        self.view().setMinimumWidth(self.view().sizeHintForColumn(0) + 2 * GAP)
        super().showPopup()

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


class Slider(QSlider):
    """A horizontal slider whose handle jumps straight to a click."""

    def __init__(self, name: str, top: int) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self.setMaximum(top)
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.setValue(
            QStyle.sliderValueFromPosition(0, self.maximum(), round(event.position().x()) - 8, self.width() - 16)
        )
        super().mousePressEvent(event)

    def show_value(self, value: int, top: int | None = None) -> None:
        """Set the value, and perhaps the maximum, without a signal. Nothing changes while the user drags it."""
        if not self.isSliderDown():
            self.blockSignals(True)
            self.setMaximum(self.maximum() if top is None else top)
            self.setValue(value)
            self.blockSignals(False)


def row(*items: Item, gap: int = GAP, margins: tuple[int, int, int, int] = (0, 0, 0, 0)) -> QBoxLayout:
    return _filled(QHBoxLayout(), items, gap, margins)


def column(*items: Item, gap: int = GAP, margins: tuple[int, int, int, int] = (0, 0, 0, 0)) -> QBoxLayout:
    return _filled(QVBoxLayout(), items, gap, margins)


def _filled(layout: QBoxLayout, items: tuple[Item, ...], gap: int, margins: tuple[int, int, int, int]) -> QBoxLayout:
    layout.setSpacing(gap)
    layout.setContentsMargins(*margins)
    for item in items:
        if item is None:
            layout.addStretch(1)
        elif isinstance(item, QWidget):
            layout.addWidget(item)
        else:
            layout.addLayout(item)
    return layout


def holder(layout: QLayout, style: str = "") -> QFrame:
    """A widget around a layout. With the style "card" it is a rounded panel."""
    made = QFrame()
    made.setObjectName(style)
    made.setLayout(layout)
    return made


def splitter(*parts: QWidget, upright: bool = False) -> QSplitter:
    made = QSplitter(
        Qt.Orientation.Vertical if upright else Qt.Orientation.Horizontal, handleWidth=GAP, childrenCollapsible=False
    )
    for part in parts:
        made.addWidget(part)
    return made


def set_flag(widget: QWidget, name: str, value: bool) -> None:
    """Set a property that the style sheet looks at."""
    if bool(widget.property(name)) != value:
        widget.setProperty(name, value)
        widget.style().unpolish(widget)
        widget.style().polish(widget)


def clear(layout: QLayout) -> None:
    while item := layout.takeAt(0):
        if widget := item.widget():
            widget.hide()
            widget.deleteLater()
        elif inner := item.layout():
            clear(inner)
            inner.deleteLater()


class FocusedKeys(QObject):
    """Lets a control that was reached with Tab keep Space or the arrows, which are otherwise shortcuts of the run."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        app = QApplication.instance()
        assert isinstance(app, QApplication)
        app.focusChanged.connect(self._follow)

    def _follow(self, old: QWidget | None, new: QWidget | None) -> None:
        if isinstance(new, QAbstractButton | QComboBox | QAbstractSlider):
            new.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent):
            own = (Qt.Key.Key_Left, Qt.Key.Key_Right) if isinstance(watched, QAbstractSlider) else (Qt.Key.Key_Space,)
            if event.key() in own:
                event.accept()
        return False
