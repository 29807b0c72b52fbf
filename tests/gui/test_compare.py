import random

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLineEdit, QWidget

import mcgui
from mcgui.experiments.study import study
from mcgui.plots.model import Band, Image, Line, Points
from mcgui.sweeps.files import load_sweep
from mcgui.sweeps.plan import RunId
from mcgui.training.presets import preset
from tests.gui.driver import wait, wait_until
from tests.sweeps import SHORT, STEP_SIZES, fingerprint, short_sweep


def settled(app):
    compare = app.window.compare
    app.settle()
    wait_until(lambda: compare.settled)
    app.settle()
    assert not app.problems
    return compare.frame.comparison


def export_study(app):
    app.export_menu()["The whole study, with its report, to a folder…"].trigger()
    wait_until(lambda: not app.window.compare.exporter.study_queue.is_busy)
    settled(app)


def type_into(app, box, text):
    box.setFocus()
    box.selectAll()
    QTest.keyClicks(box, text)
    QTest.keyClick(box, Qt.Key.Key_Return)
    return settled(app)


def click_cell(table, row, modifier=Qt.KeyboardModifier.NoModifier):
    centre = table.visualRect(table.model().index(row, 0)).center()
    QTest.mouseClick(table.viewport(), Qt.MouseButton.LeftButton, modifier, centre)


@pytest.fixture
def compare(app):
    app.press("Ctrl+2")
    app.window.compare.compare(load_sweep("sarsa", SHORT | {"run.runs": 4}, STEP_SIZES))
    settled(app)
    return app.window.compare


def test_what_is_watched_is_compared_from_seed_0_and_varied(app):
    for key, text in (("run.episodes", "10"), ("run.seed", "9")):
        app.type(key, text)
    app.press("Ctrl+2", "Return")
    sidebar = app.window.compare.sidebar
    assert fingerprint(settled(app)) == fingerprint(short_sweep(vary={}, runs=30))
    app.choose(sidebar.vary[0].chooser, "learner.step_size")
    assert settled(app).sweep.axes == {"learner.step_size": [0.125, 0.25, 0.5, 1]}
    app.choose(sidebar.vary[0].form, "log")
    assert type_into(app, sidebar.vary[0].count, "2").sweep.axes == {"learner.step_size": [0.125, 1]}
    app.choose(sidebar.vary[1].chooser, "learner.n")
    shown = type_into(app, sidebar.vary[1].listed, "1, 2")
    assert fingerprint(shown) == fingerprint(short_sweep(vary=shown.sweep.axes, runs=30))

    panel = app.window.compare.panels[1]
    app.choose(panel.chooser, "heat-map")
    settled(app)
    assert panel.plot.of_type(Image)[0].values.ravel().tolist() == shown.standings().estimate.mean.tolist()
    app.click_plot(panel, 1, 0)
    assert app.window.compare.results.chosen == (2,)


def test_an_edit_keeps_the_runs_that_still_count_and_can_be_undone(app, compare):
    before = settled(app)
    after = type_into(app, compare.sidebar.vary[0].listed, "0.1, 0.2")
    assert after.results[RunId(1, 3)] is before.results[RunId(0, 3)]
    assert fingerprint(after) == fingerprint(short_sweep(vary={"learner.step_size": [0.1, 0.2]}))
    compare.undo()
    assert settled(app).results == before.results
    assert compare.sidebar.vary[0].listed.text() == "0.2, 0.5"


def test_a_bad_value_is_explained_in_place(app, compare):
    assert type_into(app, compare.sidebar.vary[0].listed, "0.1, -3").sweep.axes == STEP_SIZES
    assert compare.sidebar.problem.isVisible() and "cannot be -3" in compare.sidebar.problem.text()
    assert type_into(app, compare.sidebar.seeds["run.runs"].editors[0], "0").sweep.runs == 4


def test_configurations_are_added_changed_renamed_and_removed(app, compare):
    sidebar = compare.sidebar
    sidebar.add.menu().aboutToShow.emit()
    sidebar.add.menu().actions()[0].trigger()
    type_into(app, sidebar.form.field("learner.n").editors[0], "4")
    sidebar.names.item(1).setText("<i>four</i>")
    wait(0.01)
    cells = settled(app).sweep.cells
    assert [(cell.label, cell.config.learner.n) for cell in cells[1:3]] == [
        ("Sarsa, α = 0.5", 1),
        ("<i>four</i>, α = 0.2", 4),
    ]
    sidebar.add_config(preset("baird-td").config)
    assert "no common measure" in sidebar.problem.text()
    app.click(sidebar.remove)
    assert fingerprint(settled(app)) == fingerprint(short_sweep())


