import numpy as np
import pytest
from PySide6.QtCore import QEvent, QPoint, Qt
from PySide6.QtGui import QFocusEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QAbstractSlider, QApplication, QComboBox, QLineEdit

from mcgui.envs.car import COAST
from mcgui.gui.panels.playback import Race
from mcgui.gui.shared.theme import theme
from mcgui.gui.watch import pace
from mcgui.plots.model import Level, Line, Outlines
from mcgui.plots.palette import DARK
from mcgui.runs.starting import new_run
from mcgui.training.presets import preset, presets
from tests.gui.driver import wait, wait_until
from tests.small_runs import finished, result


def outcome(app):
    return app.ask(lambda session: result(session.run))


def test_run_pause_step_and_episode_give_the_same_run_as_python(app):
    app.press("Space")
    wait_until(lambda: app.frame.step > 5)
    step = app.press("Space").step
    wait(0.1)
    assert app.frame.state == "paused" and app.frame.step == step
    assert app.press("Right").step == step + 1 and app.watch.inspector.isVisible()
    assert "weights changed" in app.watch.inspector.weights.text()
    assert app.press("Left", "Left").step == step - 1
    app.finish()
    assert outcome(app) == result(finished(preset("sarsa").config))
    app.choose(app.grid.second_curve.chooser, "weights")
    assert (
        len(app.grid.curve.plot.of_type(Line)[0].x) == 500 and len(app.grid.second_curve.plot.of_type(Line)[0].x) > 400
    )
    assert app.watch.toolbar.run.text() == "Continue"
    app.press("E")
    assert app.stopped().episode == 501 and app.frame.scene.drive.reached_goal
    assert not app.problems


def test_the_automatic_pace_reaches_the_flag_in_15_seconds_and_good_driving_in_a_minute():
    for seed in range(10):
        run, arrivals = new_run(preset("sarsa").config, seed), []
        for _ in range(600):
            run.advance(round(pace.automatic_rate(run) / 10))
            arrivals.append(run.row_count)
        assert arrivals[150] > 0 and run.rows["steps"][-20:].mean() < 150


def test_every_preset_runs_steps_and_shows_every_view(app):
    app.press("I")
    for name, each in presets().items():
        app.preset(name)
        budget = each.config.run.budget_name
        app.type(f"run.{budget}", {"episodes": "3", "iterations": "2", "steps": "50"}[budget])
        assert app.finish().state == "finished" and app.press("Left").inspection
        for panel in app.grid.panels[:2] if name in ("sarsa", "neural-q", "q-lambda", "lspi", "baird-tdc") else ():
            for index in range(panel.chooser.count()):
                app.choose(panel.chooser, key := panel.chooser.itemData(index))
                assert panel.plot.key == key and not panel.grab().isNull()
    assert not app.problems


def test_a_live_edit_acts_at_once_and_others_restart(app):
    app.press("Right", "Right")
    assert app.type("learner.epsilon", "0,25").step == 2 and app.watch.form.field("learner.epsilon").revert.isVisible()
    app.finish()
    assert outcome(app) == result(finished(preset("sarsa").config.with_edits([(2, "learner.epsilon", 0.25)])))
    assert app.type("learner.n", "4.0").step == 0
    assert app.frame.config == preset("sarsa").config.changed({"learner.n": 4, "learner.epsilon": 0.25})
    assert [line.name for line in app.grid.curve.plot.of_type(Line)] == ["previous run"]
    assert app.press("Ctrl+Z").state == "finished" and app.watch.form.field("learner.n").editors[0].text() == "1"
    assert app.click(app.watch.form.field("learner.epsilon").revert).config.learner.epsilon == 0


@pytest.mark.parametrize(
    ("text", "words"), [("0.5/8", "already divided"), ("-1", "above 0"), ("<b>nan", "cannot be <b>nan")]
)
def test_a_bad_value_is_explained_beside_its_field(app, text, words):
    assert app.press("Right").config == app.type("learner.step_size", text).config and app.frame.step == 1
    assert words in app.watch.form.field("learner.step_size").remark.text()


def test_switching_features_brings_a_step_size_that_learns(app):
    app.choose(app.watch.form.sections["features"].chooser, "fourier")
    assert app.finish().state == "finished" and app.frame.config.learner.step_size < 0.1
    assert app.ask(lambda session: session.run.rows["steps"][-50:].mean()) < 250


def test_breaking_a_run_rewinding_and_mending_it(app):
    app.type("learner.step_size", "3")
    assert app.finish().state == "diverged"
    wait_until(lambda: "step size is too large" in app.watch.banner.title.text())
    app.watch.timeline.slider.setValue(2)
    assert app.settle().step == 2 and not app.watch.banner.isVisible()
    app.type("learner.step_size", "0.4")
    assert app.finish().state == "finished"
    app.press("Ctrl+Z", "End")
    wait_until(app.watch.banner.remedy.isVisible)
    app.click(app.watch.banner.remedy)
    assert app.stopped().state == "finished" and app.frame.config.learner.step_size == 0.5


def test_clicking_an_episode_replays_it_and_an_edit_there_forks(app):
    app.finish()
    app.click_plot(app.grid.curve, 300, 2.3)
    assert app.frame.running and abs(app.frame.episode - 300) <= 1 and not app.frame.scene.is_playback
    step = app.press("Space").step
    app.type("learner.epsilon", "0.3")
    assert app.frame.head == step and "previous run" in [line.name for line in app.grid.curve.plot.of_type(Line)]


