"""Loading, reloading and checking a user's program in Watch: a script, a notebook or an Agent."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtWidgets import QMenu, QWidget

from mcgui.checking.results import Check
from mcgui.core.capabilities import Has
from mcgui.core.errors import InputError, first_line
from mcgui.gui.shared.agent_jobs import AgentJobs, in_window_words
from mcgui.gui.shared.file_watcher import FileWatcher
from mcgui.gui.shared.widgets import menu_text
from mcgui.gui.shared.workspace import Shell
from mcgui.gui.watch import agent_commands
from mcgui.gui.watch.controller import Controller
from mcgui.gui.watch.documents import is_awaited
from mcgui.gui.watch.program_fields import OptionsDialog
from mcgui.gui.watch.text_editor import open_in_editor
from mcgui.gui.watch.worker import Worker
from mcgui.storage.starters import write_starter
from mcgui.students.describing import built_in, with_program
from mcgui.students.guests import Wait
from mcgui.students.programs import ScriptOptions, needs_program, program_of, program_path, require_program
from mcgui.students.repeatability import seed_warning
from mcgui.training.config import Config
from mcgui.training.exercises import Exercise
from mcgui.training.presets import Preset, preset, presets


class AgentController(QObject):
    """Runs a user's program in Watch: it loads the file, runs it again whenever it is saved, and checks it."""

    difference_found = Signal()

    def __init__(self, shell: Shell, worker: Worker, controller: Controller, owner: QWidget) -> None:
        super().__init__(owner)
        self._shell, self._worker, self._controller, self._owner = shell, worker, controller, owner
        self.jobs, self._follower = AgentJobs(shell.jobs), FileWatcher(owner, shell.jobs.queue("used-files"))
        self._follower.saved.connect(partial(self._load, again=True))
        self._follower.saved.connect(lambda: shell.notice.withdraw(self._prompt))
        self._prompt: str = ""  # What was said about the latest starter.
        self.refusal: InputError | None = None  # Why the file, as it was last saved, did not load.
        self.loaded = ""  # The digest of the version that was last loaded.
        self._shown: Config | None = None
        self._exercise: Preset | None = None  # The one on show.
        self._seed_warnings, self._seed_searches = dict[Config, str](), shell.jobs.queue("seeds")
        self._check_later = QTimer(self, singleShot=True, interval=100)
        self._check_later.timeout.connect(self.check)

    @property
    def path(self) -> Path | None:
        """The agent's file that is being watched for changes, if there is one."""
        return self._follower.path

    @property
    def wait(self) -> Wait | None:
        """How long the window has been waiting for the agent's code, and at which line, if it is waiting."""
        return self.jobs.queue.agent_wait if self.jobs.doing else self._worker.agent_wait

    def show_config(self, config: Config, preset: Preset) -> None:
        """Watch the file of this configuration's agent. Undo, or another file, may bring one or take it away."""
        before, self._shown, self._exercise = self._shown or config, config, preset if preset.exercise else None
        if type(config.learner) is type(before.learner) or self.jobs.doing:
            return
        if path := program_path(config):
            if path != self.path:
                self._follow(path)
        elif Has.OWN_CODE in before.offers | config.offers:
            self._follow(None)

    def seed_warning(self, config: Config) -> str:
        """Why other seeds would not give this program independent runs. It is empty until a job has found out."""

        def find() -> None:
            with suppress(InputError):  # The run itself reports the program's errors.
                self._seed_warnings[config] = in_window_words(seed_warning(config))

        if config not in self._seed_warnings:
            self._seed_warnings = {config: ""}
            self._seed_searches.replace(find)
        return self._seed_warnings[config]

    def fill_new_menu(self, menu: QMenu, shown: Preset) -> None:
        """Fill File ▸ New agent: a starter like the method on screen, or one for each exercise."""
        words = "For this exercise" if shown.exercise else "Like this one"
        menu.addAction(menu_text(f"{words}: {shown.title}…"), partial(self.new, shown))
        menu.addSeparator()
        for each in presets().values():
            if each.exercise:
                menu.addAction(f"{each.title}…", partial(self.new, each))

    def new(self, like: Preset) -> None:
        """Write a starter and run it: for `like` if that is an exercise, and otherwise for the settings on show."""

        def write(path: Path, shown: Config) -> None:
            config = like.config if like.exercise else built_in(shown) if Has.OWN_CODE in shown.offers else shown
            written = write_starter(path, config, like.name).absolute()
            self.open_for(like, written) if like.exercise else self.open(written, on_shown=True)
            self._shell.preferences.note_recent(written)
            self._prompt = f"Wrote {written}. Write the update where it says TODO, and save."
            self._shell.notice.tell(self._prompt, stay=True)
            open_in_editor(written)

        if path := self._shell.dialogs.new_agent_path():
            self._worker.send(agent_commands.own_settings, partial(write, path))

    def open(self, path: Path, *, on_shown: bool = False, then: Callable[[], object] = bool) -> None:
        """Load a user's program, now and at each save: on its own exercise, or with `on_shown` the present run.

        `then` is called once its run has started.
        """

        def offer(left: Preset | None) -> None:
            if left:
                text = f"{path.name} has brought back its own exercise, in place of “{left.title}”."
                self._shell.notice.tell(text, offer=("Keep that one", partial(self.open_for, left, path)), stay=True)

        self._shown = None  # A run that is started to receive this file must not be taken for the user's leaving it.
        self.jobs.queue.cancel()
        self._follow(path := path.expanduser().absolute())
        if not on_shown:
            remembered = self._shell.preferences.exercises.get(str(path))
            self._worker.send(lambda session: agent_commands.prepare_for(session, path, remembered), offer)
        self._load(path, again=False, then=then)

    def open_for(self, exercise: Preset, path: Path, then: Callable[[], object] = bool) -> None:
        """Start a run of a program at an exercise's settings, whichever exercise its file names."""
        self._worker.send(lambda session: agent_commands.take_preset(session, exercise.config, exercise))
        self.open(path, on_shown=True, then=then)

    def last_opened(self, name: str) -> Path | None:
        """The recent file of this name that was opened for the exercise on show, if it is still there."""
        files, shown = self._shell.preferences.exercises.items(), self._exercise and self._exercise.name
        paths = (Path(file) for file, (exercise, _) in files if exercise == shown)
        return next((path for path in paths if path.name == name and path.is_file()), None)

    def edit(self) -> None:
        """Open the agent's file in a text editor."""
        if self.path:
            open_in_editor(self.path)

    def ask_for_options(self) -> None:
        """Ask for the program's Python and arguments, and run it again with those."""

        def take(path: Path, options: ScriptOptions) -> None:
            self._shell.program_options[path] = options
            self._load(path, again=False)

        if path := self.path:
            OptionsDialog(self._owner, path.name, self._shell.program_file(path).options, partial(take, path)).open()

    def use_expression(self, expression: str) -> None:
        """Read the script's values with this expression, in the run under way and after each save."""
        if path := self.path:
            self._shell.program_options[path] = replace(self._shell.program_file(path).options, values=expression)
        self._worker.send(lambda session: agent_commands.take_expression(session, expression))

    def choose_preset(self, name: str) -> None:
        """Start a preset, keeping the user's agent as the learner if it suits that preset too."""
        shown, path = self._shown, self.path
        if name not in presets() or (self._exercise and name == self._exercise.name):
            self.go_back()
            return
        chosen = preset(name)
        if not (path and shown and program_path(shown) and _is_alike(shown, chosen.config)):
            self.jobs.queue.cancel()
            self._controller.choose_preset(name)
            return

        def take(config: Config) -> None:
            self.refusal, self.loaded = None, config.program_digest
            self._controller.change(lambda session: agent_commands.take_preset(session, config, chosen))

        def without_it(error: InputError) -> None:
            message = f"This is the built-in method, since the agent does not load here. {first_line(error)}"
            self._worker.send(
                lambda session: agent_commands.take_preset(session, chosen.config, chosen),
                lambda _: self._shell.notice.tell(message, offer=("Undo", self._controller.undo), stay=True),
            )

        self.jobs.start(
            "Loading", partial(with_program, chosen.config, self._shell.program_file(path)), take, without_it
        )

    def go_back(self) -> None:
        """Start again at the settings of the exercise, or at those in a script's file. The user's program stays."""
        self._controller.change(agent_commands.take_baseline)

    def use_built_in(self) -> None:
        self.jobs.queue.cancel()
        self._follow(None)
        self._controller.change(agent_commands.take_built_in)

    def check(self) -> None:
        """Check the agent against the built-in method, once any loading has ended."""
        if self.jobs.doing:  # What is being loaded is what the user means.
            self._check_later.start()
            return
        if self.refusal:
            raise InputError(f"The file does not load, so it cannot be checked. {first_line(self.refusal)}")
        self._worker.send(agent_commands.own_work, lambda work: self._check(*work))

    def leave_check(self) -> None:
        self._worker.send(agent_commands.leave_check)

    def stop(self) -> None:
        """Stop the agent's code where it is, whether it is being loaded, checked or trained."""
        self._check_later.stop()
        self.jobs.queue.interrupt() if self.jobs.doing else self._worker.halt()

    def shut_down(self) -> None:
        self._check_later.stop()
        self._follow(None)
        self.jobs.queue.cancel()

    def _follow(self, path: Path | None) -> None:
        """Watch another file for changes, or with None no file."""
        self.refusal, self.loaded = None, ""
        self._follower.follow(path)

    def _load(self, path: Path, *, again: bool, then: Callable[[], object] = bool) -> None:
        """Load an agent's file on the run's settings in a job, and then start a run of it."""

        def load(source: Config, shown: Preset) -> None:
            if path == self.path:
                self._shown = source
                self._shell.preferences.note_exercise(path, shown)
                base, file = preset("sarsa").config if is_awaited(source) else source, self._shell.program_file(path)
                self.jobs.start("Loading", partial(with_program, base, file), partial(take, source), refuse)

        def take(source: Config, config: Config) -> None:
            self.refusal, self.loaded = None, config.program_digest
            self._worker.send(
                lambda session: agent_commands.take_agent(session, source, config, again=again),
                lambda taken: then() if taken else self._load(path, again=again, then=then),
            )
            if (
                config != source
                and needs_program(source)
                and source.program_name == path.name
                and not is_awaited(source)
            ):
                text = f"The stored results were not made with {path.name} as it is now, so this is a new run."
                self._shell.notice.tell(text, offer=("Undo", self._controller.undo), stay=True)

        def refuse(error: InputError) -> None:
            self.refusal = error

        self._worker.send(agent_commands.own_work, lambda work: load(*work))

    def _check(self, config: Config, preset: Preset) -> None:
        """Check this configuration's agent in a job, against its exercise if any. Then show where it first differs."""
        require_program(config)
        if not ((program := program_of(config)) and program.snapshot):
            raise InputError("There is no program to check. Choose File ▸ Open your program, or New agent.")

        def job() -> Check:
            from mcgui.checking.marking import Marker

            if Has.SCRIPT in config.offers and not preset.exercise:
                names = {f"program.{name.lower()}" for name in program.constants}
                return Marker(None, changes={key: config.flat()[key] for key in names & config.flat().keys()}).check(
                    program
                )
            # Without the pass mark, so that the verdict need not wait for training. The exercise's card sees to that.
            source = preset.config if preset.exercise else built_in(config)
            return Marker(source.as_exercise(Exercise())).check(program)

        def show(check: Check) -> None:
            self._worker.send(lambda session: agent_commands.show_check(session, config, check), partial(shown, check))

        def shown(check: Check, is_current: bool) -> None:
            if not is_current:
                self._shell.notice.tell("The settings changed during the check. Check again.")
            elif check.difference:
                self.difference_found.emit()

        self.jobs.start("Checking", job, show, lambda error: self._shell.notice.tell(first_line(error)))


def _is_alike(own: Config, other: Config) -> bool:
    """Whether a user's Agent that runs under the configuration `own` could also run under `other`."""

    def task(config: Config) -> tuple[object, ...]:
        learner = config.learner
        return learner.requires, config.table_kind, learner.by_action, config.features is None

    return Has.SCRIPT not in own.offers and task(built_in(own)) == task(other)
