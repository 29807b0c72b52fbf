import numpy as np
import pytest
from PySide6.QtCore import QPoint
from PySide6.QtTest import QTest

from mcgui.gui.watch.documents import RunDocument
from mcgui.plots.model import Line, Mark, Outlines
from mcgui.storage.saved_runs import capture, write_run
from tests.gui.driver import wait_until


def test_the_first_screen_invites_until_the_run_begins(app):
    invitation = app.grid.start_prompt
    wait_until(lambda: invitation.card.isVisible() and len(app.grid.map.plot.of_type(Line)) == 2)
    assert app.grid.car.scene.learned is None
    app.click(invitation.button)
    wait_until(lambda: app.frame.step and "Nothing is learned" not in app.grid.map.plot.note)
    assert app.frame.running and not invitation.card.isVisible()


def test_the_tilings_follow_a_replay_and_can_be_pointed_at(app):
    app.finish()
    view, canvas = app.grid.second_curve.mechanism, app.grid.car
    wait_until(lambda: view.sketch and canvas.showing and canvas.showing.time > 20)
    canvas.showing.advance = lambda _: None
    wait_until(lambda: view.sketch.state == canvas.pose[:2])
    values = app.ask(lambda session: session.run.action_values(view.sketch.state))
    assert app.grid.second_curve.exportable().numbers()["share of q(coast)"].sum() == pytest.approx(values[1])

    place = view.areas[0].place((-0.3, 0.02)) * view.scale
    QTest.mouseMove(view, QPoint(round(place.real), round(place.imag)))
    wait_until(lambda: view.sketch.pointer and app.grid.map.plot.of_type(Outlines))
    assert view.sketch.pointer == pytest.approx((-0.3, 0.02), rel=0.15)
    assert app.grid.second_curve.caption.text().startswith("Tiling 0, tile")


@pytest.mark.parametrize("name", ["sarsa", "actor-critic"])
def test_the_hill_shows_the_action_and_value_along_the_track(launch, name):
    app = launch(name)
    app.ask(lambda session: session.timeline.advance(20_000))
    wait_until(lambda: app.frame.step == 20_000 and app.grid.car.scene.learned)
    learned = app.grid.car.scene.learned
    velocity = learned.plane.grid(len(learned.values))[0, 37, 1]
    positions, throttles, values = learned.along_track(velocity)
    states, run = np.column_stack([positions, np.full(len(positions), velocity)]), app.ask(lambda session: session.run)
    scores = run.action_values(states) if name == "sarsa" else run.probabilities(states)
    known = np.isfinite(throttles)
    assert known.mean() > 0.5 and np.array_equal(throttles[known], scores.argmax(axis=1)[known] - 1)
    assert values == pytest.approx(scores.max(axis=1) if name == "sarsa" else run.state_values(states))
    app.press("V")
    wait_until(lambda: app.grid.car.scene.learned is None)


def test_edits_and_forks_are_marked_on_the_curve_and_the_timeline(app, tmp_path):
    app.finish()
    app.watch.controller.seek(9000)
    app.settle()
    app.type("learner.step_size", "0.2")
    app.ask(lambda session: session.timeline.advance(3000))
    app.type("learner.epsilon", "0.1")
    names, marks = ["fork: α = 0.2", "ε = 0.1"], app.watch.timeline.slider
    wait_until(lambda: [mark.name for mark in app.grid.curve.plot.of_type(Mark)] == names)
    assert [(each.step, each.is_fork) for each in marks.changes] == [(9000, True), (12_000, False)]
    assert marks.words_at(0.75 * marks.width() - 4) == "From step 9,000, fork: α = 0.2"
    write_run(tmp_path / "fork.mcgui", app.ask(lambda session: capture(session.timeline)))
    assert RunDocument.read(tmp_path / "fork.mcgui").snapshot().forks == (9000,)


def test_after_a_step_the_tilings_show_its_update_and_the_action_can_be_chosen(app):
    view = app.grid.second_curve.mechanism
    inspection = app.click(app.watch.toolbar.step) and app.settle().inspection
    wait_until(lambda: view.sketch.sentence().startswith("Update at"))
    shown = view.sketch.active_weights(view.sketch.state)[:, view.sketch.column]
    assert shown.tolist() == inspection.after[inspection.after != inspection.before].tolist() == [-0.0625] * 8
    other = (view.sketch.column + 1) % 3
    assert view.value_chooser.isVisible()
    app.choose(view.value_chooser, view.sketch.choices[other])
    app.click(app.watch.toolbar.step)
    assert view.sketch.column == other
