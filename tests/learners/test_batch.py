import itertools

import numpy as np
import pytest

from mcgui.runs.starting import new_run
from tests.reference import car
from tests.reference.batch import LEARNERS
from tests.reference.features import KINDS, features_of
from tests.small_runs import finished, small


@pytest.mark.parametrize("sampling", ["uniform", "trajectories"])
@pytest.mark.parametrize("features", KINDS)
@pytest.mark.parametrize("kind", LEARNERS)
def test_a_round_matches_the_reference(kind, features, sampling):
    """From random weights, which leave no ties for rounding to break."""
    config = small(f"{kind}/{features}").changed({"learner.sampling": sampling})
    start = np.random.default_rng(0).normal(size=(config.features.size, 3))
    run = new_run(config, start={"weights": start})
    run.advance(1)
    expected = LEARNERS[kind](config.learner, features_of(config), start, run.samples)
    assert run.samples["terminated"].any()
    np.testing.assert_allclose(run.weights()["weights"], expected, rtol=0, atol=1e-9 * np.abs(expected).max())


def test_fitted_q_from_zero_matches_the_reference():
    config = small("fitted-q/gaussian").changed({"learner.sampling": "uniform"})
    run, weights = finished(config), np.zeros((config.features.size, 3))
    for _ in range(config.run.iterations):
        weights = LEARNERS["fitted-q"](config.learner, features_of(config), weights, run.samples)
    np.testing.assert_allclose(run.weights()["weights"], weights, rtol=0, atol=1e-9)


def test_lspi_stops_when_its_policy_does():
    run = finished(small("lspi/gaussian").changed({"learner.sampling": "uniform", "run.iterations": 20}))
    weights = run.weights()["weights"]
    assert run.outcome == "finished" and run.step < 20
    again = LEARNERS["lspi"](run.config.learner, features_of(run.config), weights, run.samples)
    np.testing.assert_allclose(again, weights, rtol=0, atol=1e-9)


def test_the_first_policy_of_lspi_is_not_the_greedy_one_of_zero_weights():
    config = small("lspi/gaussian").changed({"learner.sampling": "uniform", "run.iterations": 1})
    from_zero = finished(config, start={"weights": np.zeros((config.features.size, 3))})
    assert np.abs(finished(config).weights()["weights"] - from_zero.weights()["weights"]).max() > 0.1


def test_uniform_states_are_drawn_once_and_tried_with_every_action():
    run = new_run(small("fitted-q/gaussian").changed({"learner.sampling": "uniform"}))
    run.advance(1)
    first = run.samples.copy()
    run.advance()
    assert np.array_equal(run.samples, first) and len(first) == 3 * run.config.learner.samples
    for state in np.unique(first["state"], axis=0):
        assert sorted(first["action"][(first["state"] == state).all(axis=1)]) == [0, 1, 2]


def test_trajectories_are_fresh_each_round_and_restart_at_the_goal_or_the_limit():
    run = new_run(small("fitted-q/gaussian").changed({"env.noise": 0, "env.force": 0.004, "env.max_steps": 20}))
    run.advance(1)
    samples, env, time = run.samples.copy(), run.config.env, 0
    moved = car.step(env, samples["state"][:, 0], samples["state"][:, 1], samples["action"].astype(int))
    assert samples["next_state"][:, 1] == pytest.approx(moved[1])
    for sample, following in itertools.pairwise(samples):
        time = 0 if sample.terminated or time + 1 == env.max_steps else time + 1
        if time:
            assert np.array_equal(following.state, sample.next_state)
        else:
            assert following.state[1] == 0 and -0.6 <= following.state[0] <= -0.4
    run.advance(1)
    assert run.samples["state"][0, 0] != samples["state"][0, 0]
