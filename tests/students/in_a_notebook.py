"""mcgui in a real Jupyter kernel, with no display and an older numpy and numba. `.ci/programs` runs this file."""

import json
import os
import subprocess
from pathlib import Path

import mcgui
from mcgui.storage.configs import load_config
from mcgui.storage.starters import write_starter

PYTHON = os.environ["MCGUI_COLAB_PYTHON"]
RUNNING = """
import sys, nbclient, nbformat
book = nbformat.read(sys.argv[1], nbformat.NO_CONVERT)
nbformat.validate(book)
book.cells += map(nbformat.v4.new_code_cell, sys.argv[2:])
nbformat.write(nbclient.execute(book), sys.argv[1])
"""
EXERCISE = {"preset": "exercise-n-step-sarsa", "title": "Week <3>", "about": "Do:\n\n- one\n- two", "points.rule": 16}
FUNCTION = """\
import random, sys
from collections import defaultdict
import gymnasium as gym
import numba

env, GAMMA = gym.make("MountainCar-v0"), 0.95
Q = defaultdict(lambda: np.zeros(3))

class Grid:
    def cell(self, state):
        return round(float(state[0]), 1), round(float(state[1]), 2)

grid = Grid()

def train(episodes=300):
    for _ in range(episodes):
        (state, _), done = env.reset(), False
        while not done:
            action = env.action_space.sample() if random.random() < 0.1 else int(np.argmax(Q[grid.cell(state)]))
            after, reward, terminated, truncated, _ = env.step(action)
            target = reward + GAMMA * Q[grid.cell(after)].max() * (not (terminated or truncated))
            Q[grid.cell(state)][action] += 0.1 * (target - Q[grid.cell(state)][action])
            state, done = after, terminated or truncated

def kernel():
    return gym.make, type(env.unwrapped).step, random.getstate(), np.random.get_state()[1].tolist(), len(Q)

before = kernel()"""


def test_a_starter_is_solved_checked_and_handed_in(tmp_path):
    path = write_starter(tmp_path / "agent.ipynb", load_config(EXERCISE), "hw3.toml")
    book = json.loads(path.read_text("utf-8"))
    book["cells"][2]["source"] = (Path(__file__).parent / "solutions" / "n_step_sarsa.py").read_text("utf-8")
    path.write_text(json.dumps(book), "utf-8")
    cells = [
        FUNCTION,
        'found = mcgui.check("q-learning", train)\nfound',
        'mcgui.train(EXERCISE, {"run.episodes": 100}, runs=3)',
        'mcgui.sweep(EXERCISE, {"run.episodes": 100}, vary={"learner.n": [1, 2, 4]}, runs=5)',
        "print(found.mistake, found.line, kernel() == before, 'PySide6' in sys.modules, np.__version__[:3], "
        "numba.__version__[:4])",
    ]
    variables = {name: value for name, value in os.environ.items() if "DISPLAY" not in name and name != "PYTHONPATH"}
    variables |= {"IPYTHONDIR": str(tmp_path), "JUPYTER_RUNTIME_DIR": str(tmp_path)}
    variables["PATH"] = f"{Path(PYTHON).parent}{os.pathsep}{variables['PATH']}"
    subprocess.check_call([PYTHON, "-c", RUNNING, path, *cells], env=variables, cwd=tmp_path)
    outputs = [output for cell in json.loads(path.read_text("utf-8"))["cells"] for output in cell.get("outputs", ())]
    assert "".join(outputs.pop()["text"]).split() == ["stops-at-limit", "22", "True", "False", "2.0", "0.60"]
    agent, function, trained, swept = ("".join(each["data"]["text/html"]) for each in outputs)
    assert "<b>20</b> of 20 points" in agent
    assert "line 22 (in train)" in function
    assert all("<table" in each for each in (function, trained, swept))
    assert all("data:image/png" in each for each in (agent, trained, swept))
    assert mcgui.check(load_config(EXERCISE), path).points == 20
