"""The window never drops work silently."""

import gc
import shutil
import subprocess
import sys
import weakref
from pathlib import Path

import pytest

from mcgui.gui.compare import workspace
from mcgui.gui.shared import autosave, documents
from mcgui.storage import history
from mcgui.sweeps.files import load_sweep
from tests.gui.driver import wait, wait_until
from tests.gui.test_compare import settled
from tests.sweeps import SHORT, STEP_SIZES, fingerprint

FIXTURES = Path(__file__).parent.parent / "fixtures" / "format-1"
KILLED = """
import os
from PySide6.QtWidgets import QApplication
from mcgui import folders
from mcgui.gui.shared import preferences
from pathlib import Path
from tests.gui.driver import Driver, wait_until
folders.state_folder = preferences.state_folder = lambda: Path({home!r})
QApplication([])
app = Driver()
app.finish()
wait_until(lambda: any("500 of 500" in text for text, _ in app.recent()))
os._exit(1)
"""


def kept(app):
    app.window.autosaver.unsaved_work()
    return [text for text, _ in app.recent()]


def block(home):
    """A file in the history's place fails every write, whoever the user is."""
    home.mkdir(exist_ok=True)
    (home / "history").write_text("")


def test_closing_in_mid_run_keeps_the_run_and_asks_nothing(launch):
    app = launch()
    app.type("run.episodes", "10000000")
    app.press("F", "Space")
    wait_until(lambda: app.frame.step > 100_000)
    reached = app.frame.step
    app.close()
    later = launch()
    assert not app.questions and not later.window.notice.isVisible()
    assert later.reopen("of 10,000,000 episodes").head >= reached


def test_a_killed_windows_run_is_offered_once_and_outlives_later_work(launch, home):
    assert subprocess.run([sys.executable, "-c", KILLED.format(home=str(home))]).returncode == 1
    first = launch()
    assert "500 of 500 episodes" in first.window.notice.text.text() and first.window.notice.offer_button.isVisible()
    first.press("Right")
    assert not launch().window.notice.isVisible()
    first.close()
    assert launch().reopen("500 of 500").state == "finished"


def test_replaced_runs_and_two_windows_each_keep_their_own(launch):
    first, second = launch(), launch()
    second.press("Right", "Right")
    second.close()
    first.window.activateWindow()
    wait_until(first.window.isActiveWindow)
    first.finish()
    first.type("features.tilings", "4")
    first.press("Right")
    first.close()
    texts = kept(launch())
    assert len(texts) == 3 and "tilings 4" in texts[0] and "500 of 500" in texts[1] and "step 2\ttoday" in texts[2]


def test_a_run_keeps_one_entry_through_live_edits_and_reopening_but_a_fork_has_its_own(launch):
    app = launch()
    app.press("Right", "Right")
    app.type("learner.epsilon", "0.1")
    app.press("Right")
    app.close()
    app = launch()
    app.reopen("step 3")
    app.press("Right", "Left", "Left")
    app.type("learner.epsilon", "0.2")
    app.press("Ctrl+R")
    assert [text.split("\t")[0][-6:] for text in kept(app)] == ["step 2", "step 4"]


def test_slight_runs_never_push_out_a_real_one(app, monkeypatch):
    monkeypatch.setattr(history, "LATEST", 2)
    monkeypatch.setattr(history, "WORTHIEST", 1)
    app.finish()
    for _ in range(6):
        app.press("Ctrl+R", "Right")
    texts = kept(app)
    assert len(texts) == 3 and "500 of 500" in texts[-1]


def test_precious_work_leaves_a_full_history_only_with_a_yes(launch, monkeypatch):
    monkeypatch.setattr(history, "LATEST", 1)
    monkeypatch.setattr(history, "WORTHIEST", 0)
    for reply, left in ((False, 2), (True, 1)):
        app = launch()
        app.press("Right")
        app.ask(lambda session: setattr(session.document, "seconds", 600))
        app.press("Right", "Ctrl+R", "Right")
        app.reply = reply
        assert app.window.close() and "10 min" in app.questions[0]
        assert len(app.window.autosaver.history.entries()) == left


def test_undo_reads_back_what_left_memory(app, monkeypatch):
    monkeypatch.setattr(documents, "UNDO_BYTES", 1)
    head = app.finish().head
    for _ in range(3):
        app.press("Ctrl+R", "Right")
        kept(app)
    assert app.press("Ctrl+Z", "Ctrl+Z", "Ctrl+Z").head == head and not app.problems


