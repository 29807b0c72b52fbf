"""Saved runs as the scenes of a lecture, and what a presentation shows."""

import sys

import pytest
from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLabel

from mcgui.cli.main import main
from mcgui.gui.compare.sidebar import _variable_keys
from mcgui.gui.manual_pages import markdown_of
from mcgui.gui.panels import policy_overlay
from mcgui.gui.shared.key_names import with_key_names
from mcgui.gui.watch.lecture_files import load_program, read_scenes
from mcgui.storage.saved_runs import Arrangement, capture, write_run
from mcgui.storage.starters import write_starter
from mcgui.students import programs
from mcgui.students.describing import with_program
from mcgui.training.presets import preset, presets
from tests.gui.controls import button
from tests.gui.driver import wait, wait_until
from tests.watching import watched


def drop(app, *paths):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
    buttons, modifiers = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    app.window.dropEvent(QDropEvent(QPointF(), Qt.DropAction.CopyAction, data, buttons, modifiers))
    return app.settle()


def saved(path, name, steps, arrangement=None):
    write_run(path, capture(watched(preset(name).config, steps), preset=name, arrangement=arrangement))
    return path


def test_a_clicker_goes_through_the_scenes_and_nothing_is_lost(app, tmp_path):
    first = saved(tmp_path / "z.mcgui", "sarsa", 3000, Arrangement(inspector=True, sliders=("learner.step_size",)))
    last = saved(tmp_path / "a & b.mcgui", "baird-td", 20, Arrangement())
    (bad := tmp_path / "bad.mcgui").write_text("no run")
    before, scene = [path.read_bytes() for path in (first, last)], app.window.lecture.button
    assert drop(app, first, bad, last).step == 3000 and scene.text().strip() == "1 of 2: z"
    assert len(app.problems) == 1 and "bad.mcgui" in app.window.notice.text.text() and app.window.notice.isVisible()

    wait_until(lambda: app.frame.inspection)
    app.press("F5", "Right")
    app.watch.presenter_bar.sliders.sliders["learner.step_size"].slider.setFocus()
    assert app.press("Right", "PgDown").step == 20 and app.frame.config == preset("baird-td").config
    assert scene.isVisible() and scene.text().startswith("2 of 2") and not app.watch.inspector.isVisible()
    assert app.press("PgDown").step == 20
    assert app.press("PgUp").step == 3001 and app.frame.config.learner.step_size == 0.6
    app.grid.focus_canvas()
    assert app.press("Ctrl+Z").config.learner.step_size == 0.5

    app.press("P")
    app.click(button(QApplication.activePopupWidget(), "Baird: off-policy TD"))
    assert app.window.presenting and app.frame.head == 0 and scene.text().startswith("After scene 1")
    app.watch.inspector.page.setFocus()
    assert app.press("PgUp").step == 3001 and scene.text().startswith("1 of 2")
    assert app.press("PgDown", "PgUp", "PgDown").step == 20
    app.close()
    assert before == [path.read_bytes() for path in (first, last)] and not app.questions and len(app.problems) == 1


def test_a_scene_comes_back_as_it_was_saved(app, answer, tmp_path):
    grid, bar = app.grid, app.watch.presenter_bar

    def on_screen():
        wait_until(lambda: app.frame.inspection and app.frame.scene.rival and grid.curve.plot_2d.zoomed)
        toggles = [app.watch.commands[name].isChecked() for name in ("ghost", "learned")]
        shown = [card.isVisible() for card in grid.cards], list(bar.sliders.sliders), list(bar.panel_picker.chosen)
        return app.frame.step, app.frame.pace, toggles, shown, [panel.viewpoint for panel in grid.panels]

    app.add_rival(preset("sarsa").config.changed({"learner.step_size": 0.1}))
    app.ask(lambda session: session.timeline.advance(5000))
    app.watch.controller.seek(4000)
    app.press("I", "G", "V", "]")
    bar.sliders.choose(["env.gravity"])
    bar.panel_picker.choose(grid.cards[1:])
    grid.map.surface.turn(20, 10)
    grid.curve.plot_2d.setFocus()
    app.press("+", "M")
    expected, path = on_screen(), answer(tmp_path / "whole.mcgui")
    app.press("Ctrl+S")
    drop(app, saved(tmp_path / "plain.mcgui", "baird-td", 5, Arrangement()), path)
    assert app.frame.pace != expected[1] and grid.map.isVisible() and not app.watch.inspector.isVisible()
    app.press("PgDown")
    assert on_screen() == expected and not app.problems


