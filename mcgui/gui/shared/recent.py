"""The File ▸ Open recent menu, which lists autosaved work and the user's own files."""

from collections.abc import Callable, Sequence
from datetime import date, datetime
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QMenu

from mcgui.gui.shared.widgets import menu_text, shortened
from mcgui.storage.history import LATEST, About, Entry

_LONGEST_TITLE = 70


def rough_duration(seconds: float) -> str:
    """A duration in rounded seconds, minutes or hours, such as "12 min"."""
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def _when_text(timestamp: float) -> str:
    """A moment as a day and a time, such as "yesterday 14:05"."""
    moment = datetime.fromtimestamp(timestamp)
    day = {0: "today", 1: "yesterday"}.get((date.today() - moment.date()).days, f"{moment.day} {moment:%b %Y}")
    return f"{day} {moment:%H:%M}"


def summary_text(about: About) -> str:
    """One line on an autosaved run or comparison: what it is, how far it came and how long that took."""
    title = shortened(" ".join(about.title.split()), _LONGEST_TITLE)
    return "  ·  ".join(
        filter(None, [title, about.extent, rough_duration(about.seconds) if about.seconds >= 1 else ""])
    )


def fill_recent_menu(
    menu: QMenu,
    entries: Sequence[Entry],
    reopen: Callable[[Entry], object],
    files: Sequence[str],
    open_file: Callable[[Path], object],
) -> None:
    """Fill the Open recent menu with the autosaved runs and comparisons, and then the user's files."""

    def add_entries(to: QMenu, some: Sequence[Entry]) -> None:
        for entry in some:  # Qt sets what follows a tab in a column of its own.
            to.addAction(
                f"{menu_text(summary_text(entry.about))}\t{_when_text(entry.about.written)}", partial(reopen, entry)
            )

    menu.addAction("Kept automatically" if entries else "Runs and comparisons are kept here").setEnabled(False)
    add_entries(menu, entries[:LATEST])
    if older := entries[LATEST:]:
        add_entries(menu.addMenu("Older"), older)
    if files:
        menu.addSeparator()
        menu.addAction("Your files").setEnabled(False)
    for name in files:
        menu.addAction(menu_text(name), partial(open_file, Path(name)))
