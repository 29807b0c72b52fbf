"""The timeline under Watch's panels: a slider over all steps, marked with edits and forks, and the status line."""

import re
import time
from collections.abc import Sequence

from PySide6.QtCore import QEvent, QPointF, Qt, Signal
from PySide6.QtGui import QHelpEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QToolTip, QWidget

from mcgui.gui.shared.theme import theme
from mcgui.gui.shared.widgets import Slider, label, row, shrinkable, tooltip
from mcgui.gui.watch.frames import Frame
from mcgui.gui.watch.toolbar import rate_text
from mcgui.plots.edits import SettingChange

_TIMELINE_NOTCHES = 10_000
_BETWEEN = "  ·  "
_INSET = 8  # Half the slider's handle.
_REACH = 6  # Pixels from a mark within which its tooltip shows.
_EDIT_SHAPE, _FORK_SHAPE = [(-2, -7), (2, -7), (2, 7), (-2, 7)], [(0, -7), (6, 0), (0, 7), (-6, 0)]


class MarkedSlider(Slider):
    """The timeline's slider, with a bar at each edit and a diamond at each fork."""

    def __init__(self) -> None:
        super().__init__("Timeline: go back to any step", 0)
        self.setToolTip(tooltip("Drag to go back to any step. Change a setting there to fork the run."))
        self.changes: Sequence[SettingChange] = ()
        self._head, self._step_name = 0, ""

    def show_changes(self, frame: Frame) -> None:
        """Mark a frame's edits and forks on the slider."""
        if self.changes or frame.details.changes:
            self.changes, self._head, self._step_name = frame.details.changes, frame.head, frame.step_name
            self.update()

    def place(self, change: SettingChange) -> float:
        """The horizontal position of an edit's or a fork's mark, in pixels."""
        return _INSET + (self.width() - 2 * _INSET) * min(change.step / max(self._head, 1), 1)

    def words_at(self, x: float) -> str:
        """The description of the edits and forks that are marked near a horizontal position."""
        near = [each for each in self.changes if abs(self.place(each) - x) <= _REACH]
        return "\n".join(f"From {self._step_name} {each.step:,}, {each.words}" for each in near)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and (words := self.words_at(event.pos().x())):
            QToolTip.showText(event.globalPos(), tooltip(words), self)
            return True
        return super().event(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(theme().colour("window"))
            for change in self.changes:
                centre = QPointF(self.place(change), self.height() / 2)
                corners = _FORK_SHAPE if change.is_fork else _EDIT_SHAPE
                painter.setBrush(theme().colour(change.colour))
                painter.drawPolygon([centre + QPointF(*corner) for corner in corners])


class TimelineBar(QWidget):
    """The timeline's slider, which goes back to any step, and the status line beside it."""

    step_chosen = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.slider = MarkedSlider()
        self.slider.valueChanged.connect(self._choose_step)
        self.status = shrinkable(label(style="muted"))
        self.status.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.caption = label("TIMELINE", "section")
        self.setLayout(row(self.caption, self.slider, self.status, gap=10, margins=(4, 0, 4, 0), stretch=(0, 4, 3)))
        self._head = 0
        self._answered_at = time.perf_counter()

    def show_waiting(self, waiting: bool, activity: str) -> None:
        """Say in the status line that the worker is slow to answer, as on a far seek. The next frame clears that."""
        waited = time.perf_counter() - self._answered_at
        if not waiting:
            self._answered_at = time.perf_counter()
        elif activity and waited > 0.15:
            self.status.setText(f"{activity}…  {waited:.0f} s  ·  Esc cancels")
        elif waited > 0.4:
            self.status.setText("Working…")

    def show_frame(self, frame: Frame, settled: bool) -> None:
        """Write the status, and move the slider if the worker is `settled`: done with every command."""
        self.slider.show_changes(frame)
        if settled and not self.slider.isSliderDown():
            self._head, notches = frame.head, min(frame.head, _TIMELINE_NOTCHES)
            self.slider.show_value(round(notches * frame.step / max(frame.head, 1)), notches)
            self.slider.setSingleStep(max(notches // 200, 1))
            self.slider.setEnabled(frame.head > 0)
        self._answered_at, budget = time.perf_counter(), frame.config.run
        total = "" if budget.is_open else f" of {budget.budget:,}"
        if frame.episode:
            parts = [f"Episode {frame.episode:,}{total}", f"step {frame.step:,}"]
        else:
            parts = [f"{frame.step_name.capitalize()} {frame.step:,}{total}"]
        if frame.speed:
            parts.append(f"{rate_text(frame.speed)} {frame.step_name}s/s")
        state = "Rewound" if frame.step < frame.head and not frame.running else frame.state.capitalize()
        parts.append("Preparing…" if frame.state == "preparing" else state)
        measure = self.status.fontMetrics().horizontalAdvance
        # Figures differ in width, so they are measured as zeros: otherwise a part would come and go.
        while len(parts) > 2 and measure(re.sub(r"\d", "0", _BETWEEN.join(parts))) > self.status.width():
            del parts[1]
        self.status.setText(_BETWEEN.join(parts))

    def _choose_step(self, notch: int) -> None:
        self.step_chosen.emit(round(self._head * notch / max(self.slider.maximum(), 1)))
