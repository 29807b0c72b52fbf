"""The continuous car, against the real MountainCarContinuous-v0."""

import gymnasium
import numpy as np
import pytest

from mcgui.analysis.optimum import find_optimum
from mcgui.core.capabilities import Has
from mcgui.core.random import Purpose, new_stream
from mcgui.training.config import Config

CONFIG = Config.of({"env.variant": "continuous"})
STREAM = new_stream(0, Purpose.WORLD)


def real_step(real, state, throttle):
    real.state = np.array(state)
    observation, reward, terminated, _, _ = real.step(np.array([throttle]))
    return observation, reward, terminated


def assert_same(ours, theirs):
    """Gymnasium rounds each next state to 32 bits."""
    assert np.array_equal(np.float32(ours[0]), theirs[0])
    assert ours[1:] == (pytest.approx(theirs[1], abs=1e-13), theirs[2])


def test_transitions_from_everywhere_are_gymnasiums():
    real, car = gymnasium.make("MountainCarContinuous-v0").unwrapped, CONFIG.env.build_with_range()
    drawn = np.random.default_rng(0).uniform((-1.2, -0.07, -1.5), (0.6, 0.07, 1.5), (5000, 3)).tolist()
    steps = [car.step((x, v), throttle, STREAM) for x, v, throttle in drawn]
    for (x, v, throttle), step in zip(drawn, steps, strict=True):
        assert_same(step, real_step(real, (x, v), throttle))
    # The wall, the right bound, the speed limits, and passing the flag backwards were all met.
    assert {-1.2, 0.6, -0.07, 0.07} <= {number for state, _, _ in steps for number in state}
    assert any(state[0] >= 0.45 and not ended for state, _, ended in steps)


def test_three_actions_are_the_throttles_minus_one_zero_and_one():
    real, car = gymnasium.make("MountainCarContinuous-v0").unwrapped, CONFIG.env.build()
    for state in [(-0.5, 0.0), (0.44, 0.03)]:
        for action, throttle in enumerate([-1.0, 0.0, 1.0]):
            assert_same(car.step(state, action, STREAM), real_step(real, state, throttle))


def test_the_limit_and_the_pass_mark_are_gymnasiums():
    spec = gymnasium.spec("MountainCarContinuous-v0")
    assert (CONFIG.env.step_limit, CONFIG.env.pass_mark) == (spec.max_episode_steps, spec.reward_threshold)
    assert CONFIG.changed({"env.fuel_cost": 0}).env.pass_mark is None
    assert Has.JUDGED_BY_RETURN in CONFIG.offers


@pytest.mark.parametrize(("limit", "least"), [(999, 99.5), (200, 98)])
def test_the_optimums_throttles_earn_its_return_in_gymnasium(limit, least):
    env = CONFIG.changed({"env.max_steps": limit}).env
    optimum, real = find_optimum(env, 1.0), gymnasium.make("MountainCarContinuous-v0").unwrapped
    assert least < optimum.mean_return < 100
    drive = optimum.drive((-0.5, 0.0), 0)
    steps = [real_step(real, (x, v), throttle) for x, v, throttle in drive.path[:-1]]
    assert drive.steps <= limit and steps[-1][2]
    assert sum(reward for _, reward, _ in steps) == pytest.approx(drive.episode_return)
    assert drive.episode_return == pytest.approx(optimum.mean_return, abs=0.5)
