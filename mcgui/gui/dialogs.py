"""Asking where files are. Nothing is replaced without a yes."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QMessageBox, QWidget

from mcgui.gui.preferences import Preferences
from mcgui.storage.files import claim_folder

PLOT_TYPES = {"png": "PNG picture", "svg": "SVG drawing", "pdf": "PDF document", "csv": "CSV numbers"}


class Dialogs:
    def __init__(self, window: QWidget, preferences: Preferences) -> None:
        self._window, self._preferences = window, preferences

    def open_path(self) -> Path | None:
        kinds = "Runs, comparisons, configurations and weights (*.mcgui *.toml *.npz);;All files (*)"
        return self._remembered(QFileDialog.getOpenFileName(self._window, "Open", self._preferences.folder, kinds)[0])

    def save_path(self, title: str, stem: str, types: Mapping[str, str]) -> Path | None:
        """`types` describes each allowed ending. A name typed without one gets that of the chosen type."""
        filters = {f"{description} (*.{ending})": ending for ending, description in types.items()}
        suggestion = str(Path(self._preferences.folder, f"{stem}.{next(iter(types))}" if len(types) == 1 else stem))
        name, chosen = QFileDialog.getSaveFileName(self._window, title, suggestion, ";;".join(filters))
        path = self._remembered(name)
        if path is None or path.suffix.lower()[1:] in types:
            return path
        path = path.with_name(f"{path.name}.{filters.get(chosen, next(iter(types)))}")
        return path if not path.exists() or self.confirm(f"{path.name} exists already. Replace it?") else None

    def results_folder(self, title: str, names: Iterable[str]) -> Path | None:
        """A folder that can be written, and that holds none of these names unless the user agrees to replace them."""
        chosen = QFileDialog.getExistingDirectory(self._window, title, self._preferences.folder)
        if not chosen:
            return None
        folder, self._preferences.folder = Path(chosen), chosen
        if any((folder / name).exists() for name in names) and not self.confirm(
            f"{folder} already holds results. Replace them?"
        ):
            return None
        claim_folder(folder, ())
        return folder

    def confirm(self, question: str) -> bool:
        buttons = QMessageBox.StandardButton
        box = QMessageBox(QMessageBox.Icon.Question, "mcgui", question, buttons.Yes | buttons.No, self._window)
        box.setTextFormat(Qt.TextFormat.PlainText)
        box.setDefaultButton(buttons.No)
        answer = box.exec()
        box.deleteLater()
        return answer == buttons.Yes

    def _remembered(self, name: str) -> Path | None:
        if not name:
            return None
        self._preferences.folder = str(Path(name).parent)
        return Path(name)
