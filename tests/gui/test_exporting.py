import numpy as np
import pytest
from PySide6.QtCore import Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QDialogButtonBox, QLineEdit

import mcgui
from mcgui.sweeps.saved import read_comparison
from tests.gui.driver import wait_until
from tests.gui.test_compare import settled
from tests.sweeps import short_sweep


@pytest.mark.parametrize("by_button", [False, True])
def test_a_typed_folder_is_made(app, tmp_path, by_button):
    def type_it():
        dialog = QApplication.activeModalWidget()
        name = dialog.findChild(QLineEdit, "fileNameEdit")
        dialog.activateWindow()  # In a field that lacks the focus, Qt replaces "C:" with the drive's label.
        name.setFocus()
        wait_until(name.hasFocus)
        QTest.keyClicks(name, str(tmp_path / "new" / "results"))
        if by_button:
            choose = dialog.findChild(QDialogButtonBox).button(QDialogButtonBox.StandardButton.Open)
            QTest.mouseClick(choose, Qt.MouseButton.LeftButton)
        else:
            QTest.keyClick(name, Qt.Key.Key_Return)
        QTimer.singleShot(0, dialog, dialog.reject)  # If it refused the name.

    QTimer.singleShot(200, type_it)
    assert app.window.dialogs.results_folder("Export") == tmp_path / "new" / "results"
    assert [path.name for path in (tmp_path / "new").iterdir()] == ["results"]


def test_each_workspace_replaces_the_others_results_and_nothing_else(app, answer, tmp_path, monkeypatch):
    folder, asked = answer(tmp_path / "all"), []
    monkeypatch.setattr("mcgui.plots.figure.render", lambda *_, **__: b"a picture, quickly")
    monkeypatch.setattr(app.window.dialogs, "confirm", lambda question: asked.append(question) or True)
    folder.mkdir()
    (folder / "notes.txt").write_text("mine")
    app.press("Right", "Right")
    app.export_menu()["Everything, to a folder…"].trigger()
    app.settle()
    weights = mcgui.train(folder / "config.toml").weights["weights"][0]
    assert np.array_equal(np.loadtxt(folder / "weights.csv", delimiter=",", skiprows=1)[:, 1:], weights)
    assert (folder / "weights-plot.csv").exists() and not asked
    app.press("Ctrl+2")
    app.window.compare.compare(short_sweep(vary={}).sweep)
    settled(app)
    app.export_menu()["This comparison, with its runs and a report, to a folder…"].trigger()
    app.settle()
    assert read_comparison(folder / "comparison.mcgui").complete and len(asked) == 1
    assert not list(folder.glob("weights*")) and (folder / "notes.txt").exists() and not app.problems
