"""File ▸ Open recent: the history, and the user's own files."""

from collections.abc import Callable, Sequence
from datetime import date, datetime
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QMenu

from mcgui.storage.history import LATEST, About, Entry

_LONGEST_TITLE = 70


def duration_text(seconds: float) -> str:
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def when_text(timestamp: float) -> str:
    moment = datetime.fromtimestamp(timestamp)
    day = {0: "today", 1: "yesterday"}.get((date.today() - moment.date()).days, f"{moment.day} {moment:%b %Y}")
    return f"{day} {moment:%H:%M}"


def summary_text(about: About) -> str:
    """What it is, how far it came and how long that took."""
    title = " ".join(about.title.split())
    if len(title) > _LONGEST_TITLE:
        title = f"{title[: _LONGEST_TITLE - 1]}…"
    return "  ·  ".join(filter(None, [title, about.extent, duration_text(about.seconds) if about.seconds >= 1 else ""]))


def fill_recent(
    menu: QMenu,
    entries: Sequence[Entry],
    reopen: Callable[[Entry], Any],
    files: Sequence[str],
    open_file: Callable[[Path], Any],
) -> None:
    def add_entries(to: QMenu, some: Sequence[Entry]) -> None:
        for entry in some:  # Qt sets what follows a tab in a column of its own.
            to.addAction(
                f"{_plain(summary_text(entry.about))}\t{when_text(entry.about.written)}", partial(reopen, entry)
            )

    menu.addAction("Kept automatically" if entries else "Runs and comparisons are kept here").setEnabled(False)
    add_entries(menu, entries[:LATEST])
    if older := entries[LATEST:]:
        add_entries(menu.addMenu("Older"), older)
    if files:
        menu.addSeparator()
        menu.addAction("Your files").setEnabled(False)
    for name in files:
        menu.addAction(_plain(name), partial(open_file, Path(name)))


def _plain(text: str) -> str:
    return text.replace("&", "&&")
