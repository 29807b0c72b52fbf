"""An exercise's title, task and pass mark, above the form."""

import textwrap

from PySide6.QtWidgets import QFrame

from mcgui.gui.shared.widgets import column, label, tooltip
from mcgui.learners.parts.derivation import number
from mcgui.training.exercises import Exercise, against_pass_mark

_LONGEST = 500


class ExerciseCard(QFrame):
    """The card above the settings that gives an exercise's task, and says whether the run has passed."""

    def __init__(self) -> None:
        super().__init__()
        self.title, self.about = label(style="heading", wrap=True), label(style="note", wrap=True)
        self.mark = label(style="badge", wrap=True)
        self.setLayout(column(self.title, self.about, self.mark, gap=4, margins=(11, 9, 11, 0)))
        self._shown: tuple[Exercise, float | None] = Exercise(), None
        self.hide()

    def show_exercise(self, exercise: Exercise, greedy_return: float | None) -> None:
        """Show an exercise, or hide the card if there is none. `greedy_return` is None until the run has finished."""
        if (exercise, greedy_return) == self._shown:
            return
        self._shown, mark, text, tone = (exercise, greedy_return), exercise.pass_mark, "", "plain"
        if mark is not None and greedy_return is None:
            text = f"Pass mark {number(mark)}. Run to the end."
        elif mark is not None and greedy_return is not None:
            text = against_pass_mark(greedy_return, mark).capitalize().replace("-", "−")
            tone = "good" if greedy_return >= mark else "bad"
        for part, words in ((self.title, exercise.title), (self.about, exercise.about), (self.mark, text)):
            # A long task must leave room for the form.
            part.setText(textwrap.shorten(words, _LONGEST, placeholder="…"))
            part.setToolTip(tooltip(words if len(words) > _LONGEST else ""))
            part.setVisible(bool(words))
        self.mark.setProperty("tone", tone)
        self.mark.style().polish(self.mark)
        self.setVisible(bool(exercise))
