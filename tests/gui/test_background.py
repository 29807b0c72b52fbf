import os
import subprocess
import sys
import threading
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from filelock import FileLock
from PySide6.QtCore import QObject, Signal

from mcgui.gui import background
from mcgui.gui.background import BackgroundCompiler
from mcgui.gui.watch.precompile import are_rehearsed
from mcgui.jit.cache import PACKAGE
from mcgui.training.presets import presets
from tests.gui.driver import wait, wait_until


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("MCGUI_HOME", str(tmp_path))
    monkeypatch.setattr(background, "_RETRY_SECONDS", 0.02)
    return tmp_path


def note(name):
    with Path(os.environ["MCGUI_HOME"], "done").open("a") as file:
        print(name, os.getpid(), os.nice(0) if hasattr(os, "nice") else 19, file=file)


def hang(name):
    """The lock is free again once the process has ended."""
    with FileLock(Path(os.environ["MCGUI_HOME"], "alive")):
        note(name)
        time.sleep(600)


def fail(name):
    raise RuntimeError("no compiler")


def done(folder):
    return [line.split() for line in (folder / "done").read_text().splitlines()] if (folder / "done").exists() else []


def started(work, first="sarsa"):
    compiler = BackgroundCompiler(first, work)
    compiler.start()
    return compiler


def test_two_windows_compile_each_preset_once_and_a_later_one_starts_no_process(qapp, folder, monkeypatch):
    for compiler in [started(note, "dqn"), started(note, "dqn")]:
        compiler.join()
    names, processes, priorities = zip(*done(folder), strict=True)
    assert names[0] == "dqn" and sorted(names) == sorted(presets())
    assert len(set(processes)) == 1 and processes[0] != str(os.getpid()) and int(priorities[0]) >= 19
    monkeypatch.setattr(background, "Child", lambda: pytest.fail("a process was started"))
    BackgroundCompiler("sarsa", note).run()


def test_when_one_window_closes_its_process_ends_and_another_window_goes_on(qapp, folder, caplog):
    first = started(hang)
    wait_until(lambda: done(folder))
    second = started(note)
    first.stop()
    first.join()
    FileLock(folder / "alive").acquire(timeout=30)
    second.join()
    assert len(done(folder)) == 1 + len(presets()) and are_rehearsed() and not caplog.records


def test_it_ends_when_the_app_is_killed(qapp, folder):
    script = "from tests.gui.test_background import *; started(hang).join()"
    with subprocess.Popen([sys.executable, "-c", script], cwd=PACKAGE.parent) as app:
        try:
            wait_until(lambda: done(folder))
        finally:
            app.kill()
    FileLock(folder / "alive").acquire(timeout=30)
    assert not are_rehearsed()


@pytest.mark.parametrize("quits", [False, True])
def test_it_begins_unless_the_app_is_already_quitting(qapp, monkeypatch, quits):
    class App(QObject):
        aboutToQuit = Signal()

    app, begun = App(), []
    monkeypatch.setattr(BackgroundCompiler, "start", lambda _: begun.append(True))
    ready = SimpleNamespace(state="ready", preset=presets()["sarsa"])
    background.compile_in_background(app, SimpleNamespace(frame=ready))
    if quits:
        app.aboutToQuit.emit()
        wait(0.7)
        assert not begun
    else:
        wait_until(lambda: begun)
        assert len(begun) == 1


def test_a_failure_is_logged_and_left_for_the_next_launch(folder, caplog):
    started(fail).join()
    assert "no compiler" in caplog.text and not are_rehearsed()


def test_a_window_does_not_start_it_by_itself(app):
    assert not any(isinstance(thread, BackgroundCompiler) for thread in threading.enumerate())