def test_a_students_scene_runs_once_its_file_is_named(app, answer, tmp_path, monkeypatch):
    file = write_starter(tmp_path / "agent.py", preset("q-learning").config, "q-learning")
    own = tmp_path / "own.mcgui"
    write_run(own, capture(watched(with_program(preset("q-learning").config, file), 30), arrangement=Arrangement()))
    monkeypatch.setattr(programs, "named", {})
    scenes, _ = read_scenes([own, "sarsa"])
    assert programs.needs_program(config := scenes[0].document.timeline.config)
    load_program(scenes, str(file))
    assert not programs.needs_program(config)

    programs.named.clear()
    drop(app, own, saved(tmp_path / "next.mcgui", "sarsa", 5))
    app.press("F5")
    answer(file)
    assert app.watch.agent_panel.buttons["open"].isVisible()
    app.click(app.watch.agent_panel.buttons["open"])
    wait_until(lambda: not app.watch.agent_panel.isVisible())
    app.press("Right")
    wait_until(lambda: app.frame.step == 31, 20)
    assert app.press("PgDown").step == 5 and not app.watch.agent_panel.isVisible()
    app.press("PgUp", "Right")
    wait_until(lambda: app.frame.step == 32, 20)
    assert not app.problems


def test_every_preset_and_the_changed_weights_are_in_sight_on_a_small_screen(launch):
    app = launch("sarsa")
    app.press("Right")
    for _ in range(2):
        wait(0.02)
        weights = app.watch.inspector.weights
        assert "tile" in weights.text() and weights.height() >= weights.heightForWidth(weights.width())
        assert weights.visibleRegion().boundingRect() == weights.rect()
        app.press("P")
        popup = QApplication.activePopupWidget()
        assert popup.height() < 720 and popup.width() < 1280
        assert all(button(popup, each.title) for each in presets().values())
        heading = next(each for each in popup.findChildren(QLabel) if each.text().startswith("Chapter 11"))
        assert popup.childAt(heading.geometry().bottomLeft() + QPoint(20, 10)).text() == "Baird: off-policy TD"
        QTest.keyClick(popup, Qt.Key.Key_Escape)
        app.press("F5")


def test_the_hills_key_gives_way_to_a_rivals_name(app, monkeypatch):
    painted = []
    monkeypatch.setattr(policy_overlay, "_paint_key", lambda *_: painted.append(True))
    for rival in (None, preset("sarsa").config.changed({"learner.step_size": 0.1})):
        if rival:
            app.add_rival(rival)
        app.press("Right")
        wait_until(lambda rival=rival: (scene := app.grid.canvas.scene).learned and bool(scene.rival) == bool(rival))
        painted.clear()
        app.grid.canvas.grab()
        assert bool(painted) == (rival is None)


def test_vary_begins_with_the_main_settings():
    keys = list(_variable_keys([preset("sarsa-lambda").config]))
    assert keys[:4] == ["learner.step_size", "learner.trace_decay", "learner.epsilon", "learner.discount"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["a.mcgui", "b.mcgui"], "b.mcgui"),
        (["a.py", "b.py"], "not a saved run"),
        (["sarsa", "q-learning", "--agent", "c.py"], "No scene was made with c.py"),
        (["sarsa", "q-learning", "--values", "q"], "none is named"),
    ],
)
def test_a_lecture_that_cannot_begin_is_refused(words, cause, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(words) == 2 and cause in capsys.readouterr().err


def test_keys_have_their_systems_names(monkeypatch):
    text = "Ctrl+Shift+Z, Alt+←, Shift+F1, F5, Page Down, Home and End, Enter; Ctrl-C; End probability"
    monkeypatch.setattr(sys, "platform", "linux")
    assert with_key_names(text) == text
    monkeypatch.setattr(sys, "platform", "darwin")
    on_mac = "Cmd+Shift+Z, Option+←, fn+Shift+F1, fn+F5, fn+↓, fn+← and fn+→, Return; Ctrl-C; End probability"
    assert with_key_names(text) == on_mac
    assert "Cmd+S" in markdown_of("tour") and "Ctrl+" not in markdown_of("tour")
