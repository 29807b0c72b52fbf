"""Opening a Python file for editing."""

import sys
from pathlib import Path

from PySide6.QtCore import QProcess, QUrl
from PySide6.QtGui import QDesktopServices

# On these systems, merely opening a .py file may run it.
_TEXT_EDITORS = {"win32": ("notepad",), "darwin": ("/usr/bin/open", "-t")}


def open_in_editor(path: Path) -> None:
    """Open a file in the system's text editor, or show its folder if that fails."""
    if command := _TEXT_EDITORS.get(sys.platform):
        opened = QProcess.startDetached(command[0], [*command[1:], str(path)])[0]
    else:
        opened = QDesktopServices.openUrl(QUrl.fromLocalFile(str(path)))
    if not opened:
        QDesktopServices.openUrl(QUrl.fromLocalFile(str(path.parent)))
