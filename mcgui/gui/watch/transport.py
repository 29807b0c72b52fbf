"""The controls that drive a run: the buttons and the speed above, the timeline and the status below."""

import math
import re
import time

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QCheckBox, QPushButton, QWidget

from mcgui.gui.shared.theme import icon, theme
from mcgui.gui.shared.widgets import Chooser, Slider, button, holder, label, row, shrinkable, tooltip
from mcgui.gui.watch.frames import Frame
from mcgui.gui.watch.pace import FASTEST_SET, FLAT_OUT
from mcgui.gui.watch.session import LEAPS
from mcgui.training.presets import presets

_NOTCHES_PER_DECADE = 10
_TOP_NOTCH = round(math.log10(FASTEST_SET) * _NOTCHES_PER_DECADE) + 1
_TIMELINE_NOTCHES = 10_000
_BETWEEN = "  ·  "


def rate_text(rate: float) -> str:
    """A rate in few characters, such as "12", "3.4k" or "1.2 M"."""
    for size, prefix in ((1e6, " M"), (1e3, "k")):
        if rate >= 0.9995 * size:
            return f"{rate / size:.3g}{prefix}"
    return f"{rate:.2g}" if rate < 10 else f"{rate:.0f}"


def _button_for(action: QAction, text: str, picture: str, style: str = "") -> QPushButton:
    """A button that triggers an action, and names the action's key in its tooltip."""
    name = f"{action.iconText()} ({action.shortcut().toString()})"
    return button(text, action.trigger, picture=picture, style=style, name=name)


class Toolbar(QWidget):
    """Watch's toolbar: the preset, the buttons that run and step, the speed, and Inspect."""

    rate_chosen = Signal(object)  # Steps a second, or None for the automatic pace.

    def __init__(self, actions: dict[str, QAction]) -> None:
        super().__init__()
        self.preset = Chooser("Preset", "preset")
        self.preset.offer({name: each.title for name, each in presets().items()})
        self.preset.setFixedWidth(250)
        listed = list(presets().values())
        for index, each in reversed(list(enumerate(listed))):
            self.preset.setItemData(index, tooltip(each.watch), Qt.ItemDataRole.ToolTipRole)
            if index and each.group != listed[index - 1].group:
                self.preset.insertSeparator(index)
        self.run = _button_for(actions["run"], "Run", "run", "primary")
        self.back, self.step = _button_for(actions["back"], "", "back"), _button_for(actions["step"], "Step", "step")
        self.episode = _button_for(actions["episode"], "Episode", "episode")
        self.reset = _button_for(actions["reset"], "Reset", "reset")
        self.speed = Slider("Speed, from one step a second to flat out", _TOP_NOTCH)
        self.speed.setMinimumWidth(70)
        self.speed.setMaximumWidth(220)
        self.speed.setToolTip(tooltip("From one step a second to flat out."))
        self.speed.valueChanged.connect(self._choose_rate)
        self.automatic = QCheckBox("Auto")
        self.automatic.setChecked(True)
        self.automatic.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.automatic.setAccessibleName("Automatic speed")
        self.automatic.setToolTip(tooltip("Start slowly enough to watch, then speed up."))
        self.automatic.clicked.connect(lambda on: self.rate_chosen.emit(None) if on else self.nudge_speed(0))
        self._rate = label(style="note")
        self.inspect = _button_for(actions["inspector"], "Inspect", "inspect")
        self.inspect.setCheckable(True)
        actions["inspector"].toggled.connect(self.inspect.setChecked)
        parts = self.run, self.back, self.step, self.episode, self.reset, self.speed, self._rate, self.automatic
        layout = row(*parts, None, self.inspect, gap=6)
        layout.setStretchFactor(self.speed, 4)
        self.transport = holder(layout)  # A presentation borrows it.
        self._layout = row(self.preset, self.transport)
        self.setLayout(self._layout)
        self._run_state = ("", False)
        theme().changed.connect(self._update_run_button)
        theme().changed.connect(self._fit_to_font)
        self._fit_to_font()

    def take_transport_back(self) -> None:
        """Put the run's buttons and speed slider back in the toolbar, after a presentation borrowed them."""
        self._layout.addWidget(self.transport)

    def _fit_to_font(self) -> None:
        self.run.setFixedWidth(round(100 * theme().scale))
        self._rate.setFixedWidth(round(44 * theme().scale))

    def show_frame(self, frame: Frame) -> None:
        self.preset.choose(frame.preset.name)
        state = "Pause" if frame.running else "Continue" if frame.state == "finished" else "Run", frame.running
        if state != self._run_state:
            self._run_state = state
            self._update_run_button()
        leap = LEAPS.get(frame.config.keeps)
        self.episode.setText(f"{leap} steps" if leap else "Episode")
        self.back.setEnabled(frame.step > 0)
        if self.automatic.isChecked():
            notch = _TOP_NOTCH if frame.pace == FLAT_OUT else round(math.log10(frame.pace) * _NOTCHES_PER_DECADE)
            self.speed.show_value(notch)
        self._rate.setText("flat out" if frame.pace == FLAT_OUT else f"{rate_text(frame.pace)}/s")

    def nudge_speed(self, notches: int) -> None:
        """Move the speed slider by some notches, ten of which are a factor of ten."""
        self.speed.show_value(self.speed.value() + notches)
        self._choose_rate(self.speed.value())

    def _update_run_button(self) -> None:
        self.run.setText(self._run_state[0] or "Run")
        self.run.setIcon(icon("pause" if self._run_state[1] else "run", "on_accent"))

    def _choose_rate(self, notch: int) -> None:
        self.automatic.setChecked(False)
        self.rate_chosen.emit(FLAT_OUT if notch == _TOP_NOTCH else float(f"{10 ** (notch / _NOTCHES_PER_DECADE):.2g}"))


