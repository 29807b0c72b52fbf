"""A homework in the real window: solving it, setting it and marking it."""

import csv
import zipfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from mcgui.checking import fairness
from mcgui.gui import launch as launching
from mcgui.gui.watch import agent_controller
from mcgui.storage.configs import load_config
from mcgui.storage.starters import exercise_named_by
from mcgui.students import programs
from tests.gui.driver import wait_until

RIGHT = (Path(__file__).parents[1] / "students" / "solutions" / "n_step_sarsa.py").read_text()
WRONG = RIGHT.replace("step_size / task.tilings", "step_size / 4")
HOMEWORK = """
title = "Homework 3"
about = "Write <b>Sarsa</b>\\nwith tiles.\\n\\n- One\\n- Two"
preset = "sarsa"
env.max_steps = 200
learner.n = 3
run.episodes = 3
"""


@pytest.fixture
def homework(tmp_path):
    (path := tmp_path / "hw3.toml").write_text(HOMEWORK)
    return path


def changed(app):
    sections = [each for each in app.watch.form.sections.values() if each.isVisible()]
    fields = [key for section in sections for key, field in section.fields.items() if field.differs]
    return fields + [each.chooser.currentData() for each in sections if each.chooser.property("changed")]


def badge(app):
    return app.watch.exercise_card.mark.text(), app.watch.exercise_card.mark.property("tone")


def test_an_exercise_stays_with_the_students_work(launch, homework, answer, monkeypatch):
    monkeypatch.setattr(agent_controller, "open_in_editor", lambda path: None)
    app, file = launch(homework), answer(homework.with_name("agent.py"))
    lines = app.watch.exercise_card.task.toPlainText().split("\n")
    assert list(filter(None, lines)) == ["Write <b>Sarsa</b> with tiles.", "•", "One", "•", "Two"]
    assert app.finish().state == "finished"
    assert (changed(app), badge(app)) == ([], ("10 points", "plain"))
    app.click(app.watch.agent_panel.buttons["new"])
    app.with_agent()
    assert exercise_named_by(file).path == homework
    app.close()
    file.write_text(file.read_text("utf-8").partition("class Agent")[0] + RIGHT, "utf-8")

    app = launch("q-learning")
    app.window.offer_homework()
    app.click(app.window.notice.offer_button)
    assert app.with_agent().preset.config == load_config(homework)
    app.finish_running()
    wait_until(lambda: badge(app) == ("10 of 10 points", "good"))
    assert changed(app) == []

    app.type("learner.n", "1")
    before = app.frame.config
    file.write_text(RIGHT.replace("else self.n)", "else 1)"))
    wait_until(lambda: app.frame.config != before and app.frame.state == "finished")
    app.press("Ctrl+K")  # It is right for the n in the form, but not for the exercise's.
    wait_until(lambda: app.frame.agent.finding and badge(app)[0].endswith("without your changes"))
    assert (app.frame.agent.finding.check.verdict, badge(app)[1]) == ("differs", "plain")
    app.click(app.watch.agent_panel.buttons["leave"])
    saved = answer(homework.with_name("run.mcgui"))
    app.press("Ctrl+S")
    app.close()

    homework.unlink()
    monkeypatch.setattr(programs, "named", {})
    app = launch(saved)
    assert (changed(app), app.frame.preset.title, programs.named) == (["learner.n"], "Homework 3", {})
    app.click(app.watch.agent_panel.buttons["resume"])
    wait_until(lambda: app.watch.agent_controller.loaded)
    assert app.settle().step == 600
    assert app.click(app.watch.exercise_card.back).config.learner.title == "agent.py"
    assert not (changed(app) or app.problems)


def test_a_program_that_names_no_exercise_brings_back_its_last_one(launch, homework):
    (file := homework.with_name("mine.py")).write_text(RIGHT)
    app, config = launch(homework), load_config(homework)
    app.window.open(file)
    app.with_agent()
    app.close()
    homework.unlink()
    (other := homework.with_name("other.py")).write_text(RIGHT)
    app = launch()
    app.window.open(other)
    app.with_agent()
    file.write_text("def (")
    app.window.open(file)
    wait_until(lambda: app.settle().preset.title == "Homework 3")
    wait_until(lambda: "SyntaxError" in app.watch.agent_panel.status.text)
    file.write_text(RIGHT)
    assert (app.with_agent().preset.config, app.frame.config.learner.title) == (config, "mine.py")


