"""The "Mark a class" dialog: from the downloaded submissions to grades and feedback, with a row for each student."""

from collections.abc import Callable
from concurrent.futures import CancelledError
from functools import partial
from pathlib import Path

from PySide6.QtCore import QTimer, QUrl, Signal
from PySide6.QtGui import QDesktopServices, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QDialog, QLayout, QLineEdit, QProgressBar, QPushButton, QWidget

from mcgui.core.errors import InputError
from mcgui.gui.homework.class_table import ClassTable
from mcgui.gui.shared.agent_jobs import in_window_words
from mcgui.gui.shared.jobs import explain_failure, raise_if_cancelled
from mcgui.gui.shared.text_box import TextBox
from mcgui.gui.shared.widgets import Chooser, button, column, dropped_files, holder, label, row, shrinkable
from mcgui.gui.shared.workspace import Shell
from mcgui.marking.classes import mark
from mcgui.marking.gradebooks import ColumnNeededError
from mcgui.marking.grades import Marks, Student
from mcgui.storage.configs import load_config
from mcgui.storage.results_folders import HoldsResultsError
from mcgui.storage.starters import revised_exercise
from mcgui.training.config import Config
from mcgui.training.presets import Preset, presets

_WARNING = "Marking runs the students' code as you: it can read and delete your files, and use the network."
_WELCOME = (
    "Give the zip as Moodle or Canvas downloads it, or a folder with a file or a folder for each student.",
    "You get grades.csv, feedback.zip and your gradebook with the points filled in, ready to upload.",
    "Marking into the same folder again does only what is new.",
)


class _PathField(QLineEdit):
    """A text box for the path of a file or folder in the marking dialog."""

    def __init__(self, name: str, if_empty: str) -> None:
        super().__init__(placeholderText=if_empty)
        self.setAcceptDrops(False)
        self.setAccessibleName(name)

    @property
    def path(self) -> Path | None:
        typed = self.text().strip().strip('"')
        return Path(typed).expanduser().absolute() if typed else None

    def take(self, path: Path | None) -> None:
        if path:
            self.setText(str(path))

    def browse(self, text: str, ask: Callable[[], Path | None]) -> QPushButton:
        """A button that asks for the path."""
        return button(text, lambda: self.take(ask()), style="small", name=f"{self.accessibleName()}: {text}")


