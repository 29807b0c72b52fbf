"""The card under Watch's plots that is about a user's program."""

import html
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from PySide6.QtCore import QDeadlineTimer, Qt
from PySide6.QtWidgets import QFrame, QPlainTextEdit, QSizePolicy, QTextBrowser

from mcgui.core.capabilities import Has
from mcgui.core.errors import InputError
from mcgui.core.labels import value_label
from mcgui.gui.shared.agent_jobs import in_window_words
from mcgui.gui.shared.key_names import with_key_names
from mcgui.gui.shared.theme import fixed_family, theme
from mcgui.gui.shared.widgets import button, column, holder, label, row, shortened, shrinkable, tooltip
from mcgui.gui.watch.agent_controller import AgentController
from mcgui.gui.watch.documents import AgentFinding, is_awaited
from mcgui.gui.watch.frames import Frame
from mcgui.gui.watch.program_fields import ValuesField
from mcgui.students.describing import ROUTE_KEY
from mcgui.students.errors import ProgramError, ProgramStoppedError
from mcgui.students.guests import Printed, Wait
from mcgui.students.programs import needs_program

_MESSAGE_HEIGHT, _PRINTED_HEIGHT = 100, 52  # The most, and the least.
_LONGEST_NAME = 36
_REST_MILLISECONDS = 200  # Between rewritings of the printed lines.
Tone = Literal["good", "bad", "doubt", "plain"]
LONG_WAIT = 1.0  # Seconds.
_VERDICT_TONES: dict[str, Tone] = {"matches": "good", "unchecked": "doubt"}


class Status(NamedTuple):
    """The status shown for a user's agent: a short coloured badge, a sentence, lines of its code, and a remark."""

    badge: str = ""
    tone: Tone = "plain"
    text: str = ""
    code: str = ""  # Lines of the user's own.
    aside: str = ""


def _fault_status(fault: InputError, aside: str = "") -> Status:
    """The status of an agent that has raised an error, was stopped, or does not load."""
    if not isinstance(fault, ProgramError):
        return Status("Error", "bad", str(fault), aside=aside)
    stopped, text = isinstance(fault, ProgramStoppedError), in_window_words(fault.summary)
    # One frame is told whole by its line. Several show how it was reached.
    code = fault.traceback if fault.traceback.count('  File "') > 1 else _line_of(fault)
    return Status("Stopped" if stopped else "Error", "doubt" if stopped else "bad", text, code, aside)


def _waiting_status(wait: Wait) -> Status:
    """The status of an agent whose call has not yet returned."""
    place = wait.place
    # An import is not a stall: that of PyTorch takes seconds.
    if wait.stalled < LONG_WAIT or not place.line or place.source.startswith(("import ", "from ")):
        return Status("Working…")
    text = ProgramError(f"It has made no progress for {wait.stalled:.0f} s.", place.file, step=place.step).summary
    return Status("Waiting", "doubt", text, _line_of(place), "If this is an endless loop, press Stop.")


def _check_status(finding: AgentFinding) -> Status:
    """The status of an agent that has been checked against the built-in method."""
    check, aside = finding.check, ""
    if finding.left:
        labels = {key: each.label for key, each in finding.left.timeline.config.parameters().items()}
        changes = ", ".join(f"{labels.get(key, key).lower()} {value_label(to)}" for key, to in finding.changes.items())
        places = ["in the check's small world"] * bool(check.difference and ROUTE_KEY in check.difference.keys)
        places += [f"at other settings: {changes}"] * bool(changes)
        aside = f"Shown {', '.join(places) or 'without your edits in mid-run'}. Your own run is kept."
    tone = _VERDICT_TONES.get(check.verdict, "bad")
    code = check.traceback or (check.line_text and f"{check.line}  {check.line_text}")
    return Status(check.verdict.capitalize(), tone, check.message, code, aside)


def _line_of(fault: ProgramError) -> str:
    """The number and the text of the user's line at which an error arose, if they are known."""
    return f"{fault.line}  {fault.source.strip()}" if fault.line and fault.source else ""


