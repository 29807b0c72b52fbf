"""The form of a comparison: what to compare, what to vary, on how many seeds, and each configuration's settings."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QLineEdit, QListWidget, QListWidgetItem, QMenu, QWidget

from mcgui.core.capabilities import Has
from mcgui.core.errors import InputError
from mcgui.core.parameters import AUTO
from mcgui.gui.compare.editing import contender_of, edited_sweep, with_settings
from mcgui.gui.forms.config_form import MAIN_SETTINGS, ConfigForm, fixed_by_script
from mcgui.gui.forms.fields import Field
from mcgui.gui.shared.key_names import with_key_names
from mcgui.gui.shared.preset_lists import add_presets
from mcgui.gui.shared.widgets import (
    Chooser,
    ElidedLabel,
    ScrollingPage,
    button,
    column,
    holder,
    label,
    live_menu,
    row,
    tooltip,
    with_menu,
)
from mcgui.learners.parts.own import OTHER_NAMES
from mcgui.students.describing import preset_of
from mcgui.sweeps.files import read_values
from mcgui.sweeps.plan import PART_CAPTIONS, Contender, Sweep, are_comparable
from mcgui.sweeps.scripts import values_text
from mcgui.sweeps.wording import unused_name
from mcgui.training.budgets import SHARED_KEYS, RunSettings
from mcgui.training.config import Config
from mcgui.training.presets import presets

_FORMS = {"list": "List", "linear": "Linear", "log": "Log"}
_LONGEST_LIST = 7
_TABLE_ORDER = ("program", "learner", "features", "env", "run")
_CLASSIC_VALUES = {
    "learner.n": (1, 2, 4, 8, 16),
    "learner.trace_decay": (0.0, 0.3, 0.6, 0.9, 1.0),
    "learner.epsilon": (0.0, 0.03, 0.1, 0.3),
    "learner.discount": (0.9, 0.99, 0.999, 1.0),
    "learner.initial_value": (0.0, -50.0, -100.0),
}
_MOST_ROWS = 6


def _variable_keys(configs: Sequence[Config]) -> dict[str, str]:
    """The keys that can be varied in all of these configurations, with their captions. The main ones come first."""
    first = configs[0]
    captions = {key: PART_CAPTIONS[key] for key, choices in first.choices().items() if len(choices) > 1}
    declared = first.parameters().items()
    captions |= {key: each.caption for key, each in declared if key not in SHARED_KEYS}
    shared = set(captions).intersection(*(config.flat() for config in configs))
    shared = shared.difference(*map(fixed_by_script, configs))
    by_table = sorted(captions, key=lambda key: _TABLE_ORDER.index(key.partition(".")[0]))
    main = [key for key in by_table if key.startswith("program.")] + [f"learner.{name}" for name in MAIN_SETTINGS]
    main += ["learner.kind", *(key for key in by_table if key.startswith("features."))]
    return {key: captions[key] for key in [*main, *by_table] if key in shared}


def suggested_values(config: Config, key: str) -> list[object]:
    """A few values worth trying, so that choosing a key shows something at once."""
    value, declared = config.flat()[key], config.parameters().get(key)
    candidates: Sequence[object]
    if declared is None or declared.choices:
        candidates = declared.choices if declared else config.choices()[key]
    elif declared.type is bool:
        candidates = [False, True]
    elif declared.length or declared.longest or value == AUTO:
        candidates = [value]
    else:
        scaled = [_scaled(value, factor) for factor in (0.25, 0.5, 1, 2)]
        meant = (f"learner.{name}" for name, names in OTHER_NAMES.items() if re.fullmatch(rf"program\.({names})", key))
        candidates = _CLASSIC_VALUES.get(next(meant, key), scaled)
    fitting = []
    for candidate in dict.fromkeys(candidates):
        with suppress(InputError):
            changed = config.changed({key: candidate})
            # Networks take far longer than linear learners, so they are not suggested beside them.
            if changed.table_kind == config.table_kind and (changed.features is None) == (config.features is None):
                fitting.append(candidate)
    return fitting or [value]


def _scaled(value: float | tuple[float, ...], factor: float) -> object:
    """A number, or each of a pair, times a factor, rounded to four digits and kept in its type."""
    if isinstance(value, tuple):
        return tuple(_scaled(each, factor) for each in value)
    return type(value)(float(f"{value * factor:.4g}"))


class VaryRow(QWidget):
    """The controls that choose one key to vary, and its values as a list or a range."""

    edited = Signal()

    def __init__(self, name: str) -> None:
        super().__init__()
        self.chooser, self.form = Chooser(name), Chooser(f"{name}: a list or a range")
        self.chooser.setSizeAdjustPolicy(Chooser.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.form.offer(_FORMS, "list")
        self.form.setFixedWidth(74)
        self.listed, self.first, self.last, self.count = (
            self._text_box(f"{name}: {what}") for what in ("values", "from", "to", "number of values")
        )
        self.listed.setToolTip(tooltip("Values with commas between them; with semicolons if they have decimal commas."))
        self.count.setFixedWidth(36)
        words = (label(word, "note") for word in ("to", "in", "values"))
        self._range = holder(row(self.first, next(words), self.last, next(words), self.count, next(words), gap=4))
        self.setLayout(column(row(self.chooser, self.form, gap=4), self.listed, self._range, gap=3))
        self.chooser.activated.connect(self._key_chosen)
        self.form.activated.connect(self._form_chosen)
        self._values: Sequence[object] = ()

    @property
    def key(self) -> str:
        return self.chooser.currentData() or ""

    def values(self) -> tuple[object, ...]:
        text, form = self.listed.text(), self.form.currentData()
        if form != "list":
            text = f"{self.first.text()}:{self.last.text()}:{self.count.text()}"
        if form == "log":
            text += ":log"
        return read_values(self.key, text, self._config.parameters().get(self.key))

    def show_values(self, config: Config, keys: dict[str, str], key: str, values: Sequence[object]) -> None:
        """Fill the list with `keys`, and show `key` with its values. Typed text that means the same is left alone."""
        self._config, self._values, typed = config, values, None
        with suppress(InputError):
            typed = self.values() if self.key == key else None
        self.chooser.offer({"": "Nothing", **keys}, key)
        if typed != tuple(values):
            self._show_list_or_range(values)
        self._show_boxes()

    def _text_box(self, name: str) -> QLineEdit:
        box = QLineEdit()
        box.setAccessibleName(name)
        box.setToolTip(tooltip(name))
        box.editingFinished.connect(lambda: self._emit_if_modified(box))
        return box

    def _emit_if_modified(self, box: QLineEdit) -> None:
        if box.isModified():
            box.setModified(False)
            self.edited.emit()

    def _show_list(self, values: Sequence[object]) -> None:
        self.form.choose("list")
        self.listed.setText(values_text((_without_point(value) for value in values), ", "))
        self.listed.setCursorPosition(0)

    def _show_list_or_range(self, values: Sequence[object]) -> None:
        """Show values as a list or, if they are too many for its box and are evenly spaced, as a range."""
        if len(values) > _LONGEST_LIST and type(values[0]) in (int, float):
            self._show_range(values[0], values[-1], len(values))
            for form in ("linear", "log"):
                self.form.choose(form)
                with suppress(InputError):
                    if self.values() == tuple(values):
                        return
        self._show_list(values)

    def _show_range(self, first: object, last: object, count: int) -> None:
        for box, value in ((self.first, first), (self.last, last), (self.count, count)):
            box.setText(str(_without_point(value)))

    def _key_chosen(self) -> None:
        self._show_list(suggested_values(self._config, self.key) if self.key else ())
        self._show_boxes()
        self.edited.emit()

    def _form_chosen(self) -> None:
        form = self.form.currentData()
        if form == "list":
            self._show_list(self._values)
        else:
            numbers = [each for each in self._values if isinstance(each, int | float)]
            usable = [each for each in numbers if each > 0 or form != "log"] or [1]
            self._show_range(min(usable), max(usable), len(self._values))
        self._show_boxes()
        self.edited.emit()

    def _show_boxes(self) -> None:
        declared, listed = self._config.parameters().get(self.key), self.form.currentData() == "list"
        is_number = declared and declared.type in (int, float) and not (declared.length or declared.longest)
        self.form.setVisible(bool(is_number))
        self.chooser.setToolTip(tooltip(f"{declared.help}\n{self.key}: {declared.allowed}." if declared else ""))
        self.listed.setVisible(bool(self.key) and listed)
        self._range.setVisible(bool(self.key) and not listed)


def _without_point(value: object) -> object:
    """A value with a whole float turned into an int, so that it is written without ".0"."""
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 1e9 else value


class Sidebar(ScrollingPage):
    """A comparison's settings form. It emits `edited` only for valid sweeps, and shows other edits' errors in place."""

    edited = Signal(object)

    def __init__(self, watched: Callable[[], Config]) -> None:
        super().__init__("The comparison's settings")
        self._watched = watched
        self.about, self.problem = label(style="note", wrap=True), label(style="problem", wrap=True)
        self.remove = button("Remove", self._remove, style="quiet", name="Remove this configuration")
        self.add = button("+ Add", style="quiet", name="Add a configuration")
        with_menu(self.add, live_menu(self, self._fill_add_menu))
        self.names = QListWidget()
        self.names.setAccessibleName("Configurations")
        self.names.setToolTip(
            tooltip(with_key_names("Choose one to change its settings below. Double-click, or F2, renames it."))
        )
        self.names.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.vary = VaryRow("Vary"), VaryRow("Also vary"), VaryRow("Vary a third")
        self.seeds = {key: Field(RunSettings.parameters()[key.partition(".")[2]], False) for key in SHARED_KEYS[::-1]}
        self.seeds["run.seed"].caption.setText("First seed")
        self.measure = Chooser("Judge by")
        self.measure.setSizeAdjustPolicy(Chooser.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.form, self._whose = ConfigForm(marks_restart=False, hidden=SHARED_KEYS), ElidedLabel("heading")
        plan = column(
            self.about,
            column(row(label("CONFIGURATIONS", "section"), None, self.remove, self.add, gap=0), self.names, gap=2),
            column(label("VARY", "section"), *self.vary, self.problem, gap=5),
            column(label("JUDGE BY", "section"), self.measure, *self.seeds.values(), gap=4),
            self._whose,
            gap=12,
            margins=(11, 9, 11, 0),
        )
        settings = self.form.takeWidget()  # One scroll bar serves both.
        settings.setAutoFillBackground(False)
        self.setWidget(holder(column(plan, settings, None, gap=0)))
        self.form.setParent(self)
        self.form.hide()
        self.names.currentRowChanged.connect(self._show_settings)
        self.names.itemChanged.connect(self._rename, Qt.ConnectionType.QueuedConnection)
        self.form.edited.connect(self._change_settings)
        self.measure.activated.connect(lambda: self._propose())
        for each in self.vary:
            each.edited.connect(self._propose)
        for field in self.seeds.values():
            field.edited.connect(lambda key, value: self._propose(seeds={key: value}))

    def show_sweep(self, sweep: Sweep) -> None:
        self.sweep, first = sweep, sweep.contenders[0].config
        self.about.setText(sweep.about)
        self.about.setVisible(bool(sweep.about))
        self.problem.hide()
        self._show_names()
        keys = _variable_keys([each.config for each in sweep.contenders])
        keys |= {key: sweep.caption(key) for key in sweep.vary}
        for index, each in enumerate(self.vary):
            key = list(sweep.vary)[index] if index < len(sweep.vary) else ""
            offered = {name: caption for name, caption in keys.items() if name == key or name not in sweep.vary}
            each.show_values(first, offered, key, sweep.axes.get(key, ()))
            each.setVisible(index <= len(sweep.vary))
        self.measure.offer({name: each.label for name, each in sweep.measures.items()}, sweep.measure_name)
        for key, field in self.seeds.items():
            field.show_value(first.flat()[key], first.flat()[key])
        self._show_settings()

    @property
    def _selected(self) -> int:
        return max(self.names.currentRow(), 0)

    def _show_names(self) -> None:
        names, chosen = [each.name for each in self.sweep.contenders], self._selected
        if names != [self.names.item(index).text() for index in range(self.names.count())]:
            self.names.blockSignals(True)
            self.names.clear()
            for name in names:
                item = QListWidgetItem(name, self.names)
                item.setFlags(item.flags() | Qt.ItemFlag.ItemIsEditable)
            self.names.setCurrentRow(min(chosen, len(names) - 1))
            self.names.blockSignals(False)
        self.names.ensurePolished()
        self.names.setFixedHeight(self.names.sizeHintForRow(0) * min(len(names), _MOST_ROWS) + 3)
        self.remove.setVisible(len(names) > 1)

    def _show_settings(self) -> None:
        name, config, _ = self.sweep.contenders[self._selected]
        self._whose.setText(f"Settings of {name}")
        self.form.show_config(config, preset_of(config).config)
        for section in self.form.sections.values():
            for key, field in section.fields.items():
                field.setEnabled(key not in self.sweep.vary)
                if key in self.sweep.vary:
                    field.show_remark("varied above")

    def _fill_add_menu(self, menu: QMenu) -> None:
        menu.addAction("A copy of this one", self._copy)
        watched = self._watched()
        fitting = menu.addAction("What I am watching", partial(self.add_config, watched))
        fitting.setEnabled(are_comparable(watched, self.sweep.config))
        first = self.sweep.contenders[0].config
        # A script makes its own car, so a method that joins it gets that one.
        car = {key: to for key, to in first.flat().items() if key.startswith("env.") and Has.SCRIPT in first.offers}
        commands = {}
        for preset in presets().values():
            with suppress(InputError):
                if are_comparable(config := preset.config.changed(car), self.sweep.config):
                    commands[preset.name] = partial(self.add_config, config)
        add_presets(menu, commands)

    def add_config(self, config: Config) -> None:
        self._add(contender_of(config, self._names_except(None)))

    def _copy(self) -> None:
        chosen = self.sweep.contenders[self._selected]
        self._add(chosen._replace(name=unused_name(chosen.name, self._names_except(None))))

    def _add(self, contender: Contender) -> None:
        if self._propose([*self.sweep.contenders, contender]):
            self.names.setCurrentRow(self.names.count() - 1)

    def _remove(self) -> None:
        self._propose([each for index, each in enumerate(self.sweep.contenders) if index != self._selected])

    def _rename(self) -> None:
        """Take the name that was typed in the list. A click may have selected another row since."""
        for index, old in enumerate(self.sweep.contenders):
            if (typed := self.names.item(index).text()) != old.name:
                name = unused_name(" ".join(typed.split()) or old.name, self._names_except(index))
                self._replace(index, old._replace(name=name))

    def _change_settings(self, keys: dict[str, object]) -> None:
        index = self._selected
        self._replace(index, with_settings(self.sweep.contenders[index], keys, self._names_except(index)))

    def _replace(self, index: int, contender: Contender) -> None:
        contenders = list(self.sweep.contenders)
        contenders[index] = contender
        if not self._propose(contenders):
            self._show_settings()

    def _names_except(self, left_out: int | None) -> list[str]:
        return [each.name for index, each in enumerate(self.sweep.contenders) if index != left_out]

    def _propose(self, contenders: list[Contender] | None = None, seeds: dict[str, object] | None = None) -> bool:
        """Build a sweep from the form and emit it, or show the error beside its field. Returns whether it is valid."""
        old = self.sweep
        try:
            vary = {each.key: each.values() for each in self.vary if each.key}
            if contenders:  # A key that the new configurations lack can no longer be varied.
                shared = _variable_keys([each.config for each in contenders])
                vary = {key: values for key, values in vary.items() if key in shared}
            seeds = {"run.seed": old.seed, "run.runs": old.runs} | (seeds or {})
            new = edited_sweep(old, contenders or old.contenders, vary, seeds, self.measure.currentData())
        except InputError as error:
            self.problem.setText(str(error))
            self.problem.show()
            self.ensureWidgetVisible(self.problem)
            return False
        self.show_sweep(new)
        self.edited.emit(new)
        return True
