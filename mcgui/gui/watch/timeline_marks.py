"""Edits and forks, marked on the timeline."""

from collections.abc import Sequence

from PySide6.QtCore import QEvent, QObject, QPointF, Qt
from PySide6.QtGui import QHelpEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QSlider, QToolTip, QWidget

from mcgui.gui.shared.theme import theme
from mcgui.gui.shared.widgets import tooltip
from mcgui.gui.watch.frames import Frame
from mcgui.plots.edits import SettingChange

_INSET = 8  # Half the slider's handle.
_REACH = 6


class TimelineMarks(QWidget):
    def __init__(self, slider: QSlider) -> None:
        super().__init__(slider)
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.changes: Sequence[SettingChange] = ()
        self._head, self._step_name = 0, ""
        slider.installEventFilter(self)

    def show_frame(self, frame: Frame) -> None:
        if self.changes or frame.details.changes:
            self.changes, self._head, self._step_name = frame.details.changes, frame.head, frame.step_name
            self.update()

    def place(self, change: SettingChange) -> float:
        return _INSET + (self.width() - 2 * _INSET) * min(change.step / max(self._head, 1), 1)

    def words_at(self, x: float) -> str:
        near = [each for each in self.changes if abs(self.place(each) - x) <= _REACH]
        return "\n".join(f"From {self._step_name} {each.step:,}, {each.words}" for each in near)

    def eventFilter(self, slider: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize and isinstance(slider, QSlider):
            self.resize(slider.size())
        elif isinstance(event, QHelpEvent) and (words := self.words_at(event.pos().x())):
            QToolTip.showText(event.globalPos(), tooltip(words), self)
            return True
        return False

    def paintEvent(self, event: QPaintEvent) -> None:
        """A bar for an edit, and a diamond for a fork."""
        middle = self.height() / 2
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(theme().colour("window"))
            for change in self.changes:
                corners = [(-2, -7), (2, -7), (2, 7), (-2, 7)]
                if change.is_fork:
                    corners = [(0, -7), (6, 0), (0, 7), (-6, 0)]
                painter.setBrush(theme().colour(change.colour))
                painter.drawPolygon([QPointF(self.place(change) + x, middle + y) for x, y in corners])