def test_runs_that_the_full_history_drops_do_not_pile_up_in_memory(app, monkeypatch):
    monkeypatch.setattr(documents, "REAL_WORK_SECONDS", 0)
    monkeypatch.setattr(documents, "UNDO_BYTES", 1)
    monkeypatch.setattr(history, "LATEST", 1)
    monkeypatch.setattr(history, "WORTHIEST", 0)
    held = weakref.WeakSet()
    for _ in range(6):
        app.press("Right")
        app.ask(lambda session: (held.add(session.timeline), app.window.autosaver.save(session.document)))
        kept(app)
        app.press("Ctrl+R")
    gc.collect()
    assert len(held) == 1  # The latest, for Undo.
    assert app.press("Ctrl+Z").head == 1 and not app.problems


def test_a_failed_automatic_save_shows_and_quitting_then_asks(launch, home, answer, tmp_path, monkeypatch):
    block(home)
    monkeypatch.setattr(autosave, "REAL_WORK_SECONDS", 0)
    monkeypatch.setattr(documents, "REAL_WORK_SECONDS", 0)
    monkeypatch.setattr(documents, "UNDO_BYTES", 1)
    app = launch()
    head = app.finish().head
    wait_until(lambda: "Automatic saving failed" in app.window.notice.text.text())
    app.press("Ctrl+R", "Ctrl+R", "Ctrl+R")
    app.reply = False
    assert not app.window.close() and "500 of 500" in app.questions.pop()
    assert app.press("Ctrl+Z", "Ctrl+Z", "Ctrl+Z").head == head
    answer(tmp_path / "safe.mcgui")
    app.press("Ctrl+S")
    assert app.window.close() and not app.questions


def test_slight_work_that_cannot_be_kept_is_no_reason_to_ask(launch, home):
    block(home)
    app = launch()
    app.press("Right")
    assert app.window.close() and not app.questions


@pytest.mark.parametrize("key", ["Ctrl+1", "Ctrl+2"])
def test_a_failed_save_leaves_the_title_and_the_path_and_holds_up_quitting(app, answer, tmp_path, key):
    app.window.compare.compare(load_sweep("sarsa", SHORT))
    app.press("Right", "Ctrl+2")
    settled(app)
    app.press(key)
    good = answer(tmp_path / "good.mcgui")
    app.press("Ctrl+S")
    title = app.window.windowTitle()
    answer(tmp_path / "missing" / "bad.mcgui")
    app.press("Ctrl+Shift+S")
    assert app.window.notice.isVisible() and "Cannot write" in app.window.notice.text.text()
    assert (app.window.windowTitle(), app.window.workspace.known_path()) == (title, good)
    app.reply = False
    app.window.save(ask=True)
    assert not app.window.close() and "Cannot write" in app.questions[0]


def test_what_the_first_release_kept_is_still_reached(launch, home):
    (home / "recovery" / "a").mkdir(parents=True)
    for source, name in (("sarsa", "last-run"), ("td", "recovery/a/run"), ("comparison", "last-comparison")):
        shutil.copy(FIXTURES / f"{source}.mcgui", home / f"{name}.mcgui")
    app = launch()
    assert app.click(app.window.notice.offer_button).config.learner.kind == "td"
    assert app.reopen("The last run").head > 0 and app.frame.config.learner.kind == "sarsa"
    app.reopen("The last comparison")
    assert settled(app).results and not launch().window.notice.isVisible()


def test_a_damaged_description_does_not_hide_its_run(launch, home):
    app = launch()
    app.press("Right")
    app.close()
    next(home.glob("history/*/about.json")).write_bytes(b"\0")
    assert launch().reopen("A run").head == 1


def test_every_part_of_a_study_outlives_another_comparison(launch):
    app = launch()
    app.press("Ctrl+2")
    compare = app.window.compare
    app.open_study("baird")
    settled(app)
    app.choose(compare.toolbar.parts, "expected")
    settled(app)
    before = compare.document
    compare.compare(load_sweep("sarsa", SHORT, STEP_SIZES))
    settled(app)
    app.close()
    later = launch()
    later.reopen(before.study.title)
    after = later.window.compare.document
    assert (after.study, after.shown) == (before.study, "expected") and not app.questions
    assert list(map(fingerprint, after.parts.values())) == list(map(fingerprint, before.parts.values()))


def test_long_runs_under_way_are_not_stopped_unasked(app, monkeypatch):
    monkeypatch.setattr(workspace, "_LONG_RUN_SECONDS", 0.2)
    app.press("Ctrl+2")
    compare = app.window.compare
    compare.compare(load_sweep("sarsa", {"run.episodes": 5_000_000, "run.runs": 1}))
    wait_until(lambda: compare.controller.scheduler.progress > 0)
    wait(0.3)
    app.reply = False
    compare.read_study("baird")
    assert not app.window.close() and len(app.questions) == 2
    assert compare.controller.running and compare.document.study is None
