from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from mcgui.gui.panels.flat_axis import tick_labels
from mcgui.gui.panels.plot_panel import PlotPanel
from mcgui.plots.model import DEFAULT_ANGLES, Axis, Line
from tests.gui.driver import wait
from tests.plots.samples import X, bars, curves, state_map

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
    QApplication.sendEvent(panel.flat.viewport(), event)


def ranges(panel):
    return np.array(panel.flat.getViewBox().viewRange())


def test_a_double_click_maximises_and_neither_picks_nor_drops(app):
    stage, clicks = app.stage, []
    stage.map.picked.connect(lambda *point: clicks.append(point))
    stage.car.dropped.connect(clicks.append)
    cards = [stage.canvases, *stage.panels]
    wait(0.1)
    before = [card.geometry() for card in cards]
    hill = QPoint(stage.car.width() // 5, stage.car.height() - 30)
    for card, part, at, key in (
        (stage.map, stage.map.flat.viewport(), app.point(stage.map, -0.5, 0), "Esc"),
        (stage.canvases, stage.car, hill, "M"),
    ):
        double_click(part, at)
        app.settle()
        assert [each for each in cards if each.isVisible()] == [card] and card.size() == stage.size()
        assert app.window.focusWidget() in (card, part)
        app.press(key)
        assert [each.geometry() for each in cards if each.isVisible()] == before
    assert not clicks
    app.click_plot(stage.map, -0.5, 0)
    assert clicks == [pytest.approx((-0.5, 0), abs=0.01)]


def test_a_zoom_keeps_its_point_and_survives_updates_until_reset(panel):
    whole, at = ranges(panel), QPoint(250, 120)
    under = panel.flat._place(QPointF(at))
    wheel(panel, at, 3)
    zoomed = ranges(panel)
    assert np.diff(whole) / np.diff(zoomed) == pytest.approx(1.25**3)
    assert panel.flat._place(QPointF(at)) == pytest.approx(under)
    panel.show_plot(replace(curves(), layers=[Line("longer", 10 * X, X)]))
    assert ranges(panel) == pytest.approx(zoomed)
    assert panel.exportable().x.zoom == pytest.approx(zoomed[0])
    QTest.mouseClick(panel.reset_button, LEFT)
    assert ranges(panel)[0, 1] > 2000 and not panel.reset_button.isVisible()
    wheel(panel, at, 1)
    panel.show_plot(bars())
    assert not panel.flat.zoomed


def test_a_drag_pans_and_does_not_pick(panel):
    picks, viewport, before = [], panel.flat.viewport(), ranges(panel)
    panel.picked.connect(lambda *point: picks.append(point))
    grabbed = panel.flat._place(QPointF(250, 120))
    QTest.mousePress(viewport, LEFT, pos=QPoint(250, 120))
    QTest.mouseMove(viewport, QPoint(200, 150))
    QTest.mouseRelease(viewport, LEFT, pos=QPoint(200, 150))
    assert panel.flat._place(QPointF(200, 150)) == pytest.approx(grabbed) and not picks
    assert np.diff(ranges(panel)) == pytest.approx(np.diff(before))


def test_the_scale_switches_and_owns_up_to_what_it_hides(panel):
    QTest.mouseClick(panel.log_button, LEFT)
    panel.show_plot(curves())
    assert not panel.shown.y.log and ranges(panel)[1, 1] > 900
    panel.show_plot(bars())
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
