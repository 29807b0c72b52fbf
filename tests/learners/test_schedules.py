"""ε and the step size over a run, worked by hand."""

import numpy as np
import pytest

from mcgui.runs.starting import new_run
from mcgui.training.config import Config
from tests.small_runs import finished


def configured(**keys):
    """Six episodes of two steps, on a table, so that no tilings divide the step size."""
    base = {"learner.kind": "q-learning", "features.kind": "table", "env.max_steps": 2, "run.episodes": 6}
    return Config.of(base | {f"learner.{name}": value for name, value in keys.items()})


@pytest.mark.parametrize("name", ["epsilon", "step_size"])
@pytest.mark.parametrize(
    ("keys", "values"),
    [
        ({}, [0.8] * 6),
        ({"final": 0.2}, [0.8] * 6),
        ({"episodes": 4}, [0.8, 0.6, 0.4, 0.2, 0, 0]),
        ({"episodes": 3, "final": 0.2}, [0.8, 0.6, 0.4, 0.2, 0.2, 0.2]),
        ({"episodes": 2, "final": 1}, [0.8, 0.9, 1, 1, 1, 1]),
        ({"decay": 0.5}, [0.8, 0.4, 0.2, 0.1, 0.05, 0.025]),
        ({"decay": 0.5, "final": 0.15}, [0.8, 0.4, 0.2, 0.15, 0.15, 0.15]),
        ({"decay": 0, "final": 0.1}, [0.8, 0.1, 0.1, 0.1, 0.1, 0.1]),
        ({"decay": 0.5, "episodes": 4}, [0.8, 0.3, 0.1, 0.025, 0, 0]),
    ],
    ids=str,
)
def test_each_episodes_value(name, keys, values):
    config = configured(**{name: 0.8}, **{f"{name}_{key}": value for key, value in keys.items()})
    assert finished(config).rows[name] == pytest.approx(values)


def test_epsilon_can_fall_with_every_step():
    config = configured(epsilon=0.8, epsilon_final=0.1, epsilon_steps=7)
    run, used = new_run(config), []
    while run.outcome is None:
        run.advance(1)
        used.append(run.machine.latest_step().epsilon)
    assert used == pytest.approx([0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2] + [0.1] * 5)
    assert finished(config).rows["epsilon"] == pytest.approx(used[1::2])


def test_the_agent_is_given_the_scheduled_values():
    """With one cell and γ = 0, a value moves by α of the way to -1. The best one stays the best."""
    config = configured(discount=0, step_size=0.5, step_size_episodes=2).changed({"features.bins": 1})
    run = finished(config, start={"weights": np.array([[-9.0, -9.0, 63.0]])})
    assert run.weights()["weights"].tolist() == [[-9, -9, 64 * 0.5**2 * 0.75**2 - 1]]


def test_exploration_ends_with_its_line():
    keys = {"features.bins": 1, "env.max_steps": 100, "run.episodes": 1}
    config = configured(step_size=1e-30, epsilon=1, epsilon_steps=50).changed(keys)
    actions = finished(config, start={"weights": np.array([[-9.0, -9.0, -1.0]])}).episode_so_far().path[:-1, 2]
    assert set(actions[:50]) == {0, 1, 2} and set(actions[50:]) == {2}


def test_both_ends_of_the_step_size_are_divided_by_the_tilings():
    keys = {"learner.step_size": 0.8, "learner.step_size_final": 0.4, "learner.step_size_episodes": 2}
    run = finished(Config.of(keys | {"env.max_steps": 2, "run.episodes": 4}))
    assert run.rows["step_size"] == pytest.approx([0.1, 0.075, 0.05, 0.05])


def test_a_step_limit_taken_for_the_goal_is_no_success():
    run = finished(configured(limit_is_terminal=True))
    assert not run.rows["reached_goal"].any()
