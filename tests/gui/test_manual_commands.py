"""Every menu entry, button and key that the manual names is there, and does what the manual says.

The Export menus are in test_exporting.py. The buttons of the agent's panel, the triad and the chain editor are clicked
in those parts' own tests.
"""

import re
from pathlib import Path

import numpy as np
import pytest
from PySide6.QtGui import QGuiApplication
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QDialog, QInputDialog, QLineEdit, QListWidget

from mcgui.core.capabilities import Has
from mcgui.gui.manual import Manual
from mcgui.gui.watch import agent_controller
from mcgui.storage.saved_runs import read_run
from mcgui.sweeps.files import load_sweep
from mcgui.sweeps.saved import read_comparison
from tests.gui.controls import button, choose, entries, submenu
from tests.gui.driver import wait, wait_until
from tests.gui.test_agents import text as agent_text
from tests.gui.test_compare import settled, type_into
from tests.gui.test_swarm import open_swarm, trained
from tests.sweeps import SHORT, STEP_SIZES

ROOT = Path(__file__).parents[2]
PAGES = {path.name: path.read_text("utf-8") for path in [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]}
MANUAL = " ".join(" ".join(PAGES.values()).split())
SOURCE = "\n".join(path.read_text("utf-8") for path in (ROOT / "mcgui").rglob("*") if path.suffix in (".py", ".toml"))


def menu_paths(text):
    """Each mention of a menu entry, with whatever words follow it in its sentence."""
    return {found.strip() for found in re.findall(r"(?=\b(\w+ ▸ [^*|.,:;()\"<\n]+))", text)}


def exists(path, window):
    """Whether the words begin with a path to an entry. It may start at any menu, as the manual's "Drive ▸" does."""
    first, _, rest = path.partition(" ▸ ")
    menus = [submenu(entry, window) for entry in entries(window.menuBar()).values()]
    menus += [inner for menu in menus for entry in entries(menu).values() if (inner := submenu(entry, window))]
    starts = [menu for menu in menus if menu.title().replace("&", "").endswith(first)]
    return any(re.match(rf"{re.escape(name)}\b", rest) for menu in starts for name in entries(menu))


def test_every_menu_entry_that_the_manual_or_a_message_names_exists(app):
    paths = menu_paths(MANUAL) | menu_paths(SOURCE)
    assert len(paths) > 10 and not [path for path in paths if not exists(path, app.window)]
    assert not any(exists(path, app.window) for path in ("File ▸ Print", "Edit ▸ Save", "Tools ▸ Open"))


def test_every_name_in_bold_is_a_text_of_the_window():
    pages = [PAGES[f"{name}.md"] for name in ("tour", "lecturing", "mechanisms", "exporting", "chains", "own-agents")]
    pages.append(PAGES["comparing.md"].partition("## In the window")[2].partition("\n## ")[0])
    bold = {" ".join(each.split()) for page in pages for each in re.findall(r"\*\*(.+?)\*\*(?!\*)", page, re.S)}
    names = {each.replace("\\", "") for each in bold if not (each[0].islower() or re.search(r"[.▸]|^F\d$|^.$", each))}
    names -= {"Step size α"}  # Put together from a parameter's label and its symbol.
    texts = SOURCE.replace("&", "")
    assert len(names) > 25 and not [name for name in names if f'"{name}' not in texts]


def test_every_key_that_the_manual_names_is_pressed_in_this_file():
    keys = set(re.findall(r"\b(?:(?:Ctrl|Shift|Alt)\+)+\w+|\bF\d\b", MANUAL))
    table = PAGES["tour.md"].partition("## Keys")[2].partition("\n## ")[0]
    keys |= set(re.findall(r"(?<=[ `])[A-Z\[\]](?=[ ,`])", table))
    pressed = " ".join(re.findall(r"press\((.*?)\)", Path(__file__).read_text("utf-8")))
    assert len(keys) > 25 and not [key for key in keys if f'"{key}"' not in pressed]


