"""The dialogs that ask for files and folders. Nothing is replaced unless the user agrees."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from PySide6.QtCore import QEvent, QObject, Qt, QTimer
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QApplication, QDialogButtonBox, QFileDialog, QLineEdit, QMessageBox, QWidget

from mcgui.gui.shared.preferences import Preferences
from mcgui.storage.results_folders import holds_results

PLOT_TYPES = {"png": "PNG picture", "svg": "SVG drawing", "pdf": "PDF document", "csv": "CSV numbers"}
_PROGRAMS = "Python files and notebooks (*.py *.ipynb)"


class _TypedFolders(QObject):
    """Lets the next folder dialog make a folder whose name is typed. Qt's own takes only names that exist."""

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        QTimer.singleShot(0, self, self._attach)

    def _attach(self) -> None:
        """Find the open dialog's name field and button, and listen to them."""
        dialog = QApplication.activeModalWidget()
        if not isinstance(dialog, QFileDialog):
            return
        name, buttons = dialog.findChild(QLineEdit, "fileNameEdit"), dialog.findChild(QDialogButtonBox)
        if name and buttons:  # The system's dialogs have neither, and make folders in their own way.
            self._dialog = dialog
            choose = buttons.button(QDialogButtonBox.StandardButton.Open)
            name.textChanged.connect(lambda: choose.setEnabled(True))
            name.installEventFilter(self)
            choose.pressed.connect(self._make_folder)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        pressed = event.key() if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress else None
        if pressed in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._make_folder()
        return False

    def _make_folder(self) -> None:
        """Make the folder whose name has been typed."""
        with suppress(OSError):  # The dialog then says that there is no such folder.
            Path(self._dialog.selectedFiles()[0]).mkdir(parents=True, exist_ok=True)


class Dialogs:
    """Asks the user for files, folders and confirmation. A path is None if the user cancels."""

    def __init__(self, window: QWidget, preferences: Preferences) -> None:
        self._window, self._preferences = window, preferences

    def open_paths(self) -> list[Path]:
        """Ask for any kind of file that mcgui can open, or for the several files of a lecture."""
        kinds = (
            "Programs, runs, comparisons, configurations and weights (*.py *.ipynb *.mcgui *.toml *.npz *.npy *.csv)"
        )
        names, _ = QFileDialog.getOpenFileNames(
            self._window, "Open", self._preferences.folder, f"{kinds};;All files (*)"
        )
        return [path for name in names if (path := self._remembered(name))]

    def agent_path(self) -> Path | None:
        """Ask for a user's script, notebook or Agent."""
        return self.file("Open your program", _PROGRAMS)

    def file(self, title: str, kinds: str) -> Path | None:
        """Ask for a file that exists. `kinds` is the filter that is offered first."""
        name, _ = QFileDialog.getOpenFileName(self._window, title, self._preferences.folder, f"{kinds};;All files (*)")
        return self._remembered(name)

    def new_agent_path(self) -> Path | None:
        """Ask where to write a starter agent. It does not offer to replace a file, since a starter never does."""
        suggestion, option = str(Path(self._preferences.folder, "agent.py")), QFileDialog.Option.DontConfirmOverwrite
        return self._remembered(
            QFileDialog.getSaveFileName(self._window, "New agent", suggestion, _PROGRAMS, "", option)[0]
        )

    def save_path(self, title: str, stem: str, types: Mapping[str, str]) -> Path | None:
        """Ask where to write a file. `types` describes each allowed ending, and a name without one gets the chosen."""
        filters = {f"{description} (*.{ending})": ending for ending, description in types.items()}
        suggestion = str(Path(self._preferences.folder, f"{stem}.{next(iter(types))}" if len(types) == 1 else stem))
        name, chosen = QFileDialog.getSaveFileName(self._window, title, suggestion, ";;".join(filters))
        path = self._remembered(name)
        if path is None or path.suffix.lower()[1:] in types:
            return path
        path = path.with_name(f"{path.name}.{filters.get(chosen, next(iter(types)))}")
        return path if not path.exists() or self.confirm(f"{path.name} exists already. Replace it?") else None

    def folder(self, title: str) -> Path | None:
        """Ask for a folder, which may be a new one."""
        typing = _TypedFolders(self._window)
        chosen = QFileDialog.getExistingDirectory(self._window, title, self._preferences.folder)
        typing.deleteLater()
        self._preferences.folder = chosen or self._preferences.folder
        return Path(chosen) if chosen else None

    def results_folder(self, title: str) -> Path | None:
        """Ask for a folder to write results to. One that holds results is taken only if the user agrees."""
        folder = self.folder(title)
        if folder and holds_results(folder) and not self.confirm(f"{folder} already holds results. Replace them?"):
            return None
        return folder

    def confirm(self, question: str) -> bool:
        """Ask a question, and return whether the answer is Yes. No is the default."""
        buttons = QMessageBox.StandardButton
        box = QMessageBox(QMessageBox.Icon.Question, "mcgui", question, buttons.Yes | buttons.No, self._window)
        box.setTextFormat(Qt.TextFormat.PlainText)
        box.setDefaultButton(buttons.No)
        answer = box.exec()
        box.deleteLater()
        return answer == buttons.Yes

    def _remembered(self, name: str) -> Path | None:
        """Remember the folder of the path that the user chose, for the next file dialog, and return the path."""
        if not name:
            return None
        self._preferences.folder = str(Path(name).parent)
        return Path(name)