class AgentPanel(QFrame):
    """Shows a user's program: its file, its error or its check, its values' expression, what it prints, and buttons."""

    def __init__(
        self, controller: AgentController, ask_for_file: Callable[[], object], compare: Callable[[], object]
    ) -> None:
        super().__init__()
        self.setObjectName("agent")
        self._controller = controller
        self._frame: Frame | None = None
        self.name, self.badge, self.note = label(style="heading"), label(style="badge"), shrinkable(label(style="note"))
        self.buttons = {
            "stop": button("Stop", controller.stop, style="offer", name="Stop the program where it is"),
            "leave": button("Back to my settings", controller.leave_check, name="Go back to the run that you had"),
            "edit": button("Edit", controller.edit, name="Open the file in an editor"),
            "options": button("Python and arguments…", controller.ask_for_options, name="Choose how it is run"),
            "compare": button("Compare", compare, name="Train it on many seeds, to vary its settings or compare it"),
            "built-in": button("Use built-in", controller.use_built_in, name="Go back to the built-in method"),
            "check": button(
                "Check",
                controller.check,
                style="offer",
                name=with_key_names("Check whether it implements the method (Ctrl+K)"),
            ),
            "open": button("Open the file…", ask_for_file, name="Choose a Python file or a notebook, and run it"),
            "resume": button("Run it", self._resume, style="offer"),
            "new": button("Write it…", self._write_starter, style="offer", name="Make a starter for this exercise"),
        }
        self.message, self.printed = QTextBrowser(openLinks=False), PrintedPane()
        self.message.setAccessibleName("What mcgui says of the program")
        self.message.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.message.document().setDocumentMargin(0)
        self.message.document().documentLayout().documentSizeChanged.connect(
            lambda size: self.message.setFixedHeight(round(min(size.height() + 1, _MESSAGE_HEIGHT * theme().scale)))
        )
        self.values = ValuesField()
        self.values.chosen.connect(controller.use_expression)
        self._words = holder(column(self.values, self.message, None, gap=6))
        self._body = holder(row(self._words, self.printed, gap=12, stretch=(3, 2)))
        top = row(self.name, self.badge, self.note, row(*self.buttons.values(), gap=5), gap=9, stretch=(0, 0, 1))
        self.setLayout(column(top, self._body, gap=5, margins=(12, 7, 8, 7)))
        self.status, self.presenting = Status(), False
        self._shown: tuple[str, Status, set[str], str, bool] | None = None
        theme().changed.connect(self._write_status)
        self.hide()

    def show_frame(self, frame: Frame) -> None:
        """Bring the panel up to date. It is called at every tick, since a hung agent sends no new frames."""
        controller, config, self._frame = self._controller, frame.config, frame
        is_own = Has.OWN_CODE in config.offers
        if not (is_own or controller.path or config.exercise):
            self.hide()
            return
        status, offered = self._status(frame), self._buttons_on_offer(frame)
        if self.presenting:  # Only what it takes to get a saved scene's program running.
            offered &= {"open", "resume"} if needs_program(config) else set()
        name = controller.path.name if controller.path else config.learner.title if is_own else "Your turn"
        if (shown := (name, status, offered, self._note(frame), self.presenting)) != self._shown:
            self._shown, self.status = shown, status
            self.name.setText(shortened(name, _LONGEST_NAME))
            self.name.setToolTip(tooltip(str(controller.path or "")))
            self.note.setText(self._note(frame))
            self.buttons["resume"].setToolTip(tooltip(f"Run {controller.last_opened(name)}"))
            for key, each in self.buttons.items():
                each.setVisible(key in offered)
            self._write_status()
        is_its_run = not controller.path or controller.path.name == config.program_name
        self.printed.show_lines(frame.agent.printed)
        self.printed.setVisible(frame.agent.has_printed and is_its_run)
        if source := frame.details.value_source:
            self.values.show_source(source)
        if frame.state != "preparing":  # Or the panels would jump at each restart.
            self.values.setVisible(bool(source) and is_its_run and not self.presenting)
        self._words.setVisible(bool(status.text) or not self.values.isHidden())
        self._body.setVisible(not (self.printed.isHidden() and self._words.isHidden()))
        # A presentation has little room, and its heading names the program already.
        has_news = bool(status.text) or needs_program(config)
        self.setVisible(
            has_news or not self.presenting or (frame.agent.has_printed and Has.SCRIPT not in config.offers)
        )

    def _status(self, frame: Frame) -> Status:
        """The most pressing thing to say of the agent: that it is slow, does not load, has failed or was checked."""
        controller, agent, wait = self._controller, frame.agent, self._controller.wait
        if wait and wait.seconds > LONG_WAIT and ((status := _waiting_status(wait)).text or not controller.jobs.doing):
            return status
        if controller.jobs.doing:
            return Status(f"{controller.jobs.doing}…")
        if controller.refusal:
            title, path = frame.config.learner.title, controller.path
            whose = "the last version that loaded" if path and path.name == frame.config.program_name else title
            return _fault_status(controller.refusal, f"The results shown are those of {whose}." if frame.head else "")
        if needs_program(frame.config):
            return Status("Not running")
        if agent.fault:
            is_next = agent.fault.step == frame.step + 1
            return _fault_status(agent.fault, "The run is paused just before that step." if is_next else "")
        return _check_status(agent.finding) if agent.finding else Status("Ended" if agent.has_ended else "")

    def _buttons_on_offer(self, frame: Frame) -> set[str]:
        """The keys in `buttons` of those that apply to the agent as it is now."""
        controller, wait = self._controller, self._controller.wait
        offered = set() if Has.SCRIPT in frame.config.offers else {"built-in"}  # A script stands in for no method.
        if not controller.path:
            offered |= {"resume"} if controller.last_opened(frame.config.learner.title) else set()
            return offered | {"open"} if Has.OWN_CODE in frame.config.offers else {"open", "new"}
        offered |= {"edit", "options"} if Has.SCRIPT in frame.config.offers or controller.refusal else {"edit"}
        if wait and wait.seconds > LONG_WAIT:
            offered.add("stop")
        if frame.agent.finding and frame.agent.finding.left:
            offered |= {"leave", "check"}
        elif controller.path.name == frame.config.program_name and not needs_program(frame.config):
            offered |= {"compare", "check"}
        return offered

    def _note(self, frame: Frame) -> str:
        """The sentence beside the agent's name, which says whose results are on screen."""
        config, loaded = frame.config, self._controller.loaded
        if needs_program(config) and not is_awaited(config):
            return "These are its stored results. Its code runs only when you open the file."
        if not self._controller.path:
            return "This is the built-in method. Write your own, and have it checked."
        if frame.agent.finding and frame.agent.finding.left:
            return ""
        if Has.OWN_CODE in config.offers and loaded not in ("", config.program_digest) and not is_awaited(config):
            return "An earlier run. Save the file to run it as it is now."
        if frame.agent.has_ended:
            return "It has come to its own end. Save it, or press Reset, to run it again."
        return "It runs again each time that you save."

    def _resume(self) -> None:
        assert self._frame
        if path := self._controller.last_opened(self._frame.config.learner.title):
            self._controller.open(path)

    def _write_starter(self) -> None:
        assert self._frame
        self._controller.new(self._frame.preset)

    def _write_status(self) -> None:
        status, scale, colours = self.status, theme().scale, theme().colours
        self.badge.setText(status.badge)
        self.badge.setVisible(bool(status.badge))
        self.badge.setProperty("tone", status.tone)
        self.badge.style().polish(self.badge)
        small = f"font-size: {11 * scale:.0f}px"
        fixed = f"white-space: pre-wrap; font-family: {fixed_family()}; background: {colours['field']}"
        parts = {
            "": status.text,
            f"{fixed}; {small}": status.code,
            f"color: {colours['muted']}; {small}": status.aside,
        }
        paragraphs = (
            f"<p style='margin: 0 0 3px 0; {style}'>{html.escape(text)}</p>" for style, text in parts.items() if text
        )
        self.message.setHtml("".join(paragraphs))
        self.message.setVisible(bool(status.text))
        self.printed.setMinimumHeight(round(_PRINTED_HEIGHT * scale))


class PrintedPane(QPlainTextEdit):
    """The lines that a user's program has printed. It follows the latest, unless it has been scrolled back."""

    def __init__(self) -> None:
        super().__init__(readOnly=True, lineWrapMode=QPlainTextEdit.LineWrapMode.NoWrap)
        self.setObjectName("printed")
        self.setPlaceholderText("No printed line is kept from before this step.")
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.setAccessibleName("What the program printed")
        self.setToolTip(tooltip("The latest lines that the program printed, up to the step shown."))
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setStyleSheet(f"font-family: {fixed_family()}")
        self._lines: Sequence[Printed] = ()
        self._next_rewrite = QDeadlineTimer(0)
        self.hide()

    def show_lines(self, lines: Sequence[Printed]) -> None:
        if lines is self._lines or lines == self._lines or not self._next_rewrite.hasExpired():
            return
        self._lines, bar = lines, self.verticalScrollBar()
        self._next_rewrite.setRemainingTime(_REST_MILLISECONDS)
        place, width = bar.value() if bar.value() < bar.maximum() else None, len(f"{lines[-1].step:,}") if lines else 0
        self.setPlainText("\n".join(f"step {step:>{width},}  {text}" for step, text in lines))
        bar.setValue(bar.maximum() if place is None else place)