def test_pointing_pinning_and_test_drives_leave_the_run_alone(app):
    app.finish()
    before = outcome(app)
    wait_until(lambda: app.grid.curve.plot.of_type(Level))
    QTest.mouseMove(app.grid.map.plot_2d.viewport(), app.point(app.grid.map, -0.5, 0.02))
    app.settle()
    assert len(app.grid.map.plot.of_type(Outlines)[0].shapes) == 8 and "visits" in app.grid.map.caption.text()
    app.click_plot(app.grid.map, -0.5, 0.02)
    assert len(app.grid.second_curve.plot.of_type(Line)[0].x) > 20

    canvas = app.grid.car
    QTest.mouseClick(canvas, Qt.MouseButton.LeftButton, pos=QPoint(canvas.width() // 5, canvas.height() - 30))
    app.settle()
    assert canvas.user_drive.drive.path[0, 0] < -0.9 and canvas.user_drive.drive.reached_goal

    app.press("D")
    assert isinstance(canvas.user_drive, Race) and [rival.name for rival in canvas.user_drive.ghosts] == [
        "learner",
        "optimum",
    ]
    QTest.keyPress(canvas, Qt.Key.Key_Left)
    QApplication.sendEvent(canvas, QFocusEvent(QEvent.Type.FocusOut))
    assert canvas.user_drive.action == COAST
    QTest.keyPress(canvas, Qt.Key.Key_Right)
    wait_until(lambda: canvas.user_drive.steps > 3)
    assert canvas.user_drive.pose.throttle == 1
    app.press("Esc")
    assert canvas.user_drive is None and outcome(app) == before


def test_the_live_map_has_position_across_and_velocity_up(app):
    app.finish()
    app.choose(app.grid.map.chooser, "policy")
    picture = app.grid.map.plot_2d.viewport().grab().toImage()
    for velocity, action in ((0.03, "forward"), (-0.03, "reverse")):
        colours = [picture.pixelColor(app.point(app.grid.map, x, velocity)).name() for x in np.linspace(-0.6, -0.3, 15)]
        assert colours.count(theme().colours[action]) > 9


def test_the_surface_turns(app):
    app.finish()
    app.click(app.grid.map.in_3d)
    before = app.grid.map.surface.grab().toImage()
    QTest.keyClick(app.grid.map.surface, Qt.Key.Key_Left, Qt.KeyboardModifier.ShiftModifier)
    assert app.grid.map.surface.isVisible() and app.grid.map.surface.grab().toImage() != before


def test_controls_have_names_and_the_keyboard_reaches_them(app):
    app.press("I")
    controls = [
        each
        for kind in (QAbstractButton, QAbstractSlider, QApplication, QComboBox, QLineEdit)
        for each in app.window.centralWidget().findChildren(kind)
    ]
    controls = [each for each in controls if each.isVisible() and each.isEnabled() and not each.inherits("QScrollBar")]
    reached = set()
    for _ in range(80):
        QTest.keyClick(app.window.focusWidget(), Qt.Key.Key_Tab)
        reached.add(app.window.focusWidget())
    assert len(controls) > 25 and all(each.accessibleName() and each in reached for each in controls)
    app.watch.toolbar.automatic.setFocus()
    assert not app.press("Space").running and not app.watch.toolbar.automatic.isChecked()
    assert app.window.minimumSizeHint().width() <= 1280 and app.window.minimumSizeHint().height() <= 680


def test_presentation_hides_the_controls_and_keeps_the_keys(app):
    app.press("F5")
    assert theme().scale > 1.2 and not app.watch.form.isVisible() and not app.watch.toolbar.isVisible()
    assert app.press("Right").step == 1
    app.press("Esc")
    assert theme().scale == 1 and app.watch.form.isVisible()


def test_the_theme_and_layout_are_remembered_and_damaged_settings_heal(launch, home):
    first = launch()
    first.window.choose_theme("dark")
    first.grid.top.setSizes([300, 700])
    sizes = first.grid.top.sizes()
    first.close()
    second = launch()
    assert (
        theme().colours is DARK
        and second.grid.top.sizes()[0] < 0.8 * second.grid.top.sizes()[1]
        and sizes[0] < sizes[1]
    )
    second.close()
    (home / "settings.json").write_bytes(b'{"theme": \x00\xff')
    assert launch().window.preferences.theme == "system"


def test_undo_takes_back_a_live_edit_and_loses_nothing(app):
    app.press("E")
    edited_at = app.stopped().step
    app.type("learner.epsilon", "0.2")
    app.finish()
    trained = outcome(app)
    assert app.press("Ctrl+Z").step == edited_at and app.frame.config.learner.epsilon == 0
    app.finish()
    assert outcome(app) == result(finished(preset("sarsa").config))
    app.press("Ctrl+Shift+Z")
    assert outcome(app) == trained


def test_raising_the_budget_of_a_rewound_run_keeps_its_future(launch):
    app = launch("baird-td")
    app.finish()
    app.press("Left")
    assert (app.type("run.steps", "2000").step, app.frame.head) == (999, 1000)


def test_a_files_edits_survive_a_change_of_seed(launch, tmp_path):
    (tmp_path / "c.toml").write_text('[[edits]]\nstep = 9\nkey = "learner.epsilon"\nvalue = 0.1')
    app = launch(tmp_path / "c.toml")
    app.type("run.seed", "4")
    assert app.ask(lambda session: session.run.config.edits) == ((9, "learner.epsilon", 0.1),)


def test_a_typed_value_counts_without_enter_and_esc_takes_it_back(app):
    editor = app.watch.form.field("learner.step_size").editors[0]
    for text, leave in (("0.25", lambda: app.click(app.watch.toolbar.step)), ("9", lambda: app.press("Esc"))):
        editor.setFocus()
        editor.selectAll()
        QTest.keyClicks(editor, text)
        leave()
        assert editor.text() == "0.25" and app.ask(lambda session: session.run.config.learner.step_size) == 0.25
