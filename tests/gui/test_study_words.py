from mcgui.experiments.study import study
from mcgui.sweeps.figures import BOOK
from tests.gui.test_compare import export_study, settled, type_into


def words_on_show(compare):
    plots = [panel.plot for panel in compare.panels]
    words = [panel.chooser.itemText(i) for panel in compare.panels for i in range(panel.chooser.count())]
    words += [text for plot in plots for text in (plot.title, plot.note, *(each.name for each in plot.legend()))]
    return " | ".join([*words, compare.frame.findings, compare.sidebar.about.text(), compare.toolbar.title.text()])


def test_editing_n_leaves_nothing_of_the_books_figure_in_the_window_or_the_report(app, answer, tmp_path, monkeypatch):
    whole = study("n-steps")
    monkeypatch.setitem(vars(whole), "sweeps", {"part": whole.sweeps["one-and-eight"]})
    app.press("Ctrl+2")
    compare = app.window.compare
    app.open_study("n-steps")
    type_into(app, compare.sidebar.seeds["run.runs"].editors[0], "3")
    old = ("n = 1", "Figure 10.3", "against eight", BOOK)
    assert all(words in words_on_show(compare) for words in old)
    type_into(app, compare.sidebar.form.field("learner.n").editors[0], "4")
    assert "n = 4" in words_on_show(compare) and not any(words in words_on_show(compare) for words in old)

    folder = answer(tmp_path / "out")
    export_study(app)
    page = (folder / "report.html").read_text("utf-8")
    assert "n = 4" in page and not any(words in page for words in (*old, "overshoot"))


def test_a_title_follows_the_axis_of_its_curves(app):
    app.press("Ctrl+2")
    compare = app.window.compare
    app.open_study("trace-decay")
    type_into(app, compare.sidebar.seeds["run.runs"].editors[0], "3")
    panel = compare.panels[1]
    for by_step in (False, True):
        panel.switches["against"].click()
        settled(app)
        shown = (panel.chooser.currentText(), panel.plot.title, panel.plot.key.replace("-", " "))
        assert ["by step" in words for words in shown] == [by_step] * 3
