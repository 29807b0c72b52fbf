"""Two learners side by side."""

from unittest.mock import patch

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from mcgui.gui.watch.rival_menu import RivalDialog
from mcgui.plots.model import Line
from mcgui.runs.starting import new_run
from mcgui.students import programs
from mcgui.training.presets import preset, presets
from tests.gui.driver import wait_until
from tests.gui.test_agents import finished


def rivals(app):
    menu = app.window.drive_menu.rivals
    menu.aboutToShow.emit()
    return {action.text(): action for action in menu.actions()}


def abreast(app):
    app.stopped()
    wait_until(lambda: app.ask(lambda session: session.is_caught_up))
    return app.settle()


def race(app, title, episodes=12):
    app.watch.controller.edit({"run.episodes": episodes})
    app.settle()
    assert title in rivals(app)
    app.add_rival(next(each.config for each in presets().values() if each.title == title))
    return abreast(app)


def moments(app):
    abreast(app)
    return app.ask(lambda session: [(run.episode, run.time) for run in (session.run, session.rival.run)])


def alone(config):
    run = new_run(config)
    run.advance()
    return run


def test_each_equals_its_run_alone_however_it_was_watched(app):
    race(app, "Sarsa(λ)")
    app.press("Right", "Right", "Left", "F", "Space")
    abreast(app)
    for step in (900, 5, 2500, 10**9):
        app.watch.controller.seek(step)
        abreast(app)
    for name, run in zip(("sarsa", "sarsa-lambda"), app.ask(lambda each: (each.run, each.rival.run)), strict=True):
        expected = alone(preset(name).config.changed({"run.episodes": 12}))
        assert np.array_equal(run.rows, expected.rows)
        assert np.array_equal(run.weights()["weights"], expected.weights()["weights"])
    wait_until(lambda: "Sarsa(λ)" in [line.name for line in app.grid.curve.plot.legend()])
    assert app.grid.curve.plot.legend()[0].name == "Sarsa (n-step)" and not app.problems


def test_step_timeline_and_reset_drive_both_from_the_same_starts(app):
    race(app, "Sarsa(λ)")
    app.press("F5", "Right", "Right", "Right", "Left")
    assert moments(app) == [(1, 2), (1, 2)]
    app.finish()
    app.watch.controller.seek_episode(7)
    assert moments(app) == [(7, 1), (7, 1)]
    scene = app.grid.car.scene
    assert (scene.name, scene.rival.name) == ("Sarsa (n-step)", "Sarsa(λ)")
    assert np.array_equal(scene.drive.path[0, :2], scene.rival.drive.path[0, :2])
    app.press("Ctrl+R")
    assert moments(app) == [(1, 0), (1, 0)]
    wait_until(lambda: not [line for line in app.grid.curve.plot.of_type(Line) if line.name == "Sarsa(λ)"])
    app.press("Shift+R")
    assert app.grid.car.scene.rival is None


def back_twice_before_the_rival_moves(session):
    with patch.object(session, "_interrupted", lambda: True), patch.object(session.rival, "_reach", lambda *_: False):
        session.step_back()
        session.step_back()


def test_the_first_to_arrive_waits_for_the_other(app):
    app.preset("sarsa-lambda")
    race(app, "Sarsa")
    own, other = (
        alone(preset(name).config.changed({"run.episodes": 12})).rows["steps"] for name in ("sarsa-lambda", "sarsa")
    )
    index = np.flatnonzero(other[:-1] > own[:-1] + 2)[-1]
    app.finish()
    app.watch.controller.seek(int(own[: index + 1].sum()))
    abreast(app)  # Any command would cancel a seek that is still under way.
    app.press("Right", "Right", "Right", "Left")
    assert moments(app) == [(index + 1, own[index]), (index + 1, own[index] + 2)]
    app.ask(back_twice_before_the_rival_moves)
    assert moments(app) == [(index + 1, own[index])] * 2
    app.press("Right", "Right")
    app.press("Left", "Left", "Left")
    assert moments(app) == [(index + 1, own[index] - 1)] * 2
    app.press("E")
    assert moments(app) == [(index + 1, own[index]), (index + 1, other[index])]


def test_the_form_has_room_for_its_choices_in_a_presentation(app):
    app.press("F5", "R")
    (offsets,) = app.window.findChild(RivalDialog).form.field("features.offsets").editors
    assert offsets.shown_text() == "asymmetric"


