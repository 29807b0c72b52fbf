"""Kernels are plain functions too, so most of these call `step` directly. Others check the compiled loops."""

import gymnasium
import numpy as np
import pytest

from mcgui.core.random import Purpose, new_stream
from mcgui.envs.car import COAST, FORWARD, REVERSE, VARIANTS
from mcgui.runs.starting import new_run
from mcgui.training.config import Config
from mcgui.training.sampling import SAMPLE, sample_uniformly
from tests.reference import car as reference
from tests.reference.episodes import record_episodes
from tests.small_runs import finished


def env(variant, **keys):
    return Config.of({"env.variant": variant} | {f"env.{name}": value for name, value in keys.items()}).env


def compiled_transitions(settings, states=2000):
    samples = np.zeros(3 * states, SAMPLE)
    sample_uniformly(settings.build(), settings.plane, 3, new_stream(0, Purpose.WORLD), samples)
    return samples


def full_forward(variant, position, velocity, steps):
    car, path = env(variant).build(), []
    for _ in range(steps):
        (position, velocity), _, done = car.step((position, velocity), FORWARD, None)
        path.append((position, velocity))
        if done:
            break
    return np.array(path)


def test_transitions_from_everywhere_are_gymnasiums():
    real = gymnasium.make("MountainCar-v0").unwrapped
    real.reset(seed=0)
    samples = compiled_transitions(env("gymnasium"))
    for sample in samples:
        real.state = tuple(sample.state)
        _, reward, terminated, _, _ = real.step(int(sample.action))
        assert np.abs(np.subtract(real.state, sample.next_state)).max() < 1e-15
        assert (reward, terminated) == (sample.reward, sample.terminated)
    # The wall, the right bound, the speed limits, and passing the flag backwards were all met.
    assert {-1.2, 0.6} <= set(samples["next_state"][:, 0]) and {-0.07, 0.07} <= set(samples["next_state"][:, 1])
    assert ((samples["next_state"][:, 0] >= 0.5) & ~samples["terminated"]).any()


def test_whole_training_episodes_are_gymnasiums():
    run = new_run(Config.of({"env.variant": "gymnasium", "learner.kind": "sarsa-lambda", "run.episodes": 30}))
    episodes, real = record_episodes(run), gymnasium.make("MountainCar-v0")
    for episode, row in zip(episodes, run.rows, strict=True):
        real.reset(seed=0)
        real.unwrapped.state, total = episode.S[0], 0.0
        for t in range(1, episode.T + 1):
            _, reward, terminated, truncated, _ = real.step(episode.A[t - 1])
            assert np.abs(np.subtract(real.unwrapped.state, episode.S[t])).max() < 1e-11
            assert (terminated, terminated or truncated) == (episode.is_goal(t), t == episode.T)
            total += reward
        assert (row["return"], row["final_position"]) == (total, episode.S[-1][0])
    assert {episode.terminated for episode in episodes} == {True, False}


@pytest.mark.parametrize(
    "settings",
    [
        *(env(variant, noise=0) for variant in VARIANTS),
        env("textbook", force=0.003, gravity=0.004, goal=1.0, step_reward=-2, goal_reward=9, shaping=3, noise=0.001),
        env("lagged", goal=0.1, forward_finish=True),
    ],
)
def test_transitions_follow_the_equations(settings):
    samples = compiled_transitions(settings)
    state = samples["state"].T
    expected = reference.step(settings, *state, samples["action"].astype(int), settings.noise[0])
    found = *samples["next_state"].T, samples["reward"], samples["terminated"]
    for column, values in zip(found, expected, strict=True):
        np.testing.assert_allclose(column, values, rtol=0, atol=1e-14)


