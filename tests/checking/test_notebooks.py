"""What a notebook needs, as far as it can be tested without Jupyter: see also tests/students/in_a_notebook.py."""

import json
import threading
from functools import partial

import gymnasium as gym
import numpy as np
import pytest

import mcgui
from mcgui.checking.results import Check
from mcgui.storage.configs import load_config
from mcgui.storage.starters import write_starter
from mcgui.students.notebooks import notebook_as_script
from mcgui.students.script_kinds import script_text
from mcgui.students.snapshots import Snapshot

TABLE, MADE = np.zeros((20, 20, 3)), []


def cell_of(state):
    return tuple(((state - [-1.2, -0.07]) / [1.8, 0.14] * 19).astype(int))


def train(episodes, gamma=0.9):
    env = gym.make("MountainCar-v0")
    for _ in range(episodes):
        (state, _), done = env.reset(), False
        while not done:
            action = int(np.argmax(TABLE[cell_of(state)])) if np.random.rand() > 0.1 else np.random.randint(3)
            after, reward, terminated, truncated, _ = env.step(action)
            target = reward + gamma * TABLE[cell_of(after)].max() * (not terminated)
            TABLE[cell_of(state)][action] += 0.2 * (target - TABLE[cell_of(state)][action])
            state, done = after, terminated or truncated


def test_a_function_is_checked_on_copies_of_its_variables():
    found = mcgui.check("q-learning", partial(train, 500))
    assert (found.file, found.verdict, found.found.discount, TABLE.any()) == ("train", "matches", 0.9, False)


def test_the_error_of_a_function_has_its_own_line():
    divisor = 0

    def failing():
        return 1 / divisor

    found = mcgui.check(lambda: failing())
    assert found.message.startswith(f"line {failing.__code__.co_firstlineno + 1} (in failing): ZeroDivisionError")
    assert "function.py" not in found.traceback


def test_a_function_that_cannot_be_run_elsewhere_is_refused():
    lock = threading.Lock()

    def locking():
        return lock

    for function, cause in ((train, r"lambda: train\(500\)"), (locking, "uses lock, which cannot be copied")):
        with pytest.raises(mcgui.InputError, match=cause):
            mcgui.check(function)


def test_a_class_leaves_global_variables_as_they_were():
    class Agent:
        def __init__(self, task):
            MADE.append(task)

        def act(self, state):
            return 0

    assert (mcgui.check(Agent).verdict, MADE) == ("unchecked", [])


def test_a_notebook_is_run_without_its_calls_of_mcgui():
    cells = [
        "def train(): ...\nresult = mcgui.train(\n    'é')\nsteps = result.steps",
        "for run in result.runs:\n    print(run)\nprint(steps)\nsteps = 3\nprint(steps)",
        "if True:\n    first = 'é'; print(mcgui.check('sarsa', train))",
    ]
    content = json.dumps({"cells": [{"cell_type": "code", "source": each} for each in cells]})
    assert notebook_as_script(content, "a.ipynb").text.splitlines() == [
        *("def train(): ...", "pass", "", "pass"),
        *("pass", "", "pass", "steps = 3", "print(steps)"),
        *("if True:", "    first = 'é'; (train)()"),
    ]


def test_a_check_shows_itself_with_its_users_text_as_text():
    check = Check("<i>", "error", "<i>", traceback="<i>", printed="<i>", result="<i>", review="<i>", full_points=10)
    assert check._repr_html_().count("&lt;i&gt;") == 6
    assert "<i>" not in check._repr_html_()


@pytest.mark.parametrize(
    ("imports", "call"),
    [("import mcgui as m", "m.check"), ("from mcgui import check as c", "c"), ("from mcgui import *", "check")],
)
def test_calls_of_mcgui_are_known_however_it_is_imported(imports, call):
    code = f"{imports}\ndef train(): ...\ntrain()\n{call}('sarsa', train)"
    content = json.dumps({"cells": [{"cell_type": "code", "source": code}]})
    assert notebook_as_script(content, "a.ipynb").text.splitlines()[2:] == ["train()", "(train)()"]


@pytest.mark.parametrize("method", ["q-learning", "sarsa"])
def test_a_script_below_a_starters_unwritten_class_is_the_program(tmp_path, method):
    path = write_starter(tmp_path / "a.py", load_config(method), method)
    starter, script = path.read_text("utf-8"), "import gymnasium\ngymnasium.make('MountainCar-v0').step(0)\n"
    written = starter.replace("        # TODO", "        self.weights += 1\n        # TODO")
    for text, is_script in ((starter + script, True), (written + script, False), (starter + "import gym", False)):
        path.write_text(text, "utf-8")
        assert (script_text(Snapshot(path)) is not None) == is_script


def test_copying_a_generator_does_not_change_the_starts_that_a_function_gets():
    rng = np.random.default_rng(1)

    def with_generator():
        raise ValueError(rng and gym.make("MountainCar-v0").reset())

    def without():
        raise ValueError(gym.make("MountainCar-v0").reset())

    first, second = (mcgui.check(each).message.split("ValueError")[1] for each in (with_generator, without))
    assert first == second