def test_a_new_name_is_kept_when_another_configuration_is_clicked(app, compare):
    compare.sidebar.add_config(compare.document.sweep.contenders[0].config)
    settled(app)
    names = compare.sidebar.names
    first = names.item(0).text()
    names.editItem(names.item(1))
    QTest.keyClicks(names.findChild(QLineEdit), "Mine")
    click_cell(names, 0)
    wait(0.01)
    assert [each.name for each in settled(app).sweep.contenders] == [first, "Mine"]
    assert names.currentRow() == 0


def test_curves_switch_their_axis_their_band_and_single_runs(app, compare):
    panel = compare.panels[0]
    assert "bootstrap" in panel.plot.of_type(Band)[0].name
    for switch in panel.switches.values():
        app.click(switch)
    settled(app)
    assert panel.plot.x.label == "Training step" and "middle 80%" in panel.plot.note
    assert sum(line.weight == "faint" for line in panel.plot.of_type(Line)) == 8


def test_a_clicked_run_repeats_in_watch(app, compare):
    shown, panel = settled(app), compare.panels[1]
    app.choose(panel.chooser, "distribution")
    settled(app)
    dots = panel.plot.of_type(Points)[1]
    app.click_plot(panel, dots.x[2], dots.y[2])
    assert app.window.workspace is app.watch
    app.finish()
    assert app.ask(lambda session: session.run.rows.tobytes()) == shown.results[RunId(1, 2)].rows.tobytes()

    app.press("Ctrl+2")
    click_cell(compare.results.summary, 0)
    settled(app)
    model = compare.results.summary.texts
    place = model.headings.index("Paired difference")
    assert model.text(0, place) == "reference"
    assert "same seeds" in model.headerData(place, Qt.Orientation.Horizontal, Qt.ItemDataRole.ToolTipRole)
    click_cell(compare.results.runs, 3)
    assert app.settle().config == shown.sweep.config_of(RunId(0, 3))


def test_a_cancelled_comparison_is_saved_reopened_and_continued(app, compare, launch, answer, tmp_path):
    compare.compare(load_sweep("sarsa", SHORT | {"run.runs": 1500}, STEP_SIZES))
    wait_until(lambda: compare.controller.scheduler.results)
    app.press("Space")
    cancelled = settled(app)
    assert not cancelled.complete and compare.toolbar.run.text() == "Continue"
    path = answer(tmp_path / "half.mcgui")
    app.press("Ctrl+S")
    app.close()

    other = launch()
    other.window.open(path)
    assert fingerprint(settled(other)) == fingerprint(cancelled)
    other.press("Space")
    assert fingerprint(settled(other)) == fingerprint(short_sweep(runs=1500))


def test_closing_in_mid_sweep_keeps_the_finished_runs(app, compare, launch):
    compare.compare(load_sweep("sarsa", {"run.runs": 50_000}))
    wait_until(lambda: len(compare.controller.scheduler.results) > 5)
    app.close()
    other = launch()
    other.press("Ctrl+2")
    other.click(other.window.compare.gallery.last)
    assert 5 < len(settled(other).results) < 50_000


def test_a_study_shows_its_figures_part_by_part(app):
    app.press("Ctrl+2")
    compare = app.window.compare
    app.click(compare.gallery.tiles["baird"])
    read = settled(app)
    assert compare.article.isVisible() and all(panel.plot.has_data for panel in compare.article.panels)
    app.click(compare.article.sections["expected"].explore)
    assert settled(app).results == read.results and not compare.article.isVisible()
    app.choose(compare.toolbar.parts, "sampled")
    settled(app)
    assert compare.panels[0].plot.key == "td" and len(compare.panels[0].plot.of_type(Line)) == 8
    app.choose(compare.toolbar.parts, "expected")
    assert settled(app).standings().estimate.mean[0] == pytest.approx(581.355, abs=0.0005)
    type_into(app, compare.sidebar.form.field("learner.discount").editors[0], "0.5")
    assert abs(compare.panels[0].plot.of_type(Line)[-1].y[-1]) < 10
    assert not compare.sidebar.about.isVisible()


def test_tables_and_the_command_are_exported(app, compare, answer, tmp_path):
    for text, lines in (("Summary as CSV…", 2), ("Single runs as CSV…", 8), ("Episodes as CSV…", 80)):
        path = answer(tmp_path / f"{lines}.csv")
        app.export_menu()[text].trigger()
        app.settle()
        assert len(path.read_text("utf-8").splitlines()) == 1 + lines
    path = answer(tmp_path / "config.toml")
    app.export_menu()["Configuration as TOML…"].trigger()
    shown = settled(app)
    assert fingerprint(mcgui.sweep(path)) == fingerprint(shown)
    app.press("Ctrl+Shift+C")
    assert QGuiApplication.clipboard().text() == (
        'mcgui sweep sarsa --set run.episodes=10 --vary "learner.step_size=0.2,0.5" --runs 4'
    )


