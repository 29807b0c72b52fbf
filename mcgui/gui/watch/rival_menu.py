"""Choosing a rival: a preset, or the run itself with other settings."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QMenu, QWidget

from mcgui.core.errors import InputError
from mcgui.gui.forms.config_form import ConfigForm
from mcgui.gui.shared.theme import theme
from mcgui.gui.shared.widgets import action, button, column, holder, label, row
from mcgui.gui.watch.workspace import Watch
from mcgui.training.config import Config
from mcgui.training.exercises import Exercise
from mcgui.training.presets import presets
from mcgui.training.rivals import rival_config


class _MethodForm(ConfigForm):
    """The problem and the seed are shared, so they are not offered."""

    def show_config(self, config: Config, preset: Config) -> None:
        super().show_config(config, preset)
        self.sections["env"].hide()
        self.sections["run"].hide()


class RivalDialog(QDialog):
    def __init__(self, parent: QWidget, leader: Config, chosen: Callable[[Config], Any]) -> None:
        super().__init__(parent)
        self.setWindowTitle("This run with a setting changed")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._leader, self._chosen = leader, chosen
        self.form, self._problem = _MethodForm(marks_restart=False), label(style="problem", wrap=True)
        self.form.show_config(leader, leader)
        self.start = button("Run side by side", self._start, style="primary")
        cancel = button("Cancel", self.reject)
        cancel.setAutoDefault(False)
        for each in self.form.findChildren(type(cancel)):
            each.setAutoDefault(False)
        self.start.setDefault(True)
        about = label(
            "The rival meets the same problem with the same seed. Change what it does differently.", wrap=True
        )
        card = holder(column(self.form), "card")
        self.setLayout(column(about, card, self._problem, row(None, cancel, self.start), margins=(12, 12, 12, 12)))
        self.resize(round(340 * theme().scale), round(470 * theme().scale))

    def _start(self) -> None:
        fields = [field for section in self.form.sections.values() for field in section.fields.values()]
        if (editor := self.focusWidget()) is not None:
            editor.clearFocus()  # So that what was typed is entered.
        if any(field.remark.property("invalid") for field in fields):
            return
        try:
            rival_config(self._leader, self.form.config)
        except InputError as error:
            self._problem.setText(str(error))
        else:
            self.accept()
            self._chosen(self.form.config)


class RivalMenu(QMenu):
    def __init__(self, watch: Watch, show_watch: Callable[[], Any]) -> None:
        super().__init__("Race a &rival", watch)
        self._watch, self._show_watch = watch, show_watch
        self.vary = action(self, "This run with a &setting changed…", self._ask, "R")
        self.remove = action(self, "&No rival", partial(self.choose, None), "Shift+R")
        self.addActions([self.vary, self.remove])
        watch.addActions([self.vary, self.remove])
        self.addSection("Presets")
        self._fixed = len(self.actions())
        self.aboutToShow.connect(self._fill)

    def offer(self, offered: bool) -> None:
        for each in (self.menuAction(), self.vary, self.remove):
            each.setEnabled(offered)

    def choose(self, learner: Config | None) -> None:
        self._show_watch()
        self._watch.controller.change(lambda session: session.set_rival(learner))

    def _ask(self) -> None:
        RivalDialog(self._watch, self._watch.config, self.choose).open()

    def _fill(self) -> None:
        """With the presets whose method can run on this problem."""
        for old in self.actions()[self._fixed :]:
            self.removeAction(old)
            old.deleteLater()
        seen = []
        for preset in (each for each in presets().values() if each.exercise == Exercise()):
            with suppress(InputError):
                if (config := rival_config(self._watch.config, preset.config)) not in seen:
                    seen.append(config)
                    self.addAction(action(self, preset.title, partial(self.choose, config)))
