import numpy as np
import pytest

from mcgui.runs.starting import new_run
from mcgui.training.presets import preset
from tests.reference import networks
from tests.reference.episodes import record_episodes
from tests.small_runs import finished, small


@pytest.mark.parametrize("kind", ["neural-q", "dqn"])
def test_networks_choose_after_the_update_by_default(kind):
    assert preset(kind).config.learner.choice == small(kind).learner.choice == "after"


@pytest.mark.parametrize("choice", ["after", "before"])
@pytest.mark.parametrize("hidden", [1, 37])
def test_the_linear_network_and_its_schedule_match_the_reference(hidden, choice):
    keys = {"learner.hidden": hidden, "learner.step_size": 0.02, "learner.choice": choice}
    run = new_run(small("neural-q").changed(keys))
    start = run.weights()
    episodes = record_episodes(run)
    weights, schedule = networks.linear_network(run.config.learner, start, episodes)
    assert {episode.terminated for episode in episodes} == {True, False}
    for name, expected in weights.items():
        np.testing.assert_allclose(run.weights()[name], expected, rtol=0, atol=1e-12)
    np.testing.assert_allclose(run.rows[["epsilon", "step_size"]].tolist(), schedule, rtol=1e-6)


@pytest.mark.parametrize(
    ("ending", "error"),
    [({"env.goal": -0.4999}, 6 - 2), ({"env.max_steps": 1}, -1 + 0.5 * 2 - 2)],
    ids=["goal", "limit"],
)
def test_the_linear_network_by_hand(ending, error):
    # A lagged car at rest stays put for a step, so that S′ is S. Towards the goal, the car is not lagged.
    keys = {"env.start": -0.5, "env.goal_reward": 6, "env.lagged": "env.max_steps" in ending, "run.episodes": 1}
    keys |= {"learner.hidden": 1, "learner.epsilon": 0, "learner.discount": 0.5, "learner.step_size": 0.3}
    start = {"hidden_weights": np.array([[-2.0], [0.0]]), "output_weights": np.array([[0.0, 1.0, 2.0]])}
    weights = finished(preset("neural-q").config.changed(keys | ending), start=start).weights()
    amount = 0.3 * 2 / 3 * error  # The hidden unit is 1, so forward is worth 2.
    assert weights["output_weights"].ravel() == pytest.approx([0, 1, 2 + amount])
    assert weights["hidden_weights"].ravel() == pytest.approx([-2 + amount * -0.5 * 2, 0])


def test_the_linear_network_starts_uniform_within_one_over_the_root_of_the_fan_in():
    weights = new_run(preset("neural-q").config.changed({"learner.hidden": 2000})).weights()
    for name, fan_in in [("hidden_weights", 2), ("output_weights", 2000)]:
        draws = np.sort(weights[name].ravel()) * np.sqrt(fan_in)
        assert np.abs(draws).max() <= 1
        assert np.abs(draws - np.linspace(-1, 1, len(draws))).max() / 2 < 2.3 / np.sqrt(len(draws))
