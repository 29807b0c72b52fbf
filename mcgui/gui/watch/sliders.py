"""Sliders for the parameters that can change in mid-run."""

import math
from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QMenu, QWidget

from mcgui.core.parameters import Parameter
from mcgui.gui.forms.config_form import remark_on
from mcgui.gui.forms.fields import field_text
from mcgui.gui.shared.widgets import (
    Slider,
    button,
    clear,
    column,
    label,
    live_menu,
    menu_text,
    row,
    shrinkable,
    tooltip,
    with_menu,
)
from mcgui.training.config import Config

MOST_SLIDERS = 5
_USUAL = ("step_size", "actor_step_size", "secondary_step_size", "sigma", "trace_decay", "epsilon", "ridge", "discount")
_ROUND = (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 7, 8, 9)
_SMALL = (0, 0.001, 0.002, 0.005, 0.01, 0.02)
# An ε matters near 0, and a γ or λ near 1, so both ends are stretched.
_SHARES = (*_SMALL, *(n / 20 for n in range(1, 20)), *(round(1 - each, 3) for each in _SMALL))


def notches(parameter: Parameter, usual: float) -> list[float]:
    """The values at which a parameter's slider stops: from 0 to 1, or on a log scale around its usual value."""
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
    """The parameters that can have a slider: those that change in mid-run and are one number, at least 0."""
    values = config.flat()
    return {
        key: each
        for key, each in config.parameters().items()
        if each.live and not key.startswith("run.") and type(values[key]) in (int, float) and values[key] >= 0
    }


class ParameterSlider(QWidget):
    """One parameter's slider, with its name and value. It emits one edit, on release or when key presses pause."""

    edited = Signal(dict)

    def __init__(self, parameter: Parameter, usual: float) -> None:
        super().__init__()
        self.parameter, self._ladder = parameter, notches(parameter, usual)
        self.values, self._value = self._ladder, usual
        self.slider = _NoWheelSlider(parameter.caption, 0)
        self.number, self._remark = label(style="title"), shrinkable(label(style="note"))
        self._remark.setAlignment(Qt.AlignmentFlag.AlignHCenter)
        self._caption = shrinkable(label(parameter.caption))
        heading = row(self._caption, self.number, stretch=(1,))
        self.setLayout(column(heading, self.slider, self._remark, None, gap=0))
        self.setToolTip(tooltip(parameter.help))
        self._commit_timer = QTimer(self, singleShot=True, interval=400)
        self._commit_timer.timeout.connect(self.commit)
        self.slider.valueChanged.connect(self._show_number)
        self.slider.sliderReleased.connect(self.commit)

    def show_value(self, value: float, remark: str) -> None:
        self._value = value
        self._remark.setText(remark)
        self._remark.setVisible(bool(remark))
        if not (self.slider.isSliderDown() or self._commit_timer.isActive()):
            self.values = sorted({*self._ladder, value})
            self.slider.show_value(self.values.index(value), len(self.values) - 1)
            self.number.setText(field_text(value))

    def resizeEvent(self, event: QResizeEvent) -> None:
        """Where a long caption would be cut, its symbol stands for it."""
        parameter, metrics = self.parameter, self._caption.fontMetrics()
        fits = metrics.horizontalAdvance(f"{parameter.caption}  0.00025") < self.width()
        self._caption.setText(parameter.caption if fits else parameter.symbol or parameter.label)

    def _show_number(self, notch: int) -> None:
        self.number.setText(field_text(self.values[notch]))
        self._commit_timer.start()

    def commit(self) -> None:
        """Send the slider's value to the run, if it has changed."""
        self._commit_timer.stop()
        if not self.slider.isSliderDown() and (value := self.values[self.slider.value()]) != self._value:
            self._value = value
            self.edited.emit({self.parameter.key: value})


class _NoWheelSlider(Slider):
    """A slider that ignores the wheel, so that a brush of the touchpad does not edit the run."""

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


class ParameterSliders(QWidget):
    """A presentation's row of sliders, and the button `more`, whose menu chooses the parameters that have one."""

    edited = Signal(dict)

    def __init__(self) -> None:
        super().__init__()
        self.sliders: dict[str, ParameterSlider] = {}
        self._offered: dict[str, Parameter] = {}
        self._chosen: list[str] = []
        self._built: tuple[list[Parameter], Config, type] | None = None  # What the sliders were made for.
        self.more = button("Sliders", style="quiet", picture="down", name="Choose which settings have a slider")
        with_menu(self.more, live_menu(self, self._list_parameters))
        self._row = row(gap=28)
        self.menus = column(self.more, gap=0)  # The buttons beside the sliders.
        self.setLayout(row(self._row, self.menus, gap=20, stretch=(1,)))

    def show_config(self, config: Config, preset: Config) -> None:
        """Show a configuration's values, making the sliders anew if its parameters or its preset have changed."""
        self._configs, offered = (config, preset), adjustable(config)
        if offered != self._offered:
            usual = [key for name in _USUAL if (key := f"learner.{name}") in offered]
            self._offered, self._chosen = offered, usual[:MOST_SLIDERS]
        values = config.flat()
        # The preset sets each scale, so that it stays put while its slider moves.
        is_alike = (config.learner.kind, type(config.features)) == (preset.learner.kind, type(preset.features))
        scales = preset.flat() if is_alike else {}
        if self._built != (wanted := ([offered[key] for key in self._chosen], preset, type(config.features))):
            self._built = wanted
            clear(self._row)
            self.sliders = {}
            directions = self.menus.Direction
            self.menus.setDirection(directions.TopToBottom if self._chosen else directions.LeftToRight)
            if not self._chosen:
                self._row.addStretch()
            for key in self._chosen:
                middle = scales[key] if type(scales.get(key)) in (int, float) and scales[key] > 0 else values[key]
                parameter_slider = self.sliders[key] = ParameterSlider(offered[key], middle)
                parameter_slider.edited.connect(self.edited)
                self._row.addWidget(parameter_slider, 1)
        for key, parameter_slider in self.sliders.items():
            parameter_slider.show_value(values[key], remark_on(key, config))

    def choose(self, keys: Sequence[str]) -> None:
        """Give sliders to these parameters, as far as they can have one."""
        self._chosen = [key for key in dict.fromkeys(keys) if key in self._offered][:MOST_SLIDERS]
        self.show_config(*self._configs)

    def commit(self) -> None:
        """Send at once any value that was moved by keys, and is still waiting for more of them."""
        for each in self.sliders.values():
            each.commit()

    def _list_parameters(self, menu: QMenu) -> None:
        for key, parameter in self._offered.items():
            entry = menu.addAction(menu_text(parameter.caption), partial(self._toggle_slider, key))
            entry.setCheckable(True)
            entry.setChecked(key in self._chosen)
            entry.setEnabled(key in self._chosen or len(self._chosen) < MOST_SLIDERS)

    def _toggle_slider(self, key: str) -> None:
        self.choose([each for each in self._chosen if each != key] if key in self._chosen else [*self._chosen, key])
