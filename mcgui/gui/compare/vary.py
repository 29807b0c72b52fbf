"""Choosing a key to vary, and its values."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLineEdit, QWidget

from mcgui.core.errors import InputError
from mcgui.core.parameters import AUTO
from mcgui.gui.shared.widgets import Chooser, column, holder, label, row, tooltip
from mcgui.sweeps.files import read_values
from mcgui.sweeps.plan import PART_CAPTIONS
from mcgui.sweeps.scripts import values_text
from mcgui.training.budgets import SHARED_KEYS
from mcgui.training.config import Config

_FORMS = {"list": "List", "linear": "Linear", "log": "Log"}
_LONGEST_LIST = 7
_TABLE_ORDER = ("learner", "features", "env", "run")
_CLASSIC_VALUES = {
    "learner.n": (1, 2, 4, 8, 16),
    "learner.trace_decay": (0.0, 0.3, 0.6, 0.9, 1.0),
    "learner.epsilon": (0.0, 0.03, 0.1, 0.3),
    "learner.discount": (0.9, 0.99, 0.999, 1.0),
    "learner.initial_value": (0.0, -50.0, -100.0),
}


def variable_keys(configs: Sequence[Config]) -> dict[str, str]:
    """The keys that all these configurations have, with their captions."""
    first = configs[0]
    captions = {key: PART_CAPTIONS[key] for key, choices in first.choices().items() if len(choices) > 1}
    declared = first.parameters().items()
    captions |= {key: each.caption for key, each in declared if key not in SHARED_KEYS}
    shared = set(captions).intersection(*(config.flat() for config in configs))
    ordered = sorted(captions, key=lambda key: _TABLE_ORDER.index(key.partition(".")[0]))
    return {key: captions[key] for key in ordered if key in shared}


def suggested_values(config: Config, key: str) -> list[Any]:
    """A few values worth trying, so that choosing a key shows something at once."""
    value, declared = config.flat()[key], config.parameters().get(key)
    candidates: Sequence[Any]
    if declared is None or declared.choices:
        candidates = declared.choices if declared else config.choices()[key]
    elif declared.type is bool:
        candidates = [False, True]
    elif declared.length or declared.longest or value == AUTO:
        candidates = [value]
    else:
        scaled = [_scaled(value, factor) for factor in (0.25, 0.5, 1, 2)]
        candidates = _CLASSIC_VALUES.get(key, scaled)
    fitting = []
    for candidate in dict.fromkeys(candidates):
        with suppress(InputError):
            changed = config.changed({key: candidate})
            # Networks take far longer than linear learners, so they are not suggested beside them.
            if changed.table_kind == config.table_kind and (changed.features is None) == (config.features is None):
                fitting.append(candidate)
    return fitting or [value]


def _scaled(value: Any, factor: float) -> Any:
    if isinstance(value, tuple):
        return tuple(_scaled(each, factor) for each in value)
    return type(value)(float(f"{value * factor:.4g}"))


class VaryRow(QWidget):
    edited = Signal()

    def __init__(self, name: str) -> None:
        super().__init__()
        self.chooser, self.form = Chooser(name), Chooser(f"{name}: a list or a range")
        self.chooser.setSizeAdjustPolicy(Chooser.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.form.offer(_FORMS, "list")
        self.form.setFixedWidth(74)
        self.listed, self.first, self.last, self.count = (
            self._box(f"{name}: {what}") for what in ("values", "from", "to", "number of values")
        )
        self.listed.setToolTip(tooltip("Values with commas between them; with semicolons if they have decimal commas."))
        self.count.setFixedWidth(36)
        words = (label(word, "note") for word in ("to", "in", "values"))
        self._range = holder(row(self.first, next(words), self.last, next(words), self.count, next(words), gap=4))
        self.setLayout(column(row(self.chooser, self.form, gap=4), self.listed, self._range, gap=3))
        self.chooser.activated.connect(self._key_chosen)
        self.form.activated.connect(self._form_chosen)
        self._values: Sequence[Any] = ()

    @property
    def key(self) -> str:
        return self.chooser.currentData() or ""

    def values(self) -> tuple[Any, ...]:
        text, form = self.listed.text(), self.form.currentData()
        if form != "list":
            text = f"{self.first.text()}:{self.last.text()}:{self.count.text()}"
        if form == "log":
            text += ":log"
        return read_values(self.key, text, self._config.parameters().get(self.key))

    def show_values(self, config: Config, keys: dict[str, str], key: str, values: Sequence[Any]) -> None:
        """What was typed stays as it is, if it means these values."""
        self._config, self._values, typed = config, values, None
        with suppress(InputError):
            typed = self.values() if self.key == key else None
        self.chooser.offer({"": "Nothing", **keys}, key)
        if typed != tuple(values):
            self._show_in_short(values)
        self._arrange()

    def _box(self, name: str) -> QLineEdit:
        box = QLineEdit()
        box.setAccessibleName(name)
        box.setToolTip(tooltip(name))
        box.editingFinished.connect(lambda: self._typed(box))
        return box

    def _typed(self, box: QLineEdit) -> None:
        if box.isModified():
            box.setModified(False)
            self.edited.emit()

    def _show_list(self, values: Sequence[Any]) -> None:
        self.form.choose("list")
        self.listed.setText(values_text((_short(value) for value in values), ", "))
        self.listed.setCursorPosition(0)

    def _show_in_short(self, values: Sequence[Any]) -> None:
        """A list that is too long for its box is shown as a range, if it is one."""
        if len(values) > _LONGEST_LIST and type(values[0]) in (int, float):
            self._show_range(values[0], values[-1], len(values))
            for form in ("linear", "log"):
                self.form.choose(form)
                with suppress(InputError):
                    if self.values() == tuple(values):
                        return
        self._show_list(values)

    def _show_range(self, first: float, last: float, count: int) -> None:
        for box, value in ((self.first, first), (self.last, last), (self.count, count)):
            box.setText(str(_short(value)))

    def _key_chosen(self) -> None:
        self._show_list(suggested_values(self._config, self.key) if self.key else ())
        self._arrange()
        self.edited.emit()

    def _form_chosen(self) -> None:
        form = self.form.currentData()
        if form == "list":
            self._show_list(self._values)
        else:
            usable = [
                value for value in self._values if type(value) in (int, float) and (value > 0 or form != "log")
            ] or [1]
            self._show_range(min(usable), max(usable), len(self._values))
        self._arrange()
        self.edited.emit()

    def _arrange(self) -> None:
        declared, listed = self._config.parameters().get(self.key), self.form.currentData() == "list"
        self.form.setVisible(
            bool(declared and declared.type in (int, float) and not (declared.length or declared.longest))
        )
        self.chooser.setToolTip(tooltip(f"{declared.help}\n{self.key}: {declared.allowed}." if declared else ""))
        self.listed.setVisible(bool(self.key) and listed)
        self._range.setVisible(bool(self.key) and not listed)


def _short(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 1e9 else value
