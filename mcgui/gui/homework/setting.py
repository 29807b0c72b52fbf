"""The "Set an exercise" dialog, which makes the run on show into an exercise and a starter to hand out."""

import itertools
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QHideEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QDialog, QLineEdit, QPlainTextEdit, QProgressBar, QWidget

from mcgui.checking.fairness import built_in_returns, fair_pass_mark, fairness
from mcgui.core.capabilities import Has
from mcgui.core.errors import InputError
from mcgui.core.parameters import Settings, parameter
from mcgui.core.records import Array
from mcgui.gui.forms.fields import Field
from mcgui.gui.shared.agent_jobs import in_window_words
from mcgui.gui.shared.jobs import explain_failure, raise_if_cancelled
from mcgui.gui.shared.theme import theme
from mcgui.gui.shared.widgets import Chooser, button, column, commit_typing, holder, label, row
from mcgui.gui.shared.workspace import Shell
from mcgui.learners.parts.derivation import number
from mcgui.storage.starters import write_exercise, write_starter
from mcgui.students.describing import built_in
from mcgui.training.config import Config
from mcgui.training.exercises import MOST_POINTS, Exercise, MarkingScheme
from mcgui.training.presets import Preset

_BARS = 48
_STARTERS = {".py": "With a starter in Python", ".ipynb": "With a starter as a notebook", "": "With no starter"}
_points = partial(parameter, ge=0, le=MOST_POINTS)


class _Terms(Settings):
    """An exercise's pass mark and points, declared as settings so that the form's fields can edit them."""

    table = "exercise"
    has_mark: bool = parameter(True, "Judge the result too", "Without a pass mark, all points go with the rule.")
    mark: float = parameter(0, "Pass mark", "The greedy return that a trained agent must reach.", ge=-1e12, le=1e12)
    rule: float = _points(
        MarkingScheme.rule, "For the right rule", "If it cannot be checked, these go with the result."
    )
    result: float = _points(MarkingScheme.result, "For passing", "For learning enough to meet the pass mark.")
    mistake: float = _points(MarkingScheme.mistake, "Off for each mistake", "Taken from the points for the rule.")


class _Histogram(QWidget):
    """The built-in method's returns on many seeds, and the pass mark among them."""

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("The built-in method's greedy returns")
        self.setMinimumHeight(70)
        self._returns, self._mark = np.zeros(0), 0.0

    def show_returns(self, returns: Array, mark: float | None) -> None:
        self._returns = returns[np.isfinite(returns)]
        self._mark = np.nan if mark is None else mark
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if not len(self._returns):
            return
        low, high = np.nanmin([self._returns.min(), self._mark]), np.nanmax([self._returns.max(), self._mark])
        counts, edges = np.histogram(self._returns, _BARS, (low, high))
        width, floor = (self.width() - 2) / _BARS, self.height() - 17
        with QPainter(self) as painter:
            for index, count in enumerate(counts):
                height = max(floor * count / counts.max(), 3) if count else 0  # A single seed must show.
                colour = theme().colour("danger" if edges[index + 1] <= self._mark else "accent")
                painter.fillRect(QRectF(1 + index * width, floor - height, width - 1, height), colour)
            painter.fillRect(QRectF(0, floor, self.width(), 1), theme().colour("border"))
            if np.isfinite(self._mark):
                place = _BARS * width * (self._mark - edges[0]) / (edges[-1] - edges[0])
                painter.fillRect(QRectF(place, 0, 2, floor + 3), theme().colour("ink"))
            painter.setFont(theme().font(11))
            painter.setPen(theme().colour("muted"))
            sides = Qt.AlignmentFlag.AlignLeft, Qt.AlignmentFlag.AlignHCenter, Qt.AlignmentFlag.AlignRight
            for side, text in zip(sides, (number(edges[0]), "Greedy return", number(edges[-1])), strict=True):
                painter.drawText(self.rect(), side | Qt.AlignmentFlag.AlignBottom, text)


