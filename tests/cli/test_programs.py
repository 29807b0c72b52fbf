"""Scripts, notebooks and Agent files as the source of a command."""

import csv
import json
import shlex
import sys

import numpy as np
import pytest

import mcgui
from mcgui.cli.main import main
from mcgui.storage.configs import as_command, as_python
from mcgui.students import programs
from mcgui.sweeps.scripts import sweep_as_command, sweep_as_python

SCRIPT = """\
import sys
import gymnasium as gym
import numpy as np

EPISODES = 4
ALPHA = 0.2
{top}
env = gym.make("MountainCar-v0", max_episode_steps=60)
Q = np.zeros((20, 20, 3))

def cell(state):
    return tuple(((state - env.observation_space.low) / (0.1, 0.008)).astype(int))

def episode(learns, steps):
    state, _ = env.reset()
    for _ in range(steps):
        action = np.random.randint(3)
        after, reward, terminated, truncated, _ = env.step(action)
        if learns:
            Q[cell(state)][action] += ALPHA * (reward + Q[cell(after)].max() - Q[cell(state)][action])
        state = after
        if terminated or truncated:
            break

for _ in range(EPISODES):
    episode(True, 60)
episode(False, 7)
open("out.txt", "w").write(f"{{ALPHA}} {{sys.argv[1:]}} {{Q.sum()}}")
"""
WITHOUT_VALUES = """\
import gymnasium as gym
env = gym.make("MountainCar-v0")
env.reset()
for _ in range(50):
    env.step(env.action_space.sample())
"""
AGENT = """\
import numpy as np

class Agent:
    def __init__(self, task):
        self.rng = np.random.default_rng({seed})
        open("note.txt", "w").write(str(self.rng.random()))

    def act(self, state):
        return int(self.rng.integers(3))
"""
SHORT = ["--set", "run.episodes=2", "--set", "env.max_steps=30"]


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(capsys):
    def call(*words, code=0):
        result, (out, err) = main(list(map(str, words))), capsys.readouterr()
        assert result == code, err
        return err if code else json.loads(out) if "--json" in words else out

    return call


