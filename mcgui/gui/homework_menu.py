"""The lecturer's commands in the File menu, which join the homework dialogs to Watch."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from mcgui.gui.shared.workspace import Shell
from mcgui.gui.watch.agent_commands import own_work
from mcgui.gui.watch.exercises import exercise_preset
from mcgui.gui.watch.workspace import Watch
from mcgui.training.config import Config
from mcgui.training.presets import presets

if TYPE_CHECKING:
    from mcgui.gui.homework.marking import MarkingDialog
    from mcgui.gui.homework.setting import SetExerciseDialog
    from mcgui.marking.grades import Student


class HomeworkMenu:
    """Set an exercise, and Mark a class. Each dialog is made on first use, so that it costs nothing at launch."""

    def __init__(self, watch: Watch, shell: Shell, go_to: Callable[[str], object]) -> None:
        self._watch, self._shell, self._go_to = watch, shell, go_to

    @cached_property
    def setting(self) -> "SetExerciseDialog":
        from mcgui.gui.homework.setting import SetExerciseDialog

        dialog = SetExerciseDialog(self._watch.window(), self._shell)
        dialog.saved.connect(self._show_exercise)
        return dialog

    @cached_property
    def marking(self) -> "MarkingDialog":
        from mcgui.gui.homework.marking import MarkingDialog

        dialog = MarkingDialog(self._watch.window(), self._shell)
        dialog.student_wanted.connect(self._show_student)
        return dialog

    def set_exercise(self) -> None:
        self._go_to("Watch")
        self._watch.worker.send(own_work, lambda work: self.setting.begin(*work))

    def mark_class(self, submissions: Path | None = None) -> None:
        self._watch.with_document(lambda run: run.preset, lambda shown: self.marking.begin(shown, submissions))

    def _show_exercise(self, path: Path, message: str) -> None:
        self._shell.preferences.note_recent(path)
        self._watch.open(path, lambda: self._shell.notice.tell(message, stay=True))

    def _show_student(self, student: "Student", exercise: Config, name: str) -> None:
        """Run a student's program for the exercise that it was marked for, and go to its first wrong step."""
        assert student.best.path
        controller = self._watch.agent_controller
        self._go_to("Watch")
        controller.open_for(presets().get(name) or exercise_preset(exercise, name), student.best.path, controller.check)
        text = f"This is {student.best.name}, from {student.submission.label}."
        self._shell.notice.tell(text, offer=("Back to the class", self.mark_class), stay=True)
