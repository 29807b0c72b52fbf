import shlex

import numpy as np
from PIL import Image
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent, QGuiApplication

import mcgui
from mcgui.gui.watch.frames import FrameBuilder
from mcgui.runs.timeline import Timeline
from mcgui.storage.configs import load_config, parse_assignments
from mcgui.storage.saved_runs import capture, read_run, write_run
from mcgui.training.presets import preset
from tests.small_runs import finished, result
from tests.watching import watched


def test_every_export(app, answer, tmp_path):
    app.type("run.episodes", "30")
    app.press("Right")
    app.type("learner.epsilon", "0.1")
    app.finish()
    names = {
        "Episodes as CSV…": "e.csv",
        "Weights as NPZ…": "w.npz",
        "Weights as CSV…": "w.csv",
        "Configuration as TOML…": "c.toml",
        "This episode as a GIF…": "e.gif",
        "The value map over training as a GIF…": "v.gif",
    }
    for title, name in names.items():
        answer(tmp_path / name)
        app.export_menu()[title].trigger()
        app.settle()
    again = mcgui.train(tmp_path / "c.toml", out=tmp_path / "again", plots=False)
    assert (tmp_path / "e.csv").read_text() == (tmp_path / "again" / "episodes.csv").read_text()
    assert np.array_equal(np.load(tmp_path / "w.npz")["weights"], again.weights["weights"])
    assert np.array_equal(np.loadtxt(tmp_path / "w.csv", delimiter=",", skiprows=1)[:, 1:], again.weights["weights"][0])
    assert Image.open(tmp_path / "e.gif").n_frames > 40 and Image.open(tmp_path / "v.gif").n_frames > 20
    app.grid.curve.copy()
    app.settle()
    assert QGuiApplication.clipboard().image().width() == 1280 and not app.problems
    QGuiApplication.clipboard().clear()


def test_exporting_everything_asks_before_it_replaces(launch, answer, tmp_path, monkeypatch):
    app = launch("baird-td")
    app.finish()
    folder = answer(tmp_path / "all")
    app.export_menu()["Everything, to a folder…"].trigger()
    app.settle()
    assert {f"rms-errors.{form}" for form in ("png", "svg", "pdf", "csv")} <= {path.name for path in folder.iterdir()}
    assert (folder / "errors.csv").read_text().startswith("run,step,rms_ve")
    before = (folder / "config.toml").read_text()
    app.type("learner.discount", "0.5")
    monkeypatch.setattr(app.window.dialogs, "confirm", lambda question: False)
    app.export_menu()["Everything, to a folder…"].trigger()
    app.settle()
    assert (folder / "config.toml").read_text() == before


def test_the_copied_command_repeats_what_is_shown(app):
    app.press("Right", "Right")
    app.type("learner.step_size", "0.2")
    app.press("Right", "Ctrl+Shift+C")
    words = shlex.split(QGuiApplication.clipboard().text())
    repeated = finished(load_config(words[2], parse_assignments(words[4::2])))
    assert result(repeated) == app.ask(lambda session: result(session.run)) | {"outcome": "finished"}
    QGuiApplication.clipboard().clear()


def test_save_quit_and_resume(launch, answer, tmp_path):
    first = launch("sarsa-lambda")
    first.press("Right", "Right", "Right")
    answer(tmp_path / "my run")
    first.window.save()
    first.close()
    second = launch()
    assert second.window.preferences.recent == [str(tmp_path / "my run.mcgui")]
    dropped = QMimeData()
    dropped.setUrls([QUrl.fromLocalFile(tmp_path / "my run.mcgui")])
    second.window.dropEvent(
        QDropEvent(
            QPointF(), Qt.DropAction.CopyAction, dropped, Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier
        )
    )
    assert second.settle().step == 3 and second.watch.toolbar.preset.currentData() == "sarsa-lambda"
    second.finish()
    assert second.ask(lambda session: result(session.run)) == result(finished(preset("sarsa-lambda").config))


def test_loaded_weights_drive_and_train_on(app, tmp_path):
    mcgui.train("sarsa", out=tmp_path, plots=False)
    app.window.open(tmp_path / "weights.npz")
    assert app.settle().scene.drive.reached_goal
    app.finish()
    assert app.ask(lambda session: session.run.rows["steps"][0]) < 250


def test_failures_are_told_and_the_run_lives_on(app, answer, tmp_path, monkeypatch, caplog):
    app.press("Right")
    answer(tmp_path / "missing" / "run.mcgui")
    app.press("Ctrl+S")
    assert "Cannot write" in app.window.notice.text.text()
    (tmp_path / "c.toml").write_text("[learner]\nn = 0")
    app.window.open(tmp_path / "c.toml")
    assert app.settle().step == 1 and "learner.n cannot be 0" in app.window.notice.text.text()
    with monkeypatch.context() as patch:
        patch.setattr(FrameBuilder, "_new_details", lambda self: 1 / 0)
        app.press("Right")
        assert "ZeroDivisionError" in app.window.notice.text.text() and "Traceback" in caplog.text
    assert app.press("Right").step == 3


def test_a_long_run_opens_without_being_run_again(app, tmp_path, monkeypatch):
    write_run(tmp_path / "long.mcgui", capture(watched(preset("sarsa").config, 50_000)))
    app.press("I")
    monkeypatch.setattr(Timeline, "seek", None)
    app.window.open(tmp_path / "long.mcgui")
    assert app.settle().step == 50_000 and app.press("Right").inspection and not app.problems


def test_save_never_puts_another_run_in_a_file_unasked(app, answer, tmp_path):
    app.press("Right")
    answer(path := tmp_path / "a.mcgui")
    app.press("Ctrl+S")
    answer("")
    app.press("Right", "Right")
    app.press("Ctrl+S")
    app.press("Ctrl+R", "Ctrl+S")
    app.press("Ctrl+S")
    assert read_run(path)[0].head == 3


def test_a_file_that_does_not_open_is_not_recent(app, tmp_path):
    (tmp_path / "c.toml").write_text('preset = "nope"')
    app.window.open(tmp_path / "c.toml")
    assert app.settle() and app.problems and not app.window.preferences.recent
