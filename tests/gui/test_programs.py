"""A student's own script or notebook in the real window."""

import json
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from PIL import Image as Pillow
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from mcgui.gui.compare import editing
from mcgui.gui.compare.sidebar import Sidebar
from mcgui.gui.shared.file_watcher import FileWatcher
from mcgui.gui.swarm import seeds
from mcgui.gui.watch.documents import awaiting_document
from mcgui.gui.watch.program_fields import OptionsDialog
from mcgui.plots.model import Image, Line
from mcgui.students import programs, recording, snapshots
from mcgui.training.presets import preset
from tests.checking import test_scripts
from tests.checking.students import edited
from tests.gui import driver
from tests.gui.driver import wait_until
from tests.gui.test_agents import finished, said, saved

SCRIPT = (Path(__file__).parent / "programs" / "my_q_learning.py").read_text("utf-8")
SHORT = SCRIPT.replace("EPISODES = 4000", "EPISODES = 5").replace("steps=1000", "steps=100")
THROTTLE = """\
import gymnasium
env = gymnasium.make("MountainCarContinuous-v0")
while True:
    (state, _), done = env.reset(), False
    while not done:
        state, _, arrived, cut, _ = env.step([0.5 if state[1] > 0 else -0.5])
        done = arrived or cut
"""


@pytest.fixture
def file(tmp_path):
    return tmp_path / "my script.py"


@pytest.fixture
def watching(launch, file, monkeypatch):
    """Opens a window as `mcgui FILE` does."""

    def start(text=SHORT, path=file):
        path.write_text(text, "utf-8")
        with monkeypatch.context() as patch:
            patch.setattr(driver, "open_document", lambda _: awaiting_document(path))
            app = launch()
        app.window.open(path)
        return app

    return start


def ended(app):
    wait_until(lambda: app.frame.step)
    app.finish_running()
    said(app, "Ended")
    return app


def test_check_goes_to_a_scripts_wrong_step(watching):
    app = ended(watching(edited(test_scripts.SCRIPT, test_scripts.SKIPS, ("range(300)", "range(40)"))))
    own = app.frame.config
    app.press("Ctrl+K")
    assert "line 18" in said(app, "Differs")
    assert app.settle().step == 200 and "expected" in app.watch.inspector.page.toPlainText()
    assert app.click(app.watch.agent_panel.buttons["leave"]).config == own


def drawn(app):
    """The map's plot, once the panel has caught up with the frame."""
    app.settle()
    wait_until(lambda: app.grid.map.plot and app.frame.details.plots.get(app.grid.views[0]))
    return app.frame.details.plots[app.grid.views[0]]


def cells(plot):
    return plot.of_type(Image)[0].values


def shows(app, table):
    """Whether the map has values of this table. That of a typed expression is sampled, and not drawn cell by cell."""
    return cells(drawn(app)).any() and np.isin(cells(drawn(app)), table).all()


def type_values(app, text):
    editor = app.watch.agent_panel.values.editor
    editor.setFocus()
    editor.selectAll()
    QTest.keyClick(editor, Qt.Key.Key_Delete)
    QTest.keyClicks(editor, text)
    QTest.keyClick(editor, Qt.Key.Key_Return)
    return app.settle()


def test_a_script_is_shown_under_its_own_name_from_first_to_last(watching, file):
    app = watching()
    watch, form = app.watch, app.watch.form
    assert watch.toolbar.preset.currentText() == file.name and file.name in app.window.windowTitle()
    ended(app)
    assert (app.frame.step, watch.toolbar.preset.currentText()) == (500, file.name)
    assert watch.timeline.status.text().startswith("Episode 5  ·") and np.ptp(cells(drawn(app))) > 0
    assert watch.agent_panel.values.editor.text().startswith("Q[cell(state)")
    wait_until(lambda: "episode 0: 100 steps" in watch.agent_panel.printed.toPlainText())
    assert [*form.sections["program"].fields][:3] == ["program.alpha", "program.gamma", "program.epsilon"]
    assert set(form.sections["env"].fields) == {"env.goal", "env.max_steps", "env.force", "env.gravity"}
    assert not (form.sections["env"].chooser.isEnabled() or watch.toolbar.run.isEnabled() or app.problems)
    assert app.press("Space").step == 500 and "its own end" in app.problems.pop()

    app.type("program.episodes", "2")
    assert app.press("Space") and app.stopped().step == 200
    assert app.press("Ctrl+Z").step == 500
    assert any(text.startswith(f"{file.name}  ·  5 episodes") for text, _ in app.recent())
    assert app.preset("q-learning").config == preset("q-learning").config
    assert watch.toolbar.preset.findText(file.name) < 0 and not app.problems


