"""The form of a comparison: what to compare, what to vary, on how many seeds, and each configuration's settings."""

from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QMenu, QScrollArea

from mcgui.core.errors import InputError
from mcgui.gui.compare.editing import contender_of, edited, with_settings
from mcgui.gui.compare.vary import VaryRow, variable_keys
from mcgui.gui.forms.config_form import ConfigForm
from mcgui.gui.forms.fields import Field
from mcgui.gui.shared.widgets import Chooser, button, column, holder, label, row, shrinkable, tooltip, with_menu
from mcgui.sweeps.plan import Contender, Sweep, are_comparable
from mcgui.sweeps.wording import unused_name
from mcgui.training.budgets import SHARED_KEYS, RunSettings
from mcgui.training.config import Config
from mcgui.training.presets import nearest_preset, presets

_MOST_ROWS = 6


class Sidebar(QScrollArea):
    """`edited` gives only sweeps that can be run. Anything else is explained in place."""

    edited = Signal(object)

    def __init__(self, watched: Callable[[], Config]) -> None:
        super().__init__(widgetResizable=True)
        self.setAccessibleName("The comparison's settings")
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._watched = watched
        self.about, self.problem = label(style="note", wrap=True), label(style="problem", wrap=True)
        self.remove = button("Remove", self._remove, style="quiet", name="Remove this configuration")
        self.add = button("+ Add", style="quiet", name="Add a configuration")
        with_menu(self.add, QMenu(self))
        self.add.menu().aboutToShow.connect(self._fill_add_menu)
        self.names = QListWidget()
        self.names.setAccessibleName("Configurations")
        self.names.setToolTip(tooltip("Choose one to change its settings below. Double-click, or F2, renames it."))
        self.names.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.vary = VaryRow("Vary"), VaryRow("Also vary")
        self.seeds = {key: Field(RunSettings.parameters()[key.partition(".")[2]], False) for key in SHARED_KEYS[::-1]}
        self.seeds["run.seed"].caption.setText("First seed")
        self.measure = Chooser("Judge by")
        self.measure.setSizeAdjustPolicy(Chooser.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.form, self._whose = ConfigForm(marks_restart=False, hidden=SHARED_KEYS), shrinkable(label(style="heading"))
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
        keys, varied = variable_keys([each.config for each in sweep.contenders]), [*sweep.vary, "", ""]
        keys |= {key: sweep.caption(key) for key in sweep.vary}
        for each, key, other in zip(self.vary, varied, varied[1::-1], strict=False):
            offered = {name: caption for name, caption in keys.items() if name != other}
            each.show_values(first, offered, key, sweep.axes.get(key, ()))
        self.vary[1].setVisible(bool(sweep.vary))
        self.measure.offer({name: each.label for name, each in sweep.measures.items()}, sweep.measure_name)
        for key, field in self.seeds.items():
            field.show_value(first.flat()[key], first.flat()[key])
        self._show_settings()

    @property
    def _chosen(self) -> int:
        return max(self.names.currentRow(), 0)

    def _show_names(self) -> None:
        names, chosen = [each.name for each in self.sweep.contenders], self._chosen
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
        name, config, _ = self.sweep.contenders[self._chosen]
        self._whose.setText(f"Settings of {name}")
        self.form.show_config(config, nearest_preset(config).config)
        for section in self.form.sections.values():
            for key, field in section.fields.items():
                field.setEnabled(key not in self.sweep.vary)
                if key in self.sweep.vary:
                    field.show_remark("varied above")

    def _fill_add_menu(self) -> None:
        menu = self.add.menu()
        menu.clear()
        menu.addAction("A copy of this one", self._copy)
        watched = self._watched()
        fitting = menu.addAction("What I am watching", partial(self.add_config, watched))
        fitting.setEnabled(are_comparable(watched, self.sweep.config))
        menu.addSeparator()
        for preset in presets().values():
            if are_comparable(preset.config, self.sweep.config):
                menu.addAction(preset.title, partial(self.add_config, preset.config))

    def add_config(self, config: Config) -> None:
        self._add(contender_of(config, self._names_but(None)))

    def _copy(self) -> None:
        chosen = self.sweep.contenders[self._chosen]
        self._add(chosen._replace(name=unused_name(chosen.name, self._names_but(None))))

    def _add(self, contender: Contender) -> None:
        if self._propose([*self.sweep.contenders, contender]):
            self.names.setCurrentRow(self.names.count() - 1)

    def _remove(self) -> None:
        self._propose([each for index, each in enumerate(self.sweep.contenders) if index != self._chosen])

    def _rename(self) -> None:
        name = " ".join(self.names.item(self._chosen).text().split()) or self.sweep.contenders[self._chosen].name
        self._replace(
            self.sweep.contenders[self._chosen]._replace(name=unused_name(name, self._names_but(self._chosen)))
        )

    def _change_settings(self, keys: dict[str, Any]) -> None:
        self._replace(with_settings(self.sweep.contenders[self._chosen], keys, self._names_but(self._chosen)))

    def _replace(self, contender: Contender) -> None:
        contenders = list(self.sweep.contenders)
        contenders[self._chosen] = contender
        if not self._propose(contenders):
            self._show_settings()

    def _names_but(self, left_out: int | None) -> list[str]:
        return [each.name for index, each in enumerate(self.sweep.contenders) if index != left_out]

    def _propose(self, contenders: list[Contender] | None = None, seeds: dict[str, Any] | None = None) -> bool:
        old = self.sweep
        try:
            vary = {each.key: each.values() for each in self.vary if each.key}
            if contenders:  # A key that the new configurations lack can no longer be varied.
                shared = variable_keys([each.config for each in contenders])
                vary = {key: values for key, values in vary.items() if key in shared}
            seeds = {"run.seed": old.seed, "run.runs": old.runs} | (seeds or {})
            new = edited(old, contenders or old.contenders, vary, seeds, self.measure.currentData())
        except InputError as error:
            self.problem.setText(str(error))
            self.problem.show()
            self.ensureWidgetVisible(self.problem)
            return False
        self.show_sweep(new)
        self.edited.emit(new)
        return True
