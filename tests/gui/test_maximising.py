from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from mcgui.gui.panels.axes import tick_labels
from mcgui.gui.panels.plot_panel import PlotPanel
from mcgui.plots.model import DEFAULT_ANGLES, Axis, Line
from tests.gui.driver import wait, wait_until
from tests.plots.samples import X, curves, named_points, state_map

LEFT = Qt.MouseButton.LeftButton


@pytest.fixture
def panel(qtbot):
    qtbot.addWidget(panel := PlotPanel(None, "Plot"))
    panel.resize(600, 400)
    panel.show_plot(curves())
    panel.show()
    wait(0.01)
    return panel


def double_click(widget, at):
    """Through the window, which sends the first click as well, as a mouse does."""
    QTest.mouseDClick(widget.window().windowHandle(), LEFT, pos=widget.mapTo(widget.window(), at))


def wheel(panel, at, notches):
    turn, plain = QPoint(0, 120 * notches), (Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier)
    event = QWheelEvent(QPointF(at), QPointF(at), QPoint(), turn, *plain, Qt.ScrollPhase.NoScrollPhase, False)
    QApplication.sendEvent(panel.plot_2d.viewport(), event)


def ranges(panel):
    return np.array(panel.plot_2d.getViewBox().viewRange())


def test_a_double_click_maximises_and_leaves_no_pin_drive_or_seek(app):
    grid, head = app.grid, app.finish().head
    wait_until(lambda: grid.curve.plot.has_data)
    before, views = [card.geometry() for card in grid.cards], grid.views
    hill = QPoint(grid.car.width() // 5, grid.car.height() - 30)
    for card, part, at, key in (
        (grid.map, grid.map.plot_2d.viewport(), app.point(grid.map, -0.5, 0), "Esc"),
        (grid.canvases, grid.car, hill, "M"),
        (grid.curve, grid.curve.plot_2d.viewport(), grid.curve.plot_2d.rect().center(), ""),
    ):
        double_click(part, at)
        app.settle()
        assert [each for each in grid.cards if each.isVisible()] == [card] and card.size() == grid.size()
        assert app.window.focusWidget() in (card, part)
        frame = app.press(key) if key else double_click(part, at) or app.settle()
        assert [each.geometry() for each in grid.cards if each.isVisible()] == before
        assert (frame.step, frame.head, frame.state) == (head, head, "finished")
        assert grid.views == views and grid.car.user_drive is None
        assert app.ask(lambda session: len(session.timeline.series)) == 1


def test_a_double_click_on_the_curve_leaves_the_run_going(app):
    app.press("F", "E")
    app.stopped()
    app.watch.controller.set_rate(1)
    step = app.press("Space").step
    double_click(app.grid.curve.plot_2d.viewport(), app.grid.curve.plot_2d.rect().center())
    assert app.settle().running and app.frame.step >= step and app.frame.pace == 1


def test_a_click_acts_at_once_and_moves_no_card(app):
    picks, viewport = [], app.grid.map.plot_2d.viewport()
    app.grid.map.picked.connect(lambda *point: picks.append(point))
    app.grid.map.maximiser.toggle()
    wait(0.05)
    QTest.mouseClick(viewport, LEFT, pos=app.point(app.grid.map, -0.5, 0))
    assert picks == [pytest.approx((-0.5, 0), abs=0.01)]
    assert app.ask(lambda session: len(session.timeline.series)) == 2
    assert app.grid.map.maximiser.maximised and app.window.notice.text.text().startswith("Pinned")


def test_a_click_past_the_last_episode_replays_it_and_trains_nothing(app):
    head = app.finish().head
    app.grid.curve.picked.emit(507, 100)
    assert (app.stopped().head, app.frame.episode, app.frame.config.run.budget) == (head, 500, 500)


def test_a_readout_takes_no_room_from_a_plot_without_a_note(panel):
    panel.show_plot(replace(curves(), note=""))
    wait(0.01)
    size = panel.plot_2d.size()
    assert not panel.caption.isVisible()
    panel.plot_2d.pointed.emit((X[3], 100))
    wait(0.01)
    assert panel.caption.isVisible() and panel.caption.text() and panel.plot_2d.size() == size


def test_a_zoom_keeps_its_point_and_survives_updates_until_reset(panel):
    whole, at = ranges(panel), QPoint(250, 120)
    under = panel.plot_2d._place(QPointF(at))
    wheel(panel, at, 3)
    zoomed = ranges(panel)
    assert np.diff(whole) / np.diff(zoomed) == pytest.approx(1.25**3)
    assert panel.plot_2d._place(QPointF(at)) == pytest.approx(under)
    panel.show_plot(replace(curves(), layers=[Line("longer", 10 * X, X)]))
    assert ranges(panel) == pytest.approx(zoomed)
    assert panel.exportable().x.zoom == pytest.approx(zoomed[0])
    QTest.mouseClick(panel.reset_button, LEFT)
    assert ranges(panel)[0, 1] > 2000 and not panel.reset_button.isVisible()
    wheel(panel, at, 1)
    panel.show_plot(named_points())
    assert not panel.plot_2d.zoomed


def test_a_drag_pans_and_does_not_pick(panel):
    picks, viewport, before = [], panel.plot_2d.viewport(), ranges(panel)
    panel.picked.connect(lambda *point: picks.append(point))
    grabbed = panel.plot_2d._place(QPointF(250, 120))
    QTest.mousePress(viewport, LEFT, pos=QPoint(250, 120))
    QTest.mouseMove(viewport, QPoint(200, 150))
    QTest.mouseRelease(viewport, LEFT, pos=QPoint(200, 150))
    assert panel.plot_2d._place(QPointF(200, 150)) == pytest.approx(grabbed) and not picks
    assert np.diff(ranges(panel)) == pytest.approx(np.diff(before))


def test_the_scale_switches_and_owns_up_to_what_it_hides(panel):
    QTest.mouseClick(panel.log_button, LEFT)
    panel.show_plot(curves())
    assert not panel.shown.y.log and ranges(panel)[1, 1] > 900
    panel.show_plot(named_points())
    QTest.mouseClick(panel.log_button, LEFT)
    assert panel.shown.y.log and "hides values" in panel.caption.text()
    panel.show_plot(state_map())
    assert not panel.shown.y.log and not panel.log_button.isVisible()


def test_a_turned_surface_can_be_reset(panel):
    panel.show_plot(state_map(surface=True))
    for _ in range(8):
        panel.surface.turn(40, 10)
        panel.surface.repaint()
    QTest.mouseClick(panel.reset_button, LEFT)
    assert panel.surface.angles == DEFAULT_ANGLES


@pytest.mark.parametrize("pixels", [90, 200, 900])
def test_the_labels_of_a_log_axis_never_overlap(qapp, pixels):
    for low, decades in ((low, decades) for low in (-3.3, 0, 2.02) for decades in np.geomspace(0.05, 140, 40)):
        places = list(tick_labels(Axis("", log=True), low, low + decades, pixels, 17))
        assert len(places) >= (2 if pixels > 90 else 1), (low, decades)
        assert np.all(np.diff(places) / decades * pixels >= 17), (low, decades)
