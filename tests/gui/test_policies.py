"""Learned policies and the continuous car, in the real window."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from mcgui.plots.model import Line
from tests.gui.driver import wait_until


def test_the_canvas_shows_the_probabilities_at_the_car_and_a_state_can_be_pinned(launch):
    app = launch("actor-critic")
    app.press("Right", "Right", "Right")
    pose = app.grid.car.pose
    assert pose.chances == pytest.approx(app.ask(lambda session: session.run.probabilities(pose[:2])))
    assert len(set(pose.chances)) > 1
    wait_until(lambda: app.grid.map.plot and app.grid.map.plot.key == "probabilities")
    app.click_plot(app.grid.map, -0.5, 0.0)
    wait_until(lambda: app.grid.second_curve.plot.key == "pinned" and app.grid.second_curve.plot.layers)
    assert app.grid.second_curve.plot.of_type(Line)[0].y[-1] < 0
    assert not app.problems


def test_the_keyboard_works_a_throttle_and_pays_for_it(launch):
    app = launch("continuous-actor-critic")
    app.press("Right")
    assert app.grid.car.pose.gradual and 0 < abs(app.grid.car.pose.throttle) <= 1
    app.press("D")
    app.press("Down", "Down")
    race = app.grid.car.user_drive
    QTest.keyPress(app.grid.car, Qt.Key.Key_Left)
    wait_until(lambda: race.steps > 3)
    assert race.pose.throttle == pytest.approx(-0.3)
    assert race.episode_return == pytest.approx(-0.1 * 0.3**2 * race.steps)
    assert not app.problems
