"""The base classes of the window's workspaces (Watch, Compare, Swarm), and the Shell of services that they use."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Generic

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QMenu, QWidget

from mcgui.gui.shared.autosave import Autosaver
from mcgui.gui.shared.dialogs import Dialogs
from mcgui.gui.shared.documents import AnyDocument
from mcgui.gui.shared.jobs import JobQueue, JobRunner, Result
from mcgui.gui.shared.notice import Notice
from mcgui.gui.shared.preferences import Preferences
from mcgui.storage.history import Entry
from mcgui.storage.saved_runs import SUFFIX
from mcgui.students.describing import ProgramFile
from mcgui.students.programs import ScriptOptions
from mcgui.training.config import Config


@dataclass(frozen=True)
class Shell:
    """What the main window offers its pages and panels: background jobs, dialogs, messages and exports.

    The window shows an InputError that is raised in any slot, so they need not catch it.
    """

    jobs: JobRunner
    dialogs: Dialogs
    notice: Notice
    preferences: Preferences
    autosaver: Autosaver
    watch: Callable[[Config], object]  # Open a configuration in Watch, and go there.
    watched_config: Callable[[], Config]
    program_options: dict[Path, ScriptOptions] = field(default_factory=dict)  # Never stored, since they can run code.

    def program_file(self, path: Path) -> ProgramFile:
        """A program's file, with the Python, arguments and values that the user has chosen for it in this window."""
        return ProgramFile(str(path), self.program_options.get(path, ScriptOptions()))

    def export(self, path: Path, write: Callable[[], object], queue: JobQueue | None = None) -> None:
        """Write an export as a job, by default among the other files, and say when it begins and ends."""
        self.notice.tell(f"Exporting {path.name}…", stay=True)
        (queue or self.jobs.files).start(write, lambda _: self.notice.tell(f"Exported {path.name}."))


class Workspace(QWidget):
    """A page of the window: Watch, Compare or the swarm. The menus act on the one in front."""

    toolbar: QWidget  # Shown in the window's header while this workspace is in front.
    headline_changed = Signal()
    page_changed = Signal()
    main_keys = "Space runs, → steps, I inspects"  # A presentation begins with this reminder.

    def __init__(self, shell: Shell) -> None:
        super().__init__()
        self._shell = shell

    @property
    def page(self) -> QWidget:
        """The part of the workspace that is in front: all of it, unless it has several pages."""
        return self

    @property
    def takes_agents(self) -> bool:
        """Whether this page of the window can run a user's agent file now."""
        return False

    def open_agent(self, path: Path) -> None:
        """Run the program in this file, which the user has named."""
        raise NotImplementedError

    def save(self, ask: bool = False) -> None:
        """Carry out File ▸ Save, or with `ask` File ▸ Save as."""
        raise NotImplementedError

    def fill_export_menu(self, menu: QMenu) -> None:
        raise NotImplementedError

    def describe(self, as_python: bool, then: Callable[[str], object]) -> None:
        """Pass to the callback `then` the shell command, or the Python script, that reproduces what is on screen."""
        raise NotImplementedError

    def undo(self, redo: bool = False) -> None:
        """Bring back the document that was last replaced, or with `redo` the one that was last undone."""

    def headline(self) -> str:
        """The heading shown in presentation mode: the problem and the method."""
        return ""

    def set_presenting(self, presenting: bool) -> None:
        """Hide the controls for a presentation, or show them again."""

    def under_way(self) -> str:
        """A sentence about unfinished work that quitting now would lose. Empty if there is none."""
        return ""

    def pause_and_autosave(self) -> None:
        """Stop training, and autosave the document."""

    def shut_down(self) -> None:
        """Stop the workspace's timers and training, since the window is closing."""


class DocumentWorkspace(Workspace, Generic[AnyDocument]):
    """A workspace whose document can be opened from a file and saved to one: Watch or Compare.

    Each keeps its document in an `OpenDocument`, on the thread that trains it, and gives access to it through `load`
    and `with_document`.
    """

    document_class: type[AnyDocument]

    def open(self, path: Path, then: Callable[[], object]) -> None:
        """Open a file as the document, and call `then` if that worked."""
        self.load(partial(self.document_class.from_file, path), then)

    def reopen(self, entry: Entry) -> None:
        """Open an autosaved run or comparison from File ▸ Open recent."""
        self.load(partial(self.document_class.from_history, entry), lambda: None)

    def load(self, read: Callable[[], AnyDocument], then: Callable[[], object]) -> None:
        """Call `read` off the window's thread, open the document that it gives, and call `then` if that worked."""
        raise NotImplementedError

    def with_document(self, gather: Callable[[AnyDocument], Result], then: Callable[[Result], object]) -> None:
        """Call `gather` on the thread that owns the document, and `then` with its result on the window's thread."""
        raise NotImplementedError

    def file_stem(self) -> str:
        """A name to suggest for the document's file."""
        raise NotImplementedError

    def known_path(self) -> Path | None:
        """The file that the document on screen was saved to, which Save may write without asking."""
        raise NotImplementedError

    def document_saved(self) -> None:
        """Called when a save has ended, so that the workspace can show the file's name."""

    def save(self, ask: bool = False) -> None:
        shell, known = self._shell, None if ask else self.known_path()
        if not (path := known or shell.dialogs.save_path("Save", self.file_stem(), {SUFFIX[1:]: "mcgui file"})):
            return

        def saved(_: None) -> None:
            self.document_saved()
            shell.preferences.note_recent(path)
            shell.notice.tell(f"Saved {path.name}.")

        self.with_document(lambda document: document.saver(path), lambda save: shell.jobs.files.start(save, saved))