def test_constants_keep_their_names_and_are_not_taken_for_a_schedule(watching):
    app = watching(f"train_episodes, train = 1, 2\nprint(train, train_episodes)\n{SHORT}")
    wait_until(lambda: app.frame.step)
    app.settle()
    field = app.watch.form.field("program.train")
    assert (field.parameter.label, field.remark.text()) == ("train", "") and not app.problems


def test_a_step_shows_the_update_and_stepping_back_changes_nothing(watching):
    app = ended(watching())
    last = cells(drawn(app))
    app.press("Home", "Right")
    before, after = (np.array([row[1:] for row in table.rows]) for table in app.frame.inspection.choices)
    assert [name for name, _ in app.frame.inspection.facts] == ["S", "A", "R", "S′"]
    assert not before.any() and sorted(after[0]) == [-0.1, 0, 0]
    app.press("End")
    assert np.array_equal(cells(drawn(app)), last) and not app.problems


def test_values_that_were_not_recorded_are_never_made_up(watching, monkeypatch):
    monkeypatch.setattr(recording, "REPLAY_SECONDS", -1)
    app = watching()
    wait_until(lambda: app.frame.step > 5)
    early, early_map = app.press("Space").step, cells(drawn(app))
    app.press("F", "Space")
    app.stopped()
    app.watch.commands["inspector"].setChecked(True)
    app.watch.controller.seek(early + 1)
    app.ask(lambda session: [session.run.recording.maps.pop(early + 1, None), session.run.recording._answers.clear()])
    app.grid.map.pointed.emit((-0.5, 0.0))
    plot = drawn(app)
    assert str(plot.moment) == f"step {early}" and f"values of step {early}." in plot.note
    assert np.allclose(cells(plot), early_map) and app.frame.scene.learned is None
    assert not app.frame.inspection.choices and "not recorded" in app.watch.inspector.page.toPlainText()
    app.click_plot(app.grid.map, -0.5, 0.0)
    (line,) = app.settle().details.plots["pinned"].of_type(Line)
    assert np.isnan(line.y[line.x < 500]).all() and line.y[-1] < 0 and not app.problems


def test_an_agents_weights_are_not_made_up_either(launch, file, monkeypatch):
    monkeypatch.setattr(recording, "REPLAY_SECONDS", -1)
    app = launch("q-learning")
    app.type("run.episodes", "2")
    finished(app, file)
    app.choose(app.grid.second_curve.chooser, "weights")
    before = app.frame.details.plots["weights"].of_type(Line)
    step = app.press("I", "Left", "Left").step
    after = app.frame.details.plots["weights"].of_type(Line)
    assert before and all(np.array_equal(old.y, new.y) for old, new in zip(before, after, strict=True))
    assert f"step {step:,} were not recorded" in drawn(app).note
    assert not (len(app.frame.inspection.indices) or app.frame.inspection.choices or app.problems)


def test_an_expression_is_taken_in_mid_run_and_its_error_shown_in_place(watching, file):
    app = ended(watching())
    field, found = app.watch.agent_panel.values, cells(drawn(app))
    assert type_values(app, "2 * Q[cell(state)]").step == 500
    assert shows(app, 2 * found)
    type_values(app, "Q[")
    assert "not Python" in field.remark.text() and shows(app, 2 * found)
    type_values(app, "R[cell(state)]")
    assert "NameError" in field.remark.text() and field.editor.text() == "R[cell(state)]"
    assert app.grid.views == ("actions", "steps", "visits")
    type_values(app, "Q[cell(state)].max()")
    assert drawn(app).key == "critic" and shows(app, -found) and "Error" not in field.remark.text()
    saved(app, lambda: file.write_text(f"{SHORT}# Again."))
    assert field.editor.text() == "Q[cell(state)].max()" and shows(app, -found)
    type_values(app, "")
    assert drawn(app).key == "cost-to-go" and np.array_equal(cells(drawn(app)), found) and not app.problems


