"""Small widgets and layouts, in the app's style and with accessible names."""

import html
from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtCore import QEvent, QObject, Qt, QTimer
from PySide6.QtGui import QAction, QDropEvent, QKeyEvent, QKeySequence, QMouseEvent, QPaintEvent, QWheelEvent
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
    QScrollArea,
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
Margins = tuple[int, int, int, int]  # Left, top, right and bottom.


def label(text: str = "", style: str = "", *, wrap: bool = False) -> QLabel:
    """A label of plain text, so users' words are never read as markup. `style` is a #name in style.qss."""
    widget = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    widget.setObjectName(style)
    return widget


def shrinkable(widget: QLabel) -> QLabel:
    """Let a label be narrower than its text, so that changing the text never moves the layout."""
    widget.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
    return widget


class ElidedLabel(QLabel):
    """A line of plain text that ends in an ellipsis when it lacks room. `style` is a #name in style.qss."""

    def __init__(self, style: str) -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText)
        self.setObjectName(style)
        self.setMinimumWidth(1)

    def paintEvent(self, event: QPaintEvent) -> None:
        area = self.contentsRect()
        text = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, area.width() + 1)
        with QStylePainter(self) as painter:
            painter.drawText(area, self.alignment(), text)


def tooltip(text: str) -> str:
    """Plain text as a tooltip. It is made into markup, since Qt wraps no other kind."""
    return "".join(f"<p style='margin: 2px'>{html.escape(line)}</p>" for line in text.splitlines())


def menu_text(text: str) -> str:
    """Plain text for a menu or a button, in which a single & would mark a shortcut key."""
    return text.replace("&", "&&")


def shortened(text: str, longest: int) -> str:
    """A text that is cut to at most this many characters, ending in an ellipsis if it was longer."""
    return text if len(text) <= longest else f"{text[: longest - 1]}…"


def button(
    text: str, clicked: Callable[[], object] | None = None, *, style: str = "", picture: str = "", name: str = ""
) -> QPushButton:
    """A push button. It takes focus from Tab alone, so that after a click Space and the arrows still drive the run."""
    widget = QPushButton(text)
    widget.setObjectName(style)
    widget.setAccessibleName(name or text)
    widget.setToolTip(tooltip(name))
    widget.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    widget.setAutoDefault(False)  # Or Enter in a dialog's field would press whichever button comes first.
    if picture:
        widget.setIcon(icon(picture))
    if clicked:
        widget.clicked.connect(lambda: clicked())
    return widget


def commit_typing() -> None:
    """Enter the value that is being typed in a field, so that it counts before a command does."""
    if isinstance(editor := QApplication.focusWidget(), QLineEdit) and editor.isModified():
        editor.editingFinished.emit()


def dropped_files(event: QDropEvent) -> list[Path]:
    """The files and folders that are being dragged or dropped."""
    return [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]


def with_menu(widget: QPushButton, menu: QMenu) -> None:
    """Give a button a menu. Qt alone would leave the button lit if the mouse left while the menu was open."""
    widget.setMenu(menu)
    menu.aboutToHide.connect(lambda: widget.setAttribute(Qt.WidgetAttribute.WA_UnderMouse, False))
    menu.aboutToHide.connect(widget.update)


def live_menu(parent: QWidget, fill: Callable[[QMenu], object], title: str = "") -> QMenu:
    """A menu that is emptied, and filled anew by `fill`, each time it opens."""
    menu = QMenu(title, parent)

    def refill() -> None:
        for submenu in menu.findChildren(QMenu):
            submenu.deleteLater()
        menu.clear()
        fill(menu)

    menu.aboutToShow.connect(refill)
    return menu


def action(
    parent: QObject, text: str, triggered: Callable[[], object], keys: str = "", *, checkable: bool = False
) -> QAction:
    """A command for a menu or a key. A value that is being typed is entered before the command runs."""
    command = QAction(text, parent, checkable=checkable)
    command.setShortcut(QKeySequence(keys))
    command.triggered.connect(commit_typing)
    command.triggered.connect(lambda: triggered())
    return command