@pytest.fixture
def script(tmp_path):
    def write(top="", name="q.py"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(SCRIPT.format(top=top))
        return name

    return write


def table(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def test_a_script_trains_to_its_own_end_with_its_tests_and_files_set_apart(run, script, tmp_path):
    printed = run("train", script(), "--runs", 2, "--set", "program.alpha=0.5", "--out", "out", "--", "--fast", "a b")
    assert "Steps per training episode, last 1, mean of 2 finished runs: 60.0" in printed
    assert "Steps per test episode, all 2 in which it did not learn: 7.0" in printed
    assert [row["test"] for row in table(tmp_path / "out/episodes.csv")] == list("0000100001")
    first, second = ((tmp_path / f"out/files/run-{number}/out.txt").read_text() for number in (0, 1))
    assert first.startswith("0.5 ['--fast', 'a b']") and first != second and not (tmp_path / "out.txt").exists()
    assert (tmp_path / "out/cost-to-go.png").exists() and not (tmp_path / "out/unfinished").exists()

    again = "train", "out/config.toml", "--agent", "q.py", "--out", "again", "--no-plots"
    assert "add: -- --fast 'a b'" in run(*again, code=2)
    run(*again, "--", "--fast", "a b")
    assert (tmp_path / "again/files/run-1/out.txt").read_text() == second


def test_a_script_that_fails_after_training_keeps_its_episodes_and_files(run, script, tmp_path):
    (tmp_path / "q.py").write_text(SCRIPT.format(top="") + "1 / 0\n")
    told = run("train", "q.py", code=2)
    assert "q.py, line 29" in told and told.endswith("It wrote out.txt. To keep what it writes, add --out DIR.\n")
    told = run("train", "q.py", "--runs", 2, "--out", "out", code=2)
    assert "q.py, line 29" in told and "2 of 2 runs failed" in told and (tmp_path / "out/cost-to-go.png").exists()
    swept = run("sweep", "q.py", "--runs", 2, "--out", "swept", "--json", "--no-plots")
    assert [(each["outcome"], each["message"][:13]) for each in swept["runs"]] == [("failed", "q.py, line 29")] * 2
    for folder in (tmp_path / "out", tmp_path / "swept"):
        assert [row["steps"] for row in table(folder / "episodes.csv")] == ["60"] * 8
        assert len(list(folder.glob("files/*/out.txt"))) == 2

    (tmp_path / "q.py").write_text(SCRIPT.format(top="EPISODES = 200") + "import os; os._exit(9)\n")
    assert "exit code 9" in run("train", "q.py", "--out", "crashed", code=2)
    assert table(tmp_path / "crashed/episodes.csv")


def test_files_start_no_program_and_evaluate_no_expression(run, script, tmp_path):
    run("sweep", script(), "--values", "Q[cell(state)]", "--out", "out", "--no-plots")
    programs.named.clear()
    assert "q.py" in run("sweep", "out", "--no-plots")
    assert "only when you name its file" in run("sweep", "out", "--runs", 2, code=2)
    assert not programs.named
    assert "add: --values 'Q[cell(state)]'" in run("sweep", "out", "--runs", 2, "--agent", "q.py", code=2)


def test_copied_commands_and_python_repeat_a_program(run, script):
    options = {"values": "Q[cell(state)] * 2", "arguments": ["-n", "3"], "python": sys.executable}
    result = mcgui.train(script(), {"program.alpha": 0.7, "env.gravity": 0.002}, seed=3, **options)
    copied = {}
    exec(as_python(result.config), copied)
    assert copied["result"].config == result.config
    run(*shlex.split(as_command(result.config).replace("train", "train --out out --no-plots", 1))[1:])
    assert open("out/files/out.txt").read() == result.files()["out.txt"].read_text()  # noqa: PTH123, SIM115

    swept = mcgui.sweep(["q.py", "sarsa"], {"run.episodes": 3}, vary={"program.alpha": [0.1, 0.3]}, arguments=["x"])
    exec(sweep_as_python(swept.sweep), copied)
    assert swept.sweep.heading == "2 configurations, by ALPHA"
    assert copied["result"].sweep.cell_keys == swept.sweep.cell_keys
    printed = run("sweep", "--json", *shlex.split(sweep_as_command(swept.sweep))[2:])
    assert [row["mean"] for row in printed["summary"]] == swept.summary()["mean"].tolist()


def test_a_sweep_has_programs_beside_a_built_in_method_and_can_be_extended(run, script, tmp_path):
    sources = script(name="a/q.py"), script("ALPHA /= 2", name="b/q.py"), "sarsa"
    words = "--vary", "program.episodes=2,3", "--out", "out", "--json"
    first = run("sweep", *sources, *words, "--set", "learner.n=2")
    assert [(row["mean"], row["cut_off"]) for row in first["summary"][:4]] == [(60, 0)] * 4
    assert first["summary"][4]["mean"] == first["summary"][5]["mean"]
    assert any("Test episodes" in each for each in first["findings"]) and (tmp_path / "out/report.html").exists()
    assert sum(row["test"] == "1" for row in table(tmp_path / "out/episodes.csv")) == 4
    before = {path: path.read_text() for path in tmp_path.glob("out/files/*/out.txt")}
    assert len(before) == 4

    run("sweep", "out", "--agent", "a/q.py", "--agent", "b/q.py", "--runs", 2, "--no-plots")
    assert all(path.read_text() == text for path, text in before.items())
    assert [(tmp_path / f"out/files/cell-{cell}-run-1/out.txt").read_text()[:3] for cell in (0, 2)] == ["0.2", "0.1"]


def test_a_kept_run_is_not_reused_once_a_file_that_it_read_has_changed(run, script, tmp_path):
    (tmp_path / "alpha.txt").write_text("0.25")
    late = "import atexit, shutil; atexit.register(shutil.copy, 'alpha' + '.txt', 'out.txt')"
    words = "sweep", script(late), "--out", "out", "--no-plots"
    run(*words)
    run(*words, "--runs", 2)
    programs.named.clear()
    (tmp_path / "alpha.txt").write_text("0.75")
    assert "a file that their program reads has changed" in run(*words, "--runs", 3, code=2)
    run(*words, "--runs", 3, "--overwrite")
    assert [path.read_text()[:4] for path in tmp_path.glob("out/files/*/out.txt")] == ["0.75"] * 3


def test_an_interrupted_training_resumes_with_its_files(script, tmp_path):
    def interrupt(done):
        if done > 0.3:
            raise KeyboardInterrupt

    name = script("import time; time.sleep(0.1)")
    with pytest.raises(KeyboardInterrupt):
        mcgui.train(name, runs=5, jobs=1, out="out", progress=interrupt)
    result = mcgui.train(name, runs=5, out="out", plots=False)
    assert result.steps_made < result.steps and len(list(tmp_path.glob("out/files/run-*/out.txt"))) == 5
    assert result.files(4) == {"out.txt": tmp_path.joinpath("out/files/run-4/out.txt").relative_to(tmp_path)}


@pytest.mark.parametrize(
    ("top", "warning"),
    [
        ("np.random.seed(42)", "q.py, line 7: It fixes its own seed (42)"),
        ("import os; np.random.seed(list(os.urandom(4)))", "q.py does not repeat itself"),
        ("np.random.seed(np.random.randint(10**9))", ""),
    ],
)
def test_runs_that_would_not_be_independent_are_not_made(run, script, top, warning):
    runs = run("train", script(top), "--runs", 3, "--json")["runs"]
    assert len(runs) == (1 if warning else 3) and runs[0].get("warning", "").startswith(warning)
    swept = run("sweep", "q.py", "sarsa", "--runs", 3, "--json", "--out", "out", "--no-plots")
    assert [row["runs"] for row in swept["summary"]] == [len(runs), 3]
    assert any(warning in each for each in swept["findings"]) and "so far" not in swept["findings"][0]
    programs.named.clear()
    assert run("sweep", "out", "--json", "--no-plots")["findings"] == swept["findings"]


def test_shifted_seeds_give_independent_runs(run, script, tmp_path):
    assert "set program.shift_seeds=true" in run("train", script("np.random.seed(1)"))
    result = mcgui.train("q.py", {"program.shift_seeds": True}, runs=3)
    assert len({result.files(number)["out.txt"].read_text() for number in range(3)}) == 3

    (tmp_path / "agent.py").write_text(AGENT.format(seed=5))
    (only,) = run("train", "agent.py", "--runs", 3, "--json", *SHORT)["runs"]
    assert only["warning"].startswith("agent.py, line 5") and "learner.shift_seeds=true" in only["warning"]
    run("train", "agent.py", "--runs", 3, "--set", "learner.shift_seeds=true", "--out", "out", "--no-plots", *SHORT)
    assert len({path.read_text() for path in tmp_path.glob("out/files/run-*/note.txt")}) == 3


def test_a_notebook_without_values_has_null_scores_and_says_what_to_do(run, tmp_path):
    cells = [{"cell_type": "code", "source": text} for text in ("%matplotlib inline", WITHOUT_VALUES)]
    (tmp_path / "random.ipynb").write_text(json.dumps({"cells": cells, "nbformat": 4}))
    printed = run("train", "random.ipynb", "--out", "out")
    assert "--values" in printed and "nan" not in printed and (tmp_path / "out/visits.png").exists()
    assert not (tmp_path / "out/weights.npz").exists()
    (only,) = run("train", "random.ipynb", "--json")["runs"]
    assert only["outcome"] == "finished" and set(only["metrics"].values()) == {None}
    assert "--values" in run("sweep", "random.ipynb", "--measure", "greedy-steps")
    assert "--values" in run("evaluate", "random.ipynb", code=2)
    assert "NameError" in run("train", "random.ipynb", "--values", "missing(state)")
    assert run("evaluate", "random.ipynb", "--values", "[-state[1], 0, state[1]]", "--json")["success"] == 1


def test_a_random_demonstration_before_the_table_is_made_is_a_test(script):
    demo = WITHOUT_VALUES.replace("env.", "demo.").replace("env =", "demo =") + "demo.close()"
    assert mcgui.train(script(demo)).table["test"].tolist() == [1, 0, 0, 0, 0, 1]


def test_an_expression_that_finds_no_values_gives_no_greedy_scores(run, script):
    printed = run("train", script(), "--values", "Q[state]", "--json")
    assert set(printed["runs"][0]["metrics"].values()) == {None} and "finds no value" in printed["findings"][0]


def test_test_episodes_are_dots_beside_the_curve_of_training(script):
    plot = next(each for each in mcgui.train(script()).plots() if each.key == "steps")
    layers = {each.name: each for each in plot.layers}
    assert np.array_equal(layers["smoothed"].y, [60] * 4)
    assert (layers["test episodes"].x.tolist(), layers["test episodes"].y.tolist()) == ([5], [7])


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("train sarsa --values q", "none is named"),
        ("sarsa -- x", "none is named"),
        ("solve sarsa -- x", "this command runs none"),
        ("train q.py --values q(", "is not Python"),
        ("train q.py --values Q[cell(after)]", "must use the name `state`"),
        ("train q.py --lr 3", "--lr 3. Your program's own arguments go after a lone --"),
        ("train q.py --python nowhere", "no Python at nowhere"),
        ("train q.py --set program.alpah=1", "program.alpha"),
        ("train q.py --agent q.py", "Leave out --agent"),
        ("sweep q.py sarsa --vary program.beta=1,2", "program.beta"),
    ],
)
def test_bad_input_gets_one_message(run, script, words, message):
    script()
    assert message in run(*words.split(), code=2)


def test_a_scripts_own_step_limit_does_not_make_it_look_better(tmp_path):
    (tmp_path / "short.py").write_text(WITHOUT_VALUES)
    result = mcgui.sweep(["short.py", "sarsa"], {"env.variant": "gymnasium", "run.episodes": 2})
    assert result.standings().limits.tolist() == [50, 200] and np.isnan(result.summary(reference=1)["difference"][0])
