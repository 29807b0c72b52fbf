"""The card above the form that gives an exercise's task, and the points that the user's program would get."""

from dataclasses import replace

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame

from mcgui.checking.results import Check
from mcgui.core.capabilities import Has
from mcgui.gui.shared.jobs import JobQueue, explain_failure
from mcgui.gui.shared.text_box import TextBox
from mcgui.gui.shared.widgets import button, column, label
from mcgui.gui.watch.agent_controller import AgentController
from mcgui.gui.watch.agent_panel import Status, Tone
from mcgui.gui.watch.exercises import baseline
from mcgui.gui.watch.frames import Frame
from mcgui.learners.parts.derivation import number
from mcgui.students.programs import Program, ScriptOptions, program_of
from mcgui.training.config import Config
from mcgui.training.presets import Preset

_TASK_HEIGHT = 190  # A longer task scrolls, so that the form keeps its room.


def _mark(exercise: Config, program: Program) -> Check:
    """Mark the student's program as their lecturer would, without their own arguments or `--values`."""
    from mcgui.checking.marking import Marker

    return Marker(exercise).check(replace(program, options=ScriptOptions(python=program.options.python), route=()))


def _marks_status(check: Check, total: float) -> Status:
    """The badge and sentence that tell a student what points their program would get."""
    if check.points is None:
        return Status("No points yet", "doubt", f"{check.review} {check.result}".strip())
    tone: Tone = "good" if check.is_fine and check.points == total else "doubt" if check.points else "bad"
    return Status(f"{check.points:g} of {total:g} points", tone, f"{check.scoring} {check.result}".strip())


class ExerciseCard(QFrame):
    """Shows the exercise that the run is for. It has the user's program marked once that has run or been checked.

    The badge comes from marking alone, and never from the run on show, so that the two cannot disagree.
    """

    def __init__(self, controller: AgentController, queue: JobQueue) -> None:
        super().__init__()
        self._controller, self._queue = controller, queue
        self.title, self.task = label(style="heading", wrap=True), TextBox("The exercise's task")
        self.mark, self.detail = label(style="badge", wrap=True), label(style="note", wrap=True)
        self.mark.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.back = button("Go back to the exercise's settings", controller.go_back, style="small")
        self.task.document().documentLayout().documentSizeChanged.connect(
            lambda size: self.task.setFixedHeight(round(min(size.height() + 1, _TASK_HEIGHT)))
        )
        self.setObjectName("exercise")
        self.setLayout(column(self.title, self.task, self.mark, self.detail, self.back, gap=6, margins=(11, 9, 11, 10)))
        self._work: tuple[Config, Preset] | None = None
        self._is_changed = False  # Whether the run's settings are not the exercise's.
        self._marked: tuple[str, Preset] | None = None  # The program's digest and the exercise that `_marks` is of.
        self._marks = Status()
        self._shown: tuple[Status, bool] | None = None
        self.hide()

    def show_frame(self, frame: Frame) -> None:
        preset, finding = frame.preset, frame.agent.finding
        config = finding.left.timeline.config if finding and finding.left else frame.config
        if (config, preset) != self._work:
            self._show_exercise(config, preset)
        is_file_as_run = Has.OWN_CODE in config.offers and not self._controller.refusal
        program = program_of(config) if preset.exercise and is_file_as_run else None
        subject = (config.program_digest, preset) if program else None
        if self._marked and subject != self._marked:
            self._queue.cancel()
            self._marked = None
        if program and not self._marked and (finding or frame.state == "finished"):
            self._marked, self._marks = subject, Status("Marking…")
            self._queue.start(
                lambda: _marks_status(_mark(preset.config, program), preset.exercise.points.total),
                self._take_marks,
                lambda error: self._take_marks(Status("No points yet", "doubt", explain_failure(error))),
            )
        if preset.exercise:
            self._show_status(self._marks if self._marked else self._terms(preset, bool(program)))

    def _take_marks(self, marks: Status) -> None:
        self._marks = marks

    def _show_exercise(self, config: Config, preset: Preset) -> None:
        if not self._work or preset != self._work[1]:
            self.title.setText(preset.title[:200])
            self.task.show_texts(preset.exercise.about)
            self.task.setVisible(bool(preset.exercise.about))
            self.setVisible(bool(preset.exercise))
        self._work = config, preset
        self._is_changed = bool(preset.exercise) and config.flat() != baseline(config, preset).flat()

    @staticmethod
    def _terms(preset: Preset, has_program: bool) -> Status:
        """The sentence that states an exercise's pass mark and points."""
        mark, total = preset.exercise.pass_mark, preset.exercise.points.total
        terms = f"{total:g} points" if mark is None else f"Pass mark {number(mark, 12)}  ·  {total:g} points"
        return Status(terms, text="Run it to the end, or press Check, to see your points." * has_program)

    def _show_status(self, status: Status) -> None:
        if self._marked and self._is_changed and status.text:  # The badge must not seem to be about the run on show.
            status = status._replace(badge=f"{status.badge}, without your changes", tone="plain")
        if (status, self._is_changed) != self._shown:
            self._shown = status, self._is_changed
            self.mark.setText(status.badge)
            self.mark.setProperty("tone", status.tone)
            self.mark.style().polish(self.mark)
            self.detail.setText(status.text)
            self.detail.setVisible(bool(status.text))
            self.back.setVisible(self._is_changed)