def test_every_control_has_a_name_and_all_fits_the_smallest_window(app, compare):
    controls = [
        widget
        for parent in (compare, compare.toolbar)
        for widget in parent.findChildren(QWidget)
        if widget.focusPolicy() & Qt.FocusPolicy.TabFocus and widget.window() is app.window
    ]
    assert len(controls) > 40
    assert [widget for widget in controls if not (widget.focusProxy() or widget).accessibleName()] == []
    assert (app.window.width(), app.window.height()) == (1280, 720)
    assert compare.results.summary.horizontalScrollBar().maximum() == 0


def test_a_whole_study_is_exported_with_parts_that_were_never_shown(app, answer, tmp_path, monkeypatch):
    app.press("Ctrl+2")
    folder = answer(tmp_path / "out")
    parts = {name: load_sweep(name, SHORT) for name in ("sarsa", "q-learning")}
    monkeypatch.setitem(vars(study("baird")), "sweeps", parts)
    app.open_study("baird")
    export_study(app)
    assert {path.name for path in folder.glob("q-learning-curves.*")} == {
        f"q-learning-curves.{form}" for form in ("png", "svg", "pdf", "csv")
    }
    assert (folder / "report.html").read_text("utf-8").count("1 run, on seed 0") == 2


@pytest.mark.parametrize(
    ("source", "changes"), [("sarsa", {"run.episodes": 2, "env.max_steps": 300}), ("baird-td", {})]
)
def test_a_random_walk_ends_with_the_results_of_what_the_form_shows(app, source, changes):
    app.press("Ctrl+2")
    compare, chance = app.window.compare, random.Random(0)
    compare.compare(load_sweep(source, changes | {"run.runs": 2}))
    sidebar, keys = compare.sidebar, ["", "learner.step_size", "learner.discount", "learner.expected", "learner.n"]

    def choose(chooser, among=None):
        offered = [chooser.itemData(index) for index in range(chooser.count())]
        if chooser.isVisible():
            app.choose(chooser, chance.choice([key for key in offered if among is None or key in among]))

    moves = [
        lambda: choose(chance.choice(sidebar.vary).chooser, keys),
        lambda: choose(chance.choice(sidebar.vary).form),
        lambda: choose(sidebar.measure),
        lambda: choose(chance.choice(compare.panels).chooser),
        lambda: chance.choice(list(compare.panels[0].switches.values())).click(),
        lambda: compare.results.summary.selectRow(chance.randrange(4)),
        lambda: sidebar.add_config(sidebar.sweep.contenders[0].config),
        sidebar.remove.click,
        compare.toggle,
        compare.undo,
    ]
    for _ in range(120):
        chance.choice(moves)()
        wait(chance.choice([0, 0, 0.03]))
    settled(app)
    compare.controller.run()
    assert fingerprint(settled(app)).keys() == (expected := mcgui.sweep(sidebar.sweep)).results.keys()
    assert compare.frame.comparison.by_cell[-1].rows.tobytes() == expected.by_cell[-1].rows.tobytes()


def test_a_third_key_is_offered_once_two_are_varied(app, compare):
    _, second, third = compare.sidebar.vary
    assert not third.isVisible()
    app.choose(second.chooser, "learner.limit_is_terminal")
    assert third.isVisible() and third.chooser.findData("learner.step_size") < 0
    app.choose(third.chooser, "learner.n")
    assert list(settled(app).sweep.vary) == ["learner.step_size", "learner.limit_is_terminal", "learner.n"]
    app.choose(second.chooser, "")
    assert list(settled(app).sweep.vary) == ["learner.step_size", "learner.n"] and second.key == "learner.n"


def test_the_summary_of_three_keys_fits_and_a_tooltip_has_what_gave_way(app):
    vary = {"learner.step_size": [0.1234567, 50], "learner.initial_value": [-123.456], "learner.epsilon": [0.0123, 0]}
    app.window.resize(1280, 720)
    app.press("Ctrl+2")
    app.window.compare.compare(load_sweep("sarsa", {"run.runs": 3, "run.episodes": 2, "env.max_steps": 3000}, vary))
    settled(app)
    table = app.window.compare.results.summary
    hidden = [each for place, each in enumerate(table.texts.headings) if table.isColumnHidden(place)]
    assert table.horizontalScrollBar().maximum() == 0 and "Time" in hidden and "Mean" not in hidden
    assert all(f"{each}: " in table.texts.index(0, 0).data(Qt.ItemDataRole.ToolTipRole) for each in hidden)
