import gc
import threading

import pytest
from PySide6.QtWidgets import QFileDialog

from mcgui import folders
from mcgui.gui.shared import jobs, preferences
from tests.gui.driver import Driver, wait_until


@pytest.fixture
def home(tmp_path, monkeypatch):
    """Each test has its own settings, but all share the compiled kernels."""
    for module in (preferences, jobs, folders):
        monkeypatch.setattr(module, "state_folder", lambda: tmp_path / "state")
    return tmp_path / "state"


@pytest.fixture
def launch(qtbot, home):
    """Opens windows, and checks that they leave no thread. As in the app, only this thread collects garbage."""
    drivers = []
    gc.disable()
    gc.freeze()  # So that the collection below need not search all that earlier tests have compiled.
    yield lambda *source: drivers.append(Driver(*source)) or drivers[-1]
    for driver in drivers:
        driver.close()
    gc.enable()
    gc.collect()
    gc.unfreeze()
    wait_until(lambda: not any("mcgui" in each.name for each in threading.enumerate()))


@pytest.fixture
def app(launch):
    return launch()


@pytest.fixture
def answer(monkeypatch):
    """Sets what the next file dialogs answer."""

    def answer_with(path):
        for name in ("getSaveFileName", "getOpenFileName"):
            monkeypatch.setattr(QFileDialog, name, lambda *_: (str(path), ""))
        monkeypatch.setattr(QFileDialog, "getOpenFileNames", lambda *_: ([str(path)], ""))
        monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(path))
        return path

    return answer_with
