"""Making sure that quitting loses nothing, and asking only when it would."""

from collections.abc import Sequence

from PySide6.QtCore import QCoreApplication, QEvent
from PySide6.QtWidgets import QWidget

from mcgui.gui.shared.recent import summary_text
from mcgui.gui.shared.workspace import Shell, Workspace
from mcgui.storage.history import About

_MOST_LISTED = 8


def may_quit(window: QWidget, shell: Shell, workspaces: Sequence[Workspace]) -> bool:
    """Save all work, and return whether the window may close. The user is asked only if something would be lost.

    The window is hidden while files are written, and comes back for a question.
    """

    def confirm(question: str) -> bool:
        window.show()
        return shell.dialogs.confirm(question)

    under_way = " ".join(filter(None, (workspace.under_way() for workspace in workspaces)))
    if under_way and not confirm(f"{under_way} Quit anyway?"):
        return False
    window.hide()
    for workspace in workspaces:
        workspace.pause_and_autosave()
    if (failure := _finish_writing(shell)) and not confirm(f"{failure}\n\nQuit anyway?"):
        return False
    history = shell.autosaver.history
    if (unsaved := shell.autosaver.unsaved_work()) and not confirm(
        f"This work could not be kept in {history.folder}:\n\n{_listed(unsaved)}\n\n"
        "File ▸ Save can put it elsewhere, and Undo brings back what is not on show. Quit and lose it?"
    ):
        return False
    if (surplus := [entry for entry in history.surplus() if entry.is_precious]) and confirm(
        f"File ▸ Open recent is full. Delete this to make room?\n\n{_listed([entry.about for entry in surplus])}"
    ):
        history.drop(surplus)
    return True


def _finish_writing(shell: Shell) -> str:
    """Wait for the saves and exports that were asked for. Returns why one failed, if any did."""
    failures: list[str] = []

    def note(message: str) -> None:
        failures.append(message)

    shell.jobs.failed.connect(note)
    QCoreApplication.sendPostedEvents(None, QEvent.Type.MetaCall)  # The workers' last replies may start one.
    shell.jobs.files.wait()
    QCoreApplication.sendPostedEvents(None, QEvent.Type.MetaCall)
    shell.jobs.failed.disconnect(note)
    return failures[-1] if failures else ""


def _listed(abouts: Sequence[About]) -> str:
    """A line of text for each of the first few unsaved runs or comparisons, for the question asked on quitting."""
    lines = [summary_text(about) for about in abouts[:_MOST_LISTED]]
    if len(abouts) > _MOST_LISTED:
        lines.append(f"and {len(abouts) - _MOST_LISTED} more")
    return "\n".join(lines)
