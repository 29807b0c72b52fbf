"""Choosing a rival: a preset, or the run itself with other settings."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QMenu, QWidget

from mcgui.core.errors import InputError
from mcgui.gui.forms.config_form import ConfigForm
from mcgui.gui.shared.preset_lists import add_presets
from mcgui.gui.shared.theme import theme
from mcgui.gui.shared.widgets import action, button, column, holder, label, row
from mcgui.gui.watch.session import ChangeNotice, Session
from mcgui.gui.watch.workspace import Watch
from mcgui.runs.rivals import rival_config
from mcgui.training.config import Config
from mcgui.training.exercises import Exercise
from mcgui.training.presets import presets


class _MethodForm(ConfigForm):
    """The settings form without the problem and the run, which a rival shares with the watched run."""

    def show_config(self, config: Config, preset: Config) -> None:
        super().show_config(config, preset)
        self.sections["env"].hide()
        self.sections["run"].hide()


class RivalDialog(QDialog):
    """Asks for a rival's algorithm and features, starting from those of the watched run."""

    def __init__(self, parent: QWidget, leader: Config, chosen: Callable[[Config], object]) -> None:
        super().__init__(parent)
        self.setWindowTitle("This run with a setting changed")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._leader, self._chosen = leader, chosen
        self.form, self._problem = _MethodForm(marks_restart=False), label(style="problem", wrap=True)
        self.form.show_config(leader, leader)
        self.start = button("Run side by side", self._start, style="primary")
        cancel = button("Cancel", self.reject)
        self.start.setDefault(True)
        about = label(
            "The rival is a second learner, with the same problem and seed. Choose the settings in which it differs.",
            wrap=True,
        )
        card = holder(column(self.form), "card")
        self.setLayout(column(about, card, self._problem, row(None, cancel, self.start), margins=(12, 12, 12, 12)))
        self.resize(round(340 * theme().scale), round(470 * theme().scale))

    def _start(self) -> None:
        """Close the dialog and pass on the rival's settings, unless they are invalid."""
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
    """The "Race a rival" menu, which adds a second learner to the watched run or removes it."""

    def __init__(self, watch: Watch, show_watch: Callable[[], object]) -> None:
        super().__init__("Race a &rival", watch)
        self._watch, self._show_watch = watch, show_watch
        self.vary = action(self, "This run with a &setting changed…", self._open_dialog, "R")
        self.remove = action(self, "&No rival", partial(self._race, None), "Shift+R")
        self.addActions([self.vary, self.remove])
        watch.addActions([self.vary, self.remove])
        self._fixed = len(self.actions())
        self.aboutToShow.connect(self._list_presets)

    def offer(self, offered: bool) -> None:
        """Enable or disable the menu together with its keys."""
        for each in (self.menuAction(), self.vary, self.remove):
            each.setEnabled(offered)

    def _open_dialog(self) -> None:
        RivalDialog(self._watch, self._watch.config, self._race).open()

    def _race(self, learner: Config | None) -> None:
        """Make this method the rival and run both, from the start if the run has ended. None removes the rival."""

        def race(session: Session) -> ChangeNotice:
            notice = session.set_rival(learner)
            if learner:
                if session.run.outcome:
                    session.seek(0)
                session.resume()
            return notice

        self._show_watch()
        self._watch.controller.change(race)

    def _list_presets(self) -> None:
        """Add an entry for each preset whose method can run on the watched problem."""
        for old in self.actions()[self._fixed :]:
            self.removeAction(old)
            old.deleteLater()
        seen, commands = [], {}
        for preset in (each for each in presets().values() if each.exercise == Exercise()):
            with suppress(InputError):
                if (config := rival_config(self._watch.config, preset.config)) not in seen:
                    seen.append(config)
                    commands[preset.name] = partial(self._race, config)
        add_presets(self, commands)
