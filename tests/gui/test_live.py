"""What is on screen is of one moment, and the window always answers."""

import time
from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtTest import QTest

from mcgui.gui.shared.refresh_rate import rest_after_drawing
from mcgui.gui.watch import scenes
from mcgui.gui.watch.frames import FrameBuilder
from mcgui.runs.starting import new_run
from mcgui.runs.timeline import Timeline
from mcgui.training.presets import preset
from tests.gui.driver import wait, wait_until


@pytest.mark.parametrize("cost", [0.001, 0.02, 0.2, 5])
def test_a_slow_drawing_never_postpones_the_next_for_long(cost):
    assert 0.1 <= rest_after_drawing(cost, 0.1, 30) <= max(0.4 - cost, 0.1)


@pytest.fixture
def endless_seeks(monkeypatch):
    """Seeks that get halfway and then go on until they are interrupted, except those to the start."""
    seek = Timeline.seek

    def slow_seek(timeline, step, interrupted=bool):
        seek(timeline, step // 2)
        while step and not interrupted():
            time.sleep(0.005)

    monkeypatch.setattr(Timeline, "seek", slow_seek)
    monkeypatch.setattr(Timeline, "is_near", lambda *_: False)


@pytest.mark.parametrize(("key", "share"), [("Esc", 1), ("T", 1), ("Home", 0)])
def test_a_seek_shows_and_any_later_command_cancels_it(app, endless_seeks, key, share):
    head = app.finish().head
    app.watch.commands["back"].trigger()
    wait_until(lambda: f"Going to step {head - 1:,}" in app.watch.timeline.status.text())
    assert app.press(key).step == share * head and app.frame.head == head


def test_a_slow_pin_shows_and_is_taken_back_when_cancelled(app, monkeypatch):
    def slow_pin(timeline, trace, interrupted):
        while not interrupted():
            time.sleep(0.005)
        timeline.series.append(trace)

    monkeypatch.setattr(Timeline, "pin", slow_pin)
    app.finish()
    app.grid.map.picked.emit(-0.5, 0.0)
    wait_until(lambda: "Esc cancels" in app.watch.timeline.status.text())
    app.press("Esc")
    assert app.ask(lambda session: len(session.timeline.series)) == 1


def test_quitting_cancels_a_seek(app, endless_seeks):
    app.finish()
    app.watch.commands["back"].trigger()
    wait_until(lambda: app.watch.worker.activity)
    assert app.window.close() and app.watch.worker.isFinished()


def test_quick_keys_land_where_slow_ones_do(app):
    head = app.finish().head
    for name in ("back", "back", "back", "step", "back"):
        app.watch.commands[name].trigger()
    assert app.settle().step == head - 3


def test_an_inexact_replay_is_said_for_as_long_as_it_lasts(app, monkeypatch):
    frame = FrameBuilder.frame
    with monkeypatch.context() as patch:
        patch.setattr(FrameBuilder, "frame", lambda *given: replace(frame(*given), replay_note="Not exact."))
        app.press("Right", "Right")
        assert app.window.notice.isVisible() and app.window.notice.text.text() == "Not exact."
    app.press("Right")
    assert not app.window.notice.isVisible()


def test_a_notice_moves_and_covers_nothing_and_a_problem_goes_with_the_next_success(app):
    def place(widget):
        return widget.rect().translated(widget.mapTo(app.window, widget.rect().topLeft()))

    before = place(app.watch)
    app.window.show_problem("Cannot do that. " * 30)
    wait(0.05)
    assert place(app.watch) == before and not place(app.window.notice).intersects(before)
    QTest.keyClick(app.window, "g")
    assert app.settle() and app.window.notice.isVisible()
    assert app.press("E") and not app.window.notice.isVisible()


def test_the_dot_on_the_map_is_where_the_car_is_during_a_replay(app):
    app.finish()
    places = set()
    for _ in range(10):
        wait(0.06)
        pose, dot = app.grid.car.pose, app.grid.marker.geometry().center()
        assert (dot - app.point(app.grid.map, pose.position, pose.velocity)).manhattanLength() <= 2
        places.add(dot.toTuple())
    assert app.grid.marker.isVisible() and len(places) > 3


def test_flat_out_the_hill_and_the_map_show_the_latest_policy_and_one_moment(app):
    app.watch.controller.edit({"run.episodes": 10_000_000})
    app.press("F", "Space")
    car, captions = app.grid.car, set()
    wait_until(lambda: car.showing)
    while len(captions) < 5:
        wait(0.02)
        assert car.showing.caption == app.frame.scene.caption and car.played is app.frame.scene.drive
        pose, dot = car.pose, app.grid.marker.geometry().center()
        assert (dot - app.point(app.grid.map, pose.position, pose.velocity)).manhattanLength() <= 2
        captions.add(car.showing.caption)


def test_a_newer_policy_takes_the_car_over_without_a_jump(monkeypatch):
    run = new_run(preset("sarsa").config)
    old = scenes.continued_drive(run, None, 0.0)
    run.advance()
    monkeypatch.setattr(scenes, "steps_since", lambda _: 40)
    new = scenes.continued_drive(run, old, 0.0)
    assert np.array_equal(new.path[:41], old.path[:41]) and new.reached_goal and not old.reached_goal
    assert np.allclose(np.diff(new.path[:60, 0]), new.path[1:60, 1])
    assert np.array_equal(new.path[60:], run.drive(tuple(new.path[60, :2])).path, equal_nan=True)
