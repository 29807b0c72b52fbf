import runpy
import tomllib
from pathlib import Path

import numpy as np
import pytest

import mcgui
from mcgui.cli.main import main
from mcgui.core.capabilities import Has
from mcgui.runs.starting import new_run
from mcgui.storage.configs import config_text, load_config
from mcgui.storage.starters import write_starter
from mcgui.students.describing import with_program
from mcgui.training.presets import preset, presets

SOLUTIONS = Path(__file__).parent / "solutions"
MARKED = ["n-step-sarsa", "q-lambda", "network", "fitted-q"]


def starter_for(name, folder):
    return runpy.run_path(write_starter(folder / "agent.py", preset(name).config, name))["Agent"]


@pytest.mark.parametrize("name", MARKED)
def test_a_solution_reaches_the_pass_mark(name):
    result = mcgui.train(f"exercise-{name}", agent=SOLUTIONS / f"{name.replace('-', '_')}.py")
    assert result.runs[0].metrics["greedy_return"] >= result.config.exercise.pass_mark


@pytest.mark.parametrize("name", MARKED)
def test_the_bare_starter_learns_nothing_and_misses_it(name, tmp_path):
    agent = starter_for(f"exercise-{name}", tmp_path)
    result = mcgui.train(f"exercise-{name}", {"run.episodes": 2}, agent=agent)
    assert not result.weights["weights"].any()
    assert result.runs[0].metrics["greedy_return"] < result.config.exercise.pass_mark


def test_on_baird_the_solution_follows_the_built_in_rule_and_the_starter_does_not(tmp_path):
    ours = mcgui.train("exercise-baird").runs[0].rows
    theirs = mcgui.train("exercise-baird", agent=SOLUTIONS / "baird.py").runs[0].rows
    for column in ours.dtype.names:
        np.testing.assert_allclose(theirs[column], ours[column], rtol=1e-9)
    bare = mcgui.train("exercise-baird", agent=starter_for("exercise-baird", tmp_path)).runs[0].rows
    assert bare["rms_ve"][-1] == bare["rms_ve"][0] < ours["rms_ve"][-1] / 10


@pytest.mark.parametrize("name", presets())
def test_every_preset_has_a_starter_that_runs(name, tmp_path):
    source = preset(name).config
    run = new_run(with_program(source, starter_for(name, tmp_path)))
    run.advance(5)
    assert run.step == 5
    assert Has.WEIGHTS in run.offers
    assert run.config.features == source.features
    assert run.config.learner.values().items() <= (source.learner.values() | {"shift_seeds": False}).items()


def test_new_never_replaces_a_file(tmp_path, capsys):
    file = tmp_path / "my agent.py"
    assert main(["new", str(tmp_path / "my agent"), "--like", "Q-Learning"]) == 0
    assert "TODO: write the update of Q-learning" in file.read_text("utf-8")
    file.write_text("mine")
    assert main(["new", str(file)]) == 2
    assert "exists already" in capsys.readouterr().err
    assert file.read_text() == "mine"


def test_an_exercise_keeps_its_words_and_they_stay_text(tmp_path):
    about = 'Two lines\n"""\rraise SystemExit'
    config = load_config({"preset": "sarsa", "Title": "Week 3", "about": about, "pass": -130}, {"learner.n": 2})
    again = load_config(tomllib.loads(config_text(config)))
    assert (again.exercise.title, again.exercise.about, again.exercise.pass_mark) == ("Week 3", about, -130)
    assert again == preset("sarsa").config.changed({"learner.n": 2})
    agent = runpy.run_path(write_starter(tmp_path / "a.py", again, "week3.toml"))["Agent"]
    assert with_program(again, agent).exercise == again.exercise
    with pytest.raises(mcgui.InputError, match="pass cannot be high"):
        load_config({"preset": "sarsa", "pass": "high"})


def test_q_learning_on_a_chain_has_a_value_for_each_action():
    class Agent:
        def __init__(self, task, step_size=0.0, discount=0.0, initial_weights=None):
            self.task, self.step_size, self.discount = task, step_size, discount
            self.weights = np.array([initial_weights] * task.action_count)

        def values(self, state):
            return self.weights @ self.task.features(state)

        def learn(self, state, action, reward, next_state, terminated, truncated):
            error = reward + self.discount * self.values(next_state).max() - self.values(state)[action]
            self.weights[action] += self.step_size * error * self.task.features(state)

    ours, theirs = (mcgui.train("baird-q-learning", {"run.steps": 200}, agent=each).runs[0] for each in (None, Agent))
    assert theirs.metrics == pytest.approx(ours.metrics)


@pytest.mark.parametrize("name", presets())
def test_every_preset_takes_an_agent_with_no_keywords(name):
    class Agent:
        def __init__(self, task):
            self.count = task.action_count if getattr(preset(name).config.learner, "by_action", True) else 1

        def act(self, state):
            return 0

        def values(self, state):
            return np.zeros(self.count)

    run = new_run(with_program(preset(name).config, Agent))
    run.advance(3)
    assert run.step == 3
