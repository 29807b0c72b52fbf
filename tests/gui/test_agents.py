"""A student's own agent in the real window."""

import shlex
from pathlib import Path

import numpy as np
import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent, QGuiApplication
from PySide6.QtWidgets import QMenu

from mcgui.cli.main import main
from mcgui.core.capabilities import Has
from mcgui.gui.compare.editing import sweep_of
from mcgui.gui.manual import Manual
from mcgui.gui.watch import agent_controller
from mcgui.learners.parts.derivation import number
from mcgui.plots.model import Image, Line
from mcgui.storage.configs import load_config
from mcgui.students import guests, programs
from mcgui.training.presets import preset
from tests.gui.driver import wait, wait_until

SOLUTIONS = Path(__file__).parents[1] / "students" / "solutions"
AGENT = """\
import numpy as np
{top}

class Agent:
    def __init__(self, task, step_size=0.5, discount=1.0, epsilon=0.0, bonus=0.0):
        self.task, self.step_size, self.discount, self.epsilon = task, step_size, discount, epsilon
        self.weights, self.steps = np.zeros((task.feature_count, 3)), 0
        {init}

    def values(self, state):
        {values}
        return self.weights[self.task.active(state)].sum(axis=0)

    def act(self, state):
        {act}
        values = self.values(state)
        best = np.arange(3) if self.task.rng.random() < self.epsilon else np.flatnonzero(values == values.max())
        return self.task.rng.choice(best)

    def learn(self, state, action, reward, next_state, terminated, truncated):
        self.steps += 1
        {learn}
        target = reward + (0 if terminated else {discount} * self.values(next_state).max())
        error = target - self.values(state)[action]
        self.weights[self.task.active(state), action] += self.step_size / {tilings} * error
"""
RIGHT = {"top": "", "init": "", "values": "", "act": "", "learn": ""}
RIGHT |= {"discount": "self.discount", "tilings": "self.task.tilings"}


def text(**parts):
    return AGENT.format_map(RIGHT | parts)


@pytest.fixture
def file(tmp_path):
    return tmp_path / "my agent.py"


@pytest.fixture
def source(tmp_path):
    path = tmp_path / "short.toml"
    path.write_text('preset = "q-learning"\nenv.max_steps = 200\nrun.episodes = 5\n')
    return path


@pytest.fixture
def app(launch, source):
    return launch(source)


def opened(app, file, **parts):
    file.write_text(text(**parts))
    app.window.open(file)
    return app.watch.agent_panel


def finished(app, file, **parts):
    panel = opened(app, file, **parts)
    app.with_agent()
    assert app.finish_running().state == "finished"
    return panel


def saved(app, write):
    """Until the new text has run to its end."""
    before = app.frame.config
    write()
    wait_until(lambda: app.frame.config != before)
    return app.stopped()


def said(app, badge):
    panel = app.watch.agent_panel
    wait_until(lambda: panel.status.badge == badge)
    return panel.message.toPlainText()


def test_a_dropped_agent_has_all_that_a_built_in_one_has(app, file, source):
    file.write_text(text())
    (data := QMimeData()).setUrls([QUrl.fromLocalFile(str(file))])
    buttons = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    app.window.dropEvent(QDropEvent(QPointF(), Qt.DropAction.CopyAction, data, *buttons))
    assert app.with_agent().running
    assert app.finish_running().step == 1000
    assert app.grid.map.plot.of_type(Image) and app.grid.curve.plot.has_data and app.grid.second_curve.plot.has_data
    weights = app.ask(lambda session: session.run.weights()["weights"])

    app.window.copy_description(False)
    app.settle()
    words = shlex.split(QGuiApplication.clipboard().text())
    assert words[-2:] == ["--agent", str(file)]
    assert main([*words[1:], "--out", str(file.parent / "out"), "--no-plots"]) == 0
    assert np.array_equal(np.load(file.parent / "out" / "weights.npz")["weights"][0], weights)

    app.watch.controller.seek(300)
    app.settle()
    assert app.press("Right").inspection.title == "Episode 2, step 101"
    assert app.type("learner.bonus", "2").config.learner.values()["bonus"] == 2
    assert app.choose(app.watch.form.sections["env"].chooser, "gymnasium").config.learner.title == file.name
    assert app.press("Ctrl+Z", "Ctrl+Z").step == 301
    assert any(file.name in words for words, _ in app.recent())
    assert not app.problems


def test_saving_in_any_way_runs_it_again(app, file):
    finished(app, file)

    def replace():
        file.with_suffix(".tmp").write_text(text(top="# 1"))
        file.with_suffix(".tmp").replace(file)

    def in_two_steps():
        file.write_text("")
        wait(0.5)
        assert not app.watch.agent_controller.refusal
        file.write_text(text(top="import helper"))

    file.with_name("helper.py").write_text("a = 1")
    for write in (replace, in_two_steps, lambda: file.with_name("helper.py").write_text("a = 22")):
        assert saved(app, write).state == "finished"
        assert any(line.earlier for line in app.grid.curve.plot.of_type(Line))

    good = app.frame.config
    file.write_text(text(learn="if True print(1)"))
    assert "line 22" in (message := said(app, "Error")) and "if True print(1)" in message
    assert (app.frame.config, app.frame.step) == (good, 1000)
    saved(app, lambda: file.write_text(text()))
    assert not app.watch.agent_panel.status.badge and not app.problems


