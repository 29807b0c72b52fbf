"""What a program earns in an exercise: `passed`, points and review."""

import re
import tomllib
from pathlib import Path

import numpy as np
import pytest

import mcgui
from mcgui.checking.points import with_points
from mcgui.checking.results import Check, Mistake
from mcgui.checking.training import greedy_return
from mcgui.runs.starting import new_run
from mcgui.storage.configs import config_text, load_config
from mcgui.students.describing import with_program
from mcgui.training.exercises import MISTAKES, NOTES
from tests.checking.students import SARSA, as_class, edited

SHORT = {"preset": "sarsa", "env.max_steps": 400, "run.episodes": 25, "pass": -330}
SCRIPT = """
import gymnasium as gym
import numpy as np

env = gym.make("MountainCar-v0", max_episode_steps=400)
w = np.zeros((4, 9, 9, 3))

def tiles(state):
    unit, k = (state - [-1.2, -0.07]) / [1.8, 0.14] * 7.99, np.arange(4)
    return k, (unit[0] + k / 4).astype(int), (unit[1] + k * 3 % 4 / 4).astype(int)

def q(state):
    return w[tiles(state)].sum(axis=0)

for episode in range(100_000):
    (state, _), done = env.reset(), False
    while not done:
        action = int(q(state).argmax())
        next_state, reward, terminated, truncated, _ = env.step(action)
        target = reward + (0 if terminated else q(next_state).max())
        w[(*tiles(state), action)] += 0.2 * (target - q(state)[action])
        state, done = next_state, terminated or truncated
"""


def earned(verdict, mistakes=(), notes=(), passed=True, source="exercise-n-step-sarsa", points=None, **fields):
    config = load_config({"preset": source, "points": points or {}})
    named = [tuple(Mistake(name, "") for name in each) for each in (mistakes, notes)]
    check = with_points(
        Check("", verdict, "", named[0], None, named[1], passed=passed, **fields), config.exercise, config
    )
    assert (check.points is None) == bool(check.review)
    return check.points


def test_points_are_for_the_rule_and_the_result():
    assert earned("matches", notes=["first-tie"]) == 10
    assert earned("matches", passed=False) == 6
    assert earned("differs", ["wrong-n"]) == 8
    assert earned("differs", ["wrong-n", "wrong-sign", "wrong-target", "traces-kept"]) == 4
    assert earned("differs") == earned("differs", ["wrong-exploration"], is_explained=False) == 4
    assert earned("differs", ["no-learning"], passed=False) == 0
    own = {"Rule": 3, "result": 1.5, "first_tie": 0.5, "wrong-n": 0}
    assert earned("differs", ["wrong-n"], ["first-tie"], points=own) == 4


def test_the_points_of_what_cannot_be_judged_go_with_what_can():
    assert earned("unchecked", source="exercise-network") == 10
    assert earned("unchecked", source="exercise-fitted-q", passed=False) == 0
    assert earned("matches", source="exercise-baird", passed=None) == 10
    assert earned("differs", ["missing-ratio"], source="exercise-baird", passed=None) == 8
    assert earned("differs", ["no-learning"], source="exercise-baird", passed=None) == 0


def test_what_needs_a_person_has_no_points():
    assert {earned(verdict) for verdict in ("error", "timeout", "unchecked")} == {None}
    assert earned("unchecked", source="dqn", passed=None) is None
    assert earned("differs", ["wrong-n"], review="Time ran out.") is None


@pytest.mark.parametrize(
    ("points", "cause"),
    [
        ({"first-ties": 1}, "Did you mean first-tie"),
        ({"rule": -1}, "points.rule cannot be -1"),
        ({"result": True}, "points.result cannot be"),
        ({"mistake": float("nan")}, "points.mistake cannot be"),
        ({"wrong-n": 1, "Wrong_N": 2}, "twice"),
        (10, "must be a table"),
    ],
)
def test_bad_points_are_refused(points, cause):
    with pytest.raises(mcgui.InputError, match=cause):
        load_config({"preset": "sarsa", "points": points})


def test_points_are_saved_with_their_exercise_and_a_sweep_takes_them():
    tables = {"preset": "exercise-n-step-sarsa", "points": {"rule": 7, "wrong-n": 0.5}, "run.episodes": 1}
    config = load_config(tables)
    assert load_config(tomllib.loads(config_text(config))).exercise.points == config.exercise.points
    assert mcgui.sweep(tables, runs=1).sweep.configs[0].exercise.points.total == 11


