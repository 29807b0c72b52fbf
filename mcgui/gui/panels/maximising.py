"""Maximising a panel, and the keys that act on whichever panel is pointed at."""

from collections.abc import Callable, Mapping
from functools import partial

from PySide6.QtCore import QEvent, QObject, QPointF, Qt, QTimer, Signal
from PySide6.QtGui import QKeyEvent, QKeySequence, QMouseEvent, QShortcut
from PySide6.QtWidgets import QApplication, QSplitter, QWidget

from mcgui.gui.shared.theme import icon
from mcgui.gui.shared.widgets import button

_KEYS = ("M", "L", "Shift+L", "+", "=", "-", "0")


class DoubleClickFilter(QObject):
    """An event filter that turns a widget's double clicks into a signal, and keeps them from the widget.

    If it `delays_clicks`, it holds each click back until that cannot be half of a double click. That is for clicks that
    cannot be taken back. A drag always passes at once.
    """

    pressed = Signal(QPointF)  # At once, even if the click is delayed.
    doubled = Signal()

    def __init__(self, widget: QWidget) -> None:
        super().__init__(widget)
        self._widget, self._passing, self.delays_clicks = widget, False, True
        self.held: list[QMouseEvent] = []
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self._let_through)
        widget.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if not isinstance(event, QMouseEvent) or self._passing:
            return False
        kind = event.type()
        if kind == QEvent.Type.MouseMove and self.held and event.buttons():
            if (event.position() - self.held[0].position()).manhattanLength() < QApplication.startDragDistance():
                return True
            self._let_through()
        if event.button() != Qt.MouseButton.LeftButton:
            return False
        if kind == QEvent.Type.MouseButtonDblClick:
            self.held = []
            self.doubled.emit()
            return True
        if kind == QEvent.Type.MouseButtonPress:
            self._let_through()
            self.pressed.emit(event.position())
            if not self.delays_clicks:
                return False
            self._timer.start(QApplication.doubleClickInterval())
        elif not self.held:
            return False
        places = event.position(), event.globalPosition()
        self.held.append(QMouseEvent(kind, *places, event.button(), event.buttons(), event.modifiers()))
        return True

    def _let_through(self) -> None:
        """Send the widget the mouse events that were held back."""
        held, self.held, self._passing = self.held, [], True
        try:
            for event in held:
                QApplication.sendEvent(self._widget, event)
        finally:
            self._passing = False


class Maximiser(QObject):
    """Maximises a panel by hiding its neighbours in their splitters. `keys` are the panel's other shortcuts."""

    def __init__(self, panel: QWidget, keys: Mapping[str, Callable[[], object]] | None = None) -> None:
        super().__init__(panel)
        self.panel, self.keys = panel, {"M": self.toggle, **(keys or {})}
        self._hidden: list[QWidget] = []
        self._sizes: dict[QSplitter, list[int]] = {}
        self.button = button("", self.toggle, style="quiet", picture="maximise", name="Maximise or restore (M)")
        panel.installEventFilter(self)

    @property
    def maximised(self) -> bool:
        return bool(self._hidden)

    def filter_clicks(self, part: QWidget) -> DoubleClickFilter:
        """Make a double click maximise the panel from a part of it that has its own use for single clicks."""
        click_filter = DoubleClickFilter(part)
        click_filter.doubled.connect(self.toggle)
        return click_filter

    def toggle(self) -> None:
        if self.maximised:
            self.restore()
            return
        inner: QWidget = self.panel
        while isinstance(outer := inner.parentWidget(), QSplitter):
            self._sizes[outer] = outer.sizes()
            parts = filter(None, map(outer.widget, range(outer.count())))
            self._hidden += [part for part in parts if part is not inner and part.isVisible()]
            inner = outer
        if self.maximised:
            self.button.setIcon(icon("restore"))
            if not self.panel.isAncestorOf(self.panel.window().focusWidget()):
                self.panel.setFocus()  # First, or Qt would hand a hidden part's focus to some control.
        for part in self._hidden:
            part.hide()

    def restore(self) -> None:
        for part in self._hidden:
            part.show()
        for splitter, sizes in reversed(self._sizes.items()):
            splitter.setSizes(sizes)
        self._hidden, self._sizes = [], {}
        self.button.setIcon(icon("maximise"))

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        kind = event.type()
        if kind == QEvent.Type.Show and not self.panel.window().findChild(_PanelKeys):
            _PanelKeys(self.panel.window())
        elif kind == QEvent.Type.MouseButtonDblClick:
            self.toggle()
            return True
        elif isinstance(event, QKeyEvent) and event.key() == Qt.Key.Key_Escape and self.maximised:
            event.accept()  # Before the window's own use of the key.
            if kind == QEvent.Type.KeyPress:
                self.restore()
            return True
        return False


class _PanelKeys(QObject):
    """A window's shortcuts for whichever panel is maximised, pointed at or focused.

    There is one set for a window, since Qt obeys none of several shortcuts with the same key.
    """

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self._window = window
        for key in _KEYS:
            QShortcut(QKeySequence(key), window).activated.connect(partial(self._run_shortcut, key))

    def _run_shortcut(self, key: str) -> None:
        shown = [each for each in self._window.findChildren(Maximiser) if each.panel.isVisible()]
        chosen = [each for each in shown if each.maximised or each.panel.underMouse()]
        chosen += [each for each in shown if each.panel.isAncestorOf(self._window.focusWidget())]
        if chosen and key in chosen[0].keys:
            chosen[0].keys[key]()