class MarkingDialog(QDialog):
    """Marks a class in a job. Closing only hides the dialog, so the marking goes on and the table stays."""

    student_wanted = Signal(object, Config, str)  # With the exercise that the class was marked for, and its name.

    def __init__(self, parent: QWidget, shell: Shell) -> None:
        super().__init__(parent)
        self.setAcceptDrops(True)
        self.setWindowTitle("Mark a class")
        self._shell, self._queue = shell, shell.jobs.queue("marking")
        self._marked: tuple[Config, str, Path] | None = None  # The table's exercise, its name, and the results folder.
        self.submissions = _PathField("Submissions", "The downloaded zip, or a folder")
        self.gradebook = _PathField("Gradebook", "Optional: a CSV file from Moodle or Canvas")
        self.out = _PathField("Results", "A folder beside the submissions")
        self.exercise, self.column = Chooser("Exercise"), Chooser("The gradebook's column")
        self.exercise.setPlaceholderText("Choose the TOML file that you set, or one of mcgui's")
        self.exercise.offer({name: each.title for name, each in presets().items() if each.exercise})
        self.column.setPlaceholderText("Which column?")
        self.column.hide()
        for chooser in (self.exercise, self.column):  # A long path or heading must not widen the dialog.
            chooser.setSizeAdjustPolicy(Chooser.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
            chooser.setMinimumContentsLength(18)
        self.gradebook.textChanged.connect(self.column.hide)
        self.table, self.progress = ClassTable(), QProgressBar(textVisible=False)
        self.summary, self.problem = shrinkable(label(style="heading", wrap=True)), label(style="problem", wrap=True)
        self.name = shrinkable(label(style="heading", wrap=True))
        self.about, self.remarks = TextBox("About the student"), TextBox("About the class")
        self.start = button("Mark", self._start_or_stop, style="primary")
        self.open_button = button("", self._open_student, style="small")
        self.folder_button = button("Show the results' folder", self._show_folder)
        # The job leaves these for a timer, since a marking that resumes gives hundreds of rows at once.
        self._share, self._done = 0.0, list[Student]()
        self._timer = QTimer(self, interval=200)
        self._timer.timeout.connect(self._show_progress)
        self.table.selection_changed.connect(self._show_student)
        self.table.activated.connect(self._open_student)
        self._lay_out()
        self._show_state("Nobody has been marked yet")

    def _lay_out(self) -> None:
        dialogs, heading = self._shell.dialogs, partial(label, style="section")

        def field(title: str, *parts: QWidget) -> QLayout:
            return column(heading(title), row(*parts, gap=5, stretch=(1,)), gap=3)

        zips = self.submissions.browse("Zip…", partial(dialogs.file, "Submissions", "Zip files (*.zip)"))
        folders = self.submissions.browse("Folder…", partial(dialogs.folder, "Submissions"))
        books = self.gradebook.browse("File…", partial(dialogs.file, "Gradebook", "Gradebooks (*.csv *.tsv *.txt)"))
        outs = self.out.browse("Folder…", partial(dialogs.folder, "Results"))
        tomls = button("File…", lambda: self.take(dialogs.file("Exercise", "Exercises (*.toml)")), style="small")
        left = column(field("SUBMISSIONS", self.submissions, zips, folders), field("EXERCISE", self.exercise, tomls))
        right = column(field("GRADEBOOK", self.gradebook, self.column, books), field("RESULTS", self.out, outs))
        self._inputs = holder(row(left, right, gap=18, margins=(14, 10, 14, 12), stretch=(1, 1)), "card")
        self._student_card = holder(column(self.name, self.about, self.open_button, margins=(12, 10, 12, 10)), "card")
        remarks = holder(column(heading("THE CLASS"), self.remarks, gap=5, margins=(12, 10, 12, 6)), "card")
        side = holder(column(self._student_card, remarks, stretch=(1, 1)))
        side.setFixedWidth(290)
        table = holder(column(self.summary, self.progress, self.table, gap=6, margins=(12, 10, 6, 6)), "card")
        words = column(self.problem, label(_WARNING, "warning", wrap=True), gap=2, margins=(4, 0, 0, 0))
        foot = row(words, self.folder_button, button("Close", self.close), self.start, stretch=(1,))
        self.start.setMinimumWidth(96)
        self.setLayout(column(self._inputs, row(table, side), foot, margins=(10, 10, 10, 10), stretch=(0, 1)))
        self.resize(1160, 640)

    def begin(self, shown: Preset, dropped: Path | None = None) -> None:
        """Show the marking dialog. Until an exercise is chosen, it suggests the one on screen."""
        if shown.exercise and self.exercise.currentIndex() < 0:
            self.exercise.choose(shown.name)
            if (file := Path(shown.name)).is_absolute() and revised_exercise(file, shown.config):
                self.take(file)
        self.take(dropped)
        self.show()
        self.raise_()
        self.activateWindow()

    def take(self, path: Path | None) -> None:
        """Put a dropped file into the right field of the marking dialog: submissions, exercise or gradebook."""
        if not path or self._queue.is_busy:
            return
        if path.suffix.lower() == ".toml":
            if self.exercise.findData(str(path)) < 0:
                self.exercise.insertItem(0, f"{path.name} ({path.parent})", str(path))
            self.exercise.choose(str(path))
        else:
            (self.gradebook if path.suffix.lower() in (".csv", ".tsv", ".txt") else self.submissions).take(path)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(bool(dropped_files(event)))

    def dropEvent(self, event: QDropEvent) -> None:
        for path in dropped_files(event):
            self.take(path)

    def _start_or_stop(self) -> None:
        if self._queue.is_busy:
            self._queue.interrupt()
            return
        try:
            self._mark(overwrite=False)
        except InputError as error:
            self._show_state(self.summary.text(), str(error))

    def _mark(self, *, overwrite: bool) -> None:
        source, submissions = self.exercise.currentData(), self.submissions.path
        if not (source and submissions):
            raise InputError(f"Choose the {'exercise' if submissions else 'submissions'} first.")
        config, out = load_config(source), self.out.path or submissions.parent / f"{Path(source).stem}-marks"
        self._share, self._done = 0.0, []
        job = partial(
            mark,
            source,
            submissions,
            out,
            self.gradebook.path,
            column=self.column.currentData() if self.column.isVisible() else None,
            overwrite=overwrite,
            progress=self._report,
            finished=self._done.append,
        )
        self._marked = config, source, out
        self._queue.start(job, self._show_marks, self._show_failure)
        self._show_state("Marking…")

    def _report(self, share: float) -> None:
        raise_if_cancelled()
        self._share = share

    def _show_progress(self) -> None:
        self.progress.setValue(round(100 * self._share))
        if len(done := list(self._done)) != len(self.table.students):
            self.table.show_students(done)
            self.summary.setText(f"Marking… {len(done):,} done")

    def _show_marks(self, marks: Marks) -> None:
        assert self._marked
        waiting = sum(bool(each.review) for each in marks.students)
        look = f" {waiting} need{'s' * (waiting == 1)} a look." * bool(waiting)
        self.remarks.show_texts(*map(in_window_words, marks.remarks), f"The results are in {self._marked[2]}.")
        self._show_state(marks.summary() + look, is_written=True)
        if not self.isVisible():
            self._shell.notice.tell(marks.summary(), offer=("Show the class", self.show), stay=True)

    def _show_failure(self, error: BaseException) -> None:
        if isinstance(error, CancelledError):
            self._show_state(f"Stopped after {len(self._done):,}. Their marks are kept, for when you resume.")
            self.start.setText("Resume")
            return
        problem = explain_failure(error)
        if isinstance(error, ColumnNeededError):
            self.column.offer({each: each for each in error.columns})
            self.column.show()
            problem = "The gradebook has several assignments. Choose this one's column, and mark again."
        self._show_state("The class has not been marked", problem)
        self.show()
        if isinstance(error, HoldsResultsError) and self._shell.dialogs.confirm(f"{error.holding} Replace them?"):
            self._mark(overwrite=True)

    def _show_state(self, summary: str, problem: str = "", *, is_written: bool = False) -> None:
        is_marking = self._queue.is_busy
        self._timer.start() if is_marking else self._timer.stop()
        self._show_progress()
        self.summary.setText(summary)
        self.problem.setText(problem)
        self.problem.setVisible(bool(problem))
        self.start.setText("Stop" if is_marking else "Mark")
        self._inputs.setEnabled(not is_marking)
        self.progress.setVisible(is_marking)
        self.folder_button.setVisible(is_written)
        if not is_written:
            self.remarks.show_texts(*_WELCOME)
        self._show_student()

    def _show_student(self) -> None:
        student = self.table.chosen
        self._student_card.setVisible(bool(student))
        if student:
            check = student.best.check
            self.name.setText(student.submission.label)
            name = "" if check.message.startswith(student.best.name) else f"{student.best.name}: "
            message = name + check.message if student.best.path else ""
            texts = student.review, check.scoring, message, check.result, student.note
            self.about.show_texts(*map(in_window_words, texts))
            self.open_button.setText("Open at its first wrong step" if check.difference else "Open and run it")
            self.open_button.setVisible(bool(student.best.path))

    def _open_student(self) -> None:
        if self._marked and (student := self.table.chosen) and student.best.path:
            self.hide()
            self.student_wanted.emit(student, *self._marked[:2])

    def _show_folder(self) -> None:
        assert self._marked
        QDesktopServices.openUrl(QUrl.fromLocalFile(str(self._marked[2])))