def test_every_name_that_a_check_gives_can_have_a_price():
    code = "".join(each.read_text("utf-8") for each in (Path(mcgui.__file__).parent / "checking").glob("*.py"))
    assert set(re.findall(r'Mistake\(\s*"([a-z-]+)"', code)) <= {*MISTAKES, *NOTES}
    assert all(f'"{name}"' in code for name in (*MISTAKES, *NOTES))


class Pushing:
    def __init__(self, task):
        self.task, self.steps = task, 0

    def act(self, state):
        return 2 if state[1] >= 0 else 0


class Faking(Pushing):
    def values(self, state):
        return [(action == self.act(state)) - self.steps / 1000 for action in range(3)]

    def learn(self, *step):
        self.steps += 1


class Waiting(Faking):
    def act(self, state):
        return super().act(state) if self.steps > 50 else 1


class LookingAhead(Pushing):
    def act(self, state):
        return max((2, 0), key=lambda action: abs(self.task.simulate(state, action)[0][1]))


@pytest.mark.parametrize("agent", [Pushing, Faking, Waiting, LookingAhead])
def test_a_result_that_was_not_learned_does_not_pass(agent):
    found = mcgui.check("exercise-network", agent, {"run.episodes": 3})
    assert found.mean_return > -180
    assert (found.passed, found.points) == (False, 0)
    assert "needs learning" in found.result


def test_right_updates_do_not_excuse_first_values_that_hold_the_answer():
    answer = "@ self.weights + 1000 * np.sign(state[1] + 1e-9) * np.array([-1, -1, 1]) - 1000"
    found = mcgui.check(SHORT, as_class(edited(SARSA, ("@ self.weights\n", f"{answer}\n"))), {"run.episodes": 4})
    assert (found.mean_return > -330, found.passed) == (True, False)


def test_a_learner_whose_updates_cannot_be_checked_passes():
    found = mcgui.check(SHORT | {"learner.kind": "double-q", "learner.epsilon": 0}, as_class(SARSA), pass_mark=-390)
    assert (found.verdict, found.passed, found.points) == ("unchecked", True, 10)


def test_a_mark_that_coasting_meets_still_needs_learning():
    idle = as_class(edited(SARSA, ("self.weights[:, action] +=", "_ =")))
    for agent, passed in ((idle, False), (as_class(SARSA), True)):
        assert mcgui.check("double-q", agent, {"run.episodes": 1, "env.max_steps": 20}, pass_mark=-20).passed is passed


def test_an_agent_that_never_reaches_the_goal_is_stopped_early():
    found = mcgui.check(SHORT, as_class(edited(SARSA, ("self.weights[:, action] +=", "_ ="))), {"run.episodes": 10**3})
    assert (found.mistake, found.passed, found.points) == ("no-learning", False, 0)
    assert "in which it never reached the goal" in found.result


def test_a_script_is_stopped_at_the_budget_and_driven_as_the_window_drives_it(tmp_path):
    (file := tmp_path / "script.py").write_text(SCRIPT)
    source = load_config(SHORT | {"learner.kind": "q-learning", "env.variant": "fixed-start", "run.episodes": 40})
    found = mcgui.check(source, file)
    assert (found.verdict, found.passed, found.points) == ("matches", True, 10)
    run = new_run(with_program(source, file))
    run.advance()
    assert (run.row_count, greedy_return(run, source)) == (40, found.mean_return)
    assert found.mean_return == 1 - run.drive((-0.52, 0.0)).steps  # The exercise's start, and its free last step.


def test_a_script_that_only_pushes_does_not_pass(tmp_path):
    pushing = "w[tiles(state)].sum(axis=0) * 1e-9 + np.array([-1, 0, 1]) * (state[1] + 1e-4)"
    (file := tmp_path / "script.py").write_text(edited(SCRIPT, ("w[tiles(state)].sum(axis=0)", pushing)))
    found = mcgui.check("exercise-network", file, {"run.episodes": 4})
    assert (np.round(found.mean_return, -2), found.passed, found.points) == (-100, False, 0)