def test_setting_an_exercise(app, answer, tmp_path, monkeypatch):
    monkeypatch.setattr(fairness, "_TO_SET", (20, 1e10))
    shown = app.type("run.episodes", "60").config
    app.window.homework.set_exercise()
    app.settle()
    dialog, returns = app.window.homework.setting, fairness.built_in_returns(shown)
    wait_until(dialog.save_button.isEnabled)
    assert float(dialog.fields["mark"].editors[0].text()) == fairness.fair_pass_mark(shown, returns)

    def enter(name, text):
        dialog.fields[name].editors[0].selectAll()
        QTest.keyClicks(dialog.fields[name].editors[0], f"{text}\r")

    enter("mark", "-150,5")
    assert f"on {(returns >= -150.5).sum()} of 20 seeds" in dialog.fairness.text()
    path = answer(tmp_path / "hw.toml")
    enter("rule", "-1")
    app.click(dialog.save_button)
    assert not path.exists() and "at least 0" in dialog.fields["rule"].remark.text()
    enter("rule", "16")
    dialog.text.setPlainText('Say "why".\n\n1. First')
    dialog.starter.choose(".ipynb")
    (solution := tmp_path / "hw_agent.ipynb").write_text("mine")
    app.click(dialog.save_button)
    saved, starter = load_config(path), exercise_named_by(tmp_path / "hw_agent_2.ipynb")
    assert saved == shown == starter.config and solution.read_text() == "mine"
    assert (saved.exercise.about, badge(app)[0]) == ('Say "why".\n\n1. First', "Pass mark −150.5  ·  20 points")


def test_marking_a_class(launch, homework, tmp_path):
    handed_in = {"Zoe <b>": ("agent.py", WRONG), "Ada": ("agent.py", RIGHT), "Max": ("report.pdf", "%PDF")}
    with zipfile.ZipFile(download := tmp_path / "download.zip", "w") as archive:
        for number, (name, (file, text)) in enumerate(handed_in.items(), 1):
            archive.writestr(f"{name}_{number}_assignsubmission_file/{file}", text)
    (gradebook := tmp_path / "book.csv").write_text("Not a gradebook")
    app = launch(homework)
    app.window.open(download)
    app.settle()
    dialog, table = app.window.homework.marking, app.window.homework.marking.table

    def click(times=1):
        for _ in range(times):
            dialog.start.click()
        wait_until(lambda: dialog.start.text() != "Stop")

    dialog.take(gradebook)
    click()
    assert "is not a gradebook" in dialog.problem.text()
    gradebook.write_text("Identifier,Full name,Grade,Maximum Grade\nParticipant 1,Zoe,,10.00\n")
    click(times=2)
    assert dialog.start.text() == "Resume" and not dialog.problem.isVisible()
    click()
    assert [(each.name, each.points) for each in table.students] == [("Max", None), ("Ada", 10), ("Zoe <b>", 8)]
    assert next(csv.DictReader((tmp_path / "hw3-marks" / "gradebook.csv").read_text().splitlines()))["Grade"] == "8.00"

    table.selectRow(2)
    header = table.horizontalHeader()
    QTest.mouseClick(
        header.viewport(), Qt.MouseButton.LeftButton, pos=QPoint(header.sectionViewportPosition(6) + 20, 9)
    )
    assert [each.name for each in table.students] == ["Max", "Zoe <b>", "Ada"] and dialog.name.text() == "Zoe <b> (1)"
    app.click(dialog.open_button)
    wait_until(lambda: app.frame.agent.finding)
    assert app.settle().step == table.chosen.best.check.first_step and not dialog.isVisible()
    assert "self.alpha * (target" in app.watch.agent_panel.status.code
    app.click(app.window.notice.offer_button)
    assert dialog.isVisible() and table.chosen.name == "Zoe <b>" and not app.problems

    gradebook.write_text("Student,ID,Quiz (11),Lab (12)\nPoints Possible,,5,20\nAda,7,,\n")
    click()
    assert [dialog.column.itemText(index) for index in range(2)] == ["Quiz (11)", "Lab (12)"]
    dialog.gradebook.clear()
    homework.write_text(HOMEWORK.replace("n = 3", "n = 2"))
    app.reply, grades = False, (tmp_path / "hw3-marks" / "grades.csv").read_bytes()
    click()
    assert "marks for another exercise" in app.questions[-1]
    assert (tmp_path / "hw3-marks" / "grades.csv").read_bytes() == grades


def test_a_zip_on_the_command_line_opens_mark_a_class(launch, homework, tmp_path, monkeypatch):
    app = launch(homework)
    homework.unlink()  # The exercise on show is not suggested once its file has gone.
    zipfile.ZipFile(download := tmp_path / "download.zip", "w").close()
    monkeypatch.setattr(launching, "check_system", bool)
    monkeypatch.setattr("mcgui.gui.app.start_app", lambda _: (SimpleNamespace(exec=app.settle), app.window))
    launching.launch(str(download))
    dialog = app.window.homework.marking
    assert (dialog.isVisible(), dialog.submissions.path) == (True, download)
    assert dialog.exercise.shown_text().startswith("Choose the TOML file")
