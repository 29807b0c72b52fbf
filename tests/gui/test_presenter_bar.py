"""What a presentation keeps: the method's name, the transport, the timeline and the sliders."""

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from mcgui.gui.watch.sliders import adjustable, notches
from mcgui.training.presets import presets
from tests.gui.driver import wait, wait_until

ALPHA = "learner.step_size"


def edits(app):
    return app.ask(lambda session: session.timeline.config.edits)


def drag(slider, shares):
    points = [QPoint(round(share * slider.width()), slider.height() // 2) for share in shares]
    QTest.mousePress(slider, Qt.MouseButton.LeftButton, pos=points[0])
    for point in points:
        QTest.mouseMove(slider, point)
    QTest.mouseRelease(slider, Qt.MouseButton.LeftButton, pos=points[-1])


def test_a_presentation_keeps_the_name_the_transport_and_the_timeline(app):
    app.press("F5")
    assert app.window.heading.isVisible() and app.window.heading.text() == "Mountain Car: Sarsa (n-step) · Tile coding"
    assert app.watch.timeline.slider.isVisible() and app.watch.toolbar.step.isVisible()
    assert app.click(app.watch.toolbar.step).step == 1
    app.press("Esc")
    assert app.watch.toolbar.isAncestorOf(app.watch.toolbar.run) and app.watch.toolbar.run.isVisible()
    assert not app.watch.presenter_bar.isVisible() and not app.window.heading.isVisible()


def shown_cards(app):
    wait(0.05)
    return {card: card.rect().translated(card.mapTo(app.grid, QPoint())) for card in app.grid.cards if card.isVisible()}


def test_a_chain_is_presented_in_one_row_and_the_menu_changes_it(app):
    grid, menu = app.grid, app.watch.presenter_bar.panel_picker.button.menu()
    app.preset("baird-td")
    app.press("E", "E")
    before = shown_cards(app)
    assert app.watch.banner.isVisible() and len(before) == 4
    app.press("F5")
    assert list(shown_cards(app)) == [grid.canvases, grid.curve] and not app.watch.banner.isVisible()
    menu.aboutToShow.emit()
    next(each for each in menu.actions() if each.text().startswith("Eigenvalues")).trigger()
    assert [place.height() for place in shown_cards(app).values()] == [grid.height()] * 3
    app.preset("random-walk")
    assert list(shown_cards(app)) == [grid.canvases, grid.map]
    app.preset("baird-td")
    app.press("E", "E", "Esc")
    after = shown_cards(app)
    assert app.watch.banner.isVisible() and list(after) == grid.cards
    assert all(abs(after[card].width() / grid.width() - 0.5) < 0.02 for card in after)


def test_one_drag_is_one_edit_and_one_undo(app):
    app.press("F5", "Right", "Right")
    parameter_slider = app.watch.presenter_bar.sliders.sliders[ALPHA]
    drag(parameter_slider.slider, [0.3 + 0.01 * each for each in range(50)])
    app.settle()
    [edit] = edits(app)
    assert edit == (2, ALPHA, float(parameter_slider.number.text())) and edit.value > 0.5
    app.press("Ctrl+Z")
    assert edits(app) == () and parameter_slider.number.text() == "0.5"


def test_a_burst_of_keys_is_one_edit(app):
    app.press("F5", "Right")
    app.watch.presenter_bar.sliders.sliders[ALPHA].slider.setFocus()
    for _ in range(3):
        QTest.keyClick(app.window.focusWidget(), Qt.Key.Key_Right)
    wait_until(lambda: app.frame.config.learner.step_size != 0.5)
    assert edits(app) == ((1, ALPHA, 0.8),)


def test_the_sliders_follow_the_method_and_the_menu_adds_others(app):
    sliders = app.watch.presenter_bar.sliders
    assert "learner.trace_decay" not in sliders.sliders
    app.preset("sarsa-lambda")
    assert "learner.trace_decay" in sliders.sliders
    sliders.more.menu().aboutToShow.emit()
    next(each for each in sliders.more.menu().actions() if each.text() == "Gravity").trigger()
    assert sliders.sliders["env.gravity"].number.text() == "0.0025"


@pytest.mark.parametrize("name", presets())
def test_every_notch_is_allowed(name):
    config = presets()[name].config
    for key, parameter in adjustable(config).items():
        values = notches(parameter, config.flat()[key])
        assert config.flat()[key] in values and len(values) > 1
        assert [parameter.read(value) for value in values] == values


def test_every_slide_names_its_problem(launch):
    app = launch("baird-td")
    app.press("F5")
    assert app.window.heading.text().startswith("Baird's counterexample: TD")
    app.window.go_to("Compare")
    app.window.compare.compare_watched()
    assert app.window.heading.text().startswith("Baird's counterexample: ")
    assert all(each.config.env.title for each in presets().values())