@pytest.fixture
def app(launch, tmp_path):
    (source := tmp_path / "short.toml").write_text('preset = "q-learning"\nenv.max_steps = 40\nrun.episodes = 5\n')
    app = launch(source)
    yield app
    QGuiApplication.clipboard().clear()
    assert not app.problems


def test_the_keys_that_drive_a_run(app, monkeypatch):
    assert app.press("Right", "Right", "Left").step == 1
    app.press("E")
    assert app.stopped().step == 40
    assert app.press("Space").running and not app.press("Space").running
    usual = app.press("]").pace
    assert app.press("]").pace > usual == app.press("[").pace
    assert app.press("F").pace == np.inf
    app.press("Space")
    assert app.stopped().step == 200
    assert (app.press("Home").step, app.press("End").step) == (0, 200)
    for typed, step in (("57", 57), ("e3", 81)):
        monkeypatch.setattr(QInputDialog, "getText", lambda *_, typed=typed: (typed, True))
        assert app.press("Ctrl+G").step == step
    assert [app.press("Ctrl+R").head, app.press("Ctrl+Z").head, app.press("Ctrl+Shift+Z").head] == [0, 200, 0]


def test_the_buttons_that_drive_a_run(app):
    assert app.click(button(app.window, "Step")).step == 1
    app.click(button(app.window, "Episode"))
    assert app.stopped().step == 40
    app.press("F")
    app.click(button(app.window, "Run"))
    assert app.stopped().step == 200
    app.click(button(app.window, "Continue"))
    assert (app.stopped().step, app.frame.config.run.budget) == (400, 10)
    assert app.click(button(app.window, "Reset")).head == 0


def test_esc_cancels_a_long_seek(app):
    def endless(session):
        session.activity = "Going far"
        while not session._interrupted():
            pass

    app.watch.worker.seek(endless)
    wait_until(lambda: "Esc cancels" in app.watch.timeline.status.text())
    assert app.press("Esc").step == 0 and not app.watch.worker.activity


def test_the_keys_of_the_hill(app):
    car = app.grid.car
    app.press("I", "Right")
    assert app.watch.inspector.isVisible() and app.frame.inspection
    app.press("I")
    assert not app.watch.inspector.isVisible()
    assert app.frame.scene.learned and not app.press("V").scene.learned
    assert not app.frame.scene.ghost
    app.press("G")
    wait_until(lambda: app.frame.scene.ghost)
    app.press("T")
    assert car.user_drive.caption.startswith("Test drive")
    app.press("D")
    assert car.user_drive.name == "you"
    for key in ("Return", "Enter"):  # The second is the keypad's.
        race = car.user_drive
        app.press(key)
        wait_until(lambda race=race: car.user_drive is not race)
        assert car.user_drive.name == "you"
    app.press("Esc")
    assert car.user_drive is None
    entries(button(app.grid, "Drive").menu())["Drive it yourself"].trigger()
    assert app.settle().step == 1 and car.user_drive.name == "you"


def test_the_keys_and_buttons_of_a_plot(app):
    app.finish()
    panel = app.grid.curve
    panel.plot_2d.setFocus()
    app.press("M")
    assert not app.grid.map.isVisible()
    app.press("Esc")
    assert app.grid.map.isVisible()
    app.press("+")
    assert panel.plot_2d.zoomed
    app.press("-")
    assert not panel.plot_2d.zoomed
    app.press("+", "0")
    assert not panel.plot_2d.zoomed
    app.press("+")
    app.click(button(panel, "Fit"))
    assert not panel.plot_2d.zoomed
    panel.plot_2d.setFocus()
    was_log = panel.shown.y.log
    app.press("L", "Shift+L")
    assert panel.shown.y.log != was_log and panel.shown.x.log
    app.click(button(panel, "Log"))
    assert panel.shown.y.log == was_log

    app.grid.map.plot_2d.setFocus()
    app.press("Shift+Right", "Shift+Up", "Return")
    assert app.frame.step == 200 and app.ask(lambda session: session.timeline.series[-1].state)
    app.click(button(app.grid.map, "3D"))
    surface = app.grid.map.surface
    angles = surface.angles
    surface.setFocus()
    app.press("Shift+Left")
    assert surface.isVisible() and surface.angles != angles and app.frame.step == 200


