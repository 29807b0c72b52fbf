import os
import subprocess
import sys
import threading
import time
from functools import partial
from pathlib import Path

import pytest
from filelock import FileLock

from mcgui.gui import app as application
from mcgui.gui import precompile
from mcgui.gui.precompile import are_presets_compiled
from mcgui.gui.shared.jobs import JobQueue
from mcgui.gui.watch.documents import open_document
from mcgui.jit.cache import PACKAGE
from mcgui.training.presets import presets
from tests.gui.driver import wait, wait_until


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("MCGUI_HOME", str(tmp_path))
    monkeypatch.setattr(precompile, "_LOCK_SECONDS", 0.02)
    return tmp_path


def note(folder, name):
    with (folder / "done").open("a") as file:
        print(name, os.getpid(), os.nice(0) if hasattr(os, "nice") else 19, file=file)


def hang(folder, name):
    """The lock is free again once the process has ended."""
    with FileLock(folder / "alive"):
        note(folder, name)
        time.sleep(600)


def fail(folder, name):
    raise RuntimeError("no compiler")


def done(folder):
    return [line.split() for line in (folder / "done").read_text().splitlines()] if (folder / "done").exists() else []


def started(work, first="sarsa"):
    # The child is told its folder, since it is forked from a launcher that may have an earlier test's environment.
    queue, work = JobQueue("precompile"), partial(work, Path(os.environ["MCGUI_HOME"]))
    queue.start(lambda: precompile.compile_presets(first, work))
    return queue


def test_two_windows_compile_each_preset_once_and_a_later_one_starts_no_process(qapp, folder, monkeypatch):
    for compiler in [started(note, "dqn"), started(note, "dqn")]:
        compiler.shut_down()
    names, processes, priorities = zip(*done(folder), strict=True)
    assert names[0] == "dqn" and sorted(names) == sorted(presets())
    assert len(set(processes)) == 1 and processes[0] != str(os.getpid()) and int(priorities[0]) >= 19
    monkeypatch.setattr(precompile, "Guest", lambda: pytest.fail("a process was started"))
    precompile.compile_presets("sarsa", note)


def test_when_one_window_closes_its_process_ends_and_another_window_goes_on(qapp, folder, caplog):
    first = started(hang)
    wait_until(lambda: done(folder))
    second = started(note)
    first.cancel()
    first.shut_down()
    FileLock(folder / "alive").acquire(timeout=30)
    second.shut_down()
    assert len(done(folder)) == 1 + len(presets()) and are_presets_compiled() and not caplog.records


def test_it_ends_when_the_app_is_killed(qapp, folder):
    script = "from tests.gui.test_background import *; started(hang).shut_down()"
    with subprocess.Popen([sys.executable, "-c", script], cwd=PACKAGE.parent) as app:
        try:
            wait_until(lambda: done(folder))
        finally:
            app.kill()
    FileLock(folder / "alive").acquire(timeout=30)
    assert not are_presets_compiled()


@pytest.mark.parametrize("quits", [False, True])
def test_it_begins_unless_the_window_has_already_closed(qapp, home, monkeypatch, quits):
    begun = []
    monkeypatch.setattr(application, "QApplication", lambda _: qapp)
    monkeypatch.setattr(application, "prepare_process", bool)
    monkeypatch.setattr(application.signal, "signal", lambda *_: None)
    monkeypatch.setattr(application, "compile_presets", begun.append)
    _, window = application.start_app(open_document("baird-td"))
    wait_until(lambda: window.watch.worker.isRunning() if quits else begun)
    window.close()
    wait(0.7 * quits)
    window.deleteLater()
    assert begun == ([] if quits else ["baird-td"])


def test_a_failure_is_logged_and_left_for_the_next_launch(folder, caplog):
    started(fail).shut_down()
    assert "no compiler" in caplog.text and not are_presets_compiled()


def test_a_window_does_not_start_it_by_itself(app):
    assert not any("precompile" in thread.name for thread in threading.enumerate())