def test_without_values_the_actions_and_visits_are_shown_and_a_real_episode_is_replayed(watching):
    app = watching(THROTTLE)
    wait_until(lambda: app.frame.step)
    app.press("F")
    wait_until(lambda: app.frame.episode > 3 and "replaying" in app.frame.scene.caption)
    _, velocities, throttles = app.frame.scene.drive.path[:-1].T
    assert len(throttles) and np.array_equal(throttles, np.where(velocities > 0, 0.5, -0.5))
    shown = app.frame.details
    wait_until(lambda: app.frame.details is not shown)
    assert "policy" not in app.frame.scene.caption
    app.press("Space")
    assert app.grid.views == ("actions", "steps", "visits")
    taken = cells(drawn(app))
    assert np.nanmin(taken[:, 31:]) == 0.5 and np.nanmax(taken[:, :29]) == -0.5
    assert "has not found its values" in app.watch.agent_panel.values.remark.text() and not app.problems


def test_saving_a_data_file_runs_it_again_with_the_users_settings(watching, file):
    (data := file.with_name("rate.txt")).write_text("0.5")
    app = ended(watching(SHORT.replace("ALPHA = 0.1", 'ALPHA = float(open("rate" + ".txt").read())')))
    app.type("program.episodes", "1")
    app.press("Space")
    app.stopped()
    assert saved(app, lambda: data.write_text("0.25")).step == 100
    assert any(line.earlier for line in app.grid.curve.plot.of_type(Line))
    app.press("Home", "Right")
    assert min(app.frame.inspection.choices[1].rows[0][1:]) == -0.25 and not app.problems


def test_a_notebook_fails_at_its_cell_until_it_has_its_arguments(watching, file):
    sources = ["import sys", "%matplotlib inline\nassert sys.argv[1:] == ['two words']", SHORT]
    notebook = json.dumps({"cells": [{"cell_type": "code", "source": each} for each in sources]})
    app = watching(notebook, file.with_suffix(".ipynb"))
    assert "code cell 2, line 2" in said(app, "Error")
    app.click(app.watch.agent_panel.buttons["options"])
    dialog = app.window.findChild(OptionsDialog)
    QTest.keyClicks(dialog.arguments, "'two words'")
    QTest.keyClicks(dialog.python, str(file.with_name("nowhere")))
    app.click(dialog.start)
    assert "There is no Python at" in dialog.problem.text()
    dialog.python.setText(sys.executable)
    app.click(dialog.start)
    app.window.activateWindow()
    assert ended(app).frame.step == 500 and not app.problems


def test_it_is_exported_saved_and_reopened(watching, launch, file, answer, monkeypatch):
    app = ended(watching(SHORT.replace("EPISODES = 5", "EPISODES = 1200").replace("steps=100", "steps=3")))
    shown, files = cells(drawn(app)), "The files that the program wrote, to a folder…"
    app.click_plot(app.grid.map, -0.5, 0.0)
    folder = answer(file.with_name("files"))
    app.export_menu()[files].trigger()
    app.settle()
    assert np.load(folder / "q_table.npy").min() < 0 and not file.with_name("q_table.npy").exists()
    app.export_menu()[files].trigger()
    app.settle()
    assert "exists already" in app.problems.pop()
    gif = answer(file.with_name("episode.gif"))
    app.export_menu()["This episode as a GIF…"].trigger()
    run = answer(file.with_name("run.mcgui"))
    app.press("Ctrl+S")
    with Pillow.open(gif) as pictures:
        assert pictures.n_frames > 1 and not app.problems
    app.close()
    monkeypatch.setattr(programs, "named", {})

    app = launch(run)
    assert app.watch.agent_panel.status.badge == "Not running" and np.allclose(cells(drawn(app)), shown)
    answer(file)
    app.click(app.watch.agent_panel.buttons["open"])
    said(app, "Ended")
    assert app.ask(lambda session: session.run.is_stored) and app.frame.episode == 1200
    assert app.press("Left").step == 3599 and not app.problems