@pytest.mark.parametrize("title", ["What the last update did", "Error against V*"])
def test_a_plots_title_is_a_menu_of_views(app, title):
    app.press("Right")
    chooser = app.grid.map.chooser
    view = chooser.itemData(chooser.findText(title))
    app.choose(chooser, view)
    wait_until(lambda: app.grid.map.plot.key == view and app.grid.map.plot.has_data)


@pytest.mark.parametrize("by_key", [True, False])
def test_saving_opening_and_quitting(app, answer, tmp_path, by_key):
    app.press("Right", "Right")
    path = answer(tmp_path / "run.mcgui")
    app.press("Ctrl+S") if by_key else choose(app, "File ▸ Save")
    assert read_run(path).timeline.head == 2 and app.preset("sarsa").head == 0
    assert (app.press("Ctrl+O") if by_key else choose(app, "File ▸ Open")).head == 2
    app.preset("sarsa")
    assert choose(app, f"File ▸ Open recent ▸ {path}").head == 2
    app.press("Ctrl+Q") if by_key else choose(app, "File ▸ Quit")
    assert not app.window.isVisible()


def test_copying_as_a_command_and_as_python(app):
    app.finish()
    choose(app, "Edit ▸ Copy as command")
    assert QGuiApplication.clipboard().text().startswith("mcgui train q-learning")
    choose(app, "Edit ▸ Copy as Python")
    exec(QGuiApplication.clipboard().text(), made := {})
    assert np.array_equal(made["result"].weights["weights"][0], app.ask(lambda each: each.run.weights()["weights"]))


def test_making_opening_and_checking_an_agent(app, answer, tmp_path, monkeypatch):
    monkeypatch.setattr(agent_controller, "open_in_editor", (edited := []).append)
    starter = answer(tmp_path / "starter.py")
    choose(app, "File ▸ New agent ▸ Like this one: Q-learning")
    assert app.with_agent().config.learner.title == "starter.py" and edited == [starter]
    answer(tmp_path / "first.py").write_text(agent_text())
    choose(app, "File ▸ Open your program")
    wait_until(lambda: app.frame.config.learner.title == "first.py")
    answer(tmp_path / "second.py").write_text(agent_text(tilings="1"))
    app.press("Ctrl+Shift+O")
    wait_until(lambda: app.frame.config.learner.title == "second.py")
    app.finish_running()
    app.press("Ctrl+K")
    wait_until(lambda: app.frame.inspection and app.frame.step == 1)
    assert Has.OWN_CODE not in app.click(button(app.watch, "Use built-in")).config.offers


@pytest.mark.parametrize(
    ("ask", "page"),
    [
        (lambda app: app.press("F1"), "comparing"),
        (lambda app: app.press("Shift+F1"), "methods/q-learning"),
        (lambda app: choose(app, "Help ▸ This method"), "methods/q-learning"),
    ],
)
def test_help_is_on_what_is_shown_or_on_the_method(app, ask, page):
    app.press("Ctrl+2")
    ask(app)
    assert app.window.findChild(Manual).view.page == page


def test_presenting(app):
    choose(app, "View ▸ Presentation")
    assert app.window.presenting
    next(reversed(entries(button(app.watch, "Panels").menu()).values())).trigger()
    assert not app.grid.second_curve.isVisible()
    sliders = button(app.watch, "Sliders").menu()
    entries(sliders)["Gravity"].trigger()
    assert entries(sliders)["Gravity"].isChecked()
    app.press("Esc")
    assert not app.window.presenting and app.grid.second_curve.isVisible()
    app.press("F5")
    assert app.window.presenting


