"""What the window needs from a workspace, and what it offers one."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QMenu, QWidget

from mcgui.gui.shared.autosave import Keeper
from mcgui.gui.shared.dialogs import Dialogs
from mcgui.gui.shared.jobs import JobQueue, JobRunner
from mcgui.gui.shared.notice import Notice
from mcgui.gui.shared.preferences import Preferences
from mcgui.storage.history import Entry
from mcgui.training.config import Config


@dataclass(frozen=True)
class Shell:
    """An InputError raised in any slot is shown by the window, so workspaces need not catch it."""

    jobs: JobRunner
    dialogs: Dialogs
    notice: Notice
    preferences: Preferences
    keeper: Keeper
    watch: Callable[[Config], Any]  # Open a configuration in Watch, and go there.
    watched_config: Callable[[], Config]

    def export(self, path: Path, write: Callable[[], object], queue: JobQueue | None = None) -> None:
        """Write in the background, in turn with other files unless a `queue` is given,
        and say when it begins and when it is done."""
        self.notice.tell(f"Exporting {path.name}…", stay=True)
        (queue or self.jobs.files).start(write, lambda _: self.notice.tell(f"Exported {path.name}."))


class Workspace(QWidget):
    toolbar: QWidget  # Shown in the window's header while this workspace is in front.
    headline_changed = Signal()
    main_keys = "Space runs, → steps, I inspects"  # A presentation begins with this reminder.

    @property
    def takes_agents(self) -> bool:
        return False

    def open_agent(self, path: Path) -> None:
        """Run this file, which the user has named."""
        raise NotImplementedError

    def file_stem(self) -> str:
        """A name to suggest for files."""
        raise NotImplementedError

    def known_path(self) -> Path | None:
        """Where this very content was saved, and so where Save may write without asking."""
        raise NotImplementedError

    def open(self, path: Path, then: Callable[[], Any]) -> None:
        """Call `then` if that worked."""
        raise NotImplementedError

    def reopen(self, entry: Entry) -> None:
        raise NotImplementedError

    def save(self, path: Path, then: Callable[[], Any]) -> None:
        """Write one file in the background, and call `then` if that worked."""
        raise NotImplementedError

    def fill_export_menu(self, menu: QMenu) -> None:
        raise NotImplementedError

    def describe(self, as_python: bool, then: Callable[[str], Any]) -> None:
        """Give `then` the command, or the Python, that repeats what is shown."""
        raise NotImplementedError

    def undo(self) -> None:
        """Bring back what was last replaced."""

    def redo(self) -> None:
        """Bring back what was last undone."""

    def headline(self) -> str:
        """The heading of a presentation: the problem, and what is run on it."""
        return ""

    def set_presenting(self, presenting: bool) -> None:
        """Hide or show the controls."""

    def under_way(self) -> str:
        """Words for real work that cannot be kept until it ends, and that stopping would lose."""
        return ""

    def pause_and_keep(self) -> None:
        """Stop working, and hand what there is to the keeper."""

    def shut_down(self) -> None:
        """Stop every thread, and wait for it."""