def test_prints_and_an_exception_are_shown_at_their_step(app, file):
    panel = opened(app, file, learn="print('<b>', self.steps); 1 / (30 - self.steps)")
    message = said(app, "Error")
    assert "my agent.py, line 22, at step 30: ZeroDivisionError" in message and "1 / (30 - self.steps)" in message
    assert "mcgui" not in message and (app.frame.step, app.frame.running) == (29, False)
    wait_until(lambda: panel.printed.toPlainText().endswith("step 30  <b> 30"))
    app.press("Left", "Left", "Right")
    wait_until(lambda: panel.printed.toPlainText().endswith("<b> 28"))
    assert len(panel.printed.toPlainText().splitlines()) == 28 and not app.problems


@pytest.mark.parametrize(
    ("parts", "words"),
    [
        ({"act": "return 7"}, "act returned 7"),
        ({"learn": "exit()"}, "called exit()"),
        ({"learn": "self.weights[0] = np.nan"}, "NaN"),
        ({"values": "assert state[0] < 0.3"}, "line 11"),
        ({"top": "import os", "learn": "os._exit(3)"}, "exit code 3"),
    ],
)
def test_a_failure_gets_a_plain_message(app, file, parts, words):
    opened(app, file, **parts)
    assert words in said(app, "Error")
    assert saved(app, lambda: file.write_text(text())).state == "finished"
    assert not app.problems


@pytest.mark.parametrize("place", ["top", "init", "values", "learn"])
def test_an_endless_loop_can_be_stopped(app, file, place):
    panel = opened(app, file, **{place: "while state[0] > 0.3: pass" if place == "values" else "while True: pass"})
    assert "while" in said(app, "Waiting")
    app.click(panel.buttons["stop"])
    assert "while" in said(app, "Stopped")
    assert saved(app, lambda: file.write_text(text())).state == "finished"
    assert not app.problems


def test_pausing_and_quitting_end_a_hung_agent(app, file):
    opened(app, file, learn="while self.steps > 20: pass")
    said(app, "Waiting")
    assert not app.press("Space").running
    assert "at step 21" in said(app, "Stopped")
    app.watch.controller.toggle()
    said(app, "Waiting")
    (hung,) = [each for each in guests._guests if each.wait]
    app.close()
    assert not hung.is_alive


def test_check_goes_to_the_step_and_loses_nothing(app, file):
    panel = finished(app, file, discount="1")
    own = app.frame.config
    app.click(panel.buttons["check"])
    assert "other settings" in said(app, "Differs")
    check = app.settle().agent.finding.check
    assert (check.mistake, app.frame.step) == ("ignores-discount", check.first_step)
    assert app.frame.config.learner.values()["discount"] < 1
    page = app.watch.inspector.page.toPlainText()
    assert app.watch.inspector.isVisible() and check.mistakes[0].sentence in page and "expected" in page
    name, _, _, _, yours = check.difference.values.rows[0]
    assert name in page and f"{yours:.6g}".replace("-", "−") in page
    assert (app.click(panel.buttons["leave"]).config, app.frame.step) == (own, 1000)

    app.watch.controller.seek(check.first_step)
    assert app.settle().inspection.title == app.watch.inspector.title.text()

    app.press("Ctrl+K")
    wait_until(lambda: app.frame.config != own)
    assert saved(app, lambda: file.write_text(text())).config.env == own.env
    app.press("Ctrl+K")
    assert "agrees with Q-learning" in said(app, "Matches")
    assert app.frame.step == 1000 and not app.problems


def test_presets_keep_the_agent_where_it_fits(app, file, source):
    panel = finished(app, file)
    assert app.click(panel.buttons["built-in"]).config == load_config(source)
    assert not panel.isVisible()
    assert app.press("Ctrl+Z").step == 1000 and app.watch.agent_controller.path == file
    app.preset("q-lambda")
    wait_until(lambda: app.frame.preset.name == "q-lambda")
    assert app.frame.config.learner.title == file.name
    assert app.preset("baird-td").config == preset("baird-td").config
    assert not app.watch.agent_controller.path and not app.problems


@pytest.mark.parametrize("name", ["n-step-sarsa", "q-lambda", "network", "fitted-q", "baird"])
def test_each_exercise_is_in_the_menu_and_its_starter_runs(app, answer, file, monkeypatch, name):
    edited, exercise = [], preset(f"exercise-{name}").exercise
    monkeypatch.setattr(agent_controller, "open_in_editor", edited.append)
    answer(file)
    app.window.fill_new_agent_menu(menu := QMenu(app.window))
    next(each for each in menu.actions() if each.text() == f"{exercise.title}…").trigger()
    app.with_agent()
    wait_until(lambda: app.frame.step > 2)
    assert edited == [file] and "TODO" in file.read_text("utf-8")
    assert (app.watch.exercise_card.title.text(), app.watch.exercise_card.task.toPlainText().strip()) == (
        exercise.title,
        exercise.about,
    )
    assert not (app.frame.agent.fault or app.problems)