class Chooser(QComboBox):
    """A drop-down list of keys with titles. The wheel scrolls the page behind it, and changes nothing."""

    def __init__(self, name: str, style: str = "") -> None:
        super().__init__(maxVisibleItems=24)
        self.setObjectName(style)
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setItemDelegate(QStyledItemDelegate(self))  # The default one ignores the style sheet.

    def offer(self, titles: dict[str, str], chosen: str | None = None) -> None:
        """Fill the list with these titles, by key, and select the `chosen` key if one is given."""
        if list(titles.items()) != [(self.itemData(i), self.itemText(i)) for i in range(self.count())]:
            self.clear()
            for key, title in titles.items():
                self.addItem(title, key)
        if chosen is not None:
            self.choose(chosen)

    def choose(self, key: str) -> None:
        self.setCurrentIndex(self.findData(key))

    def shown_text(self) -> str:
        """The current title or the placeholder, shortened with an ellipsis to fit. Qt would cut it in mid-letter."""
        self.initStyleOption(option := QStyleOptionComboBox())
        part = QStyle.SubControl.SC_ComboBoxEditField
        width = self.style().subControlRect(QStyle.ComplexControl.CC_ComboBox, option, part, self).width()
        text = self.currentText() or self.placeholderText()
        return self.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, width + 1)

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


class ScrollingPage(QScrollArea):
    """A scroll area that fits its content to its width, and scrolls only up and down."""

    def __init__(self, name: str = "") -> None:
        super().__init__(widgetResizable=True)
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)


def row(*items: Item, gap: int = GAP, margins: Margins = (0, 0, 0, 0), stretch: Sequence[int] = ()) -> QBoxLayout:
    """A layout of widgets and layouts from left to right. `stretch` gives the first items' shares of spare room."""
    return _filled(QHBoxLayout(), items, gap, margins, stretch)


def column(*items: Item, gap: int = GAP, margins: Margins = (0, 0, 0, 0), stretch: Sequence[int] = ()) -> QBoxLayout:
    """A layout of widgets and layouts from top to bottom. `stretch` gives the first items' shares of spare room."""
    return _filled(QVBoxLayout(), items, gap, margins, stretch)


def _filled(
    layout: QBoxLayout, items: tuple[Item, ...], gap: int, margins: Margins, stretch: Sequence[int]
) -> QBoxLayout:
    """Add widgets, layouts and stretches to a layout, and return it."""
    layout.setSpacing(gap)
    layout.setContentsMargins(*margins)
    for item in items:
        if item is None:
            layout.addStretch(1)
        elif isinstance(item, QWidget):
            layout.addWidget(item)
        else:
            layout.addLayout(item)
    for index, share in enumerate(stretch):
        layout.setStretch(index, share)
    return layout


def holder(layout: QLayout, style: str = "") -> QFrame:
    """A widget around a layout. With the style "card" it is a rounded panel."""
    widget = QFrame()
    widget.setObjectName(style)
    widget.setLayout(layout)
    return widget


def splitter(*parts: QWidget, upright: bool = False, sizes: Sequence[int] = ()) -> QSplitter:
    """Widgets side by side, or `upright` one above another, with handles between them to drag."""
    widget = QSplitter(
        Qt.Orientation.Vertical if upright else Qt.Orientation.Horizontal, handleWidth=GAP, childrenCollapsible=False
    )
    for part in parts:
        widget.addWidget(part)
    if sizes:
        widget.setSizes(sizes)
    return widget


def set_flag(widget: QWidget, name: str, value: bool) -> None:
    """Set a widget's property that the style sheet looks at, and restyle the widget."""
    if bool(widget.property(name)) != value:
        widget.setProperty(name, value)
        widget.style().unpolish(widget)
        widget.style().polish(widget)


def clear(layout: QLayout) -> None:
    """Delete all the widgets and stretches in a layout."""
    while item := layout.takeAt(0):
        if widget := item.widget():
            widget.hide()
            widget.deleteLater()


class PacedUpdates(QTimer):
    """A queue of widget updates that are carried out one at a time, so that no single repaint blocks the window."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent, interval=8)
        self.waiting: dict[object, Callable[[], object]] = {}
        self.timeout.connect(self._run_next)

    def add(self, key: object, update: Callable[[], object]) -> None:
        """Queue an update, in place of any with this key that is still waiting."""
        self.waiting[key] = update
        self.start()

    def _run_next(self) -> None:
        self.waiting.pop(next(iter(self.waiting)))() if self.waiting else self.stop()


class FocusedKeys(QObject):
    """Lets a control that was reached with Tab keep Space or the arrows, which are otherwise shortcuts of the run."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        app = QApplication.instance()
        assert isinstance(app, QApplication)
        app.focusChanged.connect(self._focus_changed)

    def _focus_changed(self, old: QWidget | None, new: QWidget | None) -> None:
        """Filter the keys of a button, list or slider that has just got the focus."""
        if isinstance(new, QAbstractButton | QComboBox | QAbstractSlider):
            new.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent):
            own = (Qt.Key.Key_Left, Qt.Key.Key_Right) if isinstance(watched, QAbstractSlider) else (Qt.Key.Key_Space,)
            if event.key() in own:
                event.accept()
        return False
