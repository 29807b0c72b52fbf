from dataclasses import replace

from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QMenu

import mcgui
from mcgui.gui.shared.figure_dialog import FigureDialog, PlotOption, TableOption, with_distinct_titles
from mcgui.gui.shared.paper import comparison_for_paper
from mcgui.storage.tables import PaperTable
from tests.gui.driver import wait, wait_until
from tests.plots.samples import curves, named_points


def for_a_paper(app, panel):
    next(each for each in panel.findChild(QMenu).actions() if each.text() == "For a paper…").trigger()
    app.settle()
    return app.window.findChild(FigureDialog)


def fixed(columns, caption):
    return TableOption(lambda _: PaperTable(columns, caption))


def drawn(app, dialog):
    wait(0.1)
    app.settle()
    return dialog.preview.picture


def test_a_panel_opens_the_dialog_on_its_own_plot(app, answer, tmp_path):
    app.finish()
    dialog = for_a_paper(app, app.grid.curve)
    assert dialog.caption.toPlainText().startswith("Steps per episode.") and not drawn(app, dialog).isNull()
    assert "(648 features)" in dialog.caption.toPlainText()
    assert [box.text() for box in dialog.plots if box.isChecked()] == ["Steps per episode"]
    assert "Greedy action" in [box.text() for box in dialog.plots]
    answer(tmp_path / "curve")
    app.click(dialog.save_button)
    assert (tmp_path / "curve.pdf").read_bytes().startswith(b"%PDF") and "Exported" in dialog.status.text()


def test_choices_reach_the_preview_and_the_files(app, answer, tmp_path):
    offers = [PlotOption(curves(), settings="Seed 0."), PlotOption(named_points(), chosen=True, settings="Seed 0.")]
    dialog = FigureDialog(
        app.window, app.window.shell, offers, {"Summary": fixed({"Name": ["50%"], "Mean": ["1"]}, "Scores.")}
    )
    dialog.open()
    single = drawn(app, dialog).height()
    dialog.plots[0].click()
    assert drawn(app, dialog).height() > 1.9 * single
    assert dialog.caption.toPlainText() == "(a) Values. (b) Steps per episode. Mean of 10 runs. Seed 0."
    path = answer(tmp_path / "figure.svg")
    for included in (False, True):
        dialog.included["earlier_runs"].setChecked(included)
        app.click(dialog.save_button)
        assert ("previous run" in path.read_text("utf-8")) == included

    app.choose(dialog.font_size, "24")
    assert drawn(app, dialog).isNull() and "smaller font" in dialog.preview.message

    app.choose(dialog.subject, "table")
    path = answer(tmp_path / "summary")
    app.click(dialog.save_button)
    app.click(dialog.copy_button)
    assert r"50\%" in QGuiApplication.clipboard().text() == path.with_suffix(".tex").read_text("utf-8")


def test_long_names_are_shown_whole(app):
    name = "Summary: the first fifty episodes of Sarsa with replacing traces, by step size and trace decay"
    tables = {
        "Short": fixed({"A": ["1"], "Mean": ["3"]}, "First."),
        name: fixed({"B": ["2"], "Mean": ["4"]}, "Second."),
    }
    dialog = FigureDialog(app.window, app.window.shell, [PlotOption(replace(curves(), title=name))], tables)
    dialog.open()
    box = dialog.plots[0]
    assert box.text().split() == name.split() and box.sizeHint().width() <= box.visibleRegion().boundingRect().width()
    app.choose(dialog.subject, "table")
    dialog.tables.setCurrentRow(1)
    short, long = (dialog.tables.visualItemRect(dialog.tables.item(row)) for row in (0, 1))
    assert long.height() > 2 * short.height() and dialog.tables.viewport().rect().contains(long)
    assert "Second." in dialog.source.toPlainText()


def test_it_opens_on_one_part_and_a_slide_keeps_room_for_its_panels(app):
    offers = [PlotOption(curves(), chosen=True, part=part) for part in "aaabb"]
    dialog = FigureDialog(app.window, app.window.shell, offers, {})
    dialog.open()
    assert [box.isChecked() for box in dialog.plots] == [True, True, True, False, False]
    app.choose(dialog.page_size, "A slide")
    assert dialog.page.font_size == 12 and not drawn(app, dialog).isNull()
    dialog.plots[2].click()
    assert dialog.page.font_size == 18
    app.choose(dialog.font_size, "14")
    dialog.plots[2].click()
    assert dialog.page.font_size == 14


def test_compare_writes_its_summary_for_a_paper(app, answer, tmp_path):
    app.press("Ctrl+2")
    app.click(app.window.compare.gallery.watched)
    wait_until(lambda: app.window.compare.settled and app.window.compare.controller.comparison().complete)
    path = answer(tmp_path / "summary.md")
    app.export_menu()["Summary as LaTeX or Markdown…"].trigger()
    app.settle()
    assert path.read_text("utf-8").startswith("| Configuration") and "over 30 runs." in path.read_text("utf-8")


def test_a_grid_of_three_keys_gets_the_columns_that_are_ticked(app):
    vary = {"learner.n": [1, 2], "learner.step_size": [0.2, 0.3, 0.4], "learner.epsilon": [0, 0.1]}
    tables = comparison_for_paper(mcgui.sweep("sarsa", {"run.episodes": 2}, vary=vary, runs=2)).tables
    dialog = FigureDialog(app.window, app.window.shell, [], tables)
    dialog.open()
    app.choose(dialog.subject, "table")
    assert len(tables) == 5 and r"\multicolumn{3}{c}{Step size" in dialog.source.toPlainText()
    assert "Median" not in dialog.source.toPlainText()
    dialog.columns["median"].click()
    assert dialog.source.toPlainText().count("Median") == 4
    dialog.tables.setCurrentRow(4)
    assert not dialog.columns["mean"].isVisible() and "Setting" in dialog.source.toPlainText()


def test_a_save_outlives_the_dialog(app, answer, tmp_path):
    dialog = FigureDialog(app.window, app.window.shell, [PlotOption(curves(), chosen=True)], {})
    dialog.open()
    path = answer(tmp_path / "late.png")
    dialog.save()
    dialog.close()
    wait_until(lambda: not app.window.jobs.files.is_busy)
    assert path.exists() and not app.problems


def test_the_parts_of_a_figure_have_distinct_titles():
    plot = replace(curves(), title="Steps")
    offers = [
        PlotOption(plot, part="Sampled"),
        PlotOption(plot, part="Expected"),
        PlotOption(plot, part="Expected"),
        PlotOption(named_points()),
    ]
    titles = [offer.plot.title for offer in with_distinct_titles(offers)]
    assert titles == ["Steps, Sampled", "Steps, Expected", "Steps, Expected (2)", named_points().title]