def test_racing_a_rival(app):
    choose(app, "Run ▸ Drive ▸ Race a rival ▸ Sarsa(λ)")
    assert app.frame.running
    wait_until(lambda: app.frame.scene.rival)
    assert app.frame.scene.rival.name == "Sarsa(λ)"
    assert app.press("Shift+R").scene.rival is None
    for ask in (
        lambda: app.press("R"),
        lambda: choose(app, "Run ▸ Drive ▸ Race a rival ▸ This run with a setting changed"),
    ):
        ask()
        dialog = next(each for each in app.window.findChildren(QDialog) if each.isVisible())
        frame = app.click(button(dialog, "Run side by side"))
        assert frame.running
        wait_until(lambda: app.frame.scene.rival)
        app.window.activateWindow()
        QTest.qWaitForWindowActive(app.window)
        assert choose(app, "Run ▸ Drive ▸ Race a rival ▸ No rival").scene.rival is None


def test_the_keys_of_the_swarm(app):
    swarm = trained(open_swarm(app, 5))
    app.press("S")
    assert app.watch.isVisible()
    choose(app, "Run ▸ Drive ▸ A hundred seeds at once")
    playing = swarm.playing
    app.press("Space")
    assert swarm.isVisible() and swarm.playing != playing
    if swarm.playing:
        app.press("Space")
    for key, episode in (("End", 5), ("Left", 4), ("Home", 1), ("Right", 2)):
        app.press(key)
        assert swarm.canvas.episode.number == episode
    app.press("Down", "Down", "Up")
    seed = swarm.canvas.pointed
    assert seed == swarm.canvas.episode.seeds[0]
    app.press("Return")
    assert (app.stopped().config.run.seed, app.frame.episode) == (seed, 2)


@pytest.mark.parametrize(("skipping", "episode"), [(True, 5), (False, 4)])
def test_the_swarm_skips_ahead(app, skipping, episode):
    swarm = trained(open_swarm(app, 5))
    if not skipping:
        button(swarm, "Skip ahead").click()
    app.press("Home", "Right", "Right")
    if not swarm.playing:
        app.press("Space")
    wait_until(lambda: swarm.canvas.episode.number != 3)
    assert swarm.canvas.episode.number == episode


def test_the_keys_and_buttons_of_compare(app, answer, tmp_path):
    app.press("Ctrl+2")
    compare = app.window.compare
    app.click(compare.gallery.watched)
    assert settled(app).sweep.cells[0].config.learner.kind == "q-learning"
    compare.compare(load_sweep("sarsa", SHORT | {"run.runs": 2}, STEP_SIZES))
    settled(app)
    type_into(app, compare.sidebar.vary[0].listed, "0.1")
    compare.panels[0].plot_2d.setFocus()
    app.press("Ctrl+Z")
    assert settled(app).sweep.axes == STEP_SIZES
    app.press("Ctrl+Shift+Z")
    assert settled(app).sweep.axes == {"learner.step_size": [0.1]}

    entries(button(compare, "+ Add").menu())["A copy of this one"].trigger()
    assert len(settled(app).sweep.cells) == 2
    names = compare.sidebar.findChild(QListWidget)
    names.setFocus()
    app.press("F2")
    QTest.keyClicks(names.findChild(QLineEdit), "Mine")
    app.press("Return")
    wait(0.01)
    assert settled(app).sweep.cells[1].label.startswith("Mine")

    panel = compare.panels[0]
    for name in ("By step", "Spread", "Runs"):
        before = panel.plot
        app.click(button(panel, name))
        settled(app)
        assert (panel.plot.x, panel.plot.note, len(panel.plot.layers)) != (before.x, before.note, len(before.layers))
    path = answer(tmp_path / "two.mcgui")
    app.press("Ctrl+S")
    assert len(read_comparison(path).sweep.cells) == 2
    app.press("Ctrl+1")
    assert app.watch.isVisible()
