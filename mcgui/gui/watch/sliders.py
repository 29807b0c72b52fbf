"""Sliders for the parameters that can change in mid-run."""

import math
from typing import Any

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QMenu, QWidget

from mcgui.core.parameters import Parameter
from mcgui.gui.forms.config_form import remark_on
from mcgui.gui.forms.fields import shown
from mcgui.gui.shared.widgets import Slider, button, clear, column, label, row, shrinkable, tooltip, with_menu
from mcgui.training.config import Config

MOST_KNOBS = 5
_USUAL = ("step_size", "actor_step_size", "secondary_step_size", "sigma", "trace_decay", "epsilon", "ridge", "discount")
_ROUND = (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 7, 8, 9)
_SMALL = (0, 0.001, 0.002, 0.005, 0.01, 0.02)
# An ε matters near 0, and a γ or λ near 1, so both ends are stretched.
_SHARES = (*_SMALL, *(n / 20 for n in range(1, 20)), *(round(1 - each, 3) for each in _SMALL))


def notches(parameter: Parameter, usual: float) -> list[float]:
    """Round values: all shares from 0 to 1, or a log scale from a hundredth of the usual value to ten times it."""
    limit = parameter.limits.get
    top = limit("le", limit("lt", math.inf))
    values: list[float] = [*_SHARES]
    if top != 1:
        middle = usual or min(top, 1)
        decade = math.floor(math.log10(middle))
        ladder = (float(f"{each}e{power}") for power in range(decade - 2, decade + 2) for each in _ROUND)
        values = [0, *(each for each in ladder if middle / 100.1 < each < middle * 10.1)]
    inside = (
        each for each in values if limit("ge", 0) <= each <= top and limit("gt", -1) < each < limit("lt", math.inf)
    )
    return sorted({parameter.type(each) for each in inside if parameter.type is float or each % 1 == 0} | {usual})


def adjustable(config: Config) -> dict[str, Parameter]:
    """The live parameters that are now one number, and not a negative one."""
    values = config.flat()
    return {
        key: each
        for key, each in config.parameters().items()
        if each.live and not key.startswith("run.") and type(values[key]) in (int, float) and values[key] >= 0
    }


class Knob(QWidget):
    """The number follows the hand, but the run hears of it once: on letting go, or when the keys rest."""

    edited = Signal(dict)

    def __init__(self, parameter: Parameter, usual: float) -> None:
        super().__init__()
        self.parameter, self._ladder = parameter, notches(parameter, usual)
        self.values, self._value = self._ladder, usual
        self.slider = _StillSlider(parameter.caption, 0)
        self.number, self._remark = label(style="title"), shrinkable(label(style="note"))
        self._remark.setAlignment(Qt.AlignmentFlag.AlignHCenter)
        self._caption = shrinkable(label(parameter.caption))
        heading = row(self._caption, self.number)
        heading.setStretch(0, 1)
        self.setLayout(column(heading, self.slider, self._remark, None, gap=0))
        self.setToolTip(tooltip(parameter.help))
        self._resting = QTimer(self, singleShot=True, interval=400)
        self._resting.timeout.connect(self._commit)
        self.slider.valueChanged.connect(self._slid)
        self.slider.sliderReleased.connect(self._commit)

    def show_value(self, value: float, remark: str) -> None:
        self._value = value
        self._remark.setText(remark)
        self._remark.setVisible(bool(remark))
        if not (self.slider.isSliderDown() or self._resting.isActive()):
            self.values = sorted({*self._ladder, value})
            self.slider.show_value(self.values.index(value), len(self.values) - 1)
            self.number.setText(shown(value))

    def resizeEvent(self, event: QResizeEvent) -> None:
        """Where a long caption would be cut, its symbol stands for it."""
        parameter, metrics = self.parameter, self._caption.fontMetrics()
        fits = metrics.horizontalAdvance(f"{parameter.caption}  0.00025") < self.width()
        self._caption.setText(parameter.caption if fits else parameter.symbol or parameter.label)

    def _slid(self, notch: int) -> None:
        self.number.setText(shown(self.values[notch]))
        self._resting.start()

    def _commit(self) -> None:
        self._resting.stop()
        if not self.slider.isSliderDown() and (value := self.values[self.slider.value()]) != self._value:
            self._value = value
            self.edited.emit({self.parameter.key: value})


class _StillSlider(Slider):
    def wheelEvent(self, event: QWheelEvent) -> None:
        """A brush of the touchpad must not edit the run."""
        event.ignore()


class Knobs(QWidget):
    """The method's main parameters at first. The menu of `more`, which its owner places, has all that can slide."""

    edited = Signal(dict)

    def __init__(self) -> None:
        super().__init__()
        self.knobs: dict[str, Knob] = {}
        self._offered: dict[str, Parameter] = {}
        self._chosen: list[str] = []
        self._built: Any = None
        self.more = button("Sliders", style="quiet", picture="down", name="Choose which settings have a slider")
        with_menu(self.more, menu := QMenu(self))
        menu.aboutToShow.connect(lambda: self._fill(menu))
        menu.triggered.connect(lambda action: self._switch(action.data()))
        self._row = row(gap=28)
        self.setLayout(self._row)

    def show_config(self, config: Config, preset: Config) -> None:
        self._configs, offered = (config, preset), adjustable(config)
        if offered != self._offered:
            usual = [key for name in _USUAL if (key := f"learner.{name}") in offered]
            self._offered, self._chosen = offered, usual[:MOST_KNOBS]
        values = config.flat()
        # The preset sets each scale, so that it stays put while its slider moves.
        is_alike = (config.learner.kind, type(config.features)) == (preset.learner.kind, type(preset.features))
        scales = preset.flat() if is_alike else {}
        if self._built != (wanted := ([offered[key] for key in self._chosen], preset, type(config.features))):
            self._built = wanted
            clear(self._row)
            self.knobs = {}
            for key in self._chosen:
                middle = scales[key] if type(scales.get(key)) in (int, float) and scales[key] > 0 else values[key]
                knob = self.knobs[key] = Knob(offered[key], middle)
                knob.edited.connect(self.edited)
                self._row.addWidget(knob, 1)
        for key, knob in self.knobs.items():
            knob.show_value(values[key], remark_on(key, config))

    def _fill(self, menu: QMenu) -> None:
        menu.clear()
        for key, parameter in self._offered.items():
            entry = menu.addAction(parameter.caption.replace("&", "&&"))
            entry.setData(key)
            entry.setCheckable(True)
            entry.setChecked(key in self._chosen)
            entry.setEnabled(key in self._chosen or len(self._chosen) < MOST_KNOBS)

    def _switch(self, key: str) -> None:
        self._chosen.remove(key) if key in self._chosen else self._chosen.append(key)
        self.show_config(*self._configs)