class TimelineBar(QWidget):
    """The timeline's slider, which goes back to any step, and the status line beside it."""

    step_chosen = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.slider = Slider("Timeline: go back to any step", 0)
        self.slider.setToolTip(tooltip("Drag to go back to any step. Change a setting there to fork the run."))
        self.slider.valueChanged.connect(self._choose_step)
        self.status = shrinkable(label(style="muted"))
        self.status.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.caption = label("TIMELINE", "section")
        layout = row(self.caption, self.slider, self.status, gap=10, margins=(4, 0, 4, 0))
        layout.setStretchFactor(self.slider, 4)
        layout.setStretchFactor(self.status, 3)
        self.setLayout(layout)
        self._head = 0
        self._answered_at = time.perf_counter()

    def show_waiting(self, waiting: bool, errand: str) -> None:
        """Say in the status line that the worker is slow to answer, as on a far seek. The next frame clears that."""
        waited = time.perf_counter() - self._answered_at
        if not waiting:
            self._answered_at = time.perf_counter()
        elif errand and waited > 0.15:
            self.status.setText(f"{errand}…  {waited:.0f} s  ·  Esc cancels")
        elif waited > 0.4:
            self.status.setText("Working…")

    def show_frame(self, frame: Frame, settled: bool) -> None:
        """Write the status, and move the slider if the worker is `settled`: done with every command."""
        if settled and not self.slider.isSliderDown():
            self._head, notches = frame.head, min(frame.head, _TIMELINE_NOTCHES)
            self.slider.show_value(round(notches * frame.step / max(frame.head, 1)), notches)
            self.slider.setSingleStep(max(notches // 200, 1))
            self.slider.setEnabled(frame.head > 0)
        self._answered_at, budget = time.perf_counter(), frame.config.run.budget
        if frame.episode:
            parts = [f"Episode {frame.episode:,} of {budget:,}", f"step {frame.step:,}"]
        else:
            parts = [f"{frame.step_name.capitalize()} {frame.step:,} of {budget:,}"]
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
