import gymnasium
import numpy as np
import pytest

import mcgui
from mcgui.core.capabilities import Has
from tests.small_runs import PAIRS, finished, small


@pytest.mark.parametrize("pair", [pair for pair in PAIRS if Has.ACTION_VALUES in small(pair).offers])
def test_exported_weights_give_each_runs_own_policy(tmp_path, pair):
    config = small(pair).changed({"features.layout": "random"} if pair.endswith("gaussian") else {})
    mcgui.train(config, runs=2, seed=5, out=tmp_path, plots=False)
    states = np.random.default_rng(0).uniform((-1.2, -0.07), (-0.3, 0.07), (30, 2))
    expected = finished(config, 6).action_values(states).argmax(axis=1)
    assert list(map(mcgui.load_policy(tmp_path / "weights.npz", run=1), states)) == expected.tolist()


@pytest.mark.parametrize("name", ["sarsa", "fourier", "q-lambda"])
def test_a_policy_drives_the_real_gymnasium(tmp_path, name):
    mcgui.train(name, {"run.episodes": 1500}, out=tmp_path, plots=False)
    policy, env = mcgui.load_policy(tmp_path / "weights.npz"), gymnasium.make("MountainCar-v0")
    observation, terminated, truncated = env.reset(options={"low": -0.52, "high": -0.52})[0], False, False
    while not (terminated or truncated):
        observation, _, terminated, truncated, _ = env.step(policy(observation))
    assert terminated


def test_training_goes_on_from_weights(tmp_path):
    mcgui.train("sarsa", out=tmp_path, plots=False)
    assert mcgui.train("sarsa", {"run.episodes": 5}, weights=tmp_path / "weights.npz").curves().max() < 250
    with pytest.raises(mcgui.InputError, match="do not fit"):
        mcgui.train("fourier", weights=tmp_path / "weights.npz")
    with pytest.raises(mcgui.InputError, match="numbered 0 to 0"):
        mcgui.load_policy(tmp_path / "weights.npz", run=1)


def test_baird_drives_no_car(tmp_path):
    mcgui.train("baird-td", out=tmp_path, plots=False)
    with pytest.raises(mcgui.InputError, match="learns no policy"):
        mcgui.load_policy(tmp_path / "weights.npz")


def test_weights_are_refused_where_they_would_mean_something_else(tmp_path):
    random = {"features.layout": "random", "run.iterations": 1}
    mcgui.train("fitted-q", random, seed=3, out=tmp_path, plots=False)
    assert mcgui.train("lspi", random, seed=3, weights=tmp_path / "weights.npz").steps == 1
    for changes, runs in (
        (random, 2),
        (random | {"run.seed": 0}, 1),
        ({"features.kind": "table", "features.bins": 8}, 1),
    ):
        with pytest.raises(mcgui.InputError, match="do not fit"):
            mcgui.train("fitted-q", {"run.seed": 3} | changes, runs=runs, weights=tmp_path / "weights.npz")


@pytest.mark.parametrize(
    ("name", "world"), [("actor-critic", "MountainCar-v0"), ("continuous-actor-critic", "MountainCarContinuous-v0")]
)
def test_a_learned_policy_gives_the_same_action_each_time_in_gymnasiums_form(tmp_path, name, world):
    mcgui.train(name, {"run.episodes": 2}, out=tmp_path, plots=False)
    policy, env = mcgui.load_policy(tmp_path / "weights.npz"), gymnasium.make(world)
    observation = env.reset(seed=0)[0]
    assert env.action_space.contains(policy(observation))
    assert all(policy(observation) == policy(observation) for _ in range(20))


@pytest.mark.parametrize(
    ("theirs", "changes", "mine", "cause"),
    [
        ("actor-critic", {"run.episodes": 1}, "sarsa", "of Actor-critic"),
        ("sarsa", {"run.episodes": 1, "features.tiles": [4, 12]}, "sarsa", r"features.tiles was \[4, 12\]"),
        ("baird-td", {"env.states": 15}, "baird-q-learning", "the same states"),  # Both have 16 weights.
    ],
)
def test_weights_that_do_not_fit_are_refused_with_the_cause(tmp_path, theirs, changes, mine, cause):
    mcgui.train(theirs, changes, out=tmp_path, plots=False)
    with pytest.raises(mcgui.InputError, match=cause):
        mcgui.train(mine, weights=tmp_path / "weights.npz")
