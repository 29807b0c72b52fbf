"""Words that outgrow their room, and words that are for the window alone."""

from mcgui.gui.shared.widgets import Chooser
from mcgui.plots.labels import wrapped
from tests.gui.driver import wait_until
from tests.gui.test_figure_dialog import for_a_paper


def test_a_cut_title_ends_in_an_ellipsis_and_one_that_fits_is_whole(app, qtbot):
    wait_until(lambda: all(panel.plot for panel in app.grid.panels))
    assert all(panel.chooser.shown_text() == panel.chooser.currentText() for panel in app.grid.panels)
    qtbot.addWidget(chooser := Chooser("View"))
    chooser.offer({"curves": "One-step and 8-step Sarsa (Figure 10.3)"})
    chooser.resize(120, 24)
    assert chooser.shown_text().startswith("One") and chooser.shown_text().endswith("…")


def test_only_a_notice_that_is_cut_offers_the_rest(app):
    notice = app.window.notice
    for text, is_cut in (("Saved.", False), ("A long list of keys. " * 40, True), ("Saved.", False)):
        notice.tell(text, problem=True)
        app.settle()
        assert notice.more_button.isVisible() == is_cut


def test_a_symbol_stays_with_its_value():
    assert wrapped("Sarsa, α = 0.1", 10, len) == ["Sarsa,", "α = 0.1"]


def test_a_paper_gets_the_typed_title_and_no_hint_about_pointing(app, answer, tmp_path):
    app.finish()
    panel = app.grid.second_curve
    wait_until(lambda: "Point at" in panel.caption.text())
    dialog = for_a_paper(app, panel)
    dialog.included["titles"].click()
    (field,) = (each for each in dialog.titles.fields if each.isVisible())
    field.insert("Eight grids")
    assert dialog.caption.toPlainText().startswith("Eight grids") and "Point at" not in dialog.caption.toPlainText()
    path = answer(tmp_path / "figure.svg")
    app.click(dialog.save_button)
    assert "Eight grids" in path.read_text("utf-8") and "pulled apart" not in path.read_text("utf-8")