@pytest.mark.parametrize(
    ("variant", "goal", "right_bound", "start", "rewards", "max_steps", "lagged", "noise"),
    [
        ("textbook", 0.5, 0.5, (-0.6, -0.4), (-1, -1), 100_000, False, (0, 0)),
        ("fixed-start", 0.5, 0.5, (-0.52, -0.52), (-1, 0), 100_000, False, (0, 0)),
        ("gymnasium", 0.5, 0.6, (-0.6, -0.4), (-1, -1), 200, False, (0, 0)),
        ("gymnasium-shaped", 0.5, 0.6, (-0.6, -0.4), (0, 1), 200, False, (0, 0)),
        ("lagged", 0.6, 0.6, (-0.6, -0.4), (-1, -1), 100_000, True, (0, 0)),
        ("lagged-noisy", 0.6, 0.6, (-0.6, -0.4), (-1, -1), 100_000, True, (-0.0005, 0.0009)),
    ],
)
def test_the_variants(variant, goal, right_bound, start, rewards, max_steps, lagged, noise):
    car = env(variant)
    assert (car.goal, car.plane.high[0], car.start, car.max_steps) == (goal, right_bound, start, max_steps)
    assert ((car.step_reward, car.goal_reward), car.lagged, car.noise) == (rewards, lagged, noise)
    assert (car.force, car.gravity, car.forward_finish) == (0.001, 0.0025, variant.startswith("gymnasium"))


@pytest.mark.parametrize(
    ("variant", "positions", "velocities"),
    [
        (
            "textbook",
            [-0.499176843004, -0.497536686679, -0.318464788818],
            [0.000823156996, 0.001640156325, -0.007623632792],
        ),
        ("lagged", [-0.5, -0.499176843004, -0.298421321609], [0.000823156996, 0.001646313992, -0.008742098741]),
    ],
)
def test_full_forward_after_1_2_and_50_steps(variant, positions, velocities):
    path = full_forward(variant, -0.5, 0.0, 50)[[0, 1, 49]]
    np.testing.assert_allclose(path.T, [positions, velocities], rtol=0, atol=5e-13)


def test_a_lagged_car_leaves_the_wall():
    expected = [(-1.2, 0), (-1.2, 0.00324190), (-1.19675810, 0.00648379)]
    np.testing.assert_allclose(full_forward("lagged", -1.19, -0.03, 3), expected, rtol=0, atol=5e-9)


def test_only_a_lagged_car_arrives_by_always_driving_forward():
    assert len(full_forward("lagged", -0.5, 0.0, 5000)) == 556
    assert len(full_forward("textbook", -0.5, 0.0, 5000)) == 5000


def test_the_shaped_reward_is_the_new_position_and_one_more_at_the_goal():
    car = env("gymnasium-shaped").build()
    (position, _), reward, done = car.step((-0.9, -0.02), REVERSE, None)
    assert (reward, done) == (pytest.approx(position + 0.5), False)
    (position, _), reward, done = car.step((0.49, 0.05), COAST, None)
    assert (reward, done) == (pytest.approx(position + 1.5), True)


def assert_uniform(values, low, high):
    """The Kolmogorov-Smirnov test, at about the level of four standard errors."""
    shares = (np.sort(values) - low) / (high - low)
    assert shares[0] > -1e-9 and shares[-1] < 1 + 1e-9
    assert np.abs(shares - np.linspace(0, 1, len(shares))).max() < 2.3 / np.sqrt(len(shares))


def test_noise_and_sampled_states_are_uniform():
    samples = compiled_transitions(env("lagged-noisy"))
    assert_uniform(samples["state"][::3, 0], -1.2, 0.6)
    assert_uniform(samples["state"][::3, 1], -0.07, 0.07)
    free = samples[(np.abs(samples["state"][:, 1]) < 0.06) & (samples["state"][:, 0] > -1.1)]
    quiet = reference.step(env("lagged"), free["state"][:, 0], free["state"][:, 1], free["action"].astype(int))[1]
    assert_uniform(free["next_state"][:, 1] - quiet, -0.0005, 0.0009)


def test_episodes_start_at_rest_and_uniformly():
    # A lagged car at rest does not move in its first step.
    run = finished(Config.of({"env.variant": "lagged", "env.max_steps": 1, "run.episodes": 5000}))
    assert_uniform(run.rows["final_position"], -0.6, -0.4)