def test_it_races_a_rival_and_makes_a_swarm_and_a_comparison(watching, monkeypatch):
    monkeypatch.setattr(seeds, "SEEDS", 3)
    monkeypatch.setattr(editing, "AGENT_RUNS", 2)
    app = ended(watching())
    app.add_rival(preset("sarsa").config)
    wait_until(lambda: app.ask(lambda session: session.rival and session.rival.run.row_count) == 5)
    assert app.ask(lambda session: session.rival.timeline.config.run.budget) < 10_000
    assert app.ask(lambda session: session.rival.run.current.env == session.run.current.env)

    app.press("S")
    swarm = app.window.drive_menu.swarm
    wait_until(lambda: swarm.seeds.finished == 3 and swarm.episodes.maximum() == 4)
    assert swarm.seeds.plot(0, None).x.limits == (1, 5) and len(swarm.seeds.episode_at(4).seeds) == 3
    app.press("S")

    app.click(app.watch.agent_panel.buttons["compare"])
    compare = app.window.compare
    sidebar = compare.findChild(Sidebar)
    sidebar.add.menu().aboutToShow.emit()
    next(each for each in sidebar.add.menu().actions() if each.text() == preset("sarsa").title).trigger()
    own, other = (each.config for each in compare.document.sweep.contenders)
    assert own.env == other.env
    app.click(sidebar.remove)
    app.choose(sidebar.vary[0].chooser, "program.gamma")
    assert compare.document.sweep.axes["program.gamma"][-1] == 1 and sidebar.vary[0].chooser.findData("env.noise") < 0
    compare.controller.run()
    wait_until(lambda: compare.settled and compare.controller.comparison().complete)
    assert len(compare.controller.comparison().results) == 8 and not app.problems


def test_a_fixed_seed_is_pointed_out_and_makes_a_swarm_of_one(watching):
    app = ended(watching(SHORT.replace("low, high =", "np.random.seed(7); low, high =")))
    wait_until(lambda: "line 13" in app.watch.seed_warning.text())
    assert app.watch.seed_warning.text().endswith("tick “Shift its seeds”.")
    app.press("S")
    swarm = app.window.drive_menu.swarm
    wait_until(lambda: swarm.status.text() == "1 of 1 trained")
    assert "fixes its own seed (7)" in swarm.seeds.plot(0, None).note
    app.press("S")
    app.click(app.watch.form.field("program.shift_seeds").editors[0])
    wait_until(app.watch.seed_warning.isHidden)
    assert not app.problems


def test_a_long_script_is_read_off_the_windows_thread_and_gets_all_its_fields(watching, monkeypatch):
    readers, read_code = set(), snapshots.read_code
    monkeypatch.setattr(snapshots, "read_code", lambda path: readers.add(threading.current_thread()) or read_code(path))
    app = watching(SHORT + "".join(f"C{number} = {number + 1}\nabs(C{number})\n" for number in range(60)))
    wait_until(lambda: "program.c59" in app.watch.form.sections["program"].fields)
    assert app.watch.form.field("program.c59").editors[0].text() == "60"
    assert readers and threading.main_thread() not in readers and not app.problems


def test_a_module_that_is_saved_while_the_watcher_looks_for_it_is_not_missed(app, file):
    file.write_text("import helper")
    (helper := file.with_name("helper.py")).write_text("")
    queue, may_search, saves = app.window.jobs.queue("test"), threading.Event(), []
    watcher = FileWatcher(app.window, queue)
    watcher.saved.connect(saves.append)
    queue.start(may_search.wait)
    watcher.follow(file)
    driver.wait(0.05)
    helper.write_text("RATE = 1")
    may_search.set()
    wait_until(lambda: saves == [file], 10)