def test_a_changed_setting_names_the_cars_and_a_bad_one_is_refused(app):
    app.press("R")
    dialog = app.window.findChild(RivalDialog)
    editor = dialog.form.field("learner.step_size").editors[0]
    for typed in ("-1", "0.1"):
        assert dialog.isVisible()
        editor.setFocus()
        editor.selectAll()
        QTest.keyClicks(editor, typed)
        QTest.keyClick(editor, Qt.Key.Key_Return)
    assert app.settle().running
    app.watch.controller.toggle()
    abreast(app)
    assert (app.grid.car.scene.name, app.grid.car.scene.rival.name) == ("α = 0.5", "α = 0.1")


def test_physics_changes_for_both_and_the_method_for_one(app):
    race(app, "8-step Sarsa")
    app.finish()
    app.watch.controller.seek_episode(4)
    abreast(app)
    app.watch.controller.edit({"env.gravity": 0.002, "learner.epsilon": 0.05})
    abreast(app)
    app.press("Space")
    abreast(app)
    run = app.ask(lambda session: session.rival.run)
    assert run.config.edits == ((run.rows["steps"][:3].sum() + 1, "env.gravity", 0.002),)
    assert run.row_count == 12 and np.array_equal(run.rows, alone(run.config).rows)
    app.press("Ctrl+Z")
    abreast(app)
    assert app.ask(lambda session: session.rival.run.config.edits) == ()


def test_a_rival_that_diverges_says_so_and_the_run_goes_on(app):
    app.watch.controller.edit({"run.episodes": 12})
    app.add_rival(preset("sarsa").config.changed({"learner.step_size": 50}))
    assert app.finish().state == "finished"
    app.watch.controller.seek_episode(12)
    abreast(app)
    assert "diverged" in app.grid.car.scene.rival.name and not app.problems


@pytest.mark.parametrize("name", ["baird-td", "lspi"])
def test_it_is_offered_only_with_episodes_on_the_hill(app, name):
    assert "Continuous actor-critic" not in rivals(app) and "LSTD policy iteration" not in rivals(app)
    race(app, "8-step Sarsa")
    app.preset(name)
    drive_menu = app.window.drive_menu
    assert not (drive_menu.rivals.vary.isEnabled() or drive_menu.swarm_action.isEnabled())
    assert app.ask(lambda session: session.rival) is None and not app.problems


def test_a_students_agent_can_race_a_preset(launch, tmp_path):
    (source := tmp_path / "short.toml").write_text('preset = "q-learning"\nenv.max_steps = 200\nrun.episodes = 5\n')
    finished(app := launch(source), tmp_path / "agent.py")
    race(app, "Sarsa(λ)", 5)
    assert moments(app) == [(5, 200), (5, app.ask(lambda session: session.rival.run.rows["steps"][-1]))]
    assert not app.problems


def test_a_rival_is_saved_and_kept_with_its_run(app, answer, tmp_path):
    race(app, "Sarsa(λ)")
    app.finish()
    before, rows = moments(app), app.ask(lambda session: session.rival.run.rows.copy())
    app.watch.pause_and_autosave()
    path = answer(tmp_path / "pair.mcgui")
    app.window.save(ask=True)
    app.settle()
    assert not app.window.autosaver.unsaved_work()
    for reopen in (lambda: app.window.open(path), lambda: app.reopen("Sarsa")):
        app.preset("baird-td")
        assert app.ask(lambda session: session.rival) is None
        reopen()
        assert moments(app) == before and np.array_equal(app.ask(lambda session: session.rival.run.rows), rows)
    assert not app.problems


def test_a_saved_rival_that_is_a_users_agent_waits_until_its_file_is_named(launch, answer, tmp_path, monkeypatch):
    (source := tmp_path / "short.toml").write_text('preset = "q-learning"\nenv.max_steps = 200\nrun.episodes = 5\n')
    finished(app := launch(source), file := tmp_path / "agent.py")
    app.add_rival(app.frame.config.changed({"learner.step_size": 0.01}))
    before = moments(app)
    path = answer(tmp_path / "pair.mcgui")
    app.window.save(ask=True)
    app.settle()
    app.preset("baird-td")
    monkeypatch.setattr(programs, "named", {})
    app.window.open(path)
    assert "The rival is agent.py" in app.settle().replay_note
    assert app.ask(lambda session: session.rival) is None
    app.window.open(file)
    wait_until(lambda: app.ask(lambda session: session.rival))
    assert moments(app) == before and not app.frame.replay_note and not app.problems