class SetExerciseDialog(QDialog):
    """Asks for an exercise's title, text, pass mark and points. What was typed stays when it is closed."""

    saved = Signal(Path, str)  # The exercise's file, and what to tell the user.
    _progressed = Signal(int)

    def __init__(self, parent: QWidget, shell: Shell) -> None:
        super().__init__(parent)
        self.setWindowTitle("Set an exercise")
        self._shell, self._queue = shell, shell.jobs.queue("pass-mark")
        self._config: Config | None = None
        self._returns: Array | None = None  # None until the built-in method has been trained.
        self._typed: dict[str, float] = {}  # The terms that are not the usual ones.
        self.title, self.text = QLineEdit(), QPlainTextEdit(tabChangesFocus=True)
        self.fields = {name: Field(each, marks_restart=False) for name, each in _Terms.parameters().items()}
        self.settings, self.fairness, self.problem = (label(style=each, wrap=True) for each in ("", "note", "problem"))
        self.progress, self._histogram = QProgressBar(textVisible=False), _Histogram()
        self.starter, self.save_button = Chooser("Starter"), button("Save…", self._save, style="primary")
        self.starter.offer(_STARTERS)
        self._progressed.connect(self.progress.setValue)
        for name, field in self.fields.items():
            field.edited.connect(lambda _, typed, name=name: self._edit(name, typed))
        self._lay_out()

    def _lay_out(self) -> None:
        heading, fields = partial(label, style="section"), self.fields
        self.title.setAccessibleName("Title")
        self.text.setAccessibleName("What students read")
        self.text.setObjectName("field")
        help = label("A blank line begins a paragraph, and “- ” or “1. ” an item of a list.", "note")
        words = column(column(heading("TITLE"), self.title, gap=4), column(heading("TASK"), self.text, help, gap=4))
        mark = fields["has_mark"], fields["mark"], self.progress, self.fairness, self._histogram
        terms = column(
            column(heading("SETTINGS, FROM THE RUN ON SHOW"), self.settings, gap=4),
            column(heading("PASS MARK"), *mark, gap=6, stretch=(0, 0, 0, 0, 0, 1)),
            column(heading("POINTS"), fields["rule"], fields["result"], fields["mistake"], gap=4),
            stretch=(0, 1),
        )
        for each in (words, terms):
            each.setSpacing(14)
            each.setContentsMargins(14, 12, 14, 12)
        side = holder(terms, "card")
        side.setFixedWidth(340)
        foot = row(self.problem, self.starter, button("Cancel", self.reject), self.save_button, stretch=(1,))
        self.setLayout(column(row(holder(words, "card"), side), foot, margins=(10, 10, 10, 10)))
        self.resize(880, 560)

    def begin(self, shown: Config, preset: Preset) -> None:
        """Open the dialog on a run's settings, and start to look for a fair pass mark."""
        if Has.SCRIPT in shown.offers:
            raise InputError("An exercise is set from a built-in method. Choose a preset, and change its settings.")
        config = (built_in(shown) if Has.OWN_CODE in shown.offers else shown).as_exercise(preset.exercise)
        exercise = preset.exercise
        config = config.changed({"run.runs": preset.config.run.runs if exercise else 1})
        if not self._config or exercise != self._config.exercise:
            self.title.setText(exercise.title)
            self.text.setPlainText(exercise.about)
            self._typed = {name: exercise.points.as_table()[name] for name in ("rule", "result", "mistake")}
        if config != self._config:  # A pass mark holds only for the settings that it was chosen with.
            self._returns, self._typed = None, {name: each for name, each in self._typed.items() if name != "mark"}
        if config == preset.config and exercise.pass_mark is not None:
            self._typed.setdefault("mark", exercise.pass_mark)
        self._config, budget = config, config.run
        self.title.setPlaceholderText(f"Exercise: {config.learner.title}")
        self.text.setPlaceholderText(f"Write {config.learner.title}.\n\n{config.learner.idea}")
        self.settings.setText(f"{config.title()}\n{config.problem_title}, {budget.budget:,} {budget.budget_name}")
        self.problem.clear()
        if self._returns is None:
            self.progress.setValue(0)
            self._queue.replace(partial(built_in_returns, config, self._report), self._take_returns, self._show_failure)
        self._show_terms()
        self.open()

    def hideEvent(self, event: QHideEvent) -> None:
        if not event.spontaneous():
            self._queue.cancel()

    @property
    def _usual(self) -> dict[str, float]:
        """The default pass mark and points for the new exercise: a fair mark if there is one."""
        assert self._config
        fair = None if self._returns is None else fair_pass_mark(self._config, self._returns)
        return _Terms().values() | {"has_mark": self._returns is None or fair is not None, "mark": fair or 0}

    @property
    def _pass_mark(self) -> float | None:
        terms = self._usual | self._typed
        return terms["mark"] if terms["has_mark"] and self._returns is not None and len(self._returns) else None

    def _report(self, share: float) -> None:
        raise_if_cancelled()
        self._progressed.emit(round(100 * share))

    def _take_returns(self, returns: Array) -> None:
        self._returns = returns
        self._show_terms()

    def _show_failure(self, error: BaseException) -> None:
        self.problem.setText(explain_failure(error))

    def _edit(self, name: str, typed: object) -> None:
        field = self.fields[name]
        try:
            self._typed[name] = field.parameter.read(typed)
        except InputError as error:
            field.show_remark(str(error), problem=True)
        else:
            self._show_terms()

    def _show_terms(self) -> None:
        assert self._config
        usual, returns = self._usual, self._returns
        for name, field in self.fields.items():
            field.show_value((usual | self._typed)[name], usual[name])
        self.fields["has_mark"].setVisible(returns is not None and len(returns) > 0)
        self.fields["mark"].setVisible(self._pass_mark is not None)
        self.progress.setVisible(returns is None)
        self.save_button.setEnabled(returns is not None)
        self._histogram.show_returns(np.zeros(0) if returns is None else returns, self._pass_mark)
        if returns is None:
            self.fairness.setText("Training the built-in method on many seeds, to find a mark that it meets on 99%…")
        else:
            self.fairness.setText(in_window_words(fairness(self._config, self._pass_mark, returns)))

    def _save(self) -> None:
        commit_typing()
        if any(field.remark.isVisible() for field in self.fields.values()):
            return  # A number was refused, and its field says why.
        assert self._config
        assert self._returns is not None
        terms, suffix = self._usual | self._typed, self.starter.currentData()
        config = self._config.as_exercise(
            Exercise(
                self.title.text().strip() or self.title.placeholderText(),
                self.text.toPlainText().strip("\n") or self.text.placeholderText(),
                self._pass_mark,
                self._config.exercise.points.changed({name: terms[name] for name in ("rule", "result", "mistake")}),
            )
        )
        sentence = fairness(config, self._pass_mark, self._returns)

        def write(path: Path) -> str:
            write_exercise(path, config, sentence, overwrite=True)
            if not suffix:
                return f"Saved {path.name}. This is what students will see."
            # A file of the usual name may be the lecturer's solution by now.
            names = (f"{path.stem}_agent{f'_{count}' * (count > 1)}{suffix}" for count in itertools.count(1))
            starter = next(each for each in map(path.with_name, names) if not each.exists())
            write_starter(starter, config, str(path))
            return f"Saved {path.name}, and beside it {starter.name} to hand out. This is what students will see."

        def written(path: Path, message: str) -> None:
            self.accept()
            self.saved.emit(path, message)

        if path := self._shell.dialogs.save_path("Save the exercise", "exercise", {"toml": "Exercise"}):
            self._shell.jobs.files.start(partial(write, path), partial(written, path), self._show_failure)