def test_a_homework_leads_to_its_method_and_its_prompt_goes_with_the_first_save(app, answer, file, monkeypatch):
    monkeypatch.setattr(agent_controller, "open_in_editor", lambda path: None)
    answer(file)
    app.watch.agent_controller.new(preset("exercise-n-step-sarsa"))
    config, notice = app.with_agent().config, app.window.notice
    assert notice.isVisible() and "TODO" in notice.text.text()
    file.write_text(file.read_text("utf-8") + "        pass\n", "utf-8")
    wait_until(lambda: not notice.isVisible())
    assert [each.name for each in sweep_of(config).contenders] == [file.name, "Built-in Sarsa (n-step)"]
    app.press("Shift+F1")
    assert app.window.findChild(Manual).view.page == "methods/sarsa"


def test_an_exercise_shows_the_greedy_return_against_its_mark(launch, source, file):
    source.write_text(f'title = "Week 3"\npass = -130\n{source.read_text()}')
    app = launch(source)
    assert app.watch.exercise_card.mark.text().startswith("Pass mark −130")
    finished(app, file)
    greedy = app.ask(lambda session: session.run.metrics()["greedy_return"])
    wait_until(lambda: app.watch.exercise_card.mark.text() == "6 of 10 points")
    assert f"training is {number(greedy, 4)}. The pass mark is −130." in app.watch.exercise_card.detail.text()


def test_an_agent_that_only_acts_is_shown_exported_and_unchecked(app, file, answer):
    file.write_text(
        "class Agent:\n def __init__(self, task): pass\n def act(self, state): return 2 * int(state[1] > 0)"
    )
    app.window.open(file)
    app.with_agent()
    assert app.finish_running().state == "finished"
    assert app.press("Left", "Right").inspection
    folder = answer(file.with_name("exported"))
    app.export_menu()["Everything, to a folder…"].trigger()
    app.press("Ctrl+K")
    assert "no method values" in said(app, "Unchecked")
    app.settle()
    assert not app.problems and (folder / "config.toml").exists()


def test_a_failure_on_the_map_does_not_stop_steps(app, file):
    opened(app, file, values="assert state[0] < 0.3")
    said(app, "Error")
    step = app.press("Space").step
    assert app.press("Right").step == step + 1 and app.frame.inspection and not app.problems


def test_an_agent_on_a_chain(launch):
    app = launch("exercise-baird")
    app.window.open(SOLUTIONS / "baird.py")
    app.with_agent()
    wait_until(lambda: app.frame.step > 2)
    app.press("Space", "Left", "Right", "Ctrl+K")
    said(app, "Matches")
    assert app.frame.scene and app.frame.inspection and not app.problems


def test_stored_work_never_starts_the_agent(launch, app, file, answer, monkeypatch):
    marker = file.with_name("ran")
    panel = finished(app, file, top=f"import io; io.FileIO({str(marker)!r}, 'w')")  # `open` would be redirected.
    run, comparison = answer(file.with_name("run.mcgui")), file.with_name("race.mcgui")
    app.press("Ctrl+S")
    app.click(panel.buttons["compare"])
    compare = app.window.compare
    wait_until(lambda: compare.settled)
    assert [Has.OWN_CODE in each.config.offers for each in compare.document.sweep.contenders] == [True, False]
    assert compare.controller.comparison().complete
    answer(comparison)
    app.press("Ctrl+S")
    app.close()
    marker.unlink()
    monkeypatch.setattr(programs, "named", {})

    app = launch(run)
    assert app.watch.agent_panel.status.badge == "Not running"
    assert np.isfinite(app.grid.map.plot.of_type(Image)[0].values).all() and app.grid.curve.plot.has_data
    assert not app.problems
    assert app.press("I", "Left", "Home", "Space", "T").step == 1000
    assert app.problems and all("only when you name its file" in each for each in app.problems)
    app.window.open(comparison)
    app.settle()
    compare = app.window.compare
    wait_until(lambda: compare.settled)
    assert "only when you open the file" in app.window.notice.text.text() and not marker.exists()

    app.window.go_to("Watch")
    app.problems.clear()
    app.window.open(file)
    wait_until(lambda: app.watch.agent_panel.buttons["check"].isVisible())
    assert app.press("Left").step == 999 and marker.exists() and not app.problems


def test_a_comparison_follows_the_file(app, file):
    app.click(finished(app, file).buttons["compare"])
    compare = app.window.compare
    wait_until(lambda: compare.settled)
    before = compare.document.sweep.contenders
    file.write_text(text(tilings="16"))
    wait_until(lambda: compare.document.sweep.contenders != before)
    wait_until(lambda: compare.settled and compare.controller.comparison().complete)
    assert compare.document.sweep.contenders[1] == before[1] and not app.problems
    app.window.copy_description(False)
    app.settle()
    assert shlex.split(QGuiApplication.clipboard().text())[-2:] == ["--agent", str(file)]
