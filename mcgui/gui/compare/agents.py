"""Users' own agents in a comparison: opening their files, and running them again when those are saved."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QWidget

from mcgui.core.errors import first_line
from mcgui.gui.compare.editing import edited_sweep
from mcgui.gui.shared.agent_jobs import AgentJobs
from mcgui.gui.shared.file_watcher import FileWatcher
from mcgui.gui.shared.workspace import Shell
from mcgui.students.describing import ProgramFile, with_program
from mcgui.students.programs import needs_program, program_path
from mcgui.sweeps.files import holdable_keys
from mcgui.sweeps.plan import Contender, Sweep
from mcgui.sweeps.wording import unused_name


class AgentFiles:
    """Loads users' agent files into a sweep, reloads them when saved, and passes each new sweep to `take`."""

    def __init__(self, shell: Shell, owner: QWidget, take: Callable[[Sweep], object]) -> None:
        self._shell, self._owner, self._take = shell, owner, take
        self.jobs, self._searches = AgentJobs(shell.jobs), shell.jobs.queue("used-files")
        self._watchers: dict[Path, FileWatcher] = {}
        self._sweep: Sweep | None = None

    def show_sweep(self, sweep: Sweep) -> bool:
        """Watch the files of a sweep's agents, and return whether it can be run. If not, ask for the agent's file."""
        self._sweep, configs = sweep, [each.config for each in sweep.contenders]
        self._watch_files(set(filter(None, map(program_path, configs))))
        if missing := sorted({each.learner.title for each in configs if needs_program(each)}):
            text = f"This was made with {', '.join(missing)}. Its code runs only when you open the file."
            self._shell.notice.tell(text, offer=("Open the file…", self._ask_for_agent_file), stay=True)
        return not missing

    def open(self, path: Path) -> None:
        """Load the agent in a file into the sweep, as a job."""
        assert self._sweep
        sweep, file = self._sweep, self._shell.program_file(path)

        def take(new: Sweep) -> None:
            if self._sweep is not sweep:
                self.open(path)
                return
            self._shell.notice.dismiss()
            self._take(new)

        def refuse(error: Exception) -> None:
            self._shell.notice.tell(first_line(error), problem=True)

        self.jobs.start("Loading", lambda: _with_agent_file(sweep, file), take, refuse)

    def shut_down(self) -> None:
        self._watch_files(set())

    def _ask_for_agent_file(self) -> None:
        if path := self._shell.dialogs.agent_path():
            self.open(path)

    def _watch_files(self, paths: set[Path]) -> None:
        for path in self._watchers.keys() - paths:
            self._watchers[path].follow(None)
            self._watchers.pop(path).deleteLater()
        for path in paths - self._watchers.keys():
            watcher = self._watchers[path] = FileWatcher(self._owner, self._searches)
            watcher.follow(path)
            watcher.saved.connect(self.open)


def _with_agent_file(sweep: Sweep, program: ProgramFile) -> Sweep:
    """A copy of a sweep that uses the agent in this file: reloaded where it is used already, or else added."""
    path = Path(program)

    def uses_file(contender: Contender) -> bool:
        file = program_path(contender.config)
        return file == path.absolute() if file else contender.config.program_name == path.name

    def loaded(contender: Contender) -> Contender:
        config = with_program(contender.config, program)
        return Contender(contender.name, config, holdable_keys(config, contender.held))

    contenders = [loaded(each) if uses_file(each) else each for each in sweep.contenders]
    if not any(map(uses_file, sweep.contenders)):
        name = unused_name(path.name, [each.name for each in contenders])
        contenders.append(loaded(contenders[0])._replace(name=name))
    if tuple(contenders) == tuple(sweep.contenders):
        return sweep
    return edited_sweep(sweep, contenders, sweep.vary, {}, sweep.measure)
