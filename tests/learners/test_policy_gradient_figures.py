"""Double Q-learning and the policy-gradient methods, against independent implementations and the real Gymnasium."""

import gymnasium
import numpy as np
import pytest

import mcgui
from mcgui.features.base import feature_kinds
from mcgui.runs.starting import new_run
from mcgui.training.presets import preset
from tests.figures import GAUSSIAN_DEFAULTS, assert_mean, episode_steps, over, runs
from tests.small_runs import finished

FEATURES = [kind for kind, each in feature_kinds().items() if not each.learns_only_in_batches]
ONE_STEP = {"learner.step_size": 0.5, "learner.actor_step_size": 0.1, "learner.trace_decay": 0}


@pytest.mark.parametrize(
    ("name", "keys", "figures"),
    [
        ("double-q", {}, {(1, 50): (395.8, 0.7), (451, 500): (177.3, 0.8)}),
        ("actor-critic", {}, {(1, 50): (219.0, 1.8), (91, 100): (118.4, 1.3), (401, 500): (108.0, 0.9)}),
        ("actor-critic", ONE_STEP, {(1, 50): (202.7, 1.1), (91, 100): (130.1, 0.9), (401, 500): (115.8, 0.4)}),
    ],
    ids=str,
)
def test_learning_curves(name, keys, figures):
    for episodes, figure in figures.items():
        assert_mean(over(episode_steps(name, 100, keys), *episodes), *figure)


def test_reinforce():
    """A run is stopped once it has learned, or has frozen and would spend ten million steps to no purpose."""
    early, learned = [], []
    for seed in range(30):
        run = new_run(preset("reinforce").config, seed)
        run.advance(rows=100)
        while run.outcome is None and 300 <= run.rows["steps"][-100:].mean() < 5000:
            run.advance(rows=run.row_count + 50)
        early.append(run.rows["steps"][:50].mean())
        learned.append(run.rows["steps"][-100:].mean() < 300)
    assert_mean(early, 3300, 300)
    assert_mean(learned, 25 / 30, np.sqrt(25 * 5 / 30**3))


def test_the_gaussian_actor_critic():
    trained = list(runs("continuous-actor-critic", 50, GAUSSIAN_DEFAULTS))
    best = [run.metrics()["greedy_return"] for run in trained]
    assert_mean([run.rows["return"][-50:].mean() for run in trained], 94.6, reading=0.05)
    assert_mean(best, 97.8, reading=0.05)
    assert min(best) > 90


def test_the_continuous_preset_returns_99_on_19_seeds_of_20():
    assert sorted(run.metrics()["greedy_return"] for run in runs("continuous-actor-critic", 20))[1] >= 99


@pytest.mark.parametrize("factor", [0.5, 2])
@pytest.mark.parametrize("key", ["learner.step_size", "learner.actor_step_size"])
def test_the_continuous_preset_passes_at_half_or_twice_a_step_size(key, factor):
    keys = {key: factor * preset("continuous-actor-critic").config.flat()[key]}
    assert min(run.metrics()["greedy_return"] for run in runs("continuous-actor-critic", 3, keys)) > 90


def test_loaded_policies_beat_the_published_record_in_the_real_environment(tmp_path):
    mcgui.train("continuous-actor-critic", runs=10, out=tmp_path / "runs", plots=False)
    real, means = gymnasium.make("MountainCarContinuous-v0"), []
    for run in range(10):
        policy, total = mcgui.load_policy(tmp_path / "runs" / "weights.npz", run), 0.0
        for episode in range(5):
            observation, over_now = real.reset(seed=episode)[0], False
            while not over_now:
                action = policy(observation)
                assert real.action_space.contains(action)
                observation, reward, terminated, truncated, _ = real.step(action)
                total, over_now = total + reward, terminated or truncated
        means.append(total / 5)
    assert sorted(means)[1] >= 99


@pytest.mark.parametrize("features", FEATURES)
class TestDefaultsLearn:
    def test_actor_critic(self, features):
        run = finished(preset("actor-critic").config.changed({"features.kind": features, "run.steps": 2_000_000}))
        assert run.row_count == 500
        assert run.rows["steps"][-50:].mean() < 300

    def test_gaussian_actor_critic(self, features):
        run = finished(preset("continuous-actor-critic").config.changed({"features.kind": features}))
        assert run.metrics()["greedy_return"] > 90

    def test_reinforce(self, features):
        """Some of its runs always freeze. An untrained car takes about 40,000 steps."""
        keys = {"learner.kind": "reinforce", "features.kind": features, "run.episodes": 500, "run.steps": 3_000_000}
        config = preset("sarsa").config.changed(keys)
        assert np.median([finished(config, seed).rows["steps"][-20:].mean() for seed in range(3)]) < 3000
