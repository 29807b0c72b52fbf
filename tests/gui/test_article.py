import pytest
from PySide6.QtWidgets import QLabel

import mcgui
from mcgui.experiments.study import study
from mcgui.gui.compare.article import Article
from mcgui.gui.compare.controller import Frame
from mcgui.gui.compare.toolbar import ARTICLE
from mcgui.gui.shared.figure_dialog import FigureDialog
from mcgui.sweeps.figures import draw_figure
from mcgui.sweeps.summary import findings, summary_columns
from tests.gui.driver import wait, wait_until


@pytest.fixture
def read(app, qtbot):
    article = Article(app.window.compare._shell)
    qtbot.addWidget(article)
    article.resize(1264, 634)
    article.show()

    def read(name, parts):
        article.show_study(study(name))
        for part in parts:
            result = mcgui.sweep(study(name).sweeps[part], runs=2)
            drawings = [draw_figure(result, figure) for figure in article.figures(part)]
            article.show_frame(part, Frame(result, None, drawings, summary_columns(result), " ".join(findings(result))))
        wait_until(lambda: article.settled)
        return article

    return read


def in_view(article, widget):
    return widget.isVisible() and article.viewport().rect().contains(widget.mapTo(article, widget.rect().bottomRight()))


def test_all_five_surfaces_are_in_view_and_one_row_is_a_sentence(read):
    article = read("cost-to-go", ["run"])
    assert [panel.shown.surface for panel in article.panels if in_view(article, panel)] == [True] * 5 + [False]
    section = article.sections["run"]
    assert not section.table.isVisible() and "A near-optimal policy takes 97.7" in section.findings.text()


def test_figures_keep_their_height_beside_a_long_text(app):
    article = Article(app.window.compare._shell)
    article.show_study(study("baird"))
    article.resize(1264, 634)
    article.show()
    wait_until(lambda: article.settled)
    section, height = article.sections["sampled"], article.panels[0].height()
    section.explore.setFixedHeight(1500)
    article.set_presenting(True)
    wait_until(lambda: section.height() > 1500)
    wait(0.05)
    assert article.panels[0].height() == height
    article.deleteLater()


def test_the_batch_study_opens_on_the_optimal_values(read):
    article = read("batch-methods", ["without-noise"])
    assert article.panels[0].plot.key == "optimal" and in_view(article, article.panels[0])


def test_every_part_has_its_figures_named_lines_and_finding(read, qtbot):
    article = read("baird", ["sampled", "expected"])
    figures = [figure for sweep in study("baird").sweeps.values() for figure in sweep.figures]
    assert [panel.plot.key for panel in article.panels] == [figure.key for figure in figures]
    assert [panel.plot.direct_labels for panel in article.panels] == [each.view != "distribution" for each in figures]
    section = article.sections["expected"]
    assert "Best: emphatic TD" in section.findings.text() and section.table.verticalScrollBar().maximum() == 0
    with qtbot.waitSignal(article.explored) as explored:
        section.explore.click()
    assert explored.args == ["expected"]


def test_an_article_counts_and_exports_every_part_and_can_be_returned_to(app):
    app.press("Ctrl+2")
    compare = app.window.compare
    compare.read_study("baird")
    wait_until(lambda: compare.settled and compare.document.parts["expected"].complete)
    assert compare.toolbar.status.text() == "404 runs, all done" and compare.toolbar.parts.currentData() == ARTICLE
    assert {"Sampled steps", "Expected sweeps", "For a paper…"} <= set(app.export_menu())
    app.export_menu()["For a paper…"].trigger()
    dialog = app.window.findChild(FigureDialog)
    assert {"Sampled steps", "Expected sweeps"} <= {each.text() for each in dialog.findChildren(QLabel)}
    dialog.close()
    app.choose(compare.toolbar.parts, "sampled")
    assert compare.sidebar.isVisible() and compare.sidebar.sweep.runs == 100 and compare.file_stem() == "baird-sampled"
    runs = compare.document.parts["sampled"].results
    app.choose(compare.toolbar.parts, ARTICLE)
    assert compare.article.isVisible() and all(
        run is runs[place] for place, run in compare.document.parts["sampled"].results.items()
    )
    app.choose(compare.toolbar.parts, "sampled")
    compare.sidebar.seeds["run.runs"].edited.emit("run.runs", 2)
    assert compare.toolbar.parts.findData(ARTICLE) < 0
