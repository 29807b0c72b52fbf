"""Every entry of the Export menu, in both workspaces, chosen through the menu."""

import threading

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QFileDialog

from mcgui.experiments.study import study
from mcgui.gui.compare import exporting
from mcgui.gui.shared.exports import Export
from mcgui.gui.shared.figure_dialog import FigureDialog
from mcgui.sweeps.files import load_sweep
from tests.gui.driver import wait_until
from tests.gui.test_compare import settled
from tests.gui.test_programs import SHORT, ended

STARTS = {
    "gif": b"GIF8",
    "npz": b"PK",
    "toml": b"format",
    "tex": (b"\\", b"%"),
    "png": b"png",
    "svg": b"svg",
    "pdf": b"pdf",
}
IN_WATCH = {Export.RUN, Export.WEIGHTS, Export.WEIGHTS_CSV, Export.CONFIG}
IN_COMPARE = {Export.COMPARISON, Export.SUMMARY, Export.SUMMARY_FOR_PAPER, Export.RUNS, Export.CONFIG}
OF_A_SCRIPT = {Export.RUN, Export.FILES, Export.CONFIG, Export.EPISODES, Export.EPISODE_GIF, Export.VALUES_GIF}
WATCHED = {
    "sarsa": ("run.episodes", {Export.EPISODES, Export.EPISODE_GIF, Export.VALUES_GIF}),
    "lspi": ("run.iterations", {Export.ITERATIONS, Export.VALUES_GIF}),
    "baird-td": ("run.steps", {Export.ERRORS, Export.DIAGRAM}),
}


@pytest.fixture
def export_all(tmp_path, monkeypatch):
    """Chooses every entry and checks what it made. Returns the texts of the entries and the submenus."""
    chosen = []

    def file_name(parent, title, suggestion, kinds):
        chosen.append(tmp_path / f"{len(chosen)}.{kinds.split('*.')[1].split(')')[0]}")
        return str(chosen[-1]), ""

    def folder_name(*_):
        chosen.append(tmp_path / str(len(chosen)))
        return str(chosen[-1])

    def render(plot, form, **_):
        return form.encode()

    monkeypatch.setattr(QFileDialog, "getSaveFileName", file_name)
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", folder_name)
    monkeypatch.setattr("mcgui.plots.figure.render", render)  # Other tests look at the pictures, which are slow.
    monkeypatch.setattr(
        "mcgui.storage.exports.write_plot_gif", lambda path, plots, **_: list(plots) and path.write_bytes(b"GIF8")
    )

    def choose(app, action):
        before, text = len(chosen), action.text()
        QGuiApplication.clipboard().setText("nothing")
        action.trigger()
        app.settle()
        if app.window.workspace is not app.watch:
            wait_until(lambda: not app.window.compare.exporter.study_queue.is_busy)
        assert not app.problems, text
        if text == "For a paper…":
            (dialog,) = [each for each in app.window.findChildren(FigureDialog) if each.isVisible()]
            QTest.keyClick(dialog, Qt.Key.Key_Escape)
        elif text == "Copy to the clipboard":
            assert QGuiApplication.clipboard().text() != "nothing"
        else:
            (path,) = chosen[before:]
            if text == Export.FILES.text:
                assert [each.name for each in path.iterdir()] == ["q_table.npy"]
            elif path.is_dir():
                assert list(path.glob("*.toml")) and list(path.glob("*.csv")) and list(path.glob("*.pdf")), text
            elif path.suffix == ".csv":
                assert len(path.read_text("utf-8").splitlines()) > 1, text
            else:
                assert path.read_bytes().startswith(STARTS[path.suffix[1:]]), text

    def walk(app, actions):
        texts = set()
        for action in actions:
            if menu := action.menu():
                texts |= walk(app, menu.actions())
            elif not action.isSeparator():
                choose(app, action)
            texts.add(action.text())
        return texts

    def export_all(app):
        texts = walk(app, app.export_menu().values())
        assert {"For a paper…", "PNG picture…", "CSV numbers…", "Copy to the clipboard"} <= texts
        return {each for each in Export if each.text in texts}

    yield export_all
    QGuiApplication.clipboard().clear()


@pytest.fixture
def short_study(app, monkeypatch):
    parts = {name: load_sweep(name, {"run.steps": 20, "run.runs": 2}) for name in ("baird-td", "baird-tdc")}
    parts = {name: type(part)(part.contenders, part.vary, title=name) for name, part in parts.items()}
    monkeypatch.setitem(vars(study("baird")), "sweeps", parts)
    app.press("Ctrl+2")
    return "baird"


@pytest.mark.parametrize("source", WATCHED)
def test_every_export_of_watch(launch, export_all, source):
    app, (budget, its_own) = launch(source), WATCHED[source]
    app.type(budget, "2")
    app.finish()
    assert export_all(app) == IN_WATCH | its_own


def test_every_export_of_a_script(app, export_all, tmp_path):
    (file := tmp_path / "script.py").write_text(SHORT, "utf-8")
    app.window.open(file)
    app.with_agent()
    assert export_all(ended(app)) == OF_A_SCRIPT


def test_every_export_of_a_comparison(app, export_all):
    app.press("Ctrl+2")
    app.window.compare.compare(load_sweep("sarsa", {"run.episodes": 2, "run.runs": 2}))
    settled(app)
    assert export_all(app) == IN_COMPARE | {Export.EPISODES}


@pytest.mark.parametrize("as_article", [False, True])
def test_every_export_of_a_study(app, export_all, short_study, as_article):
    compare = app.window.compare
    (compare.read_study if as_article else app.open_study)(short_study)
    wait_until(lambda: not as_article or all(part.complete for part in compare.document.parts.values()))
    settled(app)
    assert export_all(app) == IN_COMPARE | {Export.STUDY, Export.ERRORS}


def test_no_export_is_left_untried():
    tried = IN_WATCH.union(IN_COMPARE, OF_A_SCRIPT, {Export.STUDY}, *(its_own for _, its_own in WATCHED.values()))
    assert tried == set(Export)


def test_a_studys_export_holds_up_no_save_and_quitting_asks_before_it_stops_it(
    app, short_study, answer, tmp_path, monkeypatch
):
    def endless(study, parts, workers, progress, *_, **__):
        while not threading.Event().wait(0.005):
            progress(0.0)

    monkeypatch.setattr(exporting, "complete_study", endless)
    app.open_study(short_study)
    settled(app)
    answer(tmp_path / "out")
    app.export_menu()[Export.STUDY.text].trigger()
    path = answer(tmp_path / "part.mcgui")
    app.press("Ctrl+S")
    assert path.exists()
    app.close()
    assert app.questions == ["The study is still being run for its export. Quit anyway?"]
