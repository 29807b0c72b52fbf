"""Fitted-Q iteration and LSTD policy iteration against figures from independent, plain implementations.

The optimal values that the errors are measured from are computed here, by value iteration in numpy.
"""

import functools

import numpy as np
import pytest

from mcgui.training.presets import preset
from tests.figures import assert_mean, runs
from tests.reference.car import optimal_values

METHODS = ["fitted-q", "lspi"]


@functools.cache
def optimum(variant):
    return optimal_values(preset("lspi").config.changed({"env.variant": variant}).env, 0.99)


def success(name, seeds, keys):
    """Whether each seed's policy reaches the goal from every start."""
    return (run.metrics()["greedy_success"] == 1 for run in runs(name, seeds, keys))


@pytest.mark.parametrize("variant", ["lagged", "lagged-noisy"])
@pytest.mark.parametrize("layout", ["grid", "random"])
@pytest.mark.parametrize(("name", "seeds"), [("lspi", 50), ("fitted-q", 10)])
def test_every_seed_learns_to_drive(name, seeds, layout, variant):
    (x, v, best), steps, errors, highest, rounds = optimum(variant), [], [], [], []
    for run in runs(name, seeds, {"env.variant": variant, "features.layout": layout}):
        assert run.metrics()["greedy_success"] == 1
        values = run.action_values(np.column_stack([x, v])).max(axis=1)
        steps.append(run.metrics()["greedy_steps"])
        errors.append(np.sqrt(np.mean((values - best) ** 2)))
        highest.append((values.max(), x[values.argmax()]))
        rounds.append(run.step)
    # The figures are ranges of means over 50 seeds, in whole numbers: 109 to 114 steps, and an error of 5 to 6.
    assert_mean(steps, 111.5, np.std(steps) / np.sqrt(50), reading=3)
    assert_mean(errors, 5.5, np.std(errors) / np.sqrt(50), reading=1)
    # No true value is above -1, but the fit overshoots near the goal.
    value, position = np.median(highest, axis=0)
    assert value > 0 and position > 0.5
    assert np.median(rounds) <= 6 if name == "lspi" else set(rounds) == {200}


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("fitted-q", {"run.iterations": 50}),
        *((name, {"learner.discount": 0.9}) for name in METHODS),
        *((name, {"features.scaling": "peak", "features.width": 0.03}) for name in METHODS),
        ("lspi", {"features.scaling": "density", "features.width": 0.03}),
    ],
    ids=str,
)
def test_settings_that_fail(name, keys):
    assert not any(success(name, 3, keys))


@pytest.mark.parametrize("keys", [{"learner.discount": 0.95}, {"learner.samples": 300}, {"learner.ridge": 0}], ids=str)
def test_settings_that_fail_on_some_seeds(keys):
    assert not all(success("lspi", 50, keys | {"features.layout": "random"}))


@pytest.mark.parametrize("name", METHODS)
def test_a_greedy_trajectory_is_singular_without_a_ridge_and_useless_with_one(name):
    greedy = {"learner.sampling": "trajectories", "learner.epsilon": 0, "run.iterations": 20}
    assert {run.outcome for run in runs(name, 3, greedy | {"learner.ridge": 0})} == {"singular"}
    assert min(run.metrics()["greedy_steps"] for run in runs(name, 3, greedy)) > 300


def test_exploring_trajectories_work():
    assert all(success("lspi", 3, {"learner.sampling": "trajectories"}))
