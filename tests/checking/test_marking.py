import csv
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import mcgui
from mcgui.cli.main import main
from tests.checking.students import SARSA, edited

ACT = "    def act(self, state):\n"
WRONG = edited(SARSA, ("step_size / task.tilings", "step_size"))


def saved(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder


def acting(*lines):
    return edited(SARSA, (ACT, ACT + "".join(f"        {line}\n" for line in lines)))


def marked(capsys, *words):
    code = main(["check", *map(str, words), "--json"])
    return code, json.loads(capsys.readouterr().out)["agents"]


def test_each_file_costs_only_its_own_row(tmp_path, capsys):
    files = {
        "a/agent.py": b"\xef\xbb\xbf" + ("from helper import ONE\n" + SARSA).replace("\n", "\r\n").encode(),
        "a/helper.py": "ONE = 1",
        "b/agent.py": WRONG,
        "c.py": acting("while True: print('<b>' * 50)"),
        "d.py": acting("import os; os._exit(3)"),
        "e.py": acting("raise ValueError('<script>')"),
        "Łucja.py": "class Agent(",
    }
    folder, out = saved(tmp_path / "in", files), tmp_path / "marks"
    code, agents = marked(capsys, "sarsa", folder, "--timeout", 6, "--out", out)
    assert code == 1
    assert [each["verdict"] for each in agents] == ["matches", "differs", "timeout", "error", "error", "error"]
    assert list(agents[1]) == ["file", "verdict", "mistake", "first_step", "message", "mistakes", "notes", "found"]
    assert (agents[1]["mistake"], agents[1]["first_step"]) == ("step-size-not-divided", 1)
    rows = list(csv.DictReader((out / "marks.csv").read_text("utf-8-sig").splitlines()))
    assert [row["file"] for row in rows] == [each["file"] for each in agents]
    pages = [(out / row["feedback"]).read_text("utf-8") for row in rows]
    assert "&lt;script&gt;" in pages[4]
    assert "<script>" not in pages[4]
    assert "&lt;b&gt;" in pages[2]
    assert main(["check", "sarsa", str(folder), "--out", str(out)]) == 2


def test_a_pass_mark_is_for_the_greedy_return_that_the_window_shows(tmp_path, capsys):
    file, budget = saved(tmp_path, {"agent.py": SARSA}) / "agent.py", {"run.episodes": 20}
    mean = mcgui.train("sarsa", budget, agent=file).runs[0].metrics["greedy_return"]
    code, (agent,) = marked(capsys, "sarsa", file, "--set", "run.episodes=20", "--pass", mean)
    assert (code, agent["mean_return"], agent["passed"]) == (0, mean, True)
    code, (agent,) = marked(capsys, "sarsa", file, "--set", "run.episodes=20", "--pass", mean + 0.01)
    assert (code, agent["verdict"], agent["passed"]) == (1, "matches", False)


def test_a_class_is_marked_from_a_folder_whose_files_have_the_names_of_libraries(tmp_path):
    files = {"numpy.py": "open('ran', 'w')", **{f"in/{name}.py": SARSA for name in "abc"}}
    command = [sys.executable, "-P", "-m", "mcgui", "check", "sarsa", "in"]
    ours = {"PYTHONPATH": str(Path(mcgui.__file__).parents[1])}
    done = subprocess.run(command, cwd=saved(tmp_path, files), env=os.environ | ours, capture_output=True, check=False)
    assert (done.returncode, (tmp_path / "ran").exists()) == (0, False)


def test_an_unchecked_agent_is_judged_by_its_greedy_return_and_its_error():
    class Swinging:
        def __init__(self, task):
            pass

        def act(self, state):
            return 2 if state[1] >= 0 else 0

        def values(self, state):
            return [-100.0 - (action != self.act(state)) for action in range(3)]

    found = mcgui.check("double-q", Swinging, {"run.episodes": 1}, pass_mark=-130)
    assert (found.verdict, found.passed) == ("unchecked", False)  # It has not learned that.
    assert found.mean_return == pytest.approx(-120, abs=3)
    assert "RMS error" in found.result


@pytest.mark.parametrize("place", ["agent.py", "settings.py"])
def test_the_constants_of_a_file_and_of_its_helpers_are_its_settings(tmp_path, place):
    text = edited(SARSA, (", epsilon=0.1, discount=1.0", ""), ("epsilon, discount, trace", "0, 1, trace"))
    text = edited(text, ("self.epsilon, self.gamma,", "_, _,"))
    prefix = "" if place == "agent.py" else "settings."
    text = edited(text, ("self.epsilon", f"{prefix}EPS"), ("self.gamma", f"{prefix}GAMMA"))
    files = {"agent.py": f"import settings\n{text}", "settings.py": ""}
    files[place] += "\nEPS, GAMMA = 1 / 20, 1 - 1 / 50\n"
    found = mcgui.check("sarsa", saved(tmp_path, files) / "agent.py")
    assert (found.verdict, "γ of 0.98" in found.message, "ε of 0.05" in found.message) == ("matches", True, True)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["sarsa", "nowhere"], "no file or folder"),
        (["sarsa", __file__, "--timeout", "0"], "time limit"),
        (["sarsa", __file__, "--pass", "high"], "must be a number"),
        (["baird-td", __file__, "--pass", "-1"], "on a chain"),
    ],
)
def test_bad_input_is_refused(words, cause, capsys):
    assert main(["check", *words]) == 2
    assert cause in capsys.readouterr().err
