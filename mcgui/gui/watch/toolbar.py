"""Watch's toolbar: the preset, the buttons that run and step, and the speed."""

import math

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QCheckBox, QPushButton, QWidget

from mcgui.gui.shared.key_names import with_key_names
from mcgui.gui.shared.preset_lists import PresetChooser
from mcgui.gui.shared.theme import icon, theme
from mcgui.gui.shared.widgets import Slider, button, holder, label, row, tooltip
from mcgui.gui.watch.frames import Frame
from mcgui.gui.watch.pace import FASTEST_SET, FLAT_OUT
from mcgui.gui.watch.session import EPISODE_BUTTON_STEPS
from mcgui.training.presets import Preset, presets

_NOTCHES_PER_DECADE = 10
_TOP_NOTCH = round(math.log10(FASTEST_SET) * _NOTCHES_PER_DECADE) + 1


def rate_text(rate: float) -> str:
    """A rate in few characters, such as "12", "3.4k" or "1.2 M"."""
    for size, prefix in ((1e6, " M"), (1e3, "k")):
        if rate >= 0.9995 * size:
            return f"{rate / size:.3g}{prefix}"
    return f"{rate:.2g}" if rate < 10 else f"{rate:.0f}"


def _button_for(action: QAction, text: str, picture: str, style: str = "") -> QPushButton:
    """A button that triggers an action, and names the action's key in its tooltip."""
    key = action.shortcut().toString().replace("Right", "→").replace("Left", "←")
    name = f"{action.iconText()} ({with_key_names(key)})"
    return button(text, action.trigger, picture=picture, style=style, name=name)


class Toolbar(QWidget):
    """Watch's toolbar: the preset, the buttons that run and step, the speed, and Inspect."""

    rate_chosen = Signal(object)  # Steps a second, or None for the automatic pace.

    def __init__(self, actions: dict[str, QAction]) -> None:
        super().__init__()
        self.preset = PresetChooser()
        self.preset.setToolTip(tooltip("Choose a preset (P)"))
        actions["preset"].triggered.connect(self.preset.showPopup)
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
        self.automatic.clicked.connect(lambda on: self.set_speed(None if on else self.speed.value()))
        self._rate = label(style="note")
        self.inspect = _button_for(actions["inspector"], "Inspect", "inspect")
        self.inspect.setCheckable(True)
        actions["inspector"].toggled.connect(self.inspect.setChecked)
        parts = self.run, self.back, self.step, self.episode, self.reset, self.speed, self._rate, self.automatic
        layout = row(*parts, None, self.inspect, gap=6)
        layout.setStretchFactor(self.speed, 4)
        self.transport = holder(row(self.preset, layout))  # A presentation borrows it.
        self._layout = row(self.transport)
        self.setLayout(self._layout)
        self._running = False
        theme().changed.connect(self._update_run_icon)
        theme().changed.connect(self._fit_to_font)
        self._update_run_icon()
        self._fit_to_font()

    def take_transport_back(self) -> None:
        """Put the controls back in the toolbar, after a presentation borrowed them."""
        self._layout.addWidget(self.transport)

    def _fit_to_font(self) -> None:
        self.preset.setMinimumWidth(120 if theme().is_presenting else 250)
        self.preset.setMaximumWidth(round(200 * theme().scale) if theme().is_presenting else 250)
        self.run.setFixedWidth(round(100 * theme().scale))
        self._rate.setFixedWidth(round(44 * theme().scale))

    def show_preset(self, preset: Preset) -> None:
        """Select a preset in the list. A script's own is listed first, for as long as it is shown."""
        if self.preset.itemData(0) not in presets() and self.preset.itemData(0) != preset.name:
            self.preset.removeItem(0)
        if self.preset.findData(preset.name) < 0:
            self.preset.insertItem(0, preset.title, preset.name)
        self.preset.choose(preset.name)

    def show_frame(self, frame: Frame) -> None:
        self.show_preset(frame.preset)
        can_go_on = not frame.agent.has_ended and frame.state != "not running"
        for each in (self.run, self.step, self.episode):
            each.setEnabled(can_go_on)
        self.run.setText("Pause" if frame.running else "Continue" if frame.state == "finished" and can_go_on else "Run")
        if frame.running != self._running:
            self._running = frame.running
            self._update_run_icon()
        leap = EPISODE_BUTTON_STEPS.get(frame.config.table_kind)
        self.episode.setText(f"{leap} steps" if leap else "Episode")
        self.back.setEnabled(frame.step > 0)
        if self.automatic.isChecked():
            notch = _TOP_NOTCH if frame.pace == FLAT_OUT else round(math.log10(frame.pace) * _NOTCHES_PER_DECADE)
            self.speed.show_value(notch)
        self._rate.setText("flat out" if frame.pace == FLAT_OUT else f"{rate_text(frame.pace)}/s")

    def nudge_speed(self, notches: int) -> None:
        """Move the slider for training speed by some notches. Ten notches are a factor of ten."""
        self.set_speed(self.speed.value() + notches)

    def set_speed(self, notch: int | None) -> None:
        """Put the speed slider on a notch, or with None let the pace be automatic."""
        if notch is None:
            self.automatic.setChecked(True)
            self.rate_chosen.emit(None)
        else:
            self.speed.show_value(min(max(notch, 0), _TOP_NOTCH))
            self._choose_rate(self.speed.value())

    def _update_run_icon(self) -> None:
        self.run.setIcon(icon("pause" if self._running else "run", "on_accent"))

    def _choose_rate(self, notch: int) -> None:
        self.automatic.setChecked(False)
        self.rate_chosen.emit(FLAT_OUT if notch == _TOP_NOTCH else float(f"{10 ** (notch / _NOTCHES_PER_DECADE):.2g}"))
